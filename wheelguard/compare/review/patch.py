"""Every difference between two wheels, in the form that `git apply` takes."""

import base64
import hashlib
import io
import re
import string
import zlib
from collections.abc import Iterable, Iterator, Sequence

from wheelguard.compare.renames import Unpaired, differs, pair_in_place
from wheelguard.compare.review.edits import Edit, find_edits, group_edits
from wheelguard.compare.review.hunks import CONTEXT
from wheelguard.errors import IncompleteError
from wheelguard.model.changes import FileChange, FilePatch
from wheelguard.model.release import Member, Release

# A patch is built in memory.
MOST_PATCHED_BYTES = 1 << 30
_NO_BLOB = "0" * 40
_BYTES_PER_LINE = 52
_LENGTH_LETTERS = (string.ascii_uppercase + string.ascii_lowercase).encode()
# What a terminal or a CI runner would act on. Git's binary form carries such a file inertly.
_ACTIVE = re.compile(
    r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)|##[A-Za-z]{0,12}\[|\n [^\S\n]*::\w"
)


def _prefixed(sign: bytes, lines: Iterable[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line if line.endswith(b"\n") else sign + line + b"\n\\ No newline at end of file\n"


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _hunk(old: Sequence[bytes], new: Sequence[bytes], group: Sequence[Edit]) -> Iterator[bytes]:
    first, last = group[0], group[-1]
    lead, trail = min(CONTEXT, first.new_start), min(CONTEXT, len(new) - last.new_end)
    done = first.new_start - lead
    old_range = _range(first.old_start - lead, last.old_end + trail)
    yield b"@@ -%s +%s @@\n" % (old_range, _range(done, last.new_end + trail))
    for edit in group:
        yield from _prefixed(b" ", new[done : edit.new_start])
        yield from _prefixed(b"-", old[edit.old_start : edit.old_end])
        yield from _prefixed(b"+", new[edit.new_start : edit.new_end])
        done = edit.new_end
    yield from _prefixed(b" ", new[done : done + trail])


def _text_body(old_data: bytes, new_data: bytes) -> bytes | None:
    """None when the hunks would not be plain, inert UTF-8."""
    if b"\0" in old_data or b"\0" in new_data:
        return None
    old, new = io.BytesIO(old_data).readlines(), io.BytesIO(new_data).readlines()
    groups = group_edits(find_edits(old, new), 2 * CONTEXT)
    body = b"".join(line for group in groups for line in _hunk(old, new, group))
    try:
        return None if _ACTIVE.search(body.decode()) else body
    except UnicodeDecodeError:
        return None


def _chunks(wheel: Release | None, member: Member | None) -> Iterable[bytes]:
    return wheel.stream(member) if wheel and member else ()


def _blob_id(wheel: Release | None, member: Member | None) -> str:
    if member is None:
        return _NO_BLOB
    digest = hashlib.sha1(b"blob %d\0" % member.size, usedforsecurity=False)
    for chunk in _chunks(wheel, member):
        digest.update(chunk)
    return digest.hexdigest()


def _binary_body(wheel: Release, member: Member | None) -> bytes:
    deflater = zlib.compressobj(1)
    packed = b"".join([*map(deflater.compress, _chunks(wheel, member)), deflater.flush()])
    body = io.BytesIO()
    body.write(b"GIT binary patch\nliteral %d\n" % (member.size if member else 0))
    for start in range(0, len(packed), _BYTES_PER_LINE):
        line = packed[start : start + _BYTES_PER_LINE]
        body.write(b"%c%s\n" % (_LENGTH_LETTERS[len(line) - 1], base64.b85encode(line, pad=True)))
    body.write(b"\n")
    return body.getvalue()


def _file_patch(
    old_wheel: Release | None, new_wheel: Release, old: Member | None, new: Member | None, most_text: int
) -> FilePatch:
    if old and new and old.sha256 == new.sha256:
        return FilePatch(old=old, new=new)
    if all(member.size <= most_text for member in (old, new) if member):
        body = _text_body(b"".join(_chunks(old_wheel, old)), b"".join(_chunks(new_wheel, new)))
        if body is not None:
            return FilePatch(old=old, new=new, body=body)
    blobs = _blob_id(old_wheel, old), _blob_id(new_wheel, new)
    return FilePatch(old=old, new=new, blobs=blobs, body=_binary_body(new_wheel, new))


def build_patch(
    old: Release | None, new: Release, changes: Iterable[FileChange], most_text: int
) -> tuple[FilePatch, ...]:
    """Unlike `changes`, it includes the files whose only difference is the version in their folder's name."""
    unpaired = Unpaired(old.facts.members if old else (), new.facts.members)
    pairs: list[tuple[Member | None, Member | None]] = [
        pair for pair in pair_in_place(unpaired) if differs(pair) or pair.old.path != pair.new.path
    ]
    pairs += (
        unpaired.take(each.old_path, each.path)
        for each in changes
        if each.status == "renamed" and each.old_path
    )
    pairs += ((member, None) for member in unpaired.old.values())
    pairs += ((None, member) for member in unpaired.new.values())
    size = sum(
        after.size for before, after in pairs if after and not (before and before.sha256 == after.sha256)
    )
    if size > MOST_PATCHED_BYTES:
        raise IncompleteError(
            f"The changed files hold {size >> 20:,} MiB, past a patch's {MOST_PATCHED_BYTES >> 20:,} MiB.",
            "Choose another format.",
        )
    pairs.sort(key=lambda pair: [member.path for member in reversed(pair) if member])
    return tuple(_file_patch(old, new, before, after, most_text) for before, after in pairs)
