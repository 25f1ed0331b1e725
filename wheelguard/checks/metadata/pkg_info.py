"""What a source release says of itself: PKG-INFO, and the project files from which a build writes it anew."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from wheelguard.checks.metadata import rules
from wheelguard.checks.metadata.dist_info import check_identity, read_entry_points
from wheelguard.checks.metadata.fields import read_metadata
from wheelguard.checks.metadata.project_files import ProjectFiles
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Limits
from wheelguard.model.release import EntryPoint, Member, Metadata, Requirement
from wheelguard.support.names import normalise
from wheelguard.wheel.names import WheelName

_EGG_INFO = re.compile(r"(?:[^/]+/){0,2}([^/]+)\.egg-info/(requires|entry_points)\.txt")
_COMMAND_TABLES = {"console_scripts": ("project", "scripts"), "gui_scripts": ("project", "gui-scripts")}

Read = Callable[[Member], bytes]


def _egg_info(files: Mapping[str, Member], project: str, stem: str) -> Iterator[Member]:
    for path, member in files.items():
        found = _EGG_INFO.fullmatch(path) if ".egg-info/" in path else None
        if found and (normalise(found[1]), found[2]) == (project, stem):
            yield member


def _under(text: str, extra: str, marker: str = "") -> str:
    head, _, own = text.partition(";")
    conditions = [f"({each})" for each in (own, marker) if each.strip()] + [f"extra == {extra!r}"] * bool(
        extra
    )
    return f"{head.strip()} ; {' and '.join(conditions)}" if extra or marker else text


def _requires_txt(text: str) -> Iterator[str]:
    extra = marker = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
        elif line and not line.startswith("#"):
            yield _under(line, extra, marker)


def _declared(project: ProjectFiles) -> Iterator[Requirement]:
    texts = list(project.strings("project", "dependencies"))
    for extra in project.table("project", "optional-dependencies"):
        texts += (_under(each, extra) for each in project.strings("project", "optional-dependencies", extra))
    yield from project.requirements("pyproject.toml", texts)
    yield from project.requirements("setup.cfg", project.setting("options", "install_requires"))
    listings = [*project.strings("tool", "setuptools", "dynamic", "dependencies", "file")]
    for named in re.findall(r"install.requires\s*+=\s*+file:(.*)", project.text("setup.cfg")):
        listings += map(str.strip, named.split(","))
    for file in sorted(project.files.keys() & map(posixpath.normpath, listings)):
        lines = (line.partition(" #")[0] for line in project.text(file).splitlines())
        yield from project.requirements(file, _requires_txt("\n".join(lines)))
    if project.value("project", "dependencies") is None:
        yield from project.requirements("pyproject.toml", _of_poetry(project))


def _of_poetry(project: ProjectFiles) -> Iterator[str]:
    """By name alone, since Poetry spells versions in a way of its own."""
    is_used = "poetry" in "".join(project.strings("build-system", "build-backend"))
    for name, wanted in project.table("tool", "poetry", "dependencies").items() if is_used else ():
        choices = wanted if isinstance(wanted, list) else [wanted]
        if name.lower() != "python" and not all(
            isinstance(each, dict) and each.get("optional") for each in choices
        ):
            yield name


def _with_declared(metadata: Metadata, declared: list[Requirement]) -> Metadata:
    """PKG-INFO is only a record of an earlier build, so whatever it leaves out is added."""
    known = {(each.name, each.url, each.default) for each in metadata.requirements}
    known |= {(name, url, False) for name, url, _ in known}
    more = {each.text: each for each in declared if (each.name, each.url, each.default) not in known}
    return replace(metadata, requirements=(*metadata.requirements, *more.values()))


def read_pkg_info(
    project: ProjectFiles, name: WheelName, read: Read, limits: Limits, findings: list[Finding]
) -> Metadata:
    """`name` is the one that a file name or a lock gives. A commit has no PKG-INFO."""
    if member := project.files.get("PKG-INFO"):
        metadata, found = read_metadata(member.path, read(member), limits)
        findings += found
    else:
        stated = {key: tuple(project.strings("project", key)) for key in ("name", "version")}
        member = project.files.get("pyproject.toml") or project.files.get("setup.py")
        headers = {key: values for key, values in stated.items() if values}
        metadata = Metadata(member.path if member else "", headers, "", (), requirements_certain=True)
    if not ({"pyproject.toml", "setup.py"} & project.files.keys()):
        findings.append(
            rules.MISSING.found("It has no pyproject.toml and no setup.py, so nothing can build it.")
        )
    if name.valid:
        fields = [each for each in ("name", "version") if each in metadata.headers and getattr(name, each)]
        findings += check_identity(metadata, name, fields)
    declared = list(_declared(project))
    for listing in _egg_info(project.files, name.name, "requires"):
        texts = _requires_txt(read(listing).decode("utf-8", "replace"))
        declared += project.requirements(listing.install_path, texts)
    return _with_declared(metadata, declared)


def source_entry_points(project: ProjectFiles, name: str, read: Read) -> tuple[EntryPoint, ...]:
    """Each one once, though the project files and the last build's record both give it."""
    groups: list[tuple[str, tuple[str, ...]]] = list(_COMMAND_TABLES.items())
    for owner in (("project", "entry-points"), ("tool", "poetry", "plugins")):
        groups += ((group, (*owner, group)) for group in project.table(*owner))
    stated = [
        ("pyproject.toml", group, key, value)
        for group, keys in groups
        for key, value in project.table(*keys).items()
        if isinstance(value, str)
    ]
    for group in project.keys("options.entry_points"):
        lines = (line.partition("=") for line in project.setting("options.entry_points", group))
        stated += (("setup.cfg", group, key.strip(), value.strip()) for key, _, value in lines)
    found = [
        EntryPoint(group, key, value, project.line_of(file, value), project.files[file].path)
        for file, group, key, value in stated
    ]
    for member in _egg_info(project.files, name, "entry_points"):
        found += read_entry_points(member.path, read(member))[0]
    return tuple(
        {(each.group, each.name, "".join(each.value.split())): each for each in found[::-1]}.values()
    )
