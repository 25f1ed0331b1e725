"""Reads entry_points.txt, taking in whatever any installer or tool would."""

import re
from collections.abc import Callable, Iterable, Iterator

from wheelguard.checks.metadata import rules
from wheelguard.model.findings import Finding
from wheelguard.model.release import EntryPoint, Member
from wheelguard.wheel.paths import COMMAND_GROUPS, fold

_ENTRY_POINTS_FILE = re.compile(r"[^/]*\.(?:dist|egg)-info/entry_points\.txt")


def read_entry_points(path: str, data: bytes) -> tuple[list[EntryPoint], list[Finding]]:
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
