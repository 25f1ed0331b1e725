"""The modules and commands that installing a wheel adds to an environment."""

import re

from wheelguard.model.examination import Footprint
from wheelguard.model.release import ReleaseFacts
from wheelguard.wheel.names import COMMAND_GROUPS, command_name

_IMPORTABLE = re.compile(r"(\w+)\.(?:py[cw]?|(?:[\w-]+\.)?(?:so|pyd))")


def _importable_files(wheel: ReleaseFacts) -> dict[str, dict[str, str]]:
    """By folder, each module's name and member."""
    folders: dict[str, dict[str, str]] = {}
    for member in wheel.members:
        if member.site_path is not None and member.site_path.endswith((".py", ".so", ".pyd", ".pyc", ".pyw")):
            folder, _, name = member.site_path.rpartition("/")
            modules = folders.setdefault(folder, {})
            # Inside a regular package, the other modules add no name that matters here.
            if (not folder or "__init__" not in modules) and (found := _IMPORTABLE.fullmatch(name)):
                modules.setdefault(found[1], member.path)
    return folders


def _roots(wheel: ReleaseFacts) -> dict[str, str]:
    roots: dict[str, str] = {}
    package = None
    # In this order a package is followed at once by every folder inside it.
    for folder, modules in sorted(_importable_files(wheel).items(), key=lambda item: item[0].split("/")):
        parts = folder.split("/") if folder else []
        if (package and folder.startswith(package)) or not all(part.isidentifier() for part in parts):
            continue
        if folder and "__init__" in modules:
            package = f"{folder}/"
            roots[".".join(parts)] = modules["__init__"]
        else:
            roots |= {".".join([*parts, name]): path for name, path in modules.items()}
    return roots


def module_among_commands(command: str) -> str | None:
    """Every command's own folder comes first on its sys.path, so a module there precedes all others."""
    found = _IMPORTABLE.fullmatch(re.sub(r"/__init__(?=\.)", "", command, count=1))
    return found[1] if found else None


def _commands(wheel: ReleaseFacts) -> dict[str, str]:
    commands = {each.name: each.path for each in wheel.entry_points if each.group in COMMAND_GROUPS}
    for member in wheel.members:
        if member.site_path is None and (name := command_name(member)):
            commands[name] = member.path
    return commands


def footprint(wheel: ReleaseFacts) -> Footprint:
    # Which modules a source release installs is for its build to say.
    roots = {} if wheel.build else _roots(wheel)
    modules: dict[str, str] = {}
    for root, path in roots.items():
        modules.setdefault(root.partition(".")[0], path)
    return Footprint(
        requirements=wheel.metadata.requirements if wheel.metadata else (),
        modules=modules,
        commands=_commands(wheel),
        namespaces=frozenset(modules.keys() - roots.keys()),
        roots=roots,
    )
