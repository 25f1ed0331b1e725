"""The words for an exposure and for a profile, which all formats share. Escape them for the medium."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelguard.model.exposure import Exposure, ExposureKind
from wheelguard.model.findings import Finding
from wheelguard.model.profile import Profile
from wheelguard.model.report import Result
from wheelguard.report.risk import is_told_by_exposure
from wheelguard.support.wording import counted, listed

NOUNS: dict[ExposureKind, str] = {
    "host": "host",
    "program": "program",
    "variable": "variable",
    "call": "call",
    "write": "written path",
    "certificate": "certificate",
    "native-import": "native import",
    "pickle-global": "pickled global",
}
_DAYS_IN_A_YEAR = 365.25
_YOUNG_DAYS = 120


class ExposureRow(NamedTuple):
    """One thing that is newly in reach, and the warning or accepted finding that it raised, if any."""

    exposure: Exposure
    finding: Finding | None = None


def exposure_rows(result: Result) -> list[ExposureRow]:
    """The result's exposure, the gravest first."""
    marks = {each.subject: each for each in reversed(result.findings) if is_told_by_exposure(each)}
    return [ExposureRow(each, marks.get(each.value)) for each in result.exposure]


def findings_apart(result: Result) -> list[Finding]:
    """The findings that no row of the exposure tells."""
    told = {row.finding for row in exposure_rows(result)}
    return [each for each in result.findings if each not in told]


def value_words(exposure: Exposure) -> str:
    """What is new, and what it replaces."""
    return exposure.value + (f" (in place of {exposure.replaces})" if exposure.replaces else "")


def exposure_tally(exposure: Iterable[Exposure]) -> str:
    """As in "1 host, 10 variables". Empty if there is none."""
    kinds = Counter(each.kind for each in exposure)
    return ", ".join(counted(count, NOUNS[kind]) for kind, count in kinds.items())


def size_words(size: int) -> str:
    """As in "13.2 MB"."""
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 1e3:.0f} kB" if size < 999_500 else f"{size / 1e6:,.1f} MB"


def _age(days: int) -> str:
    if days < _YOUNG_DAYS:
        return counted(days, "day")
    years = days / _DAYS_IN_A_YEAR
    return counted(int(years * 12), "month") if years < 2 else counted(int(years), "year")


def _history(profile: Profile) -> Sequence[str | None]:
    is_dated = profile.age_days is not None and profile.first_released
    return (
        f"{_age(profile.age_days or 0)} old (since {profile.first_released})" if is_dated else None,
        counted(profile.releases, "release") if profile.releases else None,
        f"this one of {profile.released}" if profile.released else None,
    )


def profile_facts(profile: Profile) -> list[tuple[str, str]]:
    """Pairs of a label and a phrase. What the index does not tell is left out."""
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in Counter(profile.kinds).most_common())
    files = counted(sum(profile.kinds.values()), "file")
    facts = [
        ("Required by", listed(profile.required_by, 5)),
        ("History", ", ".join(filter(None, _history(profile)))),
        ("Published by", profile.publisher or ""),
        ("Holds", f"{size_words(profile.size)} in {files}: {kinds}" if kinds else ""),
    ]
    return [(label, text) for label, text in facts if text]
