"""Binaries with whole import tables and strings, and no code. Nothing could run them."""

import struct

from tests.kit.binaries import universal


class _Layout(bytearray):
    def put(self, data):
        """Appends the data, and gives its offset."""
        self += bytes(-len(self) % 8) + data
        return len(self) - len(data)

    def text(self, name):
        return self.put(name.encode() + b"\0")


def elf(imports=(), needed=("libc.so.6",), *, runpath=None, strings=b"", defined=(), hashed=True, form="<Q"):
    """It has no section headers. Without `hashed`, only relocations tell how many symbols there are."""
    order, word = form
    wide, base = word == "Q", 0x10000
    file = _Layout(256)
    names = [(file.text(name), name in defined) for name in ("PyModule_Create2", *imports, *defined)]
    tags = [(1, file.text(name)) for name in needed] + ([(29, file.text(runpath))] if runpath else [])
    file.put(b"\0" + strings + b"\0")
    layout = order + ("IBxH16x" if wide else "I8xBxH")
    symbols = [(0, 0, 0), *((name, 0x12, is_defined) for name, is_defined in names)]
    tags += [(5, base), (6, base + file.put(b"".join(struct.pack(layout, *each) for each in symbols)))]
    tags.append((4, base + file.put(struct.pack(order + "II", 1, len(symbols) if hashed else 1))))
    infos = (index << (32 if wide else 8) | 7 for index in range(1, len(symbols)))
    relocations = b"".join(struct.pack(order + 3 * word, 0, info, 0) for info in infos)
    tags += [(23, base + file.put(relocations)), (2, len(relocations)), (20, 7), (0, 0)]
    dynamic = file.put(b"".join(struct.pack(order + 2 * word, *tag) for tag in tags))
    layout = order + ("I4xQQ8xQQ8x" if wide else "III4xII8x")
    header = b"\x7fELF" + bytes([1 + wide, 1 + (order == ">"), 1]) + bytes(9)
    header += struct.pack(
        f"{order}HHI3{word}I6H", 3, 62, 1, 0, 64, 0, 0, 64, struct.calcsize(layout), 2, 0, 0, 0
    )
    header = header.ljust(64, b"\0")
    for kind, start in ((1, 0), (2, dynamic)):
        header += struct.pack(layout, kind, start, base + start, *[len(file) - start] * 2)
    return header + bytes(file[len(header) :])


def _with_path(command, fixed, path):
    body = (bytes(fixed) + path.encode() + b"\0").ljust(fixed + 128, b"\0")
    return struct.pack("<3I", command, 12 + len(body), 12 + fixed) + body


def mach_o(imports=(), needed=("/usr/lib/libSystem.B.dylib",), *, by="binds", runpath=None, strings=b""):
    """`by` is the one table that names the imports: binds, lazy, chained or symbols."""
    file = _Layout(1024)
    names = [f"_{name}".encode() + b"\0" for name in ("PyModule_Create2", *imports)]
    starts = [sum(map(len, names[:index])) for index in range(len(names))]
    commands = [_with_path(0xC, 12, each) for each in needed]
    commands += [_with_path(0x8000001C, 0, runpath)] if runpath else []
    if by == "chained":
        table = b"".join(struct.pack("<I", start << 9 | 1) for start in starts)
        data = struct.pack("<7I", 0, 0, 28, 28 + len(table), len(names), 1, 0) + table + b"".join(names)
        commands.append(struct.pack("<4I", 0x80000034, 16, file.put(data), len(data)))
    elif by == "symbols":
        table = file.put(b"".join(struct.pack("<IB11x", start, 1) for start in starts))
        pool = b"".join(names)
        commands.append(struct.pack("<6I", 2, 24, table, len(names), file.put(pool), len(pool)))
    else:
        # The offset's last byte is also the opcode that names a symbol.
        data = b"".join(b"\x72\x80\x40\x11\x40" + name + b"\x90" + b"\0" * (by == "lazy") for name in names)
        layout = "<II24xII8x" if by == "lazy" else "<II8xII24x"
        commands.append(struct.pack(layout, 0x80000022, 48, file.put(data), len(data)))
    file.put(b"\0" + strings + b"\0")
    table = b"".join(commands)
    header = struct.pack("<8I", 0xFEEDFACF, 0x0100000C, 0, 8, len(commands), len(table), 0, 0) + table
    return header + bytes(file[len(header) :])


def fat(first, second):
    """A universal binary of two slices."""
    one = universal(first)
    header = one[:4] + struct.pack(">I", 2) + one[8:28] + struct.pack(">5I", 12, 0, len(one), len(second), 0)
    return header + one[len(header) :] + second


def pe(imports=None, *, delayed=None, forwards=(), strings=b""):
    """Imports map each library to names and ordinals."""
    start = 0x1000
    section = _Layout(8)

    def thunk(symbol):
        return 1 << 63 | symbol if isinstance(symbol, int) else start + section.text("\0\0" + symbol)

    def directory(libraries, layout, *lead):
        rows = b""
        for library, symbols in libraries.items():
            table = start + section.put(struct.pack(f"<{len(symbols) + 1}Q", *map(thunk, symbols), 0))
            rows += struct.pack(layout, *lead, start + section.text(library), table)
        return start + section.put(rows + bytes(32)), len(rows)

    directories = [(0, 0)] * 16
    directories[1] = directory({"python3.dll": ["PyModule_Create2"], **(imports or {})}, "<12xII")
    directories[13] = directory(delayed or {}, "<II8xI12x", 1)
    exports = section.put(bytes(40))
    table = section.put(b"".join([struct.pack("<I", start + section.text(each)) for each in forwards]))
    struct.pack_into("<I4xI", section, exports + 20, len(forwards), start + table)
    directories[0] = start + exports, len(section) - exports
    section.put(b"\0\0" + strings + b"\0\0")
    header = b"MZ\x90".ljust(0x3C, b"\0") + struct.pack("<I4sHH12xHH", 0x40, b"PE", 0x8664, 1, 240, 0x2002)
    header += struct.pack("<H22xQII20xI44xI", 0x20B, 1 << 32, start, 512, 512, 16)
    header += b"".join(struct.pack("<II", *each) for each in directories)
    header += struct.pack("<8s4I16x", b".rdata", len(section), start, len(section), 512)
    return header.ljust(512, b"\0") + bytes(section)
