"""Judges the files that no package owns, and the modules that stand in for a locked wheel's."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from wheelguard.checks.installed import rules
from wheelguard.checks.installed.inventory import Inventory
from wheelguard.environment.disk import read_text
from wheelguard.environment.layout import Environment
from wheelguard.model.findings import Finding
from wheelguard.model.job import Installed
from wheelguard.model.release import Hook
from wheelguard.model.rule import Rule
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
_NOUNS = {rules.UNOWNED_HOOK: "start-up hook", rules.UNOWNED_MODULE: "code", rules.UNOWNED_FILE: "file"}
# `_virtualenv.py`, with LF line ends, as releases of virtualenv and uv write it. No RECORD owns it.
_VIRTUALENV_MODULES = frozenset(
    {
        "ee52b2e2e720a40885a6b4b90c40e28e5c70e550af74d5efd169eaa5db2a6f6f",  # uv 0.1
        "6cf30c56faf2a55228914dbbd17f8088ed371ebb08f5e7fa6fd931f913fcaf1d",  # uv 0.4
        "cfb3db86aaa53bb62b5ff764970bec2d71c9228590a0ebec57f6ec926cc0bf1a",  # uv 0.11
        "684b8c07932ba4a84ac2e5ae9afe49ef04e92bac3d8d4191d455cf09d093e5fc",  # virtualenv 20.13
        "c9199315871b11b12df226f890a38e66e63191e1adbfb11a66e6861151b33fca",  # virtualenv 20.17
        "119e4eb9c1a39e6ffd220840844bd326fa1bd3acf2f1c9fa0612949aedc228a5",  # virtualenv 20.23
        "0aeb86546345c1d0fada097536e35525714d5cdbcc2d8eb3f9912a955044fcff",  # virtualenv 20.24
        "0f20351ea7e90039c46d3fabdef991f28b1e3ff33eb13ee6f0d5cd21ea0e8b14",  # virtualenv 20.25
        "bec6155ff7bfc88f8e79e481f27fd7ee0a3b40eeca9bfeb41f4c4b997b2f8100",  # virtualenv 20.35
        "02943e192823d75212f206e1f2991ac572119882683a95dfbb7a1b913d7b14b5",  # virtualenv 20.38
        "e8c426ce260f866254ff35cefedc8b3efbd6d1446d99d7a4cdeb0095f98a8b8f",  # virtualenv 21.1
        "460589e83387d4dfe5fd84d41c5f6979599f5cd080983d73c832549161c80435",  # virtualenv 21.4
        "0278334cdcfab4c746b4416fbd5c2b6e7da937c81e132397d62c361d404ebe0e",  # virtualenv 21.7
        "cfe56cafbd68fd31a0e87100f111d7d2f6b7157241096500013c07e88d80a22f",  # virtualenv 21.15
    }
)
_SETUPTOOLS_SHIM = re.compile(
    r"import os; var = 'SETUPTOOLS_USE_DISTUTILS'; enabled = os\.environ\.get\(var, '(?:local|stdlib)'\)"
    r" == 'local'; enabled and __import__\('_distutils_hack'\)\.add_shim\(\);?"
)
_EDITABLE_FINDER = re.compile(r"import (?=\w*editable)(\w+)(?:; \1\.(?:install|init)\(\))?")
_EDITABLE_START = re.compile(r"(?=\w*editable)\w+:\w+")


def stray_finding(path: str, listed_by: str | None, env: Environment) -> Finding | None:
    """The finding of a path that nothing owns. `listed_by` names a package whose RECORD wrongly claims it."""
    rule = _rule_for(path, env)
    if rule is None:
        return None
    message = f"No package owns this {_NOUNS[rule]}."
    if listed_by:
        message = f"The RECORD of {listed_by} lists this {_NOUNS[rule]}, but the locked wheel lacks it."
    elif os.path.basename(path) == "_virtualenv.py":
        message = (
            "This is no version of the hook of virtualenv or uv that wheelguard knows. Python 3.10 and later"
            " do not need it: it can be deleted along with _virtualenv.pth."
        )
    return rule.found(message, env.show(path))


def _rule_for(path: str, env: Environment) -> Rule | None:
    folder, name = os.path.split(path)
    if folder in env.sites and (name in _OWN_MARKERS or is_environments_own(path)):
        return None
    if folder == env.scripts:
        if _ENVIRONMENTS_SCRIPT.fullmatch(name):
            return None
        if name.lower() == "pyvenv.cfg" or name.lower().endswith("._pth"):
            return rules.UNOWNED_HOOK
    elif hook_type(env.show(path)) or name == "entry_points.txt" or name == "_virtualenv.py":
        return rules.UNOWNED_HOOK
    # The scripts folder leads sys.path whenever one of its commands runs, so a module there counts too.
    return rules.UNOWNED_MODULE if _CODE.search(name) or os.path.isdir(path) else rules.UNOWNED_FILE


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


def shadowing_findings(
    inventories: Sequence[Inventory], env: Environment
) -> Iterator[tuple[Inventory, Finding]]:
    locked = {path: each for each in inventories if each.claim.wheel for path in each.files}
    modules = {name: path for path in locked if (name := _module_name(path, env))}
    for inventory in inventories:
        for path in () if inventory.claim.wheel or not modules else inventory.files:
            if path not in locked and (hidden := modules.get(_module_name(path, env) or "")):
                owner = locked[hidden].claim.installed.name
                message = f"It has the same module name as {env.show(hidden)} of {owner}."
                yield inventory, rules.SHADOWING.found(message, env.show(path))


def _module_name(path: str, env: Environment) -> str | None:
    found = _MODULE.fullmatch(env.show(path))
    return found[1] if found else None


def is_expected(hook: Hook, owner: Installed, env: Environment) -> bool:
    """Whether it is a hook that setuptools, an editable install or conda's Python is known to write."""
    if is_condas_python(owner):
        # Nothing can hide in this folder, since it is checked as a site-packages.
        return hook.kind == "path" and hook.text == os.path.join(env.root, "lib", "python", "site-packages")
    if owner.editable:
        form = _EDITABLE_START if hook.kind == "start" else _EDITABLE_FINDER
        return hook.kind == "path" or form.fullmatch(hook.text) is not None
    shim = _SETUPTOOLS_SHIM.fullmatch(hook.text) is not None or hook.text == "_distutils_hack:add_shim"
    return shim and owner.name == "setuptools"


def is_condas_python(installed: Installed) -> bool:
    return installed.name == "python" and installed.info.endswith(".json")


def is_environments_own(path: str) -> bool:
    """Whether an unowned file at the top of site-packages is one that a known tool writes there."""
    folder, name = os.path.split(path)
    if name == "_virtualenv.py":
        text = read_text(path).replace("\r\n", "\n")
        return hashlib.sha256(text.encode()).hexdigest() in _VIRTUALENV_MODULES
    if name == "_virtualenv.pth":
        return read_text(path).strip() == "import _virtualenv"
    if name == "easy-install.pth":
        # `setup.py develop` puts each project's folder here, and in an .egg-link of its own.
        links = (os.path.join(folder, each) for each in os.listdir(folder) if each.endswith(".egg-link"))
        linked = {read_text(link).partition("\n")[0].strip() for link in links}
        lines = read_text(path).splitlines()
        readable = bool(lines) or os.path.getsize(path) == 0
        return readable and all(line in linked and not line.startswith("import") for line in lines if line)
    return False
