"""Reads entry_points.txt, taking in whatever any installer or tool would."""

import re

from wheelguard.model.release import EntryPoint, Fault
from wheelguard.wheel.faults import fault
from wheelguard.wheel.paths import fold

COMMAND_GROUPS = ("console_scripts", "gui_scripts")


def is_entry_points_file(site_path: str) -> bool:
    """importlib.metadata reads them from .egg-info folders as well."""
    return re.fullmatch(r"[^/]*\.(?:dist|egg)-info/entry_points\.txt", fold(site_path)) is not None


def read_entry_points(path: str, data: bytes) -> tuple[list[EntryPoint], list[Fault]]:
    entry_points, faults = [], []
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
            faults.append(fault("entry-point", message, path, line=number, observed=line[:200]))
        # configparser and uv take a colon for the equals sign.
        name, separator, value = line.partition("=" if "=" in line else ":")
        if group is not None and separator:
            entry_points.append(EntryPoint(group, name.strip(), value.strip(), number, path))
        elif not line.startswith(";"):
            faults.append(
                fault("sloppy", "A line is not an entry point.", path, line=number, observed=line[:200])
            )
    for each in entry_points:
        if each.group in COMMAND_GROUPS and re.search(r"[/\\]|^[A-Za-z]:|^\.*$", each.name):
            message = "A command's name is a path, so it can be written outside the folder of commands."
            faults.append(fault("entry-point", message, path, line=each.line, observed=each.name[:200]))
    return entry_points, faults
