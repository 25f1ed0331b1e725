"""What pyelftools, macholib and pefile say a binary imports, needs and searches."""

import io
import tempfile
from pathlib import Path

import pefile
from elftools.elf.elffile import ELFFile
from macholib import mach_o
from macholib.MachO import MachO
from macholib.SymbolTable import SymbolTable


def _elf(data):
    """By section headers, which our reader never looks at."""
    file = ELFFile(io.BytesIO(data))
    symbols = (each for section in file.iter_sections("SHT_DYNSYM") for each in section.iter_symbols())
    tags = [each for section in file.iter_sections("SHT_DYNAMIC") for each in section.iter_tags()]
    paths = (getattr(tag, name) for tag in tags for name in ("rpath", "runpath") if getattr(tag, name, ""))
    return (
        {each.name for each in symbols if each.name and each["st_shndx"] == "SHN_UNDEF"},
        {tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"}
        | {each.get_interp_name() for each in file.iter_segments("PT_INTERP")},
        {path or "." for each in paths for path in each.split(":")},
    )


def _mach_o(data):
    """By the symbol table alone, which an honest linker keeps in step with the binds."""
    imports, libraries, paths = set(), set(), set()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "binary")).write_bytes(data)
        file = MachO(str(path), allow_unknown_load_commands=True)
        for header in file.headers:
            imports |= {name.decode().removeprefix("_") for _, name in SymbolTable(file, header).undefsyms}
            libraries |= {name for _, _, name in header.walkRelocatables()}
            for command, _, rest in header.commands:
                if command.cmd in (mach_o.LC_RPATH, mach_o.LC_LOAD_DYLINKER):
                    (paths if command.cmd == mach_o.LC_RPATH else libraries).add(rest.rstrip(b"\0").decode())
    return imports, libraries, paths


def _pe(data):
    file = pefile.PE(data=data, fast_load=True)
    file.parse_data_directories([1, 13])
    entries = getattr(file, "DIRECTORY_ENTRY_IMPORT", []) + getattr(file, "DIRECTORY_ENTRY_DELAY_IMPORT", [])
    imports = {
        f"{entry.dll.decode().lower().removesuffix('.dll')}#{each.ordinal}"
        if each.import_by_ordinal
        else each.name.decode()
        for entry in entries
        for each in entry.imports
    }
    return imports, {entry.dll.decode().lower() for entry in entries}, set()


def second_opinion(data):
    """The imports, with long names cut as ours are, the libraries and the search paths."""
    imports, libraries, paths = {b"\x7fE": _elf, b"MZ": _pe}.get(data[:2], _mach_o)(data)
    return {name[:500] for name in imports}, libraries, paths


def our_opinion(facts):
    return {name[:500] for name in facts.imports}, facts.libraries, facts.search_paths
