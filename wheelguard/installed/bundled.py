"""Explains a mismatch by the wheel that the base interpreter puts into each new environment.

Those who build Python patch that wheel's pip now and then, and leave its RECORD as it was.
"""

import glob
import os
from collections.abc import Mapping

from wheelguard.installed.disk import OnDisk
from wheelguard.installed.layout import Layout
from wheelguard.model.installed import Installed
from wheelguard.model.policy import Limits
from wheelguard.model.release import Fault
from wheelguard.wheel import open_wheel

# From the folder of the base interpreter: CPython on Unix and on Windows, and Linux distributions.
_PLACES = ("../lib*/python{python}*/ensurepip/_bundled", "Lib/ensurepip/_bundled", "../share/python*-wheels")


def explain_by_bundled_wheel(
    faults: list[Fault], installed: Installed, disk: Mapping[str, OnDisk], layout: Layout, limits: Limits
) -> list[Fault]:
    """The same faults, with `patched` for each modified file that is as the bundled wheel has it."""
    path = _find_wheel(installed, layout) if any(fault.kind == "modified" for fault in faults) else None
    if path is None:
        return faults
    with open_wheel(path, limits) as wheel:
        shipped = {member.path: member.sha256 for member in wheel.facts.members}

    def explained(fault: Fault) -> Fault:
        member = fault.evidence.path or ""
        state = disk.get(os.path.normpath(os.path.join(os.path.dirname(installed.info), member)))
        if (
            fault.kind == "modified"
            and state
            and state.digests.get("sha256", b"").hex() == shipped.get(member)
        ):
            return Fault("patched", f"It differs from RECORD, but is the same as in {path}.", fault.evidence)
        return fault

    return list(map(explained, faults))


def _find_wheel(installed: Installed, layout: Layout) -> str | None:
    if not os.path.isdir(layout.home):
        return None
    filename = glob.escape(f"{installed.name}-{installed.version}") + "-*.whl"
    python = ".".join(map(str, layout.python[:2]))
    for place in _PLACES:
        for found in sorted(glob.glob(f"{place.format(python=python)}/{filename}", root_dir=layout.home)):
            if os.path.isfile(path := os.path.realpath(os.path.join(layout.home, found))):
                return path
    return None
