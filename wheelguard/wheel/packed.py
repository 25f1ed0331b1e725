"""What is inside a compressed file or an archive that a wheel holds. It stays in memory, within a limit."""

import io
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, Protocol

from wheelguard.model.policy import Limits

if TYPE_CHECKING:
    import zlib
else:
    try:
        from zlib_ng import zlib_ng as zlib
    except ImportError:
        import zlib

# Between an archive's name and that of a file in it.
INSIDE = "!"
_DEEPEST = 4
# What a file or a stream costs beside its bytes, so that a great many empty ones are no cheaper.
_OVERHEAD = 2048
_STEP = 1 << 16
_ZLIB_NAMES = (".z", ".zlib", ".joblib", ".pkl", ".pickle", ".sav", ".model")
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9][1\x17])|(?P<xz>\xfd7zXZ\0|\x5d\0\0.[\0-\x40](?:\xff{8}|.{4}\0{4})\0)"
    rb"|(?P<zip>PK\x03\x04)|(?P<tar>.{257}ustar[\0 ])|(?P<zlib>\x78[\x01\x5e\x9c\xda])"
    rb"|(?P<Zstandard>\x28\xb5\x2f\xfd)|(?P<LZ4>\x04\x22\x4d\x18)|(?P<RAR>Rar!\x1a)|(?P<_7z>7z\xbc\xaf)"
    rb"|(?P<CAB>MSCF\0)|(?P<joblib>ZF0x[0-9a-f][0-9a-fL ]{16,18}(?=\x78))",
    re.DOTALL,
)
_SUFFIX = re.compile(r"\.(?:gz|bz2|xz|lzma|z|zlib)$|(?<=\.svg)z$", re.IGNORECASE)


class Content(NamedTuple):
    """A file that is not packed. With a `problem`, it is something that could not be unpacked."""

    name: str
    data: bytes
    problem: str | None = None


class _PastLimitError(Exception):
    """Says which limit."""


