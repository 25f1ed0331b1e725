"""Judges the files that no package owns, and the modules that stand in for a locked wheel's."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from wheelguard.installed.inventory import Inventory
from wheelguard.installed.known_hooks import is_environments_own
from wheelguard.installed.layout import Layout
from wheelguard.model.findings import Evidence
from wheelguard.model.release import Fault
from wheelguard.wheel.hooks import hook_type

_CODE = re.compile(r"\.(?:py[cwd]?|so(?:\.[\d.]+)?|dylib|dll)$", re.IGNORECASE)
_MODULE = re.compile(r"(.*?)(?:/__init__)?(?:\.py[cw]?|(?:\.[^./]+)?\.(?:so|pyd))", re.IGNORECASE)
# The interpreter and the activation scripts, which the tool that made the environment wrote.
_ENVIRONMENTS_SCRIPT = re.compile(
    r"(?:python|pypy|𝜋thon)w?[\d.]*t?(?:_d)?(?:\.exe)?|(?:de)?activate(?:\.(?:bat|csh|fish|nu|ps1|xsh))?"
    r"|activate_this\.py|pydoc\.bat",
    re.IGNORECASE,
)
# CPython leaves the first in its own site-packages, and uv the second in a --target folder.
_OWN_MARKERS = frozenset({"README.txt", ".lock"})
_NOUNS = {"unowned-hook": "start-up hook", "unowned-module": "code", "unowned-file": "file"}


def stray_fault(path: str, listed_by: str | None, layout: Layout) -> Fault | None:
    """The fault of a path that nothing owns. `listed_by` names a package whose RECORD wrongly claims it."""
    kind = _kind(path, layout)
    if kind is None:
        return None
    message = f"No package owns this {_NOUNS[kind]}."
    if listed_by:
        message = f"The RECORD of {listed_by} lists this {_NOUNS[kind]}, but the locked wheel lacks it."
    elif os.path.basename(path) == "_virtualenv.py":
        message = (
            "This is no version of the hook of virtualenv or uv that wheelguard knows. Python 3.10 and later"
            " do not need it: it can be deleted along with _virtualenv.pth."
        )
    return Fault(kind, message, Evidence(layout.show(path)))


def _kind(path: str, layout: Layout) -> str | None:
    folder, name = os.path.split(path)
    if folder in layout.sites and (name in _OWN_MARKERS or is_environments_own(path)):
        return None
    if folder == layout.scripts:
        if _ENVIRONMENTS_SCRIPT.fullmatch(name):
            return None
        if name.lower() == "pyvenv.cfg" or name.lower().endswith("._pth"):
            return "unowned-hook"
    elif hook_type(layout.show(path)) or name == "entry_points.txt" or name == "_virtualenv.py":
        return "unowned-hook"
    # The scripts folder leads sys.path whenever one of its commands runs, so a module there counts too.
    return "unowned-module" if _CODE.search(name) or os.path.isdir(path) else "unowned-file"


def unowned(paths: Iterable[str], owned: Collection[str]) -> list[str]:
    """Where the file system ignores case, a file may be listed under another spelling than its own."""
    strays = sorted(path for path in paths if path not in owned)
    spellings = {path.casefold(): path for path in owned} if strays else {}
    return [path for path in strays if not _is_same_entry(path, spellings.get(path.casefold()))]


def _is_same_entry(path: str, other: str | None) -> bool:
    try:
        return other is not None and os.path.samestat(os.lstat(path), os.lstat(other))
    except OSError:
        return False


def shadowing_faults(inventories: Sequence[Inventory], layout: Layout) -> Iterator[tuple[Inventory, Fault]]:
    locked = {path: each for each in inventories if each.claim.wheel for path in each.files}
    modules = {name: path for path in locked if (name := _module_name(path, layout))}
    for inventory in inventories:
        for path in () if inventory.claim.wheel or not modules else inventory.files:
            if path not in locked and (hidden := modules.get(_module_name(path, layout) or "")):
                owner = locked[hidden].claim.installed.name
                message = f"It has the same module name as {layout.show(hidden)} of {owner}."
                yield inventory, Fault("shadowing", message, Evidence(layout.show(path)))


def _module_name(path: str, layout: Layout) -> str | None:
    found = _MODULE.fullmatch(layout.show(path))
    return found[1] if found else None
