"""Headers of each binary kind, with no code behind them."""

import importlib.util
import marshal
import struct


def elf(file_type=3, interpreter=False, tags=(), dynamic_at=512):
    """A 64-bit ELF file. `tags` are the pairs of its dynamic section."""
    segments = [(2, dynamic_at), *[(3, 400)] * interpreter]
    header = (
        b"\x7fELF\2\1\1"
        + bytes(9)
        + struct.pack("<HHI3QI6H", file_type, 62, 1, 0, 64, 0, 0, 64, 56, len(segments), 0, 0, 0)
    )
    table = b"".join(struct.pack("<IIQ40x", kind, 4, offset) for kind, offset in segments)
    return (header + table).ljust(dynamic_at, b"\0") + b"".join(
        struct.pack("<QQ", *tag) for tag in (*tags, (0, 0))
    )


def pe(is_library):
    return b"MZ".ljust(0x3C, b"\0") + struct.pack("<I4s18xH", 0x40, b"PE\0\0", 0x2000 * is_library | 2)


def mach_o(file_type):
    return struct.pack("<4I", 0xFEEDFACF, 7, 3, file_type) + bytes(16)


def universal(inner):
    return struct.pack(">7I", 0xCAFEBABE, 1, 7, 3, 16384, len(inner), 14).ljust(16384, b"\0") + inner


PIE_FLAG, SONAME = (0x6FFFFFFB, 0x08000000), (14, 1)
LIBRARY, EXECUTABLE = elf(), elf(interpreter=True)
BYTECODE = importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(compile("", "empty", "exec"))
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
