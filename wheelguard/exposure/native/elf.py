"""Reads an ELF file as its loader does: by program headers and the dynamic segment.

Section headers play no part in loading, so they can be stripped or made to lie.
"""

import struct
import sys
from array import array
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from wheelguard.exposure.native.image import Image, Linkage, Source, Span, UnreadableBinaryError

_PT_LOAD, _PT_DYNAMIC, _PT_INTERP = 1, 2, 3
_DT_PLTRELSZ, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_RELA, _DT_RELASZ = 2, 4, 5, 6, 7, 8
_DT_REL, _DT_RELSZ, _DT_PLTREL, _DT_JMPREL, _DT_GNU_HASH = 17, 18, 20, 23, 0x6FFFFEF5
# DT_NEEDED, DT_AUXILIARY, DT_FILTER, DT_AUDIT and DT_DEPAUDIT each load a library.
_LOADS = (1, 0x7FFFFFFD, 0x7FFFFFFF, 0x6FFFFEFC, 0x6FFFFEFB)
_SEARCHES = (15, 29)
_EM_MIPS, _EM_S390 = 8, 22
# Code for a graphics card is loaded by its driver, and can call nothing of the host's.
_GPU_MACHINES = (190, 224)
_PAGE = 4096
_MOST_SEGMENTS = 512


class _Segment(NamedTuple):
    type: int
    offset: int
    address: int
    file_size: int
    memory_size: int


def _spans(segment: _Segment) -> Iterator[Span]:
    """Whole pages are mapped, so a segment also brings the bytes around it."""
    slack = min(segment.address % _PAGE, segment.offset)
    end = segment.address + segment.file_size
    yield Span(segment.address - slack, end + -end % _PAGE, segment.offset - slack)
    yield Span(end, segment.address + segment.memory_size, None)


class _Elf:
    def __init__(self, source: Source) -> None:
        self._file = Image(source)
        width, order = self._file.unpack("BB", 4)
        self._wide, self._order = width == 2, ">" if order == 2 else "<"
        layout = "18xH12xQ14xHH" if self._wide else "18xH8xI10xHH"
        self._machine, table, entry_size, count = self._file.unpack(self._order + layout, 0)
        layout = self._order + ("I4xQQ8xQQ8x" if self._wide else "III4xII8x")
        if count > _MOST_SEGMENTS or (count and entry_size != struct.calcsize(layout)):
            raise UnreadableBinaryError("its program headers are malformed")
        self._segments = [_Segment(*each) for each in self._file.table(layout, table, count)]
        loaded = (each for each in self._segments if each.type == _PT_LOAD)
        self._memory = Image(source, (span for each in loaded for span in _spans(each)))

    def linkage(self) -> Linkage:
        found = Linkage()
        # A file of debugging symbols keeps these headers, with nothing behind them.
        present = [each for each in self._segments if each.file_size and self._machine not in _GPU_MACHINES]
        found.libraries.update(self._file.path(each.offset) for each in present if each.type == _PT_INTERP)
        # Loaders differ on which of several counts, so all do.
        for segment in (each for each in self._segments if each.type == _PT_DYNAMIC):
            if segment in present or any(self._memory.up_to(segment.address, 8)):
                self._read_dynamic(segment.address, found)
        return found

    def _read_dynamic(self, address: int, found: Linkage) -> None:
        entries = self._memory.entries(self._order + ("QQ" if self._wide else "II"), address)
        listed = list(takewhile(lambda entry: entry[0], entries))
        tags: dict[int, int] = dict(listed)
        strings = tags.get(_DT_STRTAB, 0)
        for tag, value in listed:
            if tag in _LOADS:
                found.libraries.add(self._memory.path(strings + value))
            elif tag in _SEARCHES and (paths := self._memory.path(strings + value)):
                # An empty entry is the working directory.
                found.search_paths.update(path or "." for path in paths.split(":"))
        if _DT_SYMTAB not in tags:
            return
        relocated = self._relocated(tags)
        count = max(self._listed_symbols(tags), max(relocated, default=0) + 1)
        layout = self._order + ("IBxH16x" if self._wide else "I8xBxH")
        for index, (name, info, section) in enumerate(self._memory.table(layout, tags[_DT_SYMTAB], count)):
            is_local = not info >> 4
            if index and not is_local and (not section or index in relocated):
                (found.rebindable if section else found.imports).add(self._memory.name(strings + name))

    def _listed_symbols(self, tags: dict[int, int]) -> int:
        """How far undefined symbols reach by the hash table. In GNU's they come before those it holds."""
        if _DT_GNU_HASH in tags:
            return int(self._memory.unpack(self._order + "4xI", tags[_DT_GNU_HASH])[0])
        layout = "8xQ" if self._wide and self._machine == _EM_S390 else "4xI"
        return int(self._memory.unpack(self._order + layout, tags[_DT_HASH])[0]) if _DT_HASH in tags else 0

    def _relocated(self, tags: dict[int, int]) -> set[int]:
        """The symbols that relocations name. The loader binds these, whatever the hash table admits to."""
        indexes: set[int] = set()
        if self._machine == _EM_MIPS:
            return indexes
        plt_words = 2 if tags.get(_DT_PLTREL) == _DT_REL else 3
        tables = (_DT_RELA, _DT_RELASZ, 3), (_DT_REL, _DT_RELSZ, 2), (_DT_JMPREL, _DT_PLTRELSZ, plt_words)
        code, shift = ("Q", 32) if self._wide else ("I", 8)
        for start, size, words in (each for each in tables if each[0] in tags):
            entry_size = words * struct.calcsize(code)
            for piece in self._memory.pieces(tags[start], -(-tags.get(size, 0) // entry_size), entry_size):
                infos = array(code, piece)[1::words]
                if (self._order == "<") != (sys.byteorder == "little"):
                    infos.byteswap()
                self._memory.source.spend(len(distinct := set(infos)) // 2)
                indexes.update(info >> shift for info in distinct)
        return indexes


def read_elf(source: Source) -> Linkage:
    return _Elf(source).linkage()
