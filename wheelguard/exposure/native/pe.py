"""Reads a PE file's imports, its delayed imports, and the exports that it forwards to another library."""

from collections.abc import Iterator
from itertools import takewhile

from wheelguard.exposure.native.image import Image, Linkage, Source, Span, UnreadableBinaryError

_EXPORTS, _IMPORTS, _DELAYED_IMPORTS = 0, 1, 13
# By the optional header's magic: an address's layout, and where the image's base and the directories are.
_FORMS = {0x10B: ("<I", 28, 92), 0x20B: ("<Q", 24, 108)}
_SECTOR, _PAGE = 512, 4096
_MOST_SECTIONS = 512


def by_ordinal(library: str, ordinal: int | str) -> str:
    """The name that stands for an import which has none, as in `ws2_32#4`."""
    return f"{library.lower().removesuffix('.dll')}#{ordinal}"


class _Pe:
    def __init__(self, source: Source) -> None:
        file = Image(source)
        (start,) = file.unpack("<I", 0x3C)
        signature, sections, header_size, magic = file.unpack("<4s2xH12xH2xH", start)
        if signature != b"PE\0\0" or magic not in _FORMS or sections > _MOST_SECTIONS:
            raise UnreadableBinaryError("its PE header is malformed")
        header = start + 24
        self._word, base_at, count_at = _FORMS[magic]
        (self._base,) = file.unpack(self._word, header + base_at)
        (count,) = file.unpack("<I", header + count_at)
        self._directories = dict(enumerate(file.table("<II", header + count_at + 4, min(count, 16))))
        alignment, headers_size = file.unpack("<I24xI", header + 32)
        # With sections aligned to less than a page, the file is mapped as it is.
        spans = [Span(0, headers_size if alignment >= _PAGE else source.size, 0)]
        for size, address, raw_size, offset in file.table("<8x4I16x", header + header_size, sections):
            if alignment >= _PAGE:
                end = address + (size or raw_size)
                end += -end % alignment
                stored = raw_size + offset % _SECTOR if raw_size else 0
                spans.append(Span(address, end, None))
                spans.append(
                    Span(address, min(end, address + stored + -stored % _SECTOR), offset - offset % _SECTOR)
                )
        self._memory = Image(source, spans)

    def _descriptors(self) -> Iterator[tuple[int, int, int]]:
        """Where each library's name and list of symbols lie, and what to take off addresses in that list."""
        if address := self._directories.get(_IMPORTS, (0, 0))[0]:
            # The loader takes no notice of the directory's size.
            for names, library, slots in takewhile(any, self._memory.entries("<I8xII", address)):
                if not (library and slots):
                    break
                yield library, names if names and self._memory.up_to(names, 1) else slots, 0
        if address := self._directories.get(_DELAYED_IMPORTS, (0, 0))[0]:
            entries = self._memory.entries("<II8xI12x", address)
            for flags, library, names in takewhile(lambda entry: entry[1], entries):
                base = 0 if flags & 1 or library < self._base else self._base
                yield library - base, names - base, base

    def _symbols(self, library: str, names: int, base: int) -> Iterator[str]:
        ordinal_bit = 1 << (63 if self._word == "<Q" else 31)
        for (entry,) in takewhile(any, self._memory.entries(self._word, names)):
            if entry & ordinal_bit:
                yield by_ordinal(library[-64:], entry & 0xFFFF)
            else:
                yield self._memory.name(entry - base + 2)

    def _forwarded(self) -> Iterator[str]:
        start, size = self._directories.get(_EXPORTS, (0, 0))
        if not (start and size):
            return
        count, table = self._memory.unpack("<I4xI", start + 20)
        for (address,) in self._memory.table("<I", table, count):
            if start <= address < start + size:
                library, _, symbol = self._memory.name(address).rpartition(".")
                yield by_ordinal(library, symbol[1:]) if symbol.startswith("#") else symbol

    def linkage(self) -> Linkage:
        found = Linkage(rebindable=set(self._forwarded()))
        for name, names, base in self._descriptors():
            library = self._memory.path(name).lower()
            found.libraries.add(library)
            found.imports.update(self._symbols(library, names, base))
        return found


def read_pe(source: Source) -> Linkage:
    return _Pe(source).linkage()
