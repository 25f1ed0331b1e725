"""Holds a list of a project's requirements against what uv.lock records of it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelguard.locks.pyproject import Pyproject
from wheelguard.locks.staleness.uv_markers import Machines
from wheelguard.support.grouping import grouped
from wheelguard.support.versions import admits, parse_version

_PATH_KEYS = ("path", "directory", "editable", "virtual")
_REVISION_KEYS = ("rev", "tag", "branch")
_MOST_LINES = 40
_NAME = re.compile(r"\s*+([A-Za-z0-9][\w.-]*+)")
_NAMED_EXTRA = re.compile(r"""extra == ["']([^"']+)""")
# A source's kind, and its place if that can be told.
_Source = tuple[str, str | None]


class Line(Struct, frozen=True):
    """One requirement, from either side."""

    name: str
    extras: frozenset[str]
    specifier: SpecifierSet
    marker: str
    source: _Source | None
    # Otherwise only the name could be read: uv mends some mistakes, and a backend fills in variables.
    is_read: bool = True


def address(url: str) -> str:
    """A server and a path, without what uv may add or strip: a login, a query, a last slash."""
    parts = urlsplit(url)
    return f"{parts.netloc.rpartition('@')[2].lower()}{unquote(parts.path).rstrip('/')}"


def _repository(url: str, revision: object) -> _Source:
    return "git", f"{address(url).lower().removesuffix('.git')}@{revision or ''}"


def declared_lines(texts: Iterable[object], extra: str | None = None) -> Iterator[Line | None]:
    """None stands for a line that only a build backend can read."""
    for text in texts:
        try:
            each = Requirement(str(text))
        except InvalidRequirement:
            name = _NAME.match(str(text))
            yield name and Line(canonicalize_name(name[1]), frozenset(), SpecifierSet(), "", None, False)
            continue
        parts = [f"({each.marker})" if each.marker else "", f'extra == "{extra}"' if extra else ""]
        source: _Source | None = None
        if each.url and each.url.startswith("git+"):
            source = "git", None
        elif each.url:
            is_remote = each.url.startswith("http")
            source = (
                ("url", None if "${" in each.url else address(each.url)) if is_remote else ("local", None)
            )
        extras = frozenset(map(canonicalize_name, each.extras))
        yield Line(
            canonicalize_name(each.name), extras, each.specifier, " and ".join(filter(None, parts)), source
        )


class Recorded(Struct, frozen=True):
    """One requirement as uv.lock writes it. An override for one package alone has no name."""

    name: str = ""
    extras: list[str] = []
    specifier: str = ""
    marker: str = ""
    index: str | None = None
    git: str | None = None
    url: str | None = None
    path: str | None = None
    directory: str | None = None
    editable: str | None = None
    virtual: str | None = None

    def line(self, root: str) -> Line:
        source: _Source | None = None
        if self.git:
            query = parse_qs(urlsplit(self.git).query)
            source = _repository(
                self.git, next((query[key][0] for key in _REVISION_KEYS if key in query), None)
            )
        elif self.url or self.index:
            source = "url" if self.url else "index", address(self.url or self.index or "")
        elif path := next(filter(None, (getattr(self, key) for key in _PATH_KEYS)), None):
            source = "local", os.path.normpath(os.path.join(root, path))
        return Line(self.name, frozenset(self.extras), SpecifierSet(self.specifier), self.marker, source)


class Sources:
    """`tool.uv.sources` of a project and of its workspace's root, the first of which wins."""

    def __init__(self, projects: Sequence[Pyproject], is_ignored: Callable[[str], bool]) -> None:
        self._is_ignored = is_ignored
        self._indexes = {
            str(each.get("name")): str(each.get("url"))
            for project in reversed(projects)
            for each in project.array("tool", "uv", "index")
            if isinstance(each, dict)
        }
        self._tables: dict[str, tuple[Pyproject, list[Any]]] = {
            canonicalize_name(name): (project, each if isinstance(each, list) else [each])
            for project in reversed(projects)
            for name, each in project.table("tool", "uv", "sources").items()
        }

    def of(self, name: str) -> tuple[list[_Source], bool]:
        """Where a package may come from, and whether one of those always applies."""
        tables = self._of(name)
        # A member is taken from the workspace whether or not the lock repeats that.
        always = any(each.keys().isdisjoint(("marker", "extra", "group", "workspace")) for _, each in tables)
        return [self._source(*each) for each in tables], always

    def _of(self, name: str) -> list[tuple[Pyproject, Mapping[str, Any]]]:
        if name not in self._tables or self._is_ignored(name):
            return []
        project, written = self._tables[name]
        return [(project, each) for each in written if isinstance(each, dict)]

    def markers_of(self, name: str) -> dict[_Source, list[str]]:
        """Where each source applies, if markers alone decide that."""
        tables = self._of(name)
        if not all("marker" in each and each.keys().isdisjoint(("extra", "group")) for _, each in tables):
            return {}
        return grouped((self._source(project, each), str(each["marker"])) for project, each in tables)

    def _source(self, project: Pyproject, table: Mapping[str, Any]) -> _Source:
        if "git" in table:
            return _repository(
                str(table["git"]), next((table[key] for key in _REVISION_KEYS if key in table), None)
            )
        if "url" in table:
            return "url", address(str(table["url"]))
        if "index" in table:
            url = self._indexes.get(str(table["index"]), "")
            return "index", address(url) if url.startswith("http") else None
        folder = os.path.dirname(project.path)
        return "local", os.path.abspath(os.path.join(folder, str(table["path"]))) if "path" in table else None


def compare(
    declared: Sequence[Line | None], recorded: Sequence[Line], sources: Sources, machines: Machines | None
) -> dict[str, str]:
    """By name, how the two differ, as the rest of a sentence. With no `machines`, markers do not count."""
    ours = grouped((each.name, each) for each in declared if each)
    theirs = grouped((each.name, each) for each in recorded)
    found = {}
    is_whole = None not in declared
    for name in sorted(ours.keys() | (theirs.keys() if is_whole else set())):
        asked, locked = ours.get(name, []), theirs.get(name, [])
        if locked and not all(each.is_read for each in asked):
            continue
        offered, always = sources.of(name)
        offered += [each.source for each in asked if each.source]
        is_direct = any(kind != "index" for kind, _ in offered)
        if _lines_differ(asked, locked, machines, is_direct, is_whole):
            found[name] = (
                f"asks for {name}, which the lock does not record"
                if not locked
                else f"asks for {name} otherwise than the lock records"
                if asked
                else f"no longer asks for {name}, which the lock records"
            )
        elif not all(
            _is_offered(each, offered, always or all(one.source for one in asked)) for each in locked
        ) or (machines and is_whole and _apply_elsewhere(asked, locked, sources.markers_of(name), machines)):
            found[name] = f"takes {name} from another source than the lock records"
    return found


def _lines_differ(
    asked: list[Line], locked: list[Line], machines: Machines | None, is_direct: bool, is_whole: bool
) -> bool:
    # uv drops the versions of a package that comes from no index.
    ours, theirs = (
        grouped(((each.extras, None if is_direct else each.specifier), each.marker) for each in side)
        for side in (asked, locked)
    )
    if not is_whole:
        return not ours.keys() <= theirs.keys()
    if machines is None:
        return ours.keys() != theirs.keys()
    if ours.keys() == theirs.keys():
        return any(_markers_differ(ours[key], theirs[key], machines) for key in ours)
    if not (asked and locked) or len(asked) + len(locked) > _MOST_LINES:
        return True
    if _extras_in(each.marker for each in asked) != _extras_in(each.marker for each in locked):
        return True
    return any(_markers_differ(one, other, machines) for one, other in _by_meaning(asked, locked, is_direct))


def _by_meaning(asked: list[Line], locked: list[Line], is_direct: bool) -> Iterator[list[list[str]]]:
    """uv may merge lines. Gives each side's markers for: any line, each extra, and each version ruled out."""
    sides, lines = (asked, locked), asked + locked
    yield [[each.marker for each in side] for side in sides]
    for extra in {name for each in lines for name in each.extras}:
        yield [[each.marker for each in side if extra in each.extras] for side in sides]
    named = {clause.version for each in lines for clause in each.specifier if not is_direct}
    for version in {one for each in sorted(named)[:_MOST_LINES] for one in _versions_around(each)}:
        yield [[each.marker for each in side if not admits([str(each.specifier)], version)] for side in sides]


def _versions_around(text: str) -> Iterator[str]:
    """The version, one before all, one just after it, and the next at each of its places."""
    if version := parse_version(text.removesuffix(".*")):
        yield from (str(version), "0.0.0.0.1", f"{version.base_version}.0.0.0.1")
        for place, part in enumerate(version.release[:4]):
            yield ".".join(map(str, (*version.release[:place], part + 1)))


def _extras_in(markers: Iterable[str]) -> set[str]:
    return {canonicalize_name(name) for marker in markers for name in _NAMED_EXTRA.findall(marker)}


def _markers_differ(one: list[str], other: list[str], machines: Machines) -> bool:
    return machines.differ(one, other, _extras_in((*one, *other)))


def _apply_elsewhere(
    asked: list[Line], locked: list[Line], sources: dict[_Source, list[str]], machines: Machines
) -> bool:
    """Whether a source with a marker applies on other machines than the lock records."""
    for source, places in sources.items():
        ours = [f"({one}) and ({each.marker})" if each.marker else one for each in asked for one in places]
        theirs = [each.marker for each in locked if each.source == source]
        if source[1] and _markers_differ(ours, theirs, machines):
            return True
    return False


def _is_offered(locked: Line, offered: list[_Source], needs_source: bool) -> bool:
    if locked.source is None:
        return not (offered and needs_source)
    kind, place = locked.source
    return (kind, place) in offered or (kind, None) in offered
