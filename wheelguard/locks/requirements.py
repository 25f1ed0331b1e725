"""Pinned requirements files, with the files that they include and the constraints that pin them."""

import os
import re
from urllib.parse import parse_qs, unquote

from msgspec import Struct
from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelguard.locks import markers, pins
from wheelguard.locks.lockfile import LockFile, quoted
from wheelguard.locks.requirement_lines import Line, logical_lines
from wheelguard.locks.scope import InstallScope, PinSorter
from wheelguard.model.lock import LeftOut, Lock, Pin
from wheelguard.support.grouping import grouped

ONLY_CONSTRAINED = "only a constraint: no line requires it"

_MAX_INCLUDE_DEPTH = 50
_CORRECT_IT = "Correct that line."
_NAMED_PLACE = re.compile(r"([A-Za-z0-9][\w.-]*+)\s*+(?:\[([^\]]*+)\])?\s*+@\s*+(.+)")
_TRAILING_EXTRAS = re.compile(r"\[([\w\s,.-]*+)\]$")


class _Demand(Struct):
    """A requirement or a constraint. Its pin has no version until something fixes one."""

    pin: Pin
    condition: markers.Condition
    file: LockFile
    written: str
    specifier: SpecifierSet | None = None


def read(file: LockFile, scope: InstallScope) -> Lock:
    reader = _Reader()
    reader.read_file(file, constraints=False, parents=())
    named = grouped((entry.pin.name, entry) for entry in (*reader.constraints, *reader.requirements))
    known = {name: _binding(entries, scope) for name, entries in named.items()}
    sorter = PinSorter(scope)
    for entry in reader.requirements:
        with entry.file.blaming(entry.pin.location.line, _CORRECT_IT):
            pin = _settled(entry, known[entry.pin.name], scope)
            if pin:
                sorter.add(pin, entry.condition)
    required = {entry.pin.name for entry in reader.requirements}
    sorter.left_out += [
        LeftOut(entry.pin, ONLY_CONSTRAINED)
        for entry in reader.constraints
        if entry.pin.version and entry.pin.name not in required
    ]
    return replace(
        sorter.lock(file, "requirements"),
        index_url=next(reversed(reader.addresses["index-url"]), None),
        extra_index_urls=tuple(reader.addresses["extra-index-url"]),
        find_links=tuple(reader.addresses["find-links"]),
        no_index=reader.no_index,
        built_from_source=frozenset(name for name in required if reader.builds(name)),
        open_ended=() if reader.needs_hashes(sorter.pins) else (file.path,),
        never_built=frozenset(name for name in required if reader.builds(name) is False),
    )


def _is_open(pin: Pin) -> bool:
    return pin.source == "index" and pin.version is None


def _binding(entries: list[_Demand], scope: InstallScope) -> list[_Demand]:
    """The lines on one package that hold on the target, each distinct demand once."""
    distinct: dict[object, _Demand] = {}
    for entry in entries:
        with entry.file.blaming(entry.pin.location.line, _CORRECT_IT):
            if scope.by_the_standard(entry.condition):
                key = (str(entry.specifier), entry.pin.origin, entry.condition, bool(entry.pin.hashes))
                distinct.setdefault(key, entry)
            pins.limit_forks(entry.pin.name, len(distinct))
    return list(distinct.values())


