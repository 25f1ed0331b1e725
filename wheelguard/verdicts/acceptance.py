"""What a signed verdict must meet where it is used: it is recent, and it names the files at hand."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from wheelguard.errors import UsageError
from wheelguard.index.digests import sha256_of
from wheelguard.model.provenance import ResourceDescriptor
from wheelguard.support.grouping import grouped
from wheelguard.support.wording import counted
from wheelguard.verdicts.statement import INSTEAD_OF

_UNITS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_DURATION = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([a-z]+)")
# The clocks of two pipeline stages may differ by this much.
_CLOCK_SKEW = timedelta(minutes=5)
# What an installer would take from a `--find-links` folder: wheels, source archives and pages of links.
_INSTALLABLE = re.compile(r"\.(whl|egg|zip|t[gbxl]z|(tar|s?html?)(\.\w+)?)\Z", re.IGNORECASE)


def parse_duration(text: str) -> timedelta:
    """A number and a unit, such as 90m, 12h or 7 days."""
    if found := _DURATION.fullmatch(text.strip().lower()):
        for unit, seconds in _UNITS.items():
            if found[2] in (unit[0], unit[:3], unit, f"{unit}s"):
                return timedelta(seconds=float(found[1]) * seconds)
    raise UsageError(f"{text!r} is not a duration.", "Give a number and a unit: 30s, 90m, 12h, 7d or 2w.")


def _spoken(duration: timedelta) -> str:
    total = int(duration.total_seconds())
    unit = next((unit for unit in ("day", "hour", "minute") if total >= 2 * _UNITS[unit]), "second")
    return counted(total // _UNITS[unit], unit)


def age_problem(signed: datetime, now: datetime, max_age: timedelta | None) -> str | None:
    """Why a verdict signed at that time is too old or from the future, or None."""
    if signed - now > _CLOCK_SKEW:
        return f"It is dated {_spoken(signed - now)} in the future, so a clock is wrong."
    if max_age is not None and now - signed > max_age:
        return (
            f"It has expired: it was signed {_spoken(now - signed)} ago, and the limit is {_spoken(max_age)}."
        )
    return None


def installable_files(targets: Sequence[str]) -> list[str]:
    """The named files, and whatever could be installed from the named folders and those below them."""
    found: dict[str, str] = {}
    for target in targets:
        if not os.path.exists(target):
            raise UsageError(f"{target} does not exist.", "Give wheel files or folders of wheels.")
        for path in _below(target, set()) if os.path.isdir(target) else [target]:
            found.setdefault(os.path.abspath(path), path)
    return sorted(found.values())


def _below(folder: str, seen: set[str]) -> Iterator[str]:
    seen.add(os.path.realpath(folder))
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if not os.path.isdir(path):
            if _INSTALLABLE.search(name):
                yield path
        elif os.path.realpath(path) not in seen:
            yield from _below(path, seen)


def _sha256(path: str) -> str | None:
    return sha256_of(path) if os.path.isfile(path) else None


def _stands_for(subject: ResourceDescriptor) -> str:
    notes = subject.annotations if isinstance(subject.annotations, dict) else {}
    return str(notes.get(INSTEAD_OF, subject.name))


def mismatches(
    subjects: Sequence[ResourceDescriptor], paths: Sequence[str], *, subset: bool
) -> Iterator[str]:
    """Each file that is extra or changed and, unless a subset will do, each that is missing."""
    signed = grouped((subject.name, subject.sha256) for subject in subjects)
    known = [path for path in paths if os.path.basename(path) in signed]
    yield from (
        f"Extra: {path} is not in the verdict." for path in paths if os.path.basename(path) not in signed
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for path, sha256 in zip(known, pool.map(_sha256, known), strict=True):
            expected = signed[os.path.basename(path)]
            if sha256 is None:
                yield f"Changed: {path} is not a regular file."
            elif sha256 not in expected:
                yield f"Changed: {path} has sha256 {sha256}, and the verdict says {expected[0]}."
    if not subset:
        # Of the files that installers would choose between, any one will do.
        stands_for = {each.name: _stands_for(each) for each in subjects}
        for name in sorted(set(stands_for.values()) - {stands_for[os.path.basename(path)] for path in known}):
            yield f"Missing: {name} is in the verdict, and not among the files given."
    elif not paths:
        yield "Missing: there is no wheel among the files given."
