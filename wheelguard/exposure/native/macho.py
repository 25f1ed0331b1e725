"""Reads a Mach-O file, or every slice of a universal one.

dyld binds by opcodes or by chained fixups, and only old files by the symbol table. All three are read,
since a symbol can be left out of the ones that dyld ignores.
"""

import re
from collections.abc import Iterator

from wheelguard.exposure.native.image import (
    LONGEST_NAME,
    Image,
    Linkage,
    Source,
    Span,
    UnreadableBinaryError,
    as_name,
)
from wheelguard.wheel.native import MACH_O, UNIVERSAL

_LC_SYMTAB, _LC_RPATH, _LC_CHAINED_FIXUPS = 0x2, 0x8000001C, 0x80000034
_LC_DYLD_INFO = (0x22, 0x80000022)
# A library that is plain, weak, re-exported, lazy or upward, and the loader itself.
_LOADS = (0xC, 0x80000018, 0x8000001F, 0x20, 0x80000023, 0xE)
_LC_DYLD_ENVIRONMENT = 0x27
_N_STAB, _N_TYPE, _N_EXT, _N_UNDF, _N_PBUD = 0xE0, 0x0E, 0x01, 0x0, 0xC
_MH_DSYM = 0xA
_NUMBER = rb"[\x80-\xff]{0,10}+[\0-\x7f]"
# Up to a thousand opcodes that name no symbol, by how many numbers follow each. Then perhaps one that does.
_OPCODES = (
    rb"(?:[%%b\x10-\x1f\x30-\x3f\x50-\x5f\x90-\x9f\xb0-\xbf\xd1]|[\x20-\x2f\x60-\x8f\xa0-\xaf\xd0]%b"
    rb"|[\xc0-\xcf]%b%b){0,1000}+(?:[\x40-\x4f]([^\0]*+)\0)?" % (_NUMBER, _NUMBER, _NUMBER)
)
_BINDS = re.compile(_OPCODES % b"")
# Among lazy binds, the opcode for "done" ends only one of them.
_LAZY_BINDS = re.compile(_OPCODES % rb"\0-\x0f")
# By format: an import's layout, how many bits its library takes, and where its name's offset starts.
_CHAINED_IMPORTS = {1: ("I", 8, 9), 2: ("I4x", 8, 9), 3: ("Q8x", 16, 32)}


def _plain(symbol: str) -> str:
    """As C spells it."""
    return symbol.removeprefix("_")


def _bound(image: Image, offset: int, size: int, opcodes: re.Pattern[bytes]) -> Iterator[str]:
    data, at = image.read(offset, size), 0
    image.source.spend(size // 32)
    while (found := opcodes.match(data, at)) and found.end() > at:
        at = found.end()
        if found[1] is not None:
            image.source.spend(1)
            yield _plain(as_name(found[1][:LONGEST_NAME]))
    if at < size and data[at] >> 4:
        raise UnreadableBinaryError("its bind opcodes are malformed")


def _read_binds(image: Image, order: str, at: int, found: Linkage) -> None:
    binds, weak, lazy = image.table(order + "II", at + 16, 3)
    found.imports.update(_bound(image, binds[0], binds[1], _BINDS))
    found.imports.update(_bound(image, lazy[0], lazy[1], _LAZY_BINDS))
    found.rebindable.update(_bound(image, weak[0], weak[1], _BINDS))


def _read_chained_fixups(image: Image, order: str, at: int, found: Linkage) -> None:
    start, size = image.unpack(order + "II", at + 8)
    if not size:
        return
    imports, names, count, form, compressed = image.unpack(order + "8x5I", start)
    if compressed or form not in _CHAINED_IMPORTS:
        raise UnreadableBinaryError("its chained fixups are in an unknown format")
    layout, bits, shift = _CHAINED_IMPORTS[form]
    for (entry,) in image.table(order + layout, start + imports, count):
        is_weak_lookup = entry % (1 << bits) == (1 << bits) - 3
        name = _plain(image.name(start + names + (entry >> shift)))
        (found.rebindable if is_weak_lookup else found.imports).add(name)


def _undefined(image: Image, order: str, wide: bool, at: int) -> Iterator[str]:
    table, count, strings = image.unpack(order + "3I", at + 8)
    for name, kind, value in image.table(order + ("IB3xQ" if wide else "IB3xI"), table, count):
        # An undefined symbol with a value is a common block, which the file provides itself.
        undefined = (kind & _N_TYPE == _N_UNDF and not value) or kind & _N_TYPE == _N_PBUD
        if undefined and kind & _N_EXT and not kind & _N_STAB:
            yield _plain(image.name(strings + name))


def _read_slice(image: Image, found: Linkage) -> None:
    magic = image.read(0, 4)
    if magic == b"!<ar":
        return
    if magic not in MACH_O:
        raise UnreadableBinaryError("one of its architectures is not Mach-O")
    order, wide = MACH_O[magic], b"\xcf" in magic
    file_type, count = image.unpack(order + "II", 12)
    at = 32 if wide else 28
    for _ in range(0 if file_type == _MH_DSYM else count):
        command, size = image.unpack(order + "II", at)
        if size < 8:
            raise UnreadableBinaryError("its load commands are malformed")
        if command in (*_LOADS, _LC_RPATH, _LC_DYLD_ENVIRONMENT):
            path = image.path(at + image.unpack(order + "I", at + 8)[0])
            (found.libraries if command in _LOADS else found.search_paths).add(path)
        elif command in _LC_DYLD_INFO:
            _read_binds(image, order, at, found)
        elif command == _LC_CHAINED_FIXUPS:
            _read_chained_fixups(image, order, at, found)
        elif command == _LC_SYMTAB:
            found.imports.update(_undefined(image, order, wide, at))
        at += size


def read_mach_o(source: Source) -> Linkage:
    file, found = Image(source), Linkage()
    magic, count = file.unpack(">4sI", 0)
    if magic not in UNIVERSAL:
        _read_slice(file, found)
        return found
    for offset, size in file.table(">8xQQ8x" if UNIVERSAL[magic] == ">Q" else ">8xII4x", 8, count):
        _read_slice(Image(source, [Span(0, size, offset)]), found)
    return found
