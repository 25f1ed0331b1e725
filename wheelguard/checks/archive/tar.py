"""Reads a tar archive's framing, and refuses whatever pip, uv and tarfile could read in different ways.

pip reads with tarfile, which stops without a word at a header that it dislikes. uv has a reader of its own.
"""

import io
import re
import stat
import struct
import tarfile
from collections.abc import Iterator
from typing import NamedTuple

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.content import PIECE
from wheelguard.checks.archive.directory import check_inflated_size
from wheelguard.checks.archive.rules import RefusedError
from wheelguard.checks.archive.spool import Spool
from wheelguard.model.policy import Limits
from wheelguard.model.rule import Rule

_BLOCK = 512
_END = bytes(_BLOCK)
_HEADER = struct.Struct("100s8s8s8s12s12s8sc100s8s64x8s8s155s12x")
_USTAR, _GNU = b"ustar\x0000", b"ustar  \0"
_OCTAL = re.compile(rb" *([0-7]*) *(?:\0.*)?", re.DOTALL)
_FILE, _OLD_FILE, _HARD_LINK, _SYMLINK, _FOLDER, _PAX, _GLOBAL = b"0", b"\0", b"1", b"2", b"5", b"x", b"g"
_LONG_NAMES = {b"L": b"path", b"K": b"linkpath"}
_FRAMING = re.compile(rb"path|linkpath|size|hdrcharset|GNU\.sparse\..*|SCHILY\.realsize", re.DOTALL)
_RECORD = re.compile(rb"([1-9]\d{0,8}) ([^=\n\0]+)=")
# Older releases of uv split records at every line end.
_RECORD_IN_A_VALUE = re.compile(rb"\n\+?\d+ (?:path|linkpath|size)=")
_LONGEST_EXTENSION = 1 << 20
_MOST_RECORDS = 64
# They describe no member, so the limit on members does not bound them. git writes one.
_MOST_GLOBALS = 64


class _Header(NamedTuple):
    name: bytes
    mode: int
    size: int
    type: bytes
    link: bytes
    magic: bytes


def _refusal(rule: Rule, message: str, name: bytes = b"") -> RefusedError:
    return RefusedError(rule.found(message, name.decode("utf-8", "surrogateescape") or None))


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _number(field: bytes) -> int:
    if not (found := _OCTAL.fullmatch(field)):
        raise _refusal(rules.CORRUPT, "It holds something that is not a tar header where one is due.")
    return int(found[1] or b"0", 8)


def _parse(block: bytes) -> _Header:
    name, mode, user, group, size, time, checksum, type_, link, magic, *device, prefix = _HEADER.unpack(block)
    if _number(checksum) != sum(block) - sum(checksum) + 8 * ord(" "):
        raise _refusal(
            rules.CORRUPT, "A header does not match its checksum, so readers stop at other places."
        )
    for field in (user, group, time, *device):
        # They mean nothing here, but tarfile takes one that it cannot read for the archive's end.
        if field[0] not in b"\x80\xff":
            _number(field)
    name = _text(name)
    if prefix := _text(prefix):
        if magic != _USTAR:
            raise _refusal(rules.AMBIGUOUS_NAME, "Only some readers put a prefix before its name.", name)
        name = prefix + b"/" + name
    return _Header(name, _number(mode), _number(size), type_, _text(link), magic)


