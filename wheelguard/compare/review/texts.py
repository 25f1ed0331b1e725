"""Reads a member as text, where it is text."""

import codecs
import contextlib
import re

from wheelguard.compare.renames import TEXT_KINDS
from wheelguard.model.release import Kind, Member, Release
from wheelguard.support.credentials import redact, redact_quotation
from wheelguard.wheel.kinds import claimed_kind

# An SVG is an image and text at once, and one odd byte makes a script opaque.
_SOMETIMES_TEXT = frozenset({"image", "opaque"})
_MOST_LINES = 500_000
_CODING = re.compile(r"(?:[^\n]{0,500}\n)??[ \t\f]*+#[^\n]{0,500}?coding[:=][ \t]*+([-\w.]{1,40})", re.ASCII)
_PLAIN_CODING = re.compile(
    r"utf[-_]?8(-sig)?|(us-)?ascii|latin[-_]?\d|iso[-_]?8859[-_]\d+|(cp|windows-)125\d", re.I
)
_SAMPLE_BYTES = 4096
_ODD_BYTES = bytes([*range(0x09), *range(0x0E, 0x20)])


def as_exact_text(path: str, kind: Kind, data: bytes) -> str | None:
    """Text from which the bytes can be had again, so that equal texts prove equal bytes."""
    if kind in _SOMETIMES_TEXT:
        sample = data[:_SAMPLE_BYTES]
        odd = len(sample) - len(sample.translate(None, _ODD_BYTES))
        allowed = len(sample) // 16 + 1 if claimed_kind(path) in TEXT_KINDS else 0
        if odd > allowed:
            return None
    elif kind not in TEXT_KINDS:
        return None
    return data.decode("utf-8", "surrogateescape") if data.count(b"\n") <= _MOST_LINES else None


def exact_text(release: Release, member: Member, most_bytes: int) -> str | None:
    if member.kind not in TEXT_KINDS | _SOMETIMES_TEXT or member.size > most_bytes:
        return None
    return as_exact_text(member.path, member.kind, release.read(member, most_bytes))


def odd_encoding(kind: Kind, text: str) -> list[str]:
    """A caution for Python source in an encoding such as UTF-7, where a comment can turn into code."""
    found = _CODING.match(text) if kind == "python" else None
    return [f"Python reads it as {found[1]}"] if found and not _PLAIN_CODING.fullmatch(found[1]) else []


def readable(member: Member, text: str) -> str:
    """The text as its reader would take it."""
    if member.install_path.endswith(".dist-info/METADATA"):
        # Never in code, where a mask could hide it.
        return redact_quotation(re.sub(r"(?im)^requires-dist:.*", lambda line: redact(line[0]), text))
    has_utf16_mark = text[:2].encode("utf-8", "surrogateescape") in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    if has_utf16_mark and member.kind != "python":
        with contextlib.suppress(UnicodeDecodeError):
            return text.encode("utf-8", "surrogateescape").decode("utf-16")
    return text
