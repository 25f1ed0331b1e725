"""What a file is: by its content first, and by its name second."""

import re

from wheelguard.model.release import Kind
from wheelguard.wheel import native

_HEAD_SIZE = 4096

_SUFFIXES: dict[Kind, str] = {
    "python": "py pyi pyw",
    "bytecode": "pyc pyo",
    "native-library": "so dylib dll pyd",
    "native-executable": "exe",
    "script": "sh bash zsh fish csh ksh bat cmd ps1 psm1 vbs vbe wsf hta command",
    "wasm": "wasm",
    "archive": "zip whl egg jar tar gz tgz bz2 xz zst 7z rar npz",
    "pickle": "pkl pickle",
    "image": "png jpg jpeg gif bmp ico icns webp tif tiff svg avif",
    "font": "ttf ttc otf woff woff2 eot pfb",
    "text": "txt md rst json jsonl yaml yml toml ini cfg conf csv tsv xml html htm css js mjs cjs ts map "
    "log c h cpp hpp pyx pxd typed pem crt po j2 jinja sql lock ipynb pth",
    "opaque": "dat db sqlite npy pdf mo mp3 mp4 wav ogg parquet h5 onnx safetensors doc docx xls xlsx",
}
_KIND_BY_SUFFIX = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

_MAGIC: dict[Kind, bytes] = {
    "wasm": rb"\0asm",
    # The version's number and CRLF, then flags or, in old versions, a timestamp and a code object.
    "bytecode": rb".[\x0b-\x10\xf2\xf3]\r\n(?:[\0-\3]\0\0\0|(?:.{4}){1,3}[c\xe3]\0)",
    "archive": rb"PK\x03\x04|PK\x05\x06|\x1f\x8b|BZh[1-9]|\xfd7zXZ\0|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a"
    rb"|\x04\x22\x4d\x18|MSCF\0|.{257}ustar[\0 ]",
    "pickle": rb"\x80[\x02-\x05][\x80-\x98()\]}BCGIJKLMNSTUVXc]",
    "image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*|\0\0[\1\2]\0[^\0]\0|icns"
    rb"|BM.{4}\0{4}|.{4}ftyp(?:avif|heic)",
    "font": rb"wOF[F2]|OTTO\0|ttcf\0|(?:\0\x01\0\0|true)\0[^\0]|.{34}LP",
}
_KIND_BY_GROUP = dict(enumerate(_MAGIC, start=1))
_ANY_MAGIC = re.compile(b"|".join(b"(%s)" % pattern for pattern in _MAGIC.values()), re.DOTALL)
_SHEBANG = re.compile(rb"#![ \t]*(?:/|python)")
# Installers point any line that starts with `#!python` at their own interpreter.
_PYTHON_SHEBANG = re.compile(rb"#![ \t]*(?:\S*/)?(?:env[ \t]+(?:-\S+[ \t]+)*)?(?:python|pypy|uv run\b)")
_TEXT_BYTES = bytes(range(0x20, 0x100)) + b"\a\b\t\n\v\f\r\x1a\x1b"
_TEXT_MARKS = (b"\xff\xfe", b"\xfe\xff")
# Formats that have a form in plain text.
_MAY_BE_TEXT = frozenset({"python", "script", "pickle", "image"})


def claimed_kind(path: str) -> Kind | None:
    """What the suffix says that a file is, if it says anything."""
    return _KIND_BY_SUFFIX.get(path.rpartition(".")[2].lower()) if "." in path else None


def is_run_by_python(head: bytes) -> bool:
    return _PYTHON_SHEBANG.match(head) is not None


def _binary_kind(head: bytes, claimed: Kind | None) -> Kind | None:
    if found := _ANY_MAGIC.match(head):
        return _KIND_BY_GROUP[found.lastindex or 0]
    if head.startswith(b"!<arch>\n"):
        return "archive" if head.startswith(b"debian", 8) else "native-library"
    # Python, a shell and pickle act on such a file by its name, whatever odd bytes it holds.
    return claimed if claimed in ("python", "bytecode", "script", "pickle") else None


def kind_of(path: str, head: bytes, detail: bytes) -> Kind:
    if head[:2] in native.FIRST_TWO_BYTES and (found := native.native_kind(path, head, detail)):
        return found
    claimed = claimed_kind(path)
    # No source file holds a zero byte, so one that does is something else.
    if claimed == "python" and b"\0" not in head:
        return "python"
    is_text = head[:1] < b"\x80" and not head[:512].translate(None, _TEXT_BYTES)
    if not is_text and (found := _binary_kind(head, claimed)):
        return found
    if _SHEBANG.match(head):
        return "script"
    if not is_text and not head.startswith(_TEXT_MARKS) and head[:512].translate(None, _TEXT_BYTES):
        return "opaque"
    return claimed if claimed is not None and claimed in _MAY_BE_TEXT else "text"


def kind_of_content(path: str, content: bytes) -> Kind:
    head, detail = content[:_HEAD_SIZE], b""
    if head[:2] in native.FIRST_TWO_BYTES:
        at = native.detail_offset(head)
        detail = content[at : at + native.DETAIL_SIZE]
    return kind_of(path, head, detail)


class Sampler:
    """Keeps the few bytes of a stream that decide its kind."""

    def __init__(self) -> None:
        self._head = self._detail = b""
        self._position = self._detail_at = 0

    def feed(self, piece: bytes) -> None:
        if len(self._head) < _HEAD_SIZE:
            piece, self._position = self._head + piece, 0
            self._head, self._detail = piece[:_HEAD_SIZE], b""
            self._detail_at = native.detail_offset(self._head)
        start = self._detail_at - self._position
        if -native.DETAIL_SIZE < start < len(piece):
            self._detail += piece[max(0, start) : start + native.DETAIL_SIZE]
        self._position += len(piece)

    def kind(self, path: str) -> Kind:
        return kind_of(path, self._head, self._detail)
