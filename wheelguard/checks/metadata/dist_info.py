"""Reads the .dist-info folder, and holds its name, METADATA, WHEEL and the file name against one another."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from wheelguard.checks.metadata import rules
from wheelguard.checks.metadata.fields import parse_headers, read_metadata
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Limits
from wheelguard.model.release import EntryPoint, Member, Metadata
from wheelguard.support.names import normalise
from wheelguard.support.versions import expand_tags, same_version
from wheelguard.support.wording import listed
from wheelguard.wheel.names import COMMAND_GROUPS, WheelName, fold

_NEWEST_METADATA, _NEWEST_WHEEL = (2, 6), (1, 0)
_ENTRY_POINTS_FILE = re.compile(r"[^/]*\.(?:dist|egg)-info/entry_points\.txt")


def _check_format(field: str, values: Sequence[str], newest: tuple[int, int], path: str) -> Iterator[Finding]:
    expected = f"{newest[0]}.{newest[1]} or older"
    for value in dict.fromkeys(values or [""]):
        parsed = re.fullmatch(r"(\d{1,9})(?:\.(\d{1,9}))?(?:\.\d+)?", value, re.ASCII)
        if parsed is None:
            rule, flaw = rules.FORMAT_UNKNOWN, "is missing or is not a version"
        elif int(parsed[1]) > newest[0]:
            rule, flaw = rules.FORMAT_UNKNOWN, "is a major version that this wheelguard cannot read"
        elif (int(parsed[1]), int(parsed[2] or 0)) > newest:
            rule, flaw = rules.FORMAT_NEWER, "is newer than this wheelguard knows, so new fields go unchecked"
        else:
            continue
        yield rule.found(f"{field} {flaw}.", path, expected=expected, observed=value[:80] or "nothing")


def _check_folder_name(dist_info: str, name: WheelName) -> Iterator[Finding]:
    stem = dist_info.removesuffix(".dist-info")
    # Old tools left hyphens in both the name and the version.
    splits = [(stem[:at], stem[at + 1 :]) for at, character in enumerate(stem) if character == "-"]
    versions = [version for project, version in splits if normalise(project) == name.name]
    if not versions:
        message = "The .dist-info folder is named after another project than the file."
        yield rules.NAME_MISMATCH.found(message, dist_info, expected=name.name, observed=stem)
    elif not any(
        same_version(name.version, version) for version in (versions[0], versions[0].replace("_", "-"))
    ):
        message = "The .dist-info folder is named after another version than the file."
        yield rules.VERSION_MISMATCH.found(message, dist_info, expected=name.version, observed=versions[0])


def _check_metadata(metadata: Metadata, name: WheelName) -> Iterator[Finding]:
    path, headers = metadata.path, metadata.headers
    yield from _check_format("Metadata-Version", headers.get("metadata-version", ()), _NEWEST_METADATA, path)
    if name.valid:
        yield from check_identity(metadata, name, ("name", "version"))


def check_identity(metadata: Metadata, name: WheelName, fields: Collection[str]) -> Iterator[Finding]:
    """Holds the name, the version or both against those of the file's name."""
    path, headers, file = metadata.path, metadata.headers, metadata.path.rpartition("/")[2]
    for value in dict.fromkeys(headers.get("name", ("",))):
        if "name" in fields and normalise(value) != name.name:
            message = f"{file} does not name the project that the file name does."
            yield rules.NAME_MISMATCH.found(
                message, path, expected=name.name, observed=value[:200] or "nothing"
            )
    for value in dict.fromkeys(headers.get("version", ("",))):
        if "version" in fields and not same_version(name.version, value):
            message = f"{file} does not give the version that the file name does."
            yield rules.VERSION_MISMATCH.found(
                message, path, expected=name.version, observed=value[:200] or "nothing"
            )


def _check_wheel_file(path: str, data: bytes, name: WheelName) -> Iterator[Finding]:
    message = parse_headers(data.decode("utf-8", "replace"))
    yield from _check_format("Wheel-Version", message.values("wheel-version"), _NEWEST_WHEEL, path)
    # A wheel has a handful of tags, and each line can expand to thousands.
    tags = {tag for value in message.values("tag")[:64] for tag in expand_tags(value)}
    if name.valid and tags != name.tags:
        hidden = re.search(r"(?im)^tag:", message.body)
        text = (
            "A blank line in WHEEL hides its tags." if hidden else "WHEEL's tags differ from the file name's."
        )
        yield rules.TAG_MISMATCH.found(
            text,
            path,
            expected=listed(sorted(name.tags)),
            observed=listed(sorted(tags)) or "none",
        )


