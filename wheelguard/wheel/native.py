"""Tells a native library from a native executable: ELF, Mach-O and PE."""

import re
import struct

from wheelguard.model.release import Kind

_LIBRARY_NAME = re.compile(r"\.(so(\.[\w.-]{0,40})?|dylib|dll|pyd|node|bundle)$", re.IGNORECASE)
MACH_O: dict[bytes, str] = {
    b"\xfe\xed\xfa\xce": ">",
    b"\xfe\xed\xfa\xcf": ">",
    b"\xce\xfa\xed\xfe": "<",
    b"\xcf\xfa\xed\xfe": "<",
}
UNIVERSAL = {b"\xca\xfe\xba\xbe": ">I", b"\xca\xfe\xba\xbf": ">Q"}
# A Java class starts like a universal binary, with a version of 45 or more in place of the count.
_MOST_ARCHITECTURES = 44
_GPU_MACHINES = (190, 224)
_ET_REL, _ET_EXEC, _ET_DYN = 1, 2, 3
_PT_DYNAMIC, _PT_INTERP = 2, 3
_DT_SONAME, _DT_FLAGS_1, _DF_1_PIE = 14, 0x6FFFFFFB, 0x08000000
_MH_EXECUTE, _IMAGE_FILE_DLL = 2, 0x2000
_DOS_STUBS = (b"MZ\x90\x00", b"MZ\x00\x00", b"MZP\x00", b"MZx\x00")

DETAIL_SIZE = 4096
FIRST_TWO_BYTES = frozenset({b"\x7fE", b"MZ", *(mark[:2] for mark in (*MACH_O, *UNIVERSAL))})


def _number(layout: str, data: bytes, at: int) -> int:
    """Zero past the end, so that a cut header is judged by what there is of it."""
    fits = at + struct.calcsize(layout) <= len(data)
    return int(struct.unpack_from(layout, data, at)[0]) if fits else 0


def _elf_layout(head: bytes) -> tuple[str, str]:
    """The byte order and the code of a machine word."""
    return (">" if head[5:6] == b"\x02" else "<"), ("Q" if head[4:5] == b"\x02" else "I")


def _elf_segments(head: bytes) -> dict[int, int]:
    """Each type of segment, with its offset in the file."""
    order, word = _elf_layout(head)
    table_at, sizes_at, offset_at = (32, 54, 8) if word == "Q" else (28, 42, 4)
    table = _number(order + word, head, table_at)
    size, count = _number(order + "H", head, sizes_at), _number(order + "H", head, sizes_at + 2)
    starts = (table + index * size for index in range(min(count, 64)))
    return {_number(order + "I", head, at): _number(order + word, head, at + offset_at) for at in starts}


def detail_offset(head: bytes) -> int:
    """Where the bytes lie that settle what a native file is."""
    if head.startswith(b"\x7fELF"):
        return _elf_segments(head).get(_PT_DYNAMIC, 0)
    if head.startswith(b"MZ"):
        return _number("<I", head, 0x3C)
    return _number(UNIVERSAL[head[:4]], head, 16) if head[:4] in UNIVERSAL else 0


def _elf_is_executable(head: bytes, dynamic: bytes, named_as_library: bool) -> bool:
    order, word = _elf_layout(head)
    file_type = _number(order + "H", head, 16)
    if file_type == _ET_REL or _number(order + "H", head, 18) in _GPU_MACHINES:
        return False
    if file_type != _ET_DYN:
        return file_type == _ET_EXEC or not named_as_library
    tags: dict[int, int] = {}
    step = struct.calcsize(word)
    for at in range(0, len(dynamic), 2 * step):
        if not (tag := _number(order + word, dynamic, at)):
            break
        tags[tag] = _number(order + word, dynamic, at + step)
    # Some libraries name an interpreter too, so that running them prints their version.
    runs = _PT_INTERP in _elf_segments(head) and _DT_SONAME not in tags
    return runs or bool(tags.get(_DT_FLAGS_1, 0) & _DF_1_PIE)


def _is_executable(name: str, head: bytes, detail: bytes) -> bool | None:
    by_name = _LIBRARY_NAME.search(name) is None
    if head.startswith(b"\x7fELF"):
        return _elf_is_executable(head, detail, not by_name)
    if head.startswith(b"MZ"):
        if detail.startswith(b"PE\0\0"):
            return not _number("<H", detail, 22) & _IMAGE_FILE_DLL
        return by_name if head.startswith(_DOS_STUBS) else None
    if head[:4] in UNIVERSAL and _number(">I", head, 4) <= _MOST_ARCHITECTURES:
        head = detail if detail[:4] in MACH_O else head
    elif head[:4] not in MACH_O:
        return None
    file_type = _number(MACH_O[head[:4]] + "I", head, 12) if head[:4] in MACH_O else 0
    return file_type == _MH_EXECUTE if file_type else by_name


def native_kind(name: str, head: bytes, detail: bytes) -> Kind | None:
    """`detail` is the content at `detail_offset(head)`. None when it is not native code."""
    executable = _is_executable(name, head, detail)
    if executable is None:
        return None
    return "native-executable" if executable else "native-library"
