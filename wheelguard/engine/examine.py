"""A worker's task: one job in, its examination out. Both are plain data, so any process can run it."""

import contextlib
from typing import Any

from msgspec.structs import replace

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.checks.opening import OpenFile, open_wheel
from wheelguard.checks.table import FAMILIES
from wheelguard.engine.profile import profile_of
from wheelguard.errors import IncompleteError, describe
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Check
from wheelguard.model.job import Job, WheelFile
from wheelguard.model.report import BaselineIdentity
from wheelguard.support.process import is_claimed
from wheelguard.wheel.names import WheelName, is_source_name, split_filename

_UNREADABLE = Check("failed", "the archive could not be read")


def examine(job: Job) -> Examination:
    """Never raises: whatever goes wrong is a failed check, so one wheel cannot stop the others."""
    try:
        with contextlib.ExitStack() as stack:
            case = _open_case(job, stack)
            case.start_analysis(stack)
            return _examine(case)
    except Exception as error:
        return abandoned(job, describe(error))


def examine_here(job: Job) -> Examination | None:
    """The same, in the calling process. None if that is not wheelguard's own and the job must parse Python.

    Parsing takes a deep stack and silenced warnings, which hold for the whole process.
    """
    if is_claimed():
        return examine(job)
    if job.review or job.patch or job.repository or (job.baseline and job.baseline.path != job.wheel.path):
        return None
    try:
        with contextlib.ExitStack() as stack:
            case = _open_case(job, stack)
            return None if case.has_code_to_analyse else _examine(case)
    except Exception as error:
        return abandoned(job, describe(error))


def abandoned(job: Job, why: str) -> Examination:
    """The answer for a job that could not be done at all."""
    failed = {family.name: Check("failed", why) for family in _families(job) if family.reads_members}
    return replace(_blank(job), checks=failed)


def _is_source(file: WheelFile) -> bool:
    return file.source_of is not None or is_source_name(file.filename)


def _families(job: Job) -> list[Family[Any]]:
    is_source = _is_source(job.wheel)
    return [family for family in FAMILIES if is_source or not family.is_for_sources]


def _name_of(file: WheelFile) -> WheelName:
    if file.source_of:
        return WheelName(file.source_of[0], file.source_of[1] or "", frozenset(), True)
    return split_filename(file.filename)


def _blank(job: Job) -> Examination:
    named, pin = _name_of(job.wheel), job.wheel.pin
    return Examination(
        name=named.name,
        version=named.version or None,
        filename=job.wheel.filename,
        file=job.wheel,
        location=pin.location if pin else None,
        enters_lock=job.enters_lock,
        installed=job.installed,
        findings=job.findings,
    )


def _open(file: WheelFile, job: Job, stack: contextlib.ExitStack) -> OpenFile:
    limits = job.policy.limits
    if _is_source(file):
        from wheelguard.checks.opening_source import open_source

        source = open_source(file.path, limits, file.filename, _name_of(file), file.subdirectory)
        opened = stack.enter_context(source)
    else:
        opened = stack.enter_context(
            open_wheel(file.path, limits, filename=file.filename, threads=job.threads)
        )
    if file.sha256 and opened.facts.sha256 and file.sha256 != opened.facts.sha256:
        raise IncompleteError(f"{file.filename} changed after it was chosen.", "Run again.")
    return opened


def _open_baseline(job: Job, new: OpenFile, stack: contextlib.ExitStack) -> OpenFile | None:
    if job.baseline is None or not new.facts.readable:
        return None
    if job.baseline.path == job.wheel.path:
        return new
    old = _open(job.baseline, job, stack)
    if old.facts.metadata is None:
        raise IncompleteError(f"The baseline {old.facts.filename} cannot be read. {old.why_no_metadata()}")
    if old.facts.name != new.facts.name:
        raise IncompleteError(f"The baseline {old.facts.filename} is a release of {old.facts.name}.")
    return new if old.facts.sha256 == new.facts.sha256 else old


def _open_case(job: Job, stack: contextlib.ExitStack) -> Case:
    new = _open(job.wheel, job, stack)
    try:
        return Case(job, new, _open_baseline(job, new, stack), new.digest)
    except (OSError, IncompleteError) as error:
        return Case(replace(job, baseline_check=Check("failed", describe(error))), new, None, new.digest)


def _outcome(family: Family[Any], case: Case) -> Outcome[Any] | None:
    if family.run is None:
        return None
    if family.reads_members and not case.release.facts.readable:
        return Outcome(_UNREADABLE, case.release.facts.findings_of(family.name))
    try:
        return family.run(case)
    except Exception as error:
        return Outcome(Check("failed", describe(error)))


def _examine(case: Case) -> Examination:
    job, facts = case.job, case.release.facts
    old = case.baseline.facts if case.baseline else None
    by_family = {family.name: outcome for family in _families(job) if (outcome := _outcome(family, case))}
    outcomes = by_family.values()
    examination = replace(
        _blank(job),
        sha256=facts.sha256 or None,
        baseline=BaselineIdentity(old.version, old.filename, old.sha256) if old else None,
        footprint=case.footprint if facts.readable else None,
        baseline_footprint=case.baseline_footprint,
        checks={name: each.check for name, each in by_family.items()},
        findings=(*job.findings, *(finding for each in outcomes for finding in each.findings)),
        trust=tuple(each.trust for each in outcomes if each.trust),
        changes=next((each.changes for each in outcomes if each.changes), None),
        signers=tuple(signer for each in outcomes for signer in each.signers),
        exposure=tuple(found for each in outcomes for found in each.exposure),
        repository=next((each.repository for each in outcomes if each.repository), None),
        kept={name: each.kept for name, each in by_family.items() if each.kept is not None},
    )
    if job.enters_lock and facts.readable:
        examination = replace(examination, profile=profile_of(job, facts, examination.signers))
    return _with_review(examination, case) if facts.readable and (job.review or job.patch) else examination


def _with_review(examination: Examination, case: Case) -> Examination:
    """It comes after the checks, because it shows the lines that their findings cite."""
    from wheelguard.compare.review import build_review

    job = case.job
    try:
        review, changes = build_review(
            case.baseline,
            case.release,
            examination.changes,
            examination.findings,
            job.policy.limits,
            patch=job.patch,
            uncut=job.uncut,
            enters_lock=job.enters_lock,
            exposure=examination.exposure,
        )
    except Exception as error:
        failed = Check("failed", f"The changes could not be laid out. {describe(error)}")
        return replace(examination, checks=examination.checks | {"baseline": failed})
    return replace(examination, review=review, changes=changes)
