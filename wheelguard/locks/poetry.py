"""poetry.lock, read as `poetry install` installs it. Formats before 2.1 need the project's own roots."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelguard.locks import graph, markers, pins
from wheelguard.locks.graph import Need, Node
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.pyproject import Pyproject
from wheelguard.locks.scope import InstallScope, PinSorter
from wheelguard.model.lock import Lock, Pin
from wheelguard.support.names import normalise
from wheelguard.support.versions import parse_version

_CLAUSE = re.compile(r"(\^|~=|~|[<>!=]=|[<>=]|)\s*+(\d[\w.*+!-]*+)")


class _PoetryFile(Struct):
    file: str
    hash: str | None = None


class _PoetrySource(Struct):
    type: str = "legacy"
    url: str = ""
    reference: str | None = None
    resolved_reference: str | None = None
    subdirectory: str | None = None


class _Dependency(Struct):
    version: str = "*"
    markers: str | None = None
    python: str | None = None
    platform: str | None = None
    extras: list[str] = []
    optional: bool = False


_Dependencies = dict[str, str | _Dependency | list[str | _Dependency]]


class _PoetryPackage(Struct, rename="kebab"):
    name: str
    version: str
    python_versions: str = "*"
    groups: list[str] | None = None
    # One marker for all its groups, or one for each.
    markers: str | dict[str, str] | None = None
    files: list[_PoetryFile] | None = None
    source: _PoetrySource | None = None
    dependencies: _Dependencies = {}
    extras: dict[str, list[str]] = {}


class _PoetryMetadata(Struct, rename="kebab"):
    lock_version: str = "1.0"
    python_versions: str = "*"
    # Where format 1.1 keeps each package's files, and where the one before it keeps bare digests.
    files: dict[str, list[_PoetryFile]] = {}
    hashes: dict[str, list[str]] = {}


class _PoetryLock(Struct):
    metadata: _PoetryMetadata
    package: list[_PoetryPackage] = []
    extras: dict[str, list[str]] = {}


_Found = list[tuple[_PoetryPackage, Pin]]


def read(file: LockFile, scope: InstallScope) -> Lock:
    document = file.convert(file.toml, _PoetryLock)
    metadata = document.metadata
    if metadata.lock_version.partition(".")[0] not in ("1", "2"):
        raise file.error(f"Poetry's lock format {metadata.lock_version} is too new.", "Upgrade wheelguard.")
    scope.require_target(file, specifiers(metadata.python_versions, python=True))
    metadata.files = {canonicalize_name(name): files for name, files in metadata.files.items()}
    metadata.hashes = {canonicalize_name(name): hashes for name, hashes in metadata.hashes.items()}
    project, extras = Pyproject(file), scope.extras(document.extras)
    found = file.read_entries(
        "package",
        document.package,
        lambda each, line: _placed(_pin(file, each, metadata, line), each, project),
    )
    if all(package.groups is not None for package in document.package):
        offered = sorted({"main", *(group for package in document.package for group in package.groups or ())})
        groups = _groups(scope, project, offered)
        sorter = _sort_marked(file, scope, found, groups, extras)
        wishes = (extras, frozenset(map(normalise, document.extras)))
        _add_resolved(sorter, found, *(_roots(file, project, document, groups, each) for each in wishes))
    else:
        declared = _declared(file, project)
        offered = list(declared)
        asked = [names for extra, names in document.extras.items() if canonicalize_name(extra) in extras]
        switched_on = _names(chain.from_iterable(asked))
        wanted = (each for group in _groups(scope, project, offered) for each in declared[group])
        roots = [need for need, optional in wanted if not optional or need.name in switched_on]
        names = {need.name for needs in declared.values() for need, _ in needs} - {"python"}
        sorter = graph.sort_from_roots([_node(*each) for each in found], roots, names, scope)
    return sorter.lock(file, "poetry.lock", offered, document.extras)


def _groups(scope: InstallScope, project: Pyproject, offered: list[str]) -> frozenset[str]:
    optional = {
        canonicalize_name(name)
        for name in project.table("tool", "poetry", "group")
        if project.get("tool", "poetry", "group", name, "optional")
    }
    return scope.groups(offered, [group for group in offered if canonicalize_name(group) not in optional])


def _sort_marked(
    file: LockFile, scope: InstallScope, found: _Found, groups: frozenset[str], extras: frozenset[str]
) -> PinSorter:
    def condition(package: _PoetryPackage) -> markers.Condition:
        chosen = [group for group in package.groups or () if canonicalize_name(group) in groups]
        written = (
            package.markers if isinstance(package.markers, dict) else dict.fromkeys(chosen, package.markers)
        )
        either_way = scope.either_way(extras)
        return markers.any_of(markers.under(written.get(group), extras, None, either_way) for group in chosen)

    return graph.sort_marked(file, scope, found, lambda package: package.dependencies, condition)


def _roots(
    file: LockFile, project: Pyproject, document: _PoetryLock, groups: frozenset[str], extras: frozenset[str]
) -> list[Need]:
    optional = {normalise(extra): _names(names) for extra, names in document.extras.items()}
    unwanted = set().union(*optional.values()).difference(*(optional[extra] for extra in extras))
    unwanted -= {need.name for need in project.needs("project", "dependencies")}
    asked = requirements_by_group(file, project, reads_project=True)
    return [
        need
        for group in groups
        for need in asked.get(group, ())
        if group != "main" or need.name not in unwanted
    ]


def _add_resolved(sorter: PinSorter, found: _Found, roots: list[Need], with_extras: list[Need]) -> None:
    """With `installer.re-resolve`, Poetry follows the packages' requirements and ignores their markers.

    It solves for every extra, and keeps what the chosen roots lead to on any platform.
    """
    scope, taken = sorter.scope, {pin.name for pin in sorter.pins}
    if not (roots and sorter.left_out):
        return
    nodes = [_node(*each) for each in found]
    kept = graph.reach_from(nodes, roots, scope, graph.anywhere_at_all)
    for node in graph.reach_from(nodes, with_extras, scope, scope.on_target):
        if node in kept and node.pin.name not in taken and node.pin.source != "project":
            sorter.pins.append(replace(node.pin, in_doubt=True))


def _declared(file: LockFile, project: Pyproject) -> dict[str, list[tuple[Need, bool]]]:
    """What pyproject.toml asks for in each group."""
    places: list[tuple[str, tuple[str, ...]]] = [("main", ("dependencies",)), ("dev", ("dev-dependencies",))]
    places += [(name, ("group", name, "dependencies")) for name in project.table("tool", "poetry", "group")]
    declared = {"main": [(need, False) for need in project.needs("project", "dependencies")]}
    for group, keys in places:
        if table := file.convert(project.table("tool", "poetry", *keys), _Dependencies):
            declared.setdefault(canonicalize_name(group), []).extend(_needs(table))
    return declared


def requirements_by_group(
    file: LockFile, project: Pyproject, *, reads_project: bool
) -> dict[str, list[Need]]:
    """The same with every extra's. Only Poetry 2 `reads_project`: the standard tables."""
    groups = {group: [need for need, _ in needs] for group, needs in _declared(file, project).items()}
    standard = project.needs("project", "dependencies")
    if not reads_project:
        return groups | {"main": groups["main"][len(standard) :]}
    optional = project.needs_by_group("project", "optional-dependencies").values()
    # Beside [project]'s list, Poetry's own table only adds details.
    groups["main"] = [*(standard or groups["main"]), *chain.from_iterable(optional)]
    for group, needs in project.needs_by_group("dependency-groups").items():
        groups[group] = needs or groups.get(group, [])
    return groups


