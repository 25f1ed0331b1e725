"""Reads a member as text, if a person could."""

import codecs

from wheelguard.compare.pairing import TEXT_KINDS
from wheelguard.model.wheel import Member
from wheelguard.support.credentials import redact
from wheelguard.wheel import OpenWheel
from wheelguard.wheel.kinds import claimed_kind

# An SVG is an image and text at once, and one odd byte makes a script opaque.
_SOMETIMES_TEXT = frozenset({"image", "opaque"})
_SAMPLE_BYTES = 4096
_ODD_BYTES = bytes([*range(0x09), *range(0x0E, 0x20)])


def exact_text(wheel: OpenWheel, member: Member, most_bytes: int) -> str | None:
    """Text from which the bytes can be had again, so that equal texts prove equal bytes."""
    if member.kind not in TEXT_KINDS | _SOMETIMES_TEXT or member.size > most_bytes:
        return None
    data = wheel.read(member, most_bytes)
    if member.kind in _SOMETIMES_TEXT:
        sample = data[:_SAMPLE_BYTES]
        odd = len(sample) - len(sample.translate(None, _ODD_BYTES))
        allowed = len(sample) // 16 + 1 if claimed_kind(member.path) in TEXT_KINDS else 0
        if odd > allowed:
            return None
    return data.decode("utf-8", "surrogateescape")


def readable(member: Member, text: str) -> str:
    """The text as its reader would take it."""
    if member.install_path.endswith(".dist-info/METADATA"):
        # Never in code, where a mask could hide it.
        return redact(text)
    if member.kind != "python" and text[:2].encode("utf-8", "surrogateescape") in (
        codecs.BOM_UTF16_LE,
        codecs.BOM_UTF16_BE,
    ):
        try:
            return text.encode("utf-8", "surrogateescape").decode("utf-16")
        except UnicodeDecodeError:
            return text
    return text
