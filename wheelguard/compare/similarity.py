"""Pairs text files by likeness of content, without comparing each with each.

A file's sketch is the smallest few hashes of its lines and statements. Files that are alike share
most of their sketch, so an index from hash to file offers a handful of candidates.
"""

import heapq
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from wheelguard.compare.pairing import Pair, Unpaired
from wheelguard.model.release import Kind, Member, Release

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

Sketch = frozenset[int]
Splitter = Callable[[bytes], set[bytes]]


def statements(sample: bytes) -> set[bytes]:
    return set(map(bytes.strip, sample.translate(_BREAKS).split(b"\n"))) - {b""}


def long_words(sample: bytes) -> set[bytes]:
    """What is left of a bundle when a minifier has given its variables other names."""
    return {
        word for word in set(sample.translate(_WORD_BREAKS).split()) if len(word) > _LONGEST_MINIFIED_NAME
    }


def _sketch(wheel: Release, member: Member, split: Splitter) -> Sketch:
    sample = b""
    for chunk in wheel.stream(member):
        sample += chunk[: _SAMPLE_BYTES - len(sample)]
        if len(sample) == _SAMPLE_BYTES:
            break
    return frozenset(heapq.nsmallest(_SKETCH_SIZE, map(zlib.crc32, split(sample))))


def _sketches(
    wheel: Release, members: Iterable[Member], kinds: set[Kind], split: Splitter
) -> dict[str, Sketch]:
    return {member.path: _sketch(wheel, member, split) for member in members if member.kind in kinds}


def _likeness(one: Sketch, other: Sketch) -> float:
    sample = sorted(one | other)[:_SKETCH_SIZE]
    return len((one & other).intersection(sample)) / len(sample)


def _candidates(olds: dict[str, Sketch], news: dict[str, Sketch]) -> Iterator[tuple[float, str, str]]:
    sharers: dict[int, list[str]] = {}
    for path, sketch in olds.items():
        for value in sketch:
            sharers.setdefault(value, []).append(path)
    for path, sketch in news.items():
        votes: Counter[str] = Counter()
        for value in sorted(sketch):
            if len(paths := sharers.get(value, [])) <= _MOST_SHARERS:
                votes.update(paths)
        for old_path, _ in votes.most_common(_MOST_CANDIDATES):
            yield _likeness(olds[old_path], sketch), old_path, path


def pair_similar(
    unpaired: Unpaired, old: Release, new: Release, takes_part: Callable[[Member], bool], split: Splitter
) -> list[Pair]:
    """The most alike are paired first."""
    sides = [list(filter(takes_part, side.values())) for side in (unpaired.old, unpaired.new)]
    kinds = {member.kind for member in sides[0]} & {member.kind for member in sides[1]}
    olds, news = _sketches(old, sides[0], kinds, split), _sketches(new, sides[1], kinds, split)
    pairs = []
    for likeness, old_path, new_path in sorted(_candidates(olds, news), reverse=True):
        before, after = unpaired.old.get(old_path), unpaired.new.get(new_path)
        if likeness >= _LEAST_LIKENESS and before and after and before.kind == after.kind:
            pairs.append(unpaired.take(old_path, new_path))
    return pairs
