"""Pairs the members of two releases: by a shared key, and those that moved by likeness of content.

To avoid comparing each file with each, a file gets a sketch: the smallest few hashes of its lines.
Similar files share most of their sketch, so an index from hash to file offers a few candidates.
"""

import posixpath
import re
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from wheelguard.model.release import Member, Release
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


_SAMPLE_BYTES = 256 << 10
_SKETCH_SIZE = 64
# A line that more files than this share, such as a licence header, tells none of them apart.
_MOST_SHARERS = 8
_MOST_CANDIDATES = 4
# The Jaccard index of two files of one size that have half their lines in common.
_LEAST_LIKENESS = 1 / 3
# Minified code has no lines, so statements stand in for them.
_BREAKS = bytes.maketrans(b";{}>", b"\n\n\n\n")

_WORD_BREAKS = bytes(byte if chr(byte).isalnum() else 0x20 for byte in range(256))
_LONGEST_MINIFIED_NAME = 4

_Sketch = frozenset[int]
_Splitter = Callable[[bytes], set[bytes]]
_PIECE = re.compile(r"[A-Za-z0-9_]+")
_HEX = re.compile(r"[0-9a-f]{6,}")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z][0-9]|[0-9][A-Za-z]")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)*")


def _statements(sample: bytes) -> set[bytes]:
    return set(map(bytes.strip, sample.translate(_BREAKS).split(b"\n"))) - {b""}


def _long_words(sample: bytes) -> set[bytes]:
    """What is left of a bundle when a minifier has given its variables other names."""
    return {
        word for word in set(sample.translate(_WORD_BREAKS).split()) if len(word) > _LONGEST_MINIFIED_NAME
    }


def _sketch(release: Release, member: Member, split: _Splitter) -> _Sketch:
    sample = b""
    for chunk in release.stream(member):
        sample += chunk[: _SAMPLE_BYTES - len(sample)]
        if len(sample) == _SAMPLE_BYTES:
            break
    return frozenset(sorted(map(zlib.crc32, split(sample)))[:_SKETCH_SIZE])


def _sketches(release: Release, members: list[Member], split: _Splitter) -> dict[str, _Sketch]:
    """By path. Copies of one file share the work."""
    distinct = {member.sha256: member for member in members}
    by_digest = {digest: _sketch(release, member, split) for digest, member in distinct.items()}
    return {member.path: by_digest[member.sha256] for member in members}


def _likeness(one: _Sketch, other: _Sketch) -> float:
    sample = sorted(one | other)[:_SKETCH_SIZE]
    return len((one & other).intersection(sample)) / len(sample)


def _candidates(olds: dict[str, _Sketch], news: dict[str, _Sketch]) -> Iterator[tuple[float, str, str]]:
    sharers = grouped((value, path) for path, sketch in olds.items() for value in sketch)
    for path, sketch in news.items():
        votes: Counter[str] = Counter()
        for value in sorted(sketch):
            if len(paths := sharers.get(value, [])) <= _MOST_SHARERS:
                votes.update(paths)
        for old_path, _ in votes.most_common(_MOST_CANDIDATES):
            yield _likeness(olds[old_path], sketch), old_path, path


def _pair_similar(
    unpaired: Unpaired, old: Release, new: Release, takes_part: Callable[[Member], bool], split: _Splitter
) -> list[Pair]:
    """The most alike are paired first."""
    sides = [list(filter(takes_part, side.values())) for side in (unpaired.old, unpaired.new)]
    kinds = {member.kind for member in sides[0]} & {member.kind for member in sides[1]}
    olds, news = (
        _sketches(release, [member for member in side if member.kind in kinds], split)
        for release, side in zip((old, new), sides, strict=True)
    )
    pairs = []
    for likeness, old_path, new_path in sorted(_candidates(olds, news), reverse=True):
        before, after = unpaired.old.get(old_path), unpaired.new.get(new_path)
        if likeness >= _LEAST_LIKENESS and before and after and before.kind == after.kind:
            pairs.append(unpaired.take(old_path, new_path))
    return pairs


def _is_hash(piece: str) -> bool:
    if _HEX.fullmatch(piece):
        return not piece.isalpha()
    changes = len(_CASE_CHANGE.findall(piece)) + len(_LETTERS_AND_DIGITS.findall(piece))
    return len(piece) >= 8 and changes * 4 >= len(piece)


def _without_hashes(path: str) -> str:
    return _PIECE.sub(lambda found: "*" if _is_hash(found[0]) else found[0], path)


def _is_bundle(member: Member) -> bool:
    return member.kind == "text" and "*" in _without_hashes(posixpath.basename(member.path))


def _name_without_hashes(member: Member) -> Hashable:
    return member.kind, _without_hashes(member.install_path)


def _name_without_numbers(member: Member) -> Hashable:
    return member.kind, _NUMBER.sub("*", _without_hashes(member.install_path))


def _content_and_tail(depth: int) -> Key:
    """The bytes and the last parts of the path. Empty files are all alike, so they prove no move."""

    def key(member: Member) -> Hashable | None:
        tail = member.install_path.split("/")[-depth:] if depth else []
        return (member.kind, member.sha256, *tail) if member.size else None

    return key


def _follow_folders(unpaired: Unpaired, known: list[Pair]) -> list[Pair]:
    """Pairs the files that kept their name in a folder which is known to have moved."""
    moves: dict[str, str] = {}
    for pair in known:
        old, new = pair.old.install_path.split("/"), pair.new.install_path.split("/")
        while len(old) > 1 and len(new) > 1 and old.pop() == new.pop():
            moves.setdefault("/".join(old), "/".join(new))

    def destination(member: Member) -> Hashable | None:
        folder = member.install_path
        while folder := posixpath.dirname(folder).rstrip("/"):
            if folder in moves:
                return member.kind, moves[folder] + member.install_path[len(folder) :]
        return None

    return unpaired.take_equal(destination, lambda member: (member.kind, member.install_path))


def pair_renamed(unpaired: Unpaired, old: Release, new: Release) -> list[Pair]:
    """Takes the members that moved out of `unpaired`, by the surest evidence first, and gives the pairs.

    A pair is always of one kind: text that becomes Python by a new name is new code, to be read whole.
    """
    pairs: list[Pair] = []
    for depth in (3, 2, 1, 0):
        pairs += unpaired.take_equal(_content_and_tail(depth))
    pairs += unpaired.take_equal(_name_without_hashes, unique=True)
    pairs += _pair_similar(unpaired, old, new, lambda member: member.kind in TEXT_KINDS, _statements)
    pairs += _pair_similar(unpaired, old, new, _is_bundle, _long_words)
    pairs += unpaired.take_equal(_name_without_numbers, unique=True)
    return pairs + _follow_folders(unpaired, pairs)
