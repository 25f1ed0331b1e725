"""Tells what a compressed file or an archive holds beside its files' content, their times and their owners.

Code that opens the file can read all of this, so equal content proves nothing while it differs.
"""

import hashlib
import io
import re
import struct
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice

_LONGEST_SHOWN = 200
_GZIP_WITH_FIELDS = re.compile(rb"\x1f\x8b\x08[\x04-\x1f]")
_GZIP_FIELD = re.compile(rb"[^\0]*+")
_MOST_GZIP_HEADERS = 100
_FEXTRA, _FNAME, _FCOMMENT = 4, 8, 16
# ZIP64 sizes, times and owners, and how long each can honestly be.
_PLAIN_ZIP_FIELDS = {0x0001: 28, 0x000A: 32, 0x5455: 13, 0x5855: 12, 0x7855: 4, 0x7875: 19}
_LONGEST_DESCRIPTOR = 24
_PLAIN_PAX_KEYS = frozenset({"atime", "ctime", "mtime", "path", "size", "uid", "gid"})
_TAR_BLOCK = 512


def _told(what: str, data: bytes) -> Iterator[str]:
    if len(data) > _LONGEST_SHOWN:
        yield f"{what}: {len(data):,} bytes, sha256:{hashlib.sha256(data).hexdigest()}"
    elif data:
        yield f"{what}: {data!r}".replace(": b", ": ", 1) if data.isascii() else f"{what}: {data.hex()}"


def _gzip(data: bytes) -> Iterator[str]:
    """Streams can follow each other, so anything that looks like a header is taken for one."""
    headers = list(islice(_GZIP_WITH_FIELDS.finditer(data), _MOST_GZIP_HEADERS + 1))
    if len(headers) > _MOST_GZIP_HEADERS:
        raise ValueError
    for header in headers:
        flags, at = header[0][3], header.start() + 10
        if flags & _FEXTRA:
            size = int.from_bytes(data[at : at + 2], "little")
            yield from _told("extra field", data[at + 2 : at + 2 + size])
            at += 2 + size
        for flag, what in ((_FNAME, "stored name"), (_FCOMMENT, "comment")):
            if flags & flag and (field := _GZIP_FIELD.match(data, at)):
                yield from _told(what, field[0])
                at = field.end() + 1


def _odd_fields(extra: bytes) -> bytes:
    at, seen = 0, set()
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, at)
        if size > _PLAIN_ZIP_FIELDS.get(kind, -1) or kind in seen:
            break
        seen.add(kind)
        at += 4 + size
    return extra[at:]


def _zip(data: bytes) -> Iterator[str]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        end = 0
        for entry in sorted(archive.infolist(), key=lambda each: each.header_offset):
            name, mode = entry.orig_filename, entry.external_attr >> 16
            yield from _told("bytes between files", data[end : entry.header_offset])
            name_size, extra_size = struct.unpack_from("<HH", data, entry.header_offset + 26)
            start = entry.header_offset + 30 + name_size + extra_size
            end = start + entry.compress_size
            if entry.flag_bits & 8:
                following = data.find(b"PK", end + 12, end + _LONGEST_DESCRIPTOR + 2)
                end = max(end, following)
            if not entry.file_size:
                yield f"{name} is empty"
            if not entry.is_dir() and (mode & 0o7111 or mode >> 12 not in (0, 8)):
                yield f"{name} has mode {mode:o}"
            yield from _told(f"comment on {name}", entry.comment)
            extras = _odd_fields(data[start - extra_size : start]) + _odd_fields(entry.extra)
            yield from _told(f"extra field of {name}", extras)
        yield from _told("bytes between files", data[end : archive.start_dir])
    yield from _told("comment, or bytes after the end", data[data.rindex(b"PK\5\6") + 22 :])


def _tar(data: bytes) -> Iterator[str]:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for entry in archive:
            name, end = entry.name, entry.offset_data + entry.size
            if not entry.isfile():
                yield (
                    f"{name} is a folder"
                    if entry.isdir()
                    else f"{name} is a link or device: {entry.linkname}"
                )
            elif entry.mode & 0o7111:
                yield f"{name} has mode {entry.mode:o}"
            others = sorted(each for each in entry.pax_headers.items() if each[0] not in _PLAIN_PAX_KEYS)
            yield from _told(f"attributes of {name}", ascii(others).encode() if others else b"")
            yield from _told(f"padding of {name}", data[end : end + -end % _TAR_BLOCK].strip(b"\0"))
        yield from _told("bytes after the end", data[archive.offset :].strip(b"\0"))


_READERS: dict[str, Callable[[bytes], Iterator[str]]] = {"gzip": _gzip, "zip": _zip, "tar": _tar}


def wrapping(form: str, data: bytes) -> list[str]:
    """One line for each such thing in one layer of packing. It must be known to unpack."""
    try:
        return list(_READERS[form](data)) if form in _READERS else []
    # The standard library's readers raise a dozen unrelated types on damaged input.
    except Exception:
        return list(_told("headers that cannot be read", hashlib.sha256(data).digest()))