def _settled(entry: _Demand, binding: list[_Demand], scope: InstallScope) -> Pin | None:
    """The entry's pin, with the version and hashes that other lines give it. None if it adds nothing."""
    if not scope.on_target(entry.condition):
        if _is_open(entry.pin) and not binding:
            return _unpinned(entry, scope)
        return None if _is_open(entry.pin) else entry.pin
    pin = entry.pin
    if not (_is_open(pin) or scope.by_the_standard(entry.condition)):
        # An installer that takes this line may not take those that it conflicts with.
        return pin
    # With no one target, lines under different markers may well be for different platforms.
    peers = [
        other
        for other in binding
        if scope.environment is not None or other.condition in (True, entry.condition)
    ]
    if _is_open(pin):
        fixed = next((other.pin for other in peers if not _is_open(other.pin)), None)
        if fixed is None:
            return _unpinned(entry, scope)
        pin = replace(
            fixed, extras=pin.extras, required_by=pin.required_by, hashes=pin.hashes or fixed.hashes
        )
    for other in peers:
        if pin.version and other.specifier and not other.specifier.contains(pin.version, prereleases=True):
            if scope.is_baseline:
                continue
            where = f"{other.file.label}, line {other.pin.location.line}"
            raise ValueError(f"{pin.name} {pin.version} conflicts with {other.specifier} in {where}")
        if not pin.hashes and (other.pin.version, other.pin.source) == (pin.version, "index"):
            pin = replace(pin, hashes=other.pin.hashes)
    return pin


def _unpinned(entry: _Demand, scope: InstallScope) -> Pin | None:
    if scope.is_baseline:
        # The change may be the very one that first pins it. With no old version, the package enters.
        return None
    raise entry.file.error(
        f"{quoted(entry.written)} is not pinned to one version.",
        f"Lock it with `uv pip compile --generate-hashes {entry.file.path} -o requirements.lock` "
        "(pip-compile takes the same options), and verify that file.",
        entry.pin.location.line,
    )


class _Reader:
    """Gathers the lines of a file and of those that it includes."""

    def __init__(self) -> None:
        self.requirements: list[_Demand] = []
        self.constraints: list[_Demand] = []
        # The values of -i, --extra-index-url and -f, by the option's long name.
        self.addresses: dict[str, list[str]] = {"index-url": [], "extra-index-url": [], "find-links": []}
        self.no_index = False
        self._hashes_optional = False
        # Whether each name, or `:all:`, is to be built. A later option overrides an earlier one.
        self._built: dict[str, bool] = {}
        self._seen: set[tuple[str, bool]] = set()

    def builds(self, name: str) -> bool | None:
        """None where the file does not say."""
        return self._built.get(name, self._built.get(":all:"))

    def needs_hashes(self, taken: list[Pin]) -> bool:
        """Whether pip refuses a package that no line gives a hash for."""
        hashed = [bool(pin.hashes) for pin in taken if pin.source == "index"]
        return any(pin.hashes for pin in taken) and all(hashed) and not self._hashes_optional

    def read_file(self, file: LockFile, constraints: bool, parents: tuple[str, ...]) -> None:
        key = os.path.abspath(file.path)
        if key in parents:
            raise ValueError(f"{file.path} includes itself")
        if len(parents) >= _MAX_INCLUDE_DEPTH:
            raise ValueError(f"files include each other more than {_MAX_INCLUDE_DEPTH} deep")
        if (key, constraints) in self._seen:
            return
        self._seen.add((key, constraints))
        for line in logical_lines(file):
            with file.blaming(line.number, _CORRECT_IT):
                self._read_line(file, line, constraints, (*parents, key))

    def _read_line(self, file: LockFile, line: Line, constraints: bool, parents: tuple[str, ...]) -> None:
        text, options = line.parts()
        editable = next((value for name, value in options if name == "editable"), "")
        if text or editable:
            hashes = pins.digests(value for name, value in options if name == "hash")
            entry = _entry(file, line, text or editable, hashes, editable=not text)
            (self.constraints if constraints else self.requirements).append(entry)
            return
        for name, value in options:
            if name in ("requirement", "constraint"):
                self.read_file(_included(file, value), name == "constraint", parents)
            else:
                self._set_option(file, name, value)

    def _set_option(self, file: LockFile, name: str, value: str) -> None:
        if name == "hash":
            raise ValueError("this hash belongs to no requirement: the line above must end in a backslash")
        if name in self.addresses:
            self.addresses[name].append(_address(file, value))
        elif name == "no-index":
            self.no_index = True
        elif name == "no-require-hashes":
            self._hashes_optional = True
        elif name in ("no-binary", "only-binary"):
            self._set_built(value, name == "no-binary")

    def _set_built(self, names: str, built: bool) -> None:
        for name in names.split(","):
            if name == ":none:":
                self._built = {each: was for each, was in self._built.items() if was != built}
            elif name == ":all:":
                self._built = {name: built}
            else:
                self._built[canonicalize_name(name)] = built


