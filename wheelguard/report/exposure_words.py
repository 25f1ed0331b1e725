"""The words for an exposure and for a profile, which all formats share. Escape them for the medium."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelguard.checks.exposure import UNREAD
from wheelguard.model.exposure import EXPOSURE_KINDS, Exposure, ExposureKind
from wheelguard.model.findings import Finding, Place
from wheelguard.model.profile import Profile
from wheelguard.model.report import Result
from wheelguard.report.risk import is_told_by_exposure
from wheelguard.support.grouping import grouped
from wheelguard.support.inert import shorten, visible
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

    @property
    def warns(self) -> bool:
        return self.finding is not None and self.finding.waived is None and self.finding.level == "warning"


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


def quotation(exposure: Exposure, place: Place, width: int) -> str:
    """The place's text in at most that width, with what is new in sight. Empty if it holds no more."""
    text = visible(" ".join(place.text.split()))
    if text == exposure.value:
        return ""
    end = text.find(exposure.value) + len(exposure.value) if exposure.value in text else 0
    start = min(end - width * 3 // 4, len(text) - width + 1) if end >= width else 0
    return shorten(f"…{text[start:]}" if start > 0 and len(text) > width else text, width)


def _summed(results: Sequence[Result], noun: str) -> str:
    things = {(each.name, found.kind, found.value): found for each in results for found in each.exposure}
    tally = exposure_tally(sorted(things.values(), key=lambda each: EXPOSURE_KINDS.index(each.kind)))
    return tally + f" in {counted(len({each.name for each in results}), noun)}" * bool(noun)


def _found(results: Sequence[Result]) -> list[str]:
    if exposed := grouped((bool(each.profile), each) for each in results if each.exposure):
        # All of a package that enters is new, and would drown what an upgrade gains.
        nouns = {False: "package", True: "new package"}
        parts = ((exposed[is_new], noun) for is_new, noun in nouns.items() if is_new in exposed)
        return [_summed(part, noun * (len(results) > 1)) for part, noun in parts]
    compared = [each.checks.get("exposure") for each in results if each.changes and each.changes.files]
    is_whole = bool(compared) and all(each and each.status == "ran" for each in compared)
    return ["nothing new was found"] * is_whole


def exposure_phrases(results: Sequence[Result]) -> list[str]:
    """All that is newly in reach, and whether that is all. Empty where nothing was compared."""
    findings = (finding for each in results for finding in each.findings)
    has_gaps = any(each.rule == UNREAD.name and each.level != "note" for each in findings)
    found = _found(results)
    return found + ["some files could not be read"] * bool(found and has_gaps)


def exposure_summary(results: Sequence[Result]) -> str:
    """The same in one sentence."""
    return "; ".join(exposure_phrases(results))
