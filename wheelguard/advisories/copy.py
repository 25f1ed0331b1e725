"""A copy of the records, by project, and what it says about a release."""

import zlib
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from wheelguard.advisories.records import Record, placed
from wheelguard.model.advisories import Advisory, AdvisoryCopy
from wheelguard.support.names import normalise
from wheelguard.support.versions import same_version

_decode = msgspec.msgpack.Decoder(list[Record]).decode
# The id that stands for its aliases, best first.
_PREFERRED = ("MAL", "GHSA", "PYSEC")


def packed(records: Sequence[Record]) -> bytes:
    """One project's records. A run unpacks only those of the projects that it checks."""
    return zlib.compress(msgspec.msgpack.encode(records), 1)


def _by_alias(records: Iterable[Record]) -> list[list[Record]]:
    """The groups of records that share an id or an alias, directly or by way of others."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = leaders[above]
            name = above
        return name

    records = sorted(records, key=_preference)
    for record in records:
        for alias in record.aliases:
            leaders[leader(alias)] = leader(record.id)
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(leader(record.id), []).append(record)
    return list(groups.values())


def _preference(record: Record) -> tuple[int, str]:
    database = record.id.partition("-")[0]
    return _PREFERRED.index(database) if database in _PREFERRED else len(_PREFERRED), record.id


def _singles_out(record: Record, version: str) -> bool:
    """Records of a takeover often lack a start or an end, and so take in the honest releases around it."""
    if record.versions:
        return record.lists(version) and not record.has_no_start
    return record.is_for_whole_project or not record.has_no_start


def _is_malware(group: list[Record], matching: list[Record], version: str) -> bool:
    """A record with a label of its own is taken at its word, and so is one that stands in for it."""
    marks = {each.malware for each in group} - {None}
    if any(each.malware == ("label" if "label" in marks else "alias") for each in matching):
        return True
    return bool(marks) and any(_singles_out(each, version) for each in matching)


def _advisory(group: list[Record], version: str) -> Advisory | None:
    if not (matching := [each for each in group if each.affects(version)]):
        return None
    own = placed(version)
    later = sorted(
        (at, fix) for each in group for fix in each.fixes if own and (at := placed(fix)) and at > own
    )
    ids = dict.fromkeys([*(each.id for each in group), *sorted(a for each in group for a in each.aliases)])
    first, *aliases = ids
    return Advisory(
        id=first,
        aliases=tuple(aliases),
        summary=next((each.summary for each in (*matching, *group) if each.summary), ""),
        malicious=_is_malware(group, matching, version),
        severity=next((each.severity for each in group if each.severity), None),
        fixed_in=next((fix for _, fix in later if not any(each.affects(fix) for each in group)), None),
        whole_project=all(each.is_for_whole_project and not each.lists(version) for each in matching),
    )


class Advisories(Struct, frozen=True):
    """It is plain data and holds no open file, so threads and processes can share it."""

    identity: AdvisoryCopy
    projects: dict[str, bytes] = {}
    # Why records may be missing from it, with the next step. Those that could be read still count.
    damage: str | None = None

    def matching(self, name: str, version: str | None) -> tuple[Advisory, ...]:
        """Malware first. With no version, those for the whole project."""
        found = filter(None, (_advisory(group, version or "") for group in self._groups(name)))
        return tuple(sorted(found, key=lambda each: (not each.malicious, each.id)))

    def fixed_by(self, name: str, version: str, since: str | None = None) -> tuple[str, ...]:
        """The ids of those that name this very version as their fix. With `since`, those that it has."""
        return tuple(
            group[0].id
            for group in self._groups(name)
            if any(same_version(fix, version.partition("+")[0]) for each in group for fix in each.fixes)
            and not any(each.affects(version) for each in group)
            and (since is None or any(each.affects(since) for each in group))
        )

    def knows(self, name: str) -> bool:
        """Whether any record names the project."""
        return normalise(name) in self.projects

    def tells_of_malware(self, name: str) -> bool:
        """If not, no release of the project needs to be looked up for that."""
        return any(each.malware for group in self._groups(name) for each in group)

    def only(self, names: Iterable[str]) -> "Advisories":
        """The part that concerns these projects, which is small enough to send with each task."""
        kept = {name: self.projects[name] for name in map(normalise, names) if name in self.projects}
        return Advisories(self.identity, kept, self.damage)

    def _groups(self, name: str) -> list[list[Record]]:
        data = self.projects.get(normalise(name))
        return _by_alias(_decode(zlib.decompress(data))) if data else []