def _names(requirements: Iterable[str]) -> set[str]:
    """The names in entries such as `PySocks[extra] (>=1.5)`."""
    return {
        canonicalize_name(each.replace("[", " ").replace("(", " ").partition(" ")[0]) for each in requirements
    }


def _node(package: _PoetryPackage, pin: Pin) -> Node:
    needs = list(_needs(package.dependencies))
    by_extra = {"": [need for need, optional in needs if not optional]}
    for extra, requirements in package.extras.items():
        names = _names(requirements)
        by_extra[canonicalize_name(extra)] = [need for need, _ in needs if need.name in names]
    return Node(pin, by_extra, specifiers(package.python_versions, python=True))


def _needs(table: _Dependencies) -> Iterator[tuple[Need, bool]]:
    """Each edge, and whether only an extra asks for it."""
    for name, written in table.items():
        for each in written if isinstance(written, list) else [written]:
            dependency = _Dependency(each) if isinstance(each, str) else each
            yield _need(name, dependency), dependency.optional


def _need(name: str, dependency: _Dependency) -> Need:
    conditions = (
        dependency.markers,
        dependency.python and python_marker(dependency.python),
        dependency.platform and f'sys_platform == "{dependency.platform}"',
    )
    marker = " and ".join(f"({each})" for each in conditions if each)
    return Need(
        canonicalize_name(name),
        dependency.extras,
        marker or None,
        graph.fitting(specifiers(dependency.version)),
    )


