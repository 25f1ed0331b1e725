"""Pairs the members of two wheels, and lists the ones that differ."""

from operator import attrgetter

from wheelguard.compare.pairing import Pair, Unpaired, pair_in_place
from wheelguard.model.changes import FileChange
from wheelguard.model.release import Member, Release


def is_executable(member: Member) -> bool:
    """The only part of a mode that installers keep."""
    return bool(member.mode & 0o111)


def differs(pair: Pair) -> bool:
    return pair.old.sha256 != pair.new.sha256 or is_executable(pair.old) != is_executable(pair.new)


def compare_files(old: Release, new: Release) -> tuple[FileChange, ...]:
    """The changes in path order.

    `path` is the new member's, or for a removed one the old. `old_path` is set whenever a paired
    member had another name, as METADATA has in each release.
    """
    unpaired = Unpaired(old.facts.members, new.facts.members)
    changes = [
        FileChange(pair.new.path, None if pair.old.path == pair.new.path else pair.old.path, "modified")
        for pair in pair_in_place(unpaired)
        if differs(pair)
    ]
    if unpaired.old and unpaired.new:
        from wheelguard.compare.renames import pair_renamed

        renamed = pair_renamed(unpaired, old, new)
        changes += (FileChange(pair.new.path, pair.old.path, "renamed") for pair in renamed)
    changes += (FileChange(path, None, "removed") for path in unpaired.old)
    changes += (FileChange(path, None, "added") for path in unpaired.new)
    return tuple(sorted(changes, key=attrgetter("path", "status")))
