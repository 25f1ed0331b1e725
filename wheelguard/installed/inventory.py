"""Which files a distribution owns, and what each should hold."""

import os
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from wheelguard.installed.bytecode import is_cache
from wheelguard.installed.contents import commands_of
from wheelguard.installed.disk import read_text
from wheelguard.installed.installed_record import Row, read_record
from wheelguard.installed.layout import Layout
from wheelguard.model.findings import Evidence
from wheelguard.model.installed import Claim, Shipped, WheelContents
from wheelguard.model.policy import Limits
from wheelguard.model.release import Fault
from wheelguard.support.names import normalise
from wheelguard.wheel.entry_points import read_entry_points

# What installers add to a .dist-info folder. None of it is ever run.
_BOOKKEEPING = re.compile(
    r"RECORD(\.jws|\.p7s)?|INSTALLER|REQUESTED|(direct_url|provenance_url|uv_\w+)\.json"
)
_PIPS_VERSIONED = re.compile(r"(pip|easy_install-)\d[\d.]*")
_VERSION_SUFFIX = re.compile(r"-?\d[\d.]{0,8}$")


class Expectation(Struct, frozen=True, gc=False):
    """With none of these set, any content will do."""

    row: Row | None = None
    shipped: Shipped | None = None
    # The entry point that a generated command must call.
    launches: str | None = None


class Inventory(Struct, kw_only=True):
    claim: Claim
    files: dict[str, Expectation] = {}
    # What RECORD lists and the locked wheel does not hold.
    disowned: set[str] = set()
    faults: list[Fault] = []
    # Why its files cannot be checked at all.
    unchecked: str | None = None


def take_inventory(claim: Claim, layout: Layout, limits: Limits) -> Inventory:
    info = claim.installed.info
    inventory = Inventory(claim=claim)
    rows: dict[str, Row] = {}
    if info.lower().endswith(".dist-info"):
        rows, inventory.faults = read_record(info, layout, limits)
    elif claim.wheel is None:
        inventory.files = dict.fromkeys(_legacy_files(info, layout), Expectation())
        if not (info.endswith(".egg-link") and os.path.isfile(info)):
            inventory.unchecked = "it was not installed from a wheel, so no RECORD gives its hashes"
    if claim.wheel:
        inventory.files = _from_wheel(claim, claim.wheel, rows, layout)
    inventory.files[os.path.join(info, "RECORD")] = Expectation()
    # virtualenv gives no hash for the commands that it generates, but they can be read.
    commands = {} if claim.wheel else _commands(_declared_commands(info), rows, layout)
    for path, row in rows.items():
        if path in inventory.files or is_cache(path):
            continue
        if _is_bookkeeping(path, info):
            inventory.files[path] = Expectation(row if row.algorithm else None)
        elif claim.wheel:
            inventory.disowned.add(path)
        elif row.algorithm:
            inventory.files[path] = Expectation(row)
        else:
            inventory.files[path] = Expectation(launches=commands.get(path))
            if path not in commands:
                inventory.faults.append(_no_hash(layout.show(path), row, layout.show(info)))
    return inventory


def _is_bookkeeping(path: str, info: str) -> bool:
    folder, name = os.path.split(path)
    is_seed_marker = path == info.removesuffix("dist-info") + "virtualenv"
    return is_seed_marker or (folder == info and _BOOKKEEPING.fullmatch(name) is not None)


def _no_hash(shown: str, row: Row, info: str) -> Fault:
    evidence = Evidence(f"{info}/RECORD", row.line, "a sha256 hash, or a stronger one", row.digest or "none")
    return Fault("record", f"RECORD has no usable hash for {shown}.", evidence)


def _from_wheel(
    claim: Claim, wheel: WheelContents, rows: dict[str, Row], layout: Layout
) -> dict[str, Expectation]:
    folders = {
        "site": os.path.dirname(claim.installed.info),
        "scripts": layout.scripts,
        "data": layout.root,
        "headers": _headers_folder(claim.installed.name, rows, layout),
    }
    files = {}
    for shipped in wheel.files:
        path = os.path.normpath(os.path.join(folders[shipped.scheme], shipped.path))
        # Installers compile afresh over what a wheel brings, so caches are held against their source.
        if layout.holds(path) and not is_cache(path):
            files[path] = Expectation(rows.get(path), shipped)
    for path, target in _commands(wheel.commands, rows.keys() - files.keys(), layout).items():
        files[path] = Expectation(rows.get(path), launches=target)
    return files


def _headers_folder(name: str, rows: dict[str, Row], layout: Layout) -> str:
    """Each installer spells this folder in its own way, so RECORD has to say where it is."""
    include = os.path.join(layout.root, "include", "")
    for path in rows:
        if path.lower().startswith(include.lower()):
            parts = path[len(include) :].split(os.sep)[:-1]
            for depth, part in enumerate(parts, 1):
                if normalise(part) == name:
                    return os.path.join(path[: len(include)], *parts[:depth])
    return os.path.join(include, name)


def _commands(commands: dict[str, str], listed: Iterable[str], layout: Layout) -> dict[str, str]:
    """The path of each generated command, with its entry point. `listed` adds those like `pip3.12`."""
    suffix = ".exe" if layout.windows else ""
    # Installers replace pip's own versioned names with the interpreter's.
    named = {name: target for name, target in commands.items() if not _PIPS_VERSIONED.fullmatch(name)}
    for folder, filename in map(os.path.split, listed):
        name = filename.removesuffix(suffix)
        if folder == layout.scripts and (
            target := commands.get(name) or commands.get(_VERSION_SUFFIX.sub("", name))
        ):
            named[name] = target
    paths = {}
    for name, target in named.items():
        filename = name.removesuffix(".py") + suffix if layout.windows else name
        if layout.holds(path := os.path.normpath(os.path.join(layout.scripts, filename))):
            paths[path] = target
    return paths


def _declared_commands(info: str) -> dict[str, str]:
    text = read_text(os.path.join(info, "entry_points.txt"))
    return commands_of(read_entry_points("entry_points.txt", text.encode())[0])


def _legacy_files(info: str, layout: Layout) -> Iterator[str]:
    """What `setup.py install` and `setup.py develop` left, as far as anything says."""
    if os.path.isfile(info):
        yield info
    elif os.path.isdir(info):
        yield from (os.path.join(info, name) for name in os.listdir(info))
    for line in read_text(os.path.join(info, "installed-files.txt")).splitlines():
        path = os.path.normpath(os.path.join(info, line))
        if layout.holds(path) and os.path.isfile(path) and not is_cache(path):
            yield path