def _included(file: LockFile, name: str) -> LockFile:
    if "://" in name:
        raise ValueError("a file that is included by URL can change unseen; commit a copy and include that")
    included = file.beside(name)
    if included is None:
        raise ValueError(f"the included file {quoted(name)} does not exist")
    return included


def _address(file: LockFile, value: str) -> str:
    if "://" in value or value.startswith("file:"):
        return pins.checked_url(value)
    return file.absolute(value) if os.path.exists(file.absolute(value)) else os.path.abspath(value)


def _entry(file: LockFile, line: Line, text: str, hashes: tuple[str, ...], editable: bool) -> _Demand:
    # A URL may hold a semicolon, so there a marker needs a space beside its own.
    separator = re.search(r"\s;|;\s" if "://" in text else ";", text)
    body, marker = (text[: separator.start()].strip(), text[separator.end() :]) if separator else (text, None)
    written = line.written.partition(" -")[0].strip()
    specifier = None
    if editable or _NAMED_PLACE.fullmatch(body) or _is_place(body):
        pin = _direct_pin(file, line, body, hashes)
    else:
        try:
            requirement = Requirement(body)
        except InvalidRequirement:
            raise ValueError(f"{quoted(written)} is not a requirement such as name==1.0") from None
        specifier = requirement.specifier
        exact = [
            each.version for each in specifier if each.operator in ("==", "===") and "*" not in each.version
        ]
        pin = pins.base_pin(
            requirement.name, max(exact, default=None), file.at(line.number), requirement.extras
        )
        pin = replace(pin, hashes=hashes)
    parents = tuple(sorted(set(map(canonicalize_name, line.required_by()))))
    return _Demand(replace(pin, required_by=parents), markers.under(marker), file, written, specifier)


def _is_place(body: str) -> bool:
    bare = _TRAILING_EXTRAS.sub("", body).lower()
    return (
        bare.startswith((".", "file:")) or "/" in bare or "\\" in bare or bare.endswith(pins.ARCHIVE_SUFFIXES)
    )


def _direct_pin(file: LockFile, line: Line, body: str, hashes: tuple[str, ...]) -> Pin:
    if named := _NAMED_PLACE.fullmatch(body):
        name, extras, place = named.groups("")
    else:
        found = _TRAILING_EXTRAS.search(body)
        place, extras = (body[: found.start()], found[1]) if found else (body, "")
        name = _name_of(place)
    if ":" not in place[2:]:
        # Installers look from the working directory; a lock that is checked from elsewhere means its own.
        place = os.path.abspath(place) if os.path.exists(place) else file.absolute(place)
    pin = pins.base_pin(name, None, file.at(line.number), extras.replace(",", " ").split())
    return pins.from_place(pin, place, file, hashes)


def _name_of(place: str) -> str:
    """The best name that a bare URL or path gives: its `#egg=`, or its last part."""
    address, _, fragment = place.partition("#")
    if egg := parse_qs(fragment).get("egg"):
        return re.split(r"[\[=]", egg[0])[0]
    address = address.partition("?")[0].removeprefix("file:")
    if "://" in address:
        # Never the host part, which may hold a password.
        address = address.partition("://")[2].partition("/")[2].partition("@")[0]
    else:
        address = os.path.abspath(address)
    last = unquote(re.split(r"[/\\]", address.rstrip("/"))[-1]).removesuffix(".git")
    if last.lower().endswith(pins.ARCHIVE_SUFFIXES):
        last = re.split(r"-(?=\d)|\.(?:whl|zip|tar|t[gbx]z)", last)[0]
    return re.sub(r"[^A-Za-z0-9]+", "-", last).strip("-") or "unnamed"