class Allowance:
    """How much may still be unpacked from one release: a floor, and a multiple of each packed member."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits or Limits()
        self._left = float(self._limits.inflate_ratio_floor)
        # The most that is held at once of any one file.
        self.largest = 4 * self._limits.inflate_ratio_floor

    @property
    def room(self) -> int:
        return max(0, int(min(self._left, self.largest)))

    def earn(self, packed_size: int) -> None:
        self._left = max(self._left, 0) + packed_size * self._limits.inflate_ratio

    def spend(self, size: int) -> None:
        is_too_much = size > self.room
        self._left -= size
        if is_too_much:
            raise _PastLimitError("it unpacks to more than limits.inflate-ratio-floor allows")


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def packing(name: str, head: bytes) -> str | None:
    """The format that a file is packed in, by its first 512 bytes."""
    found = _MAGIC.match(head)
    # Brotli has no mark at all.
    if not found or (found.lastgroup == "zlib" and not _is_zlib(name, head)):
        return "Brotli" if name.endswith(".br") and not head.isascii() else None
    return (found.lastgroup or "").lstrip("_")


def _is_zlib(name: str, head: bytes) -> bool:
    """Its mark of two bytes is too little to go by alone."""
    if name.lower().endswith(_ZLIB_NAMES):
        return True
    try:
        return not head.isascii() and bool(zlib.decompressobj().decompress(head, _STEP))
    except zlib.error:
        return False


def _decompressor(form: str) -> _Decompressor:
    if form == "bzip2":
        import bz2

        return bz2.BZ2Decompressor()
    if form == "xz":
        import lzma

        return lzma.LZMADecompressor(memlimit=1 << 28)
    return zlib.decompressobj(31 if form == "gzip" else 15)


def _streams(name: str, data: bytes, form: str, allowance: Allowance) -> Iterator[Content]:
    """Streams that follow each other are one file, as the tools read them."""
    content, at = io.BytesIO(), 0
    while at == 0 or packing(name, data[at : at + 16]) == form:
        allowance.spend(_OVERHEAD)
        decompressor = _decompressor(form)
        while not decompressor.eof:
            if not (piece := data[at : at + _STEP]):
                raise EOFError
            at += len(piece)
            room = min(allowance.room, allowance.largest - content.tell())
            size = content.write(decompressor.decompress(piece, room + 1))
            allowance.spend(size if size <= room else allowance.room + 1)
        at -= len(decompressor.unused_data)
        at = re.compile(rb"\0*+").match(data, at).end()  # type: ignore[union-attr]
    yield Content(_SUFFIX.sub("", name), content.getvalue())
    if at < len(data):
        yield Content(f"{name}{INSIDE}(after its end)", data[at:])


def _zip(name: str, data: bytes, form: str, allowance: Allowance) -> Iterator[Content]:
    import zipfile

    allowance.spend(_OVERHEAD * data.count(b"PK\1\2"))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            inner = f"{name}{INSIDE}{entry.filename}"
            allowance.spend(max(entry.file_size, entry.compress_size))
            # zipfile puts no bound on what one read of the other methods yields.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
                yield Content(inner, b"", "it is encrypted, or compressed in an unusual way")
            elif entry.file_size:
                with archive.open(entry) as file:
                    yield Content(inner, file.read(entry.file_size))


def _joblib(name: str, data: bytes, form: str, allowance: Allowance) -> Iterator[Content]:
    """Its first format, which it still loads: a length, then zlib."""
    return _streams(name, data[data.index(b"\x78", 4) :], "zlib", allowance)


def _tar(name: str, data: bytes, form: str, allowance: Allowance) -> Iterator[Content]:
    import tarfile

    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for entry in archive:
            if entry.size < 0:
                raise EOFError
            allowance.spend(_OVERHEAD + entry.size * entry.issparse())
            if entry.isfile() and (file := archive.extractfile(entry)):
                yield Content(f"{name}{INSIDE}{entry.name}", file.read())


_UNPACKERS: dict[str, Callable[[str, bytes, str, Allowance], Iterator[Content]]] = {
    **dict.fromkeys(("gzip", "bzip2", "xz", "zlib"), _streams),
    "zip": _zip,
    "tar": _tar,
    "joblib": _joblib,
}


def _ends_as_zip(data: bytes) -> bool:
    """A zip is read from its end, so anything may stand before it, such as the first line of a script."""
    at = data.rfind(b"PK\5\6", -(1 << 16) - 22)
    if at < 0 or at + 22 + int.from_bytes(data[at + 20 : at + 22], "little") != len(data):
        return False
    return data.startswith(b"PK\1\2", max(0, at - int.from_bytes(data[at + 12 : at + 16], "little")))


def contents(name: str, data: bytes, allowance: Allowance, *, layers: bool = False) -> Iterator[Content]:
    """Each file inside, at any depth, or the file itself if it is not packed. It never raises.

    The content of `a.json.gz` is named `a.json`, and a file in `a.zip` is named `a.zip!b.txt`.
    With `layers`, each packed file that could be unpacked follows its inside.
    """
    if packing(name, data[:512]) or _ends_as_zip(data):
        allowance.earn(len(data))
    return _contents(Content(name, data), allowance, 0, layers)


def _contents(outer: Content, allowance: Allowance, depth: int, layers: bool) -> Iterator[Content]:
    name, data, _ = outer
    if not (form := packing(name, data[:512])):
        yield outer
        if not _ends_as_zip(data):
            return
        form, layers = "zip", False
    elif form == "tar" and re.search(rb"[\1-\x1f]", data[:100]):
        # A tar has no mark at its start, where a script or a pickle can stand in place of a name.
        yield outer
    if form not in _UNPACKERS:
        yield Content(name, b"", f"wheelguard cannot unpack {form}")
    elif depth == _DEEPEST:
        yield Content(name, b"", f"it is packed more than {_DEEPEST} times over")
    else:
        try:
            for inner in _UNPACKERS[form](name, data, form, allowance):
                yield from _contents(inner, allowance, depth + 1, layers)
            if layers:
                yield outer
        except _PastLimitError as error:
            yield Content(name, b"", str(error))
        # The standard library's readers raise a dozen unrelated types on damaged input.
        except Exception:
            yield Content(name, b"", f"it is damaged as {form}")
