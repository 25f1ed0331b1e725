"""What a native binary can reach, by what it asks of the loader and by its strings. Nothing is run."""

import io
import tempfile
import weakref
from collections.abc import Callable
from typing import IO, Literal

from msgspec import Struct

from wheelguard.errors import IncompleteError, describe
from wheelguard.exposure.native.abilities import LOADING, NETWORK, PROCESS, abilities_of
from wheelguard.exposure.native.elf import read_elf
from wheelguard.exposure.native.image import Linkage, Source, UnreadableBinaryError
from wheelguard.exposure.native.macho import read_mach_o
from wheelguard.exposure.native.pe import read_pe
from wheelguard.exposure.native.strings import find_certificates, find_hosts
from wheelguard.model.release import Member, Release
from wheelguard.wheel.native import MACH_O, UNIVERSAL

__all__ = ["NATIVE_KINDS", "NativeFacts", "UnreadableBinaryError", "facts_of", "read_native"]

NATIVE_KINDS = frozenset({"native-library", "native-executable"})
# Tables point back and forth and a member can only be read forward, so a larger one goes to disk.
_MOST_IN_MEMORY = 32 << 20

Format = Literal["ELF", "Mach-O", "PE", "static archive"]
_READERS: dict[bytes, tuple[Format, Callable[[Source], Linkage]]] = {
    b"\x7fELF": ("ELF", read_elf),
    b"MZ": ("PE", read_pe),
    **dict.fromkeys((*MACH_O, *UNIVERSAL), ("Mach-O", read_mach_o)),
    # No loader takes one.
    b"!<arch>\n": ("static archive", lambda _: Linkage()),
}


class NativeFacts(Struct, frozen=True, kw_only=True):
    format: Format
    # As C spells them. An import by ordinal is written `ws2_32#4`.
    imports: frozenset[str]
    # Each class of import that it has, with the symbols.
    abilities: dict[str, tuple[str, ...]]
    libraries: frozenset[str]
    search_paths: frozenset[str]
    # The likely destinations among its strings, each with the text around it.
    hosts: dict[str, str]
    # Those, and the hosts of links.
    named: frozenset[str]
    # Those in PEM form, by name. A signature's own are in DER.
    certificates: frozenset[str]


def _read(file: IO[bytes]) -> NativeFacts:
    source = Source(file)
    head = source.read(0, 8)
    known = next((each for magic, each in _READERS.items() if head.startswith(magic)), None)
    if known is None:
        raise UnreadableBinaryError("it is not ELF, Mach-O or PE")
    form, reader = known
    linkage = reader(source)
    abilities = abilities_of(linkage.imports | linkage.rebindable)
    # One that imports nothing makes its own system calls.
    has_reach = not linkage.imports or not abilities.keys().isdisjoint((NETWORK, PROCESS, LOADING))
    hosts = find_hosts(source, has_reach=has_reach, is_windows=form == "PE")
    return NativeFacts(
        format=form,
        imports=frozenset(linkage.imports),
        abilities=abilities,
        libraries=frozenset(linkage.libraries),
        search_paths=frozenset(linkage.search_paths),
        hosts=hosts.used,
        named=frozenset(hosts.named),
        certificates=frozenset(find_certificates(source)),
    )


def read_native(data: bytes) -> NativeFacts:
    """Raises UnreadableBinaryError for a file that is damaged or past a limit."""
    return _read(io.BytesIO(data))


_known: "weakref.WeakKeyDictionary[Release, dict[str, NativeFacts]]" = weakref.WeakKeyDictionary()


def facts_of(release: Release, member: Member) -> NativeFacts:
    """A member's facts, read once for as long as its release is open. Raises IncompleteError."""
    known = _known.setdefault(release, {})
    if member.sha256 not in known:
        try:
            with io.BytesIO() if member.size <= _MOST_IN_MEMORY else tempfile.TemporaryFile() as file:
                file.writelines(release.stream(member))
                known[member.sha256] = _read(file)
        except OSError as error:
            cause = f"It could not be unpacked to a temporary file: {describe(error)}"
            raise IncompleteError(cause, "Set TMPDIR to a folder with room for it.") from None
    return known[member.sha256]
