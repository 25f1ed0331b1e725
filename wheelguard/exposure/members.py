"""Reads the members of one release, and what is packed in them, within the limits."""

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from wheelguard.errors import IncompleteError
from wheelguard.exposure.files import Form, Use, form_of, uses_in
from wheelguard.exposure.sightings import Sighting, UnfinishedError
from wheelguard.model.exposure import UnreadFile
from wheelguard.model.findings import Place
from wheelguard.model.policy import Limits
from wheelguard.model.release import Member, Release
from wheelguard.wheel.kinds import kind_of_content
from wheelguard.wheel.packed import Allowance, Content, contents, packing

_CODE: tuple[Form, ...] = ("script", "page", "commands", "pickle", "native")
_MODEL_SUFFIXES = (".pt", ".pth", ".ckpt", ".bin", ".joblib", ".pkl", ".pickle", ".npy", ".npz")
_ASIDE = re.compile(r"(?:^|[/!])(?:tests?|__tests__|test_?data|examples?|samples|fixtures|benchmarks)/")
_OWN_METADATA = re.compile(r"[^/]+\.dist-info/(?:METADATA|RECORD|WHEEL)")
_WINDOW, _OVERLAP = 16 << 20, 1 << 14


class Predecessor(NamedTuple):
    """The baseline's file in the place of one that changed."""

    # Those of the files inside it.
    digests: frozenset[bytes]
    # Its content, or that of the last file inside it.
    data: bytes


class MemberReader:
    """Reads members of one release, each at most once, and notes those that it cannot finish."""

    def __init__(self, release: Release, limits: Limits) -> None:
        self._release, self._limits, self._allowance = release, limits, Allowance(limits)
        self._uses: dict[str, list[Use]] = {}
        # Front ends often ship each script twice: in two folders, or plain and compressed.
        self._in_scripts: dict[bytes, list[Use]] = {}
        self.unread: list[UnreadFile] = []

    def uses(self, member: Member, before: Predecessor | None = None) -> list[Use]:
        """It may leave out what its predecessor held too."""
        if member.path not in self._uses:
            uses = self._uses[member.path] = []
            for content in self._contents(member):
                if not before or _digest(content) not in before.digests:
                    self._read(member, content, before.data if before else b"", uses)
        return self._uses[member.path]

    def as_predecessor(self, member: Member) -> Predecessor:
        digests, data = set(), b""
        for content in self._contents(member):
            if not content.problem:
                digests.add(_digest(content))
                data = content.data
        return Predecessor(frozenset(digests), data)

    def _contents(self, member: Member) -> Iterator[Content]:
        if member.size <= self._allowance.largest:
            data = self._release.read(member, member.size)
            yield from contents(member.path, data, self._allowance)
            return
        head = next(self._release.stream(member))
        is_plain = form_of(member.path, member.kind, head[:512]) in ("data", "binary", "prose")
        if not is_plain or packing(member.path, head[:512]) or b"'|O'" in head[:512]:
            yield Content(member.path, b"", "it is larger than four times limits.inflate-ratio-floor")
            return
        window = bytearray()
        for piece in self._release.stream(member):
            window += piece
            if len(window) >= _WINDOW:
                yield Content(member.path, bytes(window))
                del window[:-_OVERLAP]
        yield Content(member.path, bytes(window))

    def _read(self, member: Member, content: Content, before: bytes, uses: list[Use]) -> None:
        name, data, problem = content
        form = form_of(name, kind_of_content(name, data), data[:512])
        if name != member.path and name.endswith(".py"):
            form = "source"
        try:
            if problem:
                form = "binary" if name.endswith(".br") else form_of(_unpacked_name(name), "opaque")
                raise UnfinishedError(problem)
            if form == "native":
                uses += _in_packed_binary(name, data)
            elif form == "script":
                self._read_script(name, data, uses)
            elif form != "media":
                uses.extend(uses_in(name, data, form, before))
        except (UnfinishedError, IncompleteError) as error:
            is_code = form in _CODE or _unpacked_name(name).endswith(_MODEL_SUFFIXES)
            is_code = is_code or (name == member.path and member.kind in ("pickle", "script"))
            self.unread.append(
                UnreadFile(name, str(error).rstrip("."), is_code=is_code, is_aside=is_aside(name))
            )

    def _read_script(self, name: str, data: bytes, uses: list[Use]) -> None:
        digest, start = hashlib.sha256(data).digest(), len(uses)
        if digest in self._in_scripts:
            uses += (each._replace(place=replace(each.place, path=name)) for each in self._in_scripts[digest])
        else:
            uses.extend(uses_in(name, data, "script"))
            self._in_scripts[digest] = uses[start:]


def _digest(content: Content) -> bytes:
    """With the suffix, which decides how it is read."""
    return hashlib.sha256(content.data).digest() + content.name.rpartition(".")[2].encode(errors="replace")


def _unpacked_name(name: str) -> str:
    return re.sub(r"\.(?:gz|bz2|xz|zst|lz4|z)$", "", name.lower())


def is_aside(path: str) -> bool:
    return bool(_ASIDE.search(path))


def _in_packed_binary(name: str, data: bytes) -> Iterator[Use]:
    from wheelguard.exposure.native import read_native

    facts = read_native(data)
    for ability, symbols in facts.abilities.items():
        yield Use(Sighting("native-import", ability, 0, 0), Place(name, None, f"imports {symbols[0]}"))
    for host, text in facts.hosts.items():
        yield Use(Sighting("host", host, 0, 0), Place(name, None, text))
    for each in facts.certificates:
        yield Use(Sighting("certificate", each, 0, 0), Place(name, None, ""))


def form_of_member(member: Member) -> Form:
    return form_of(member.path, member.kind)


def members_to_read(release: Release, other: Release | None) -> list[Member]:
    """Its members that the other lacks. Under another suffix or out of the tests, old bytes may do more."""

    def identity(member: Member) -> tuple[str, str, bool]:
        return member.sha256, member.path.rpartition(".")[2].rpartition("/")[2], is_aside(member.path)

    shared = set(map(identity, other.facts.members)) if other else set()
    return [
        each
        for each in release.facts.members
        if each.sha256 and each.size and identity(each) not in shared
        if form_of_member(each) != "media" and not _OWN_METADATA.fullmatch(each.path)
    ]
