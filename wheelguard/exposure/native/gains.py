"""What a binary can reach that the one it replaces could not."""

import contextlib
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from wheelguard.errors import IncompleteError
from wheelguard.exposure.native import NATIVE_KINDS, NativeFacts, facts_of
from wheelguard.exposure.native.abilities import LOADING
from wheelguard.exposure.native.names import binary_key, is_in_wheel, library_key, search_key
from wheelguard.model.exposure import Exposure, ExposureKind
from wheelguard.model.findings import Place
from wheelguard.model.release import Member, Release
from wheelguard.support.grouping import grouped
from wheelguard.wheel.hosts import registrable_domain

_LIBRARY = "library "
_MOST_SYMBOLS_TOLD = 6
# Builds of one module for several Pythons or processors share a name, and a few of them speak for all.
_MOST_PREDECESSORS = 4


def _binaries(release: Release | None) -> list[Member]:
    return [each for each in release.facts.members if each.kind in NATIVE_KINDS] if release else []


def _beyond(new: Iterable[str], old: Iterable[str], key: Callable[[str], str | None]) -> list[str]:
    known = {None, *map(key, old)}
    return sorted(each for each in new if key(each) not in known)


def gains_over(new: NativeFacts, olds: Sequence[NativeFacts]) -> Iterator[tuple[ExposureKind, str, str]]:
    for ability, symbols in new.abilities.items():
        if not any(ability in old.abilities for old in olds):
            more = ", …" * (len(symbols) > _MOST_SYMBOLS_TOLD)
            yield "native-import", ability, f"imports {', '.join(symbols[:_MOST_SYMBOLS_TOLD])}{more}"
    for library in _beyond(new.libraries, (each for old in olds for each in old.libraries), library_key):
        yield "native-import", _LIBRARY + library, f"needs {library}"
    for path in _beyond(new.search_paths, (each for old in olds for each in old.search_paths), search_key):
        yield "native-import", f"search path {path}", f"looks for libraries in {path}"
    for host in _beyond(new.hosts, (each for old in olds for each in old.named), registrable_domain):
        yield "host", host, new.hosts[host]
    for name in sorted(new.certificates.difference(*(old.certificates for old in olds))):
        yield "certificate", name, ""


class Binaries:
    """The binaries of an upgrade. Each is held against its own predecessor, so that none excuses another."""

    def __init__(self, old: Release | None, new: Release) -> None:
        self._old, self._new = old, new

    @cached_property
    def _in_place(self) -> dict[str, Member]:
        return {each.install_path: each for each in _binaries(self._old)}

    @cached_property
    def _gone(self) -> dict[str, list[Member]]:
        """The old binaries whose place no new one has, by the lasting part of their name."""
        kept = {each.install_path for each in _binaries(self._new)}
        gone = (each for path, each in sorted(self._in_place.items()) if path not in kept)
        return grouped((binary_key(each.install_path)[1], each) for each in gone)

    @cached_property
    def _old_digests(self) -> set[str]:
        return {each.sha256 for each in self._in_place.values()}

    @cached_property
    def _bundled(self) -> dict[str, list[Member]]:
        return grouped((posixpath.basename(each.path).lower(), each) for each in _binaries(self._new))

    def _is_tame(self, library: str) -> bool:
        """Whether the wheel brings that library itself, and it neither starts a process nor connects."""
        folder, name = posixpath.split(library)
        copies = self._bundled.get(name.lower(), []) if not folder or is_in_wheel(folder) else []
        try:
            found = (facts_of(self._new, each).abilities for each in copies)
            return 0 < len(copies) <= _MOST_PREDECESSORS and all(each.keys() <= {LOADING} for each in found)
        except IncompleteError:
            return False

    def predecessors(self, member: Member) -> list[Member]:
        """The old binary in its place, or else those that it is a renamed or moved build of."""
        if same := self._in_place.get(member.install_path):
            return [same]
        key = binary_key(member.install_path)
        namesakes = self._gone.get(key[1], [])
        beside = [each for each in namesakes if binary_key(each.install_path) == key]
        return (beside or namesakes)[:_MOST_PREDECESSORS]

    def gains(self, member: Member) -> list[Exposure]:
        """Its new imports, hosts and certificates. Raises IncompleteError if it cannot be read."""
        before = self.predecessors(member)
        # Known bytes are news only where they take the place of another binary.
        if member.sha256 in ({each.sha256 for each in before} or self._old_digests):
            return []
        new = facts_of(self._new, member)
        olds: list[NativeFacts] = []
        for old in before:
            if self._old and any(gains_over(new, olds)):
                # One that cannot be read excuses nothing.
                with contextlib.suppress(IncompleteError):
                    olds.append(facts_of(self._old, old))
        return [
            Exposure(
                kind=kind,
                value=value,
                places=(Place(member.path, None, text),),
                quiet=value.startswith(_LIBRARY) and self._is_tame(value.removeprefix(_LIBRARY)),
            )
            for kind, value, text in gains_over(new, olds)
        ]
