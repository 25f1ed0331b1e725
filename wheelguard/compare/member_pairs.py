"""Pairs members by a shared key, in time that grows with their number alone."""

from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import NamedTuple

from wheelguard.model.release import Member
from wheelguard.support.grouping import grouped

TEXT_KINDS = frozenset({"python", "script", "text"})

# A member whose key is None takes no part.
Key = Callable[[Member], Hashable | None]


class Pair(NamedTuple):
    old: Member
    new: Member


def _grouped(members: Iterable[Member], key: Key) -> dict[Hashable, list[Member]]:
    return grouped((value, member) for member in members if (value := key(member)) is not None)


class Unpaired:
    """The members of each wheel that have no partner yet, by path. Archive order plays no part."""

    def __init__(self, old: Iterable[Member], new: Iterable[Member]) -> None:
        self.old = {member.path: member for member in sorted(old, key=attrgetter("path"))}
        self.new = {member.path: member for member in sorted(new, key=attrgetter("path"))}

    def take(self, old_path: str, new_path: str) -> Pair:
        """Pairs those two members."""
        return Pair(self.old.pop(old_path), self.new.pop(new_path))

    def take_equal(self, key: Key, new_key: Key | None = None, *, unique: bool = False) -> list[Pair]:
        """Pairs members whose keys are equal. With `unique`, only where there is no choice."""
        candidates = _grouped(self.new.values(), new_key or key)
        pairs: list[Pair] = []
        for value, olds in _grouped(self.old.values(), key).items():
            news = candidates.get(value, [])
            if not unique or len(olds) == len(news) == 1:
                pairs += (self.take(old.path, new.path) for old, new in zip(olds, news, strict=False))
        return pairs


def pair_in_place(unpaired: Unpaired) -> list[Pair]:
    """Pairs members that install to one place, which pairs the `.dist-info` and `.data` folders."""
    same_name = [unpaired.take(path, path) for path in list(unpaired.new) if path in unpaired.old]
    return same_name + unpaired.take_equal(attrgetter("install_path"))


def is_executable(member: Member) -> bool:
    """Whether any execute bit is set, which is all of a mode that installers keep."""
    return bool(member.mode & 0o111)


def differs(pair: Pair) -> bool:
    """Whether the content or the execute bit changed."""
    return pair.old.sha256 != pair.new.sha256 or is_executable(pair.old) != is_executable(pair.new)