def _pax_records(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    for _ in range(_MOST_RECORDS):
        if at == len(data):
            return
        found = _RECORD.match(data, at)
        if not found or (at := at + int(found[1])) <= found.end() or data[at - 1 : at] != b"\n":
            break
        if _RECORD_IN_A_VALUE.search(data, found.end(), at):
            break
        yield found[2], data[found.end() : at - 1]
    raise _refusal(rules.HEADER_MISMATCH, "A PAX header can be read in more than one way.")


def _extension(header: _Header, data: bytes) -> dict[bytes, bytes]:
    """What an extended header says about the next member's name, link or size."""
    if header.magic not in (_USTAR, _GNU):
        raise _refusal(rules.HEADER_MISMATCH, "Only some readers take one of its extended headers for one.")
    if header.type in _LONG_NAMES:
        return {_LONG_NAMES[header.type]: data.removesuffix(b"\0")}
    records = [(key, value) for key, value in _pax_records(data) if _FRAMING.fullmatch(key)]
    if len(dict(records)) < len(records):
        raise _refusal(rules.HEADER_MISMATCH, "A PAX header gives a name or a size twice.")
    if records and header.type == _GLOBAL:
        raise _refusal(rules.HEADER_MISMATCH, "A global PAX header sets a name or a size, which uv ignores.")
    return dict(records)


def _name(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        raise _refusal(
            rules.AMBIGUOUS_NAME, "Its name is not UTF-8, so it depends on the locale.", raw
        ) from None


class _Reader:
    def __init__(self, stream: io.BufferedIOBase, packed_size: int, limits: Limits, spool: Spool) -> None:
        self._stream, self._packed_size, self._limits, self._spool = stream, packed_size, limits, spool
        self._size = 0

    def _count(self, size: int) -> None:
        self._size += size
        check_inflated_size(self._size, self._packed_size, self._limits)

    def _exactly(self, size: int) -> bytes:
        if len(data := self._stream.read(size)) < size:
            raise _refusal(rules.CORRUPT, "It is truncated: it ends in the middle of a member.")
        return data

    def _content(self, size: int) -> Iterator[bytes]:
        self._count(size)
        for at in range(0, size, PIECE):
            yield self._exactly(min(PIECE, size - at))
        self._exactly(-size % _BLOCK)

    def _extension_data(self, size: int) -> bytes:
        if size > _LONGEST_EXTENSION:
            raise _refusal(rules.UNSUPPORTED, f"An extended header holds {size:,} bytes.")
        data = b"".join(self._content(size + -size % _BLOCK))
        if data[size:].strip(b"\0"):
            raise _refusal(rules.HEADER_MISMATCH, "An extended header goes on past its size, for pip alone.")
        return data[:size]

    def _headers(self) -> Iterator[_Header]:
        while (block := self._stream.read(_BLOCK)) and block != _END:
            self._count(_BLOCK)
            yield _parse(block + self._exactly(_BLOCK - len(block)))
        while rest := self._stream.read(PIECE):
            self._count(len(rest))
            if rest.strip(b"\0"):
                raise _refusal(rules.STRAY_BYTES, "Data follows the end of the archive. It can hold members.")

    def read_all(self) -> None:
        waiting: set[bytes] = set()
        extended: dict[bytes, bytes] = {}
        global_count = 0
        for header in self._headers():
            if header.type not in (_PAX, _GLOBAL, *_LONG_NAMES):
                self._member(header, extended)
                waiting, extended = set(), {}
                continue
            if (global_count := global_count + (header.type == _GLOBAL)) > _MOST_GLOBALS:
                raise _refusal(rules.UNSUPPORTED, f"It has more than {_MOST_GLOBALS} global headers.")
            more = _extension(header, self._extension_data(header.size))
            if header.type in waiting or (waiting and header.type == _GLOBAL) or more.keys() & extended:
                raise _refusal(rules.HEADER_MISMATCH, "Two extended headers describe one member.")
            waiting |= {header.type} - {_GLOBAL}
            extended |= more
        if waiting:
            raise _refusal(rules.CORRUPT, "It is truncated: no member follows its last extended header.")

    def _member(self, header: _Header, extended: dict[bytes, bytes]) -> None:
        raw, link = extended.pop(b"path", header.name), extended.pop(b"linkpath", header.link)
        if extended.pop(b"size", b"%d" % header.size) != b"%d" % header.size:
            raise _refusal(rules.HEADER_MISMATCH, "Its PAX and ustar headers disagree on its size.", raw)
        extended.pop(b"hdrcharset", None)
        if extended or header.type == b"S":
            raise _refusal(
                rules.UNSUPPORTED, "It is a sparse member, which readers fill in differently.", raw
            )
        if header.type not in (_FILE, _OLD_FILE, _FOLDER, _HARD_LINK, _SYMLINK):
            raise _refusal(rules.UNSAFE_MODE, "It is a device, a pipe or of an unknown type.", raw)
        # tarfile goes by the short name, also where an extended header gives another.
        is_old_folder = header.type == _OLD_FILE and header.name.endswith(b"/")
        is_folder = header.type == _FOLDER or (is_old_folder and raw.endswith(b"/"))
        if not is_folder and (is_old_folder or raw.endswith(b"/")):
            raise _refusal(rules.AMBIGUOUS_NAME, "It is a file to some readers and a folder to others.", raw)
        if header.size and (is_folder or header.type in (_HARD_LINK, _SYMLINK)):
            raise _refusal(rules.HEADER_MISMATCH, "It is no file and has a size, which only uv skips.", raw)
        if is_folder:
            self._spool.add_folder(_name(raw))
        elif header.type in (_HARD_LINK, _SYMLINK):
            self._spool.add_link(_name(raw), _name(link), is_hard=header.type == _HARD_LINK)
        else:
            # Installers keep no more of a mode than whether the file is executable.
            mode = stat.S_IFREG | (0o755 if header.mode & 0o111 else 0o644)
            self._spool.add_file(_name(raw), mode, self._content(header.size))


def require_no_tar(start: bytes) -> None:
    """Refuses a ZIP that is a tar too. pip goes by the content type that a server sends."""
    try:
        tarfile.TarInfo.frombuf(start[:_BLOCK], "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return
    raise _refusal(rules.STRAY_BYTES, "It is also a tar archive, which pip may unpack in place of the ZIP.")


def read_tar(stream: io.BufferedIOBase, packed_size: int, limits: Limits, spool: Spool) -> None:
    """Puts every member into the spool. Raises RefusedError past a limit, or at the first ambiguity."""
    _Reader(stream, packed_size, limits, spool).read_all()
