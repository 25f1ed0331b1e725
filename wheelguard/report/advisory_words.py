"""Which advisories an upgrade fixes and brings, in the words that the formats share."""

from collections.abc import Sequence

from msgspec import UnsetType

from wheelguard.model.advisories import Advisory, AdvisoryCopy
from wheelguard.model.report import Result
from wheelguard.support.wording import counted, listed


def advisory_name(advisory: Advisory) -> str:
    """Its id, with the CVE by which people know it and how grave it is."""
    cves = [each for each in advisory.aliases if each.startswith("CVE-")]
    beside = ", ".join(filter(None, [*cves[:1], "malware" if advisory.malicious else advisory.severity]))
    return f"{advisory.id} ({beside})" if beside else advisory.id


def moves(result: Result) -> dict[str, tuple[Advisory, ...]]:
    """By verb, for a release that is a change. What an unchanged one has, its findings say."""
    changes = result.advisories
    if not changes or not (changes.fixes or changes.brings):
        return {}
    if not (changes.fixes or changes.keeps or result.baseline or result.profile):
        return {}
    every = {"brings": changes.brings, "fixes": changes.fixes, "keeps": changes.keeps}
    return {verb: advisories for verb, advisories in every.items() if advisories}


def package_moves(results: Sequence[Result]) -> list[tuple[str, str, tuple[Advisory, ...]]]:
    """The package, the verb and the advisories. The files of one release say the same, which is told once."""
    return list(dict.fromkeys((each.name, *move) for each in results for move in moves(each).items()))


def move_lines(results: Sequence[Result], most: int = 100) -> list[str]:
    """A line for each verb of each package, with at most so many ids."""
    is_alone = len({each.name for each in results}) == 1
    return [
        f"{name} " * (not is_alone) + f"{verb} {listed(list(map(advisory_name, advisories)), most)}"
        for name, verb, advisories in package_moves(results)
    ]


def copy_line(copy: AdvisoryCopy | UnsetType) -> str:
    """Which copy the run used, and its date. Empty if none, or if nothing of it could be read."""
    if not copy or not copy.records:
        return ""
    refreshed = f", refreshed on {copy.refreshed:%Y-%m-%d}" if copy.refreshed else ""
    return f"{counted(copy.records, 'record')} from {copy.source}{refreshed}; {copy.dated}"
