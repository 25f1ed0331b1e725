"""Finds the scripts that a rebuild changed only in the hashed names of the files beside them.

One edit renames every chunk that leads to it, so most of a bundled front end changes in no other way.
"""

import hashlib
import re
from collections.abc import Hashable, Sequence

from wheelguard.exposure.members import form_of_member, is_aside
from wheelguard.model.release import Member, Release
from wheelguard.support.grouping import grouped

# Only a whole relative name, which can lead to no other host and can call nothing.
_HASHED_NAME = re.compile(rb"""(\./(?<=["'.]\./)[\w.-]{1,80}?[-.])[\w-]{8}(?=\.(?:js|css)["'])""")
_SOURCE_MAP = re.compile(rb"(?<=\n//# sourceMappingURL=)[\w.-]++(?=\n?\Z)")
_LONGEST_ENDING = 200
_LARGEST = 16 << 20


def _shape(member: Member) -> Hashable:
    return member.size, member.path.rpartition(".")[2], is_aside(member.path)


def _without_names(release: Release, member: Member) -> Hashable:
    data = _HASHED_NAME.sub(rb"\1********", release.read(member, member.size))
    ending = _SOURCE_MAP.sub(b"", data[-_LONGEST_ENDING:])
    return _shape(member), hashlib.sha256(data[:-_LONGEST_ENDING] + ending).digest()


def only_renamed(
    release: Release, members: Sequence[Member], baseline: Release, earlier: Sequence[Member]
) -> tuple[set[Member], set[Member]]:
    """Those of each side that have such a twin on the other. Each has at most one."""
    new, old = (
        [each for each in side if each.size <= _LARGEST and form_of_member(each) == "script"]
        for side in (members, earlier)
    )
    shapes = set(map(_shape, new)) & set(map(_shape, old))
    spare = grouped((_without_names(baseline, each), each) for each in old if _shape(each) in shapes)
    pairs = {
        each: twins.pop()
        for each in new
        if _shape(each) in shapes and (twins := spare.get(_without_names(release, each)))
    }
    return set(pairs), set(pairs.values())
