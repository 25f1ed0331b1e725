"""The readers of ELF, Mach-O and PE finish or refuse with their own error, and make nothing up."""

import contextlib

from tests.kit import linked
from wheelguard.exposure.native import UnreadableBinaryError, read_native

_STRINGS = b"https://a.invalid/x\0b.invalid\0" + "https://c.invalid".encode("utf-16-le")
SEEDS = [
    *(linked.elf(["system"], runpath="/x", strings=_STRINGS, form=form) for form in ("<Q", ">I")),
    *(linked.mach_o(["connect"], by=by, runpath="/x") for by in ("binds", "lazy", "chained", "symbols")),
    linked.pe({"ws2_32.dll": [4, "send"]}, delayed={"a.dll": ["b"]}, forwards=["c.d"], strings=_STRINGS),
    b"\xca\xfe\xba\xbe\0\0\0\1" + bytes(11) + b"\x1c\0\0\x10\0" + bytes(4) + linked.mach_o(["fork"]),
]
WORDS = [b"\0", b"\xff", b"\xff" * 4, b"\xff" * 8, bytes(8), b"\x80", b"\1\0\0\0", b"://", b"\x40", b"\0\x10"]


def check(data):
    with contextlib.suppress(UnreadableBinaryError):
        facts = read_native(data)
        assert facts.hosts.keys() <= facts.named
        # Nothing is made up: each plain name is spelled out in the file.
        for name in facts.imports | facts.libraries:
            assert "#" in name or "\\" in name or name.lower().encode() in data.lower()
        return True
    return False
