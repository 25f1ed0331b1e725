"""Holds a list of a project's requirements against what uv.lock records of it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelguard.locks.pyproject import Pyproject
from wheelguard.locks.staleness.uv_markers import Machines
from wheelguard.support.grouping import grouped

_PATH_KEYS = ("path", "directory", "editable", "virtual")
_REVISION_KEYS = ("rev", "tag", "branch")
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
            yield None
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

    def __init__(self, projects: Sequence[Pyproject]) -> None:
        self._indexes = {
            each.get("name"): str(each.get("url"))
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
        if name not in self._tables:
            return [], False
        project, written = self._tables[name]
        tables = [each for each in written if isinstance(each, dict)]
        # A member is taken from the workspace whether or not the lock repeats that.
        always = any(each.keys().isdisjoint(("marker", "extra", "group", "workspace")) for each in tables)
        return [self._source(project, each) for each in tables], always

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
        offered, always = sources.of(name)
        offered += [each.source for each in asked if each.source]
        is_direct = any(kind != "index" for kind, _ in offered)
        if _lines_differ(asked, locked, machines, is_direct) and (is_whole or not locked):
            found[name] = (
                f"asks for {name}, which the lock does not record"
                if not locked
                else f"asks for {name} otherwise than the lock records"
                if asked
                else f"no longer asks for {name}, which the lock records"
            )
        elif not all(
            _is_offered(each, offered, always or all(one.source for one in asked)) for each in locked
        ):
            found[name] = f"takes {name} from another source than the lock records"
    return found


def _lines_differ(asked: list[Line], locked: list[Line], machines: Machines | None, is_direct: bool) -> bool:
    # uv drops the versions of a package that comes from no index.
    ours, theirs = (
        grouped(((each.extras, None if is_direct else each.specifier), each.marker) for each in side)
        for side in (asked, locked)
    )
    if machines is None:
        return ours.keys() != theirs.keys()
    for key in ours.keys() | theirs.keys():
        one, other = ours.get(key, []), theirs.get(key, [])
        extras = {
            canonicalize_name(name) for marker in (*one, *other) for name in _NAMED_EXTRA.findall(marker)
        }
        if machines.differ(one, other, extras):
            return True
    return False


def _is_offered(locked: Line, offered: list[_Source], needs_source: bool) -> bool:
    if locked.source is None:
        return not (offered and needs_source)
    kind, place = locked.source
    return (kind, place) in offered or (kind, None) in offered