def find_dist_info(paths: Collection[str], name: WheelName, findings: list[Finding]) -> str | None:
    """The top-level .dist-info folder. Of several, the one that is named after the project."""
    tops = {path.partition("/")[0] for path in paths}
    found = sorted(top for top in tops if fold(top).endswith(".dist-info"))
    usable = [top for top in found if top.endswith(".dist-info")]
    if not usable:
        is_source = any(path.partition("/")[2] == "PKG-INFO" for path in paths)
        message = "It is an sdist, not a wheel." if is_source else "It is a ZIP archive, but not a wheel."
        findings.append(rules.DIST_INFO.found(f"{message} It has no .dist-info folder."))
        return None
    if len(found) > 1:
        message = "It has several top-level .dist-info folders, so it can pose as several projects."
        findings.append(rules.DIST_INFO.found(message, expected="one", observed=listed(found)))
    return next((top for top in usable if normalise(top).startswith(f"{name.name}-")), usable[0])


def _mind_requires_txt(metadata: Metadata, member: Member, data: bytes, findings: list[Finding]) -> Metadata:
    lines = (line.strip() for line in data.decode("utf-8", "replace").splitlines())
    first = next((line for line in lines if line and not line.startswith(("#", "["))), None)
    if first is None:
        return metadata
    message = "METADATA lists no requirement, so pip takes them from this file, and uv does not."
    findings.append(rules.REQUIREMENTS_UNREADABLE.found(message, member.path, observed=first[:300]))
    return replace(metadata, requirements_certain=False)


def read_dist_info(
    dist_info: str, files: dict[str, Member], name: WheelName, read: Callable[[Member], bytes], limits: Limits
) -> tuple[Metadata | None, list[Finding]]:
    """`files` are the members by their path in that folder. Gives None with no readable METADATA."""
    findings = list(_check_folder_name(dist_info, name)) if name.valid else []
    findings += [
        rules.MISSING.found(f"The wheel has no {file}.", f"{dist_info}/{file}")
        for file in ("METADATA", "WHEEL")
        if file not in files
    ]
    if (wheel := files.get("WHEEL")) and wheel.sha256:
        findings += _check_wheel_file(wheel.path, read(wheel), name)
    if not (member := files.get("METADATA")) or not member.sha256:
        return None, findings
    metadata, metadata_findings = read_metadata(member.path, read(member), limits)
    if (fallback := files.get("requires.txt")) and not metadata.requirements:
        metadata = _mind_requires_txt(metadata, fallback, read(fallback), findings)
    return metadata, [*findings, *metadata_findings, *_check_metadata(metadata, name)]


def read_entry_points(path: str, data: bytes) -> tuple[list[EntryPoint], list[Finding]]:
    """Whatever any installer or tool would take from an entry_points.txt, and what is wrong with it."""
    entry_points, findings = [], []
    group = None
    for number, padded in enumerate(data.decode("utf-8-sig", "replace").splitlines(), start=1):
        line = padded.strip()
        if not line or line.startswith("#"):
            continue
        if line.startswith("[") and line.endswith("]"):
            group = line.lstrip("[").partition("]")[0].strip()
            continue
        if line.startswith("[") and "]" in line:
            message = "Text follows a group's name, so tools differ on which group the next lines are in."
            findings.append(rules.ENTRY_POINT.found(message, path, line=number, observed=line[:200]))
        # configparser and uv take a colon for the equals sign.
        name, separator, value = line.partition("=" if "=" in line else ":")
        if group is not None and separator:
            entry_points.append(EntryPoint(group, name.strip(), value.strip(), number, path))
        elif not line.startswith(";"):
            findings.append(
                rules.SLOPPY.found("A line is not an entry point.", path, line=number, observed=line[:200])
            )
    for each in entry_points:
        if each.group in COMMAND_GROUPS and re.search(r"[/\\]|^[A-Za-z]:|^\.*$", each.name):
            message = "A command's name is a path, so it can be written outside the folder of commands."
            findings.append(rules.ENTRY_POINT.found(message, path, line=each.line, observed=each.name[:200]))
    return entry_points, findings


def all_entry_points(
    members: Iterable[Member], read: Callable[[Member], bytes], findings: list[Finding]
) -> Iterator[EntryPoint]:
    """Those of every file that importlib.metadata would read, which includes .egg-info folders."""
    for member in members:
        path = member.site_path or ""
        if "-info" in path.lower() and _ENTRY_POINTS_FILE.fullmatch(fold(path)):
            entry_points, found = read_entry_points(member.path, read(member))
            findings += found
            yield from entry_points
