"""Pairs text files by likeness of content, without comparing each with each.

A file's sketch is the smallest few hashes of its lines and statements. Files that are alike share
most of their sketch, so an index from hash to file offers a handful of candidates.
"""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator

from wheelguard.compare.pairing import Pair, Unpaired
from wheelguard.model.wheel import Member
from wheelguard.wheel import OpenWheel

_TEXT_KINDS = frozenset({"python", "script", "text"})
_SAMPLE_BYTES = 256 << 10
_SKETCH_SIZE = 64
# A line that more files than this share, such as a licence header, tells none of them apart.
_MOST_SHARERS = 8
_MOST_CANDIDATES = 4
# The Jaccard index of two files of one size that have half their lines in common.
_LEAST_LIKENESS = 1 / 3
# Minified code has no lines, so statements stand in for them.
_BREAKS = bytes.maketrans(b";{}>", b"\n\n\n\n")

Sketch = frozenset[int]


def _sketch(wheel: OpenWheel, member: Member) -> Sketch:
    sample = b""
    for chunk in wheel.stream(member):
        sample += chunk[: _SAMPLE_BYTES - len(sample)]
        if len(sample) == _SAMPLE_BYTES:
            break
    pieces = set(map(bytes.strip, sample.translate(_BREAKS).split(b"\n"))) - {b""}
    return frozenset(heapq.nsmallest(_SKETCH_SIZE, map(zlib.crc32, pieces)))


def _sketches(wheel: OpenWheel, members: Iterable[Member], kinds: frozenset[str]) -> dict[str, Sketch]:
    return {member.path: _sketch(wheel, member) for member in members if member.kind in kinds}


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


def pair_similar(unpaired: Unpaired, old: OpenWheel, new: OpenWheel) -> list[Pair]:
    """The most alike are paired first."""
    kinds = _TEXT_KINDS.intersection(
        (member.kind for member in unpaired.old.values()), (member.kind for member in unpaired.new.values())
    )
    olds, news = _sketches(old, unpaired.old.values(), kinds), _sketches(new, unpaired.new.values(), kinds)
    pairs = []
    for likeness, old_path, new_path in sorted(_candidates(olds, news), reverse=True):
        before, after = unpaired.old.get(old_path), unpaired.new.get(new_path)
        if likeness >= _LEAST_LIKENESS and before and after and before.kind == after.kind:
            pairs.append(unpaired.take(old_path, new_path))
    return pairs