def _pin(file: LockFile, package: _PoetryPackage, metadata: _PoetryMetadata, line: int | None) -> Pin:
    pin, source = (
        pins.base_pin(package.name, package.version, file.at(line)),
        package.source or _PoetrySource(),
    )
    written = metadata.files.get(pin.name, []) if package.files is None else package.files
    # Some versions of Poetry wrote a path where the file's name belongs.
    files = [pins.locked_file(None, [each.hash], each.file.rpartition("/")[2]) for each in written]
    if package.files is None:
        # Format 1.1 lists the files of all a package's forks together.
        files = [
            each
            for each in files
            if not pins.is_wheel(each)
            or pins.same_release(each.filename.partition("-")[2].partition("-")[0], pin.version)
        ]
    if source.type in pins.VCS_KINDS:
        pin, revision = pins.within(pin, source.subdirectory), source.resolved_reference or source.reference
        return pins.from_repository(pin, source.url, revision, is_git=source.type == "git")
    if source.type == "directory":
        return pins.from_folder(pin, source.url)
    if source.type in ("file", "url"):
        url = source.url if source.type == "url" else pins.file_url(file.absolute(source.url))
        name = pins.locked_file(url, ()).filename
        own = [each for each in files if each.filename == name] or files
        hashes = [digest for each in own for digest in each.hashes]
        return pins.from_archive(pins.within(pin, source.subdirectory), url, hashes)
    pin = pins.from_index(pin, source.url or None, files)
    bare = pins.digests(
        each if ":" in each else f"sha256:{each}" for each in metadata.hashes.get(pin.name, ())
    )
    return replace(pin, hashes=pin.hashes or bare)


def _placed(pin: Pin, package: _PoetryPackage, project: Pyproject) -> Pin:
    """Poetry finds a source by its name in the project, which matters where no hash fixes the bytes."""
    if pin.source != "index":
        return pin
    if not pin.hashes and (url := _source_url(package.source, project)):
        pin = replace(pin, origin=pins.checked_url(url))
    return replace(pin, origin_is_flat=(pin.origin or "").endswith((".htm", ".html")))


def _source_url(source: _PoetrySource | None, project: Pyproject) -> str | None:
    """A package with no source comes from PyPI, unless a primary source has replaced that."""
    tables = [each for each in project.array("tool", "poetry", "source") if isinstance(each, dict)]
    name = (source.reference or "").lower() if source else "pypi"
    named = [each for each in tables if str(each.get("name")).lower() == name]
    if not (named or source):
        named = [each for each in tables if each.get("priority", "primary") == "primary"]
    return str(named[0].get("url") or "") if named else None


def _clauses(alternative: str, python: bool) -> list[tuple[str, str]]:
    clauses = []
    for operator, text in _CLAUSE.findall(alternative):
        version = parse_version(text)
        if operator in ("^", "~") and version:
            release = version.release
            significant = next((place for place, part in enumerate(release) if part), len(release) - 1)
            place = significant if operator == "^" else min(1, len(release) - 1)
            ceiling = ".".join(map(str, (*release[:place], release[place] + 1)))
            clauses += [(">=", text), ("<", ceiling)]
        elif operator in ("", "=", "=="):
            # Python "3.11" means any 3.11.
            clauses.append(("==", f"{text}.*" if python and re.fullmatch(r"\d+(\.\d+)?", text) else text))
        else:
            clauses.append((operator, text))
    return clauses


def _alternatives(constraint: str, python: bool) -> list[list[tuple[str, str]]]:
    return [_clauses(each, python) for each in re.split(r"\|\|?", constraint)]


def specifiers(constraint: str, *, python: bool = False) -> list[str]:
    """Poetry's constraint (`^1.2`, `~1.2`, `1.* || 3.*`) as PEP 440 specifiers, of which one must hold."""
    return [",".join(map("".join, clauses)) for clauses in _alternatives(constraint, python)]


def python_marker(constraint: str) -> str | None:
    """The marker for a dependency's `python = "..."`."""
    alternatives = _alternatives(constraint, python=True)
    if not all(alternatives):
        return None
    return " or ".join(" and ".join(_python_term(*clause) for clause in clauses) for clauses in alternatives)


def _python_term(operator: str, version: str) -> str:
    variable = "python_full_version" if version.count(".") > 1 else "python_version"
    return f'{variable} {operator} "{version}"'
