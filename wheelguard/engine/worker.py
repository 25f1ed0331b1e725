"""Examines one wheel: a function from plain data to plain data, which any process or machine can run."""

import contextlib
import importlib
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from wheelguard.engine.case import Case
from wheelguard.engine.checks import baseline, dependency, file, provenance, reading, startup
from wheelguard.errors import IncompleteError, describe
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Check, CheckName
from wheelguard.model.job import Job, WheelFile
from wheelguard.wheel import OpenWheel, open_wheel
from wheelguard.wheel.filename import split_filename
from wheelguard.wheel.footprint import footprint

_NEED_CONTENT: tuple[CheckName, ...] = ("record", "baseline", "dependency", "file", "startup", "code")


def _blank(job: Job) -> Examination:
    name, pin = split_filename(job.wheel.filename), job.wheel.pin
    return Examination(
        name=name.name,
        version=name.version or None,
        filename=job.wheel.filename,
        file=job.wheel,
        location=pin.location if pin else None,
        enters_lock=job.enters_lock,
        findings=list(job.findings),
    )


def abandoned(job: Job, why: str) -> Examination:
    """The answer for a job that could not be done at all."""
    examination = _blank(job)
    examination.checks = dict.fromkeys(("archive", "metadata", *_NEED_CONTENT), Check("failed", why))
    return examination


def _open(wheel: WheelFile, job: Job) -> contextlib.AbstractContextManager[OpenWheel]:
    return open_wheel(wheel.path, job.policy.limits, filename=wheel.filename, threads=job.threads)


def _require_chosen_bytes(wheel: WheelFile, opened: OpenWheel) -> None:
    if wheel.sha256 and opened.facts.sha256 and wheel.sha256 != opened.facts.sha256:
        raise IncompleteError(f"{wheel.filename} changed after it was chosen.", "Run again.")


def _open_baseline(job: Job, wheel: OpenWheel, stack: contextlib.ExitStack) -> OpenWheel | None:
    if job.baseline is None or not wheel.facts.readable:
        return None
    if job.baseline.path == job.wheel.path:
        return wheel
    old = stack.enter_context(_open(job.baseline, job))
    _require_chosen_bytes(job.baseline, old)
    if old.facts.metadata is None:
        cause = (*old.facts.archive_faults[-1:], *old.facts.metadata_faults)[0].message
        raise IncompleteError(f"The baseline {old.facts.filename} cannot be read. {cause}")
    if old.facts.name != wheel.facts.name:
        raise IncompleteError(f"The baseline {old.facts.filename} is a release of {old.facts.name}.")
    return wheel if old.facts.sha256 == wheel.facts.sha256 else old


def _on_demand(name: CheckName) -> Callable[[Case], Check]:
    """Most runs have no input for some checks, and need not pay to import them."""

    def run(case: Case) -> Check:
        check: Check = importlib.import_module(f"wheelguard.engine.checks.{name}").run(case)
        return check

    return run


def _checks(case: Case) -> Iterator[tuple[CheckName, Callable[[Case], Check]]]:
    job, facts = case.job, case.wheel.facts
    yield "archive", reading.run_archive
    yield "metadata", reading.run_metadata
    if facts.readable:
        yield "record", reading.run_record
        yield "baseline", baseline.run
        yield "dependency", dependency.run
        yield "file", file.run
        yield "startup", startup.run
        if case.baseline or facts.hooks or job.enters_lock or job.all_code:
            yield "code", _on_demand("code")
    if facts.sha256:
        yield "provenance", provenance.run
    inputs: dict[CheckName, object] = {
        "lock": job.wheel.pin,
        "release": job.wheel.release,
        "installed": job.installed,
    }
    yield from ((name, _on_demand(name)) for name, given in inputs.items() if given is not None)


def _review(case: Case) -> None:
    from wheelguard.compare.review import build_review

    job, examination = case.job, case.examination
    try:
        examination.review, examination.changes = build_review(
            case.baseline,
            case.wheel,
            examination.changes,
            examination.findings,
            job.policy.limits,
            patch=job.patch,
            enters_lock=job.enters_lock,
        )
    except Exception as error:
        examination.checks["baseline"] = Check(
            "failed", f"The changes could not be laid out. {describe(error)}"
        )


def _examine(job: Job, stack: contextlib.ExitStack) -> Examination:
    wheel = stack.enter_context(_open(job.wheel, job))
    _require_chosen_bytes(job.wheel, wheel)
    try:
        old = _open_baseline(job, wheel, stack)
    except (OSError, IncompleteError) as error:
        old, job = None, replace(job, baseline_check=Check("failed", describe(error)))
    examination = _blank(job)
    examination.sha256 = wheel.facts.sha256 or None
    if wheel.facts.readable:
        examination.footprint = footprint(wheel.facts)
    else:
        examination.checks = dict.fromkeys(_NEED_CONTENT, reading.UNREADABLE)
    case = Case(job, wheel, old, examination)
    for name, run in _checks(case):
        try:
            examination.checks[name] = run(case)
        except Exception as error:
            examination.checks[name] = Check("failed", describe(error))
    if not wheel.facts.readable:
        examination.checks["metadata"] = reading.UNREADABLE
    elif job.review or job.patch:
        _review(case)
    return examination


def examine(job: Job) -> Examination:
    """Never raises: whatever goes wrong is a failed check, so one wheel cannot stop the others."""
    try:
        with contextlib.ExitStack() as stack:
            return _examine(job, stack)
    except Exception as error:
        return abandoned(job, describe(error))
