"""Finds the files that moved, whether or not they also changed."""

import posixpath
import re
from collections.abc import Hashable

from wheelguard.compare.pairing import TEXT_KINDS, Key, Pair, Unpaired
from wheelguard.compare.similarity import long_words, pair_similar, statements
from wheelguard.model.release import Member, Release

_PIECE = re.compile(r"[A-Za-z0-9_]+")
_HEX = re.compile(r"[0-9a-f]{6,}")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z][0-9]|[0-9][A-Za-z]")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)*")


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
    """The surest evidence goes first.

    A pair is always of one kind: text that becomes Python by a new name is new code, to be read whole.
    """
    pairs: list[Pair] = []
    for depth in (3, 2, 1, 0):
        pairs += unpaired.take_equal(_content_and_tail(depth))
    pairs += unpaired.take_equal(_name_without_hashes, unique=True)
    pairs += pair_similar(unpaired, old, new, lambda member: member.kind in TEXT_KINDS, statements)
    pairs += pair_similar(unpaired, old, new, _is_bundle, long_words)
    pairs += unpaired.take_equal(_name_without_numbers, unique=True)
    return pairs + _follow_folders(unpaired, pairs)
