"""Which files a distribution owns, and what each should hold."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import asdict

from wheelguard.checks.installed import rules
from wheelguard.checks.metadata.dist_info import read_entry_points
from wheelguard.checks.record import STRONG_HASHES, UNREADABLE, encode_digest, parse_record, sloppy_spellings
from wheelguard.environment.bytecode import is_cache
from wheelguard.environment.conda import CondaPackage
from wheelguard.environment.disk import read_bytes, read_text
from wheelguard.environment.layout import Environment
from wheelguard.model.findings import Finding
from wheelguard.model.job import Claim, Shipped, WheelContents
from wheelguard.model.policy import Limits
from wheelguard.model.release import EntryPoint, Member, Release
from wheelguard.support.names import normalise
from wheelguard.wheel.names import COMMAND_GROUPS

# What installers add to a .dist-info folder. None of it is ever run.
_BOOKKEEPING = re.compile(
    r"RECORD(\.jws|\.p7s)?|INSTALLER|REQUESTED|(direct_url|provenance_url|uv_\w+)\.json"
)
_PIPS_VERSIONED = re.compile(r"(pip|easy_install-)\d[\d.]*")
_VERSION_SUFFIX = re.compile(r"-?\d[\d.]{0,8}$")


class RecordedHash(Struct, frozen=True, gc=False):
    """A row of an installed RECORD, or of conda's record."""

    # None when the row has no hash that is worth checking.
    algorithm: str | None
    # The whole field, as in `sha256=...`.
    digest: str
    line: int | None

    def spell(self, digest: bytes) -> str:
        return f"{self.algorithm}={encode_digest(digest)}"

    def matches(self, digest: bytes) -> bool:
        """Installers copy a wheel's rows as they are, sloppy spellings included."""
        written = self.digest.partition("=")[2]
        return written == encode_digest(digest) or written in sloppy_spellings(digest)


class ExpectedFile(Struct, frozen=True, gc=False):
    """With none of these set, any content will do."""

    row: RecordedHash | None = None
    shipped: Shipped | None = None
    # The entry point that a generated command must call.
    launches: str | None = None


class Inventory(Struct, kw_only=True):
    claim: Claim
    files: dict[str, ExpectedFile] = {}
    # What RECORD lists and the locked wheel does not hold.
    disowned: set[str] = set()
    findings: list[Finding] = []
    # Why its files cannot be checked at all.
    unchecked: str | None = None
    # What a message calls the list of its files.
    record: str = "RECORD"


def take_inventory(claim: Claim, env: Environment, limits: Limits, conda: CondaPackage | None) -> Inventory:
    """`conda` is the package that brought it, if any. conda changes files and leaves RECORD as it was."""
    info = claim.installed.info
    inventory = Inventory(claim=claim)
    rows: dict[str, RecordedHash] = {}
    record = f"{env.show(info)}/RECORD"
    if conda:
        inventory.record = record = env.show(conda.record)
        rows, inventory.files = _conda_rows(conda, env)
    elif info.lower().endswith(".dist-info"):
        rows, inventory.findings = read_record(info, env, limits)
    elif claim.wheel is None:
        inventory.files = dict.fromkeys(_legacy_files(info, env), ExpectedFile())
        if not (info.endswith(".egg-link") and os.path.isfile(info)):
            inventory.unchecked = "it was not installed from a wheel, so no RECORD gives its hashes"
    if claim.wheel:
        inventory.files = _from_wheel(claim, claim.wheel, rows, env)
    if claim.wheel or not conda:
        inventory.files[os.path.join(info, "RECORD")] = ExpectedFile()
    _add_rows(inventory, rows, record, env)
    return inventory


def _add_rows(inventory: Inventory, rows: dict[str, RecordedHash], record: str, env: Environment) -> None:
    claim, info = inventory.claim, inventory.claim.installed.info
    # virtualenv and conda give no hash for the commands that they generate, but those can be read.
    commands = {} if claim.wheel else _commands(_declared_commands(info), rows, env)
    for path, row in rows.items():
        if path in inventory.files or is_cache(path):
            continue
        if _is_bookkeeping(path, info):
            inventory.files[path] = ExpectedFile(row if row.algorithm else None)
        elif claim.wheel:
            inventory.disowned.add(path)
        elif row.algorithm:
            inventory.files[path] = ExpectedFile(row)
        else:
            inventory.files[path] = ExpectedFile(launches=commands.get(path))
            if path not in commands:
                inventory.findings.append(_no_hash(env.show(path), row, record))


def _conda_rows(
    package: CondaPackage, env: Environment
) -> tuple[dict[str, RecordedHash], dict[str, ExpectedFile]]:
    """Its files as rows, and apart from them its links to folders of site-packages, which have no hash."""
    rows, folder_links = {}, {}
    for path, digest in package.files.items():
        if not (os.path.islink(path) and os.path.isdir(path)):
            spelled = f"sha256={encode_digest(bytes.fromhex(digest))}" if digest else ""
            rows[path] = RecordedHash("sha256" if digest else None, spelled, None)
        elif os.path.realpath(path).startswith(tuple(site + os.sep for site in env.sites)):
            folder_links[path] = ExpectedFile()
    return rows, folder_links


def _is_bookkeeping(path: str, info: str) -> bool:
    folder, name = os.path.split(path)
    is_seed_marker = path == info.removesuffix("dist-info") + "virtualenv"
    return is_seed_marker or (folder == info and _BOOKKEEPING.fullmatch(name) is not None)


def _no_hash(shown: str, row: RecordedHash, record: str) -> Finding:
    message, wanted = (
        f"{os.path.basename(record)} has no usable hash for {shown}.",
        "a sha256 hash, or a stronger one",
    )
    return rules.RECORD.found(message, record, line=row.line, expected=wanted, observed=row.digest or "none")


def _from_wheel(
    claim: Claim, wheel: WheelContents, rows: dict[str, RecordedHash], env: Environment
) -> dict[str, ExpectedFile]:
    folders = {
        "site": os.path.dirname(claim.installed.info),
        "scripts": env.scripts,
        "data": env.root,
        "headers": _headers_folder(claim.installed.name, rows, env),
    }
    files = {}
    for shipped in wheel.files:
        path = os.path.normpath(os.path.join(folders[shipped.scheme], shipped.path))
        # Installers compile afresh over what a wheel brings, so caches are held against their source.
        if env.holds(path) and not is_cache(path):
            files[path] = ExpectedFile(rows.get(path), shipped)
    for path, target in _commands(wheel.commands, rows.keys() - files.keys(), env).items():
        files[path] = ExpectedFile(rows.get(path), launches=target)
    return files


def _headers_folder(name: str, rows: dict[str, RecordedHash], env: Environment) -> str:
    """Each installer spells this folder in its own way, so RECORD has to say where it is."""
    for path, include in itertools.product(rows, (each + os.sep for each in env.includes)):
        if path.lower().startswith(include.lower()):
            parts = path[len(include) :].split(os.sep)[:-1]
            for depth, part in enumerate(parts, 1):
                if normalise(part) == name:
                    return os.path.join(path[: len(include)], *parts[:depth])
    return os.path.join(env.includes[0], name)


def _commands(commands: dict[str, str], listed: Iterable[str], env: Environment) -> dict[str, str]:
    """The path of each generated command, with its entry point. `listed` adds those like `pip3.12`."""
    suffix = ".exe" if env.windows else ""
    # Installers replace pip's own versioned names with the interpreter's.
    named = {name: target for name, target in commands.items() if not _PIPS_VERSIONED.fullmatch(name)}
    for folder, filename in map(os.path.split, listed):
        name = filename.removesuffix(suffix)
        if folder == env.scripts and (
            target := commands.get(name) or commands.get(_VERSION_SUFFIX.sub("", name))
        ):
            named[name] = target
    paths = {}
    for name, target in named.items():
        filename = name.removesuffix(".py") + suffix if env.windows else name
        if env.holds(path := os.path.normpath(os.path.join(env.scripts, filename))):
            paths[path] = target
    return paths


def _declared_commands(info: str) -> dict[str, str]:
    text = read_text(os.path.join(info, "entry_points.txt"))
    return commands_of(read_entry_points("entry_points.txt", text.encode())[0])


def _legacy_files(info: str, env: Environment) -> Iterator[str]:
    """What `setup.py install` and `setup.py develop` left, as far as anything says."""
    if os.path.isfile(info):
        yield info
    elif os.path.isdir(info):
        yield from (os.path.join(info, name) for name in os.listdir(info))
    for line in read_text(os.path.join(info, "installed-files.txt")).splitlines():
        path = os.path.normpath(os.path.join(info, line))
        if env.holds(path) and os.path.isfile(path) and not is_cache(path):
            yield path


def read_record(info: str, env: Environment, limits: Limits) -> tuple[dict[str, RecordedHash], list[Finding]]:
    """Each row that names a file of the environment, by absolute path."""
    shown = f"{env.show(info)}/RECORD"
    try:
        # With a row for each file's bytecode, it is up to twice as long as the wheel's.
        data = read_bytes(os.path.join(info, "RECORD"), 2 * limits.metadata_size)
    except OSError as error:
        return {}, [rules.RECORD.found(f"RECORD cannot be read: {error.strerror}.", shown)]
    parsed, flaws = parse_record(data, shown)
    findings = [
        rules.RECORD.found(flaw.message, **asdict(flaw.evidence))
        for flaw in flaws
        if flaw.rule == UNREADABLE.name
    ]
    rows: dict[str, RecordedHash] = {}
    site = os.path.dirname(info)
    never_installed = os.path.basename(info)[: -len("dist-info")] + "data/"
    for each in parsed:
        # uv keeps the wheel's row for a script that a generated command replaces.
        if each.path.endswith("/") or each.path.startswith(never_installed):
            continue
        path = _locate(each.path, site, env)
        if path is None:
            message = "A row names a path outside the environment."
            findings.append(rules.RECORD.found(message, shown, line=each.line, observed=each.path))
            continue
        algorithm = each.hash.partition("=")[0].lower()
        row = RecordedHash(algorithm if algorithm in STRONG_HASHES else None, each.hash, each.line)
        if row.algorithm:
            # uv adds its own row after the wheel's, for a file that it writes anew.
            rows[path] = row
        elif os.path.isfile(path):
            # virtualenv also lists folders, and bytecode that may never exist.
            rows.setdefault(path, row)
    if not parsed:
        findings.append(rules.RECORD.found("RECORD lists no file.", shown))
    return rows, findings


def _locate(written: str, site: str, env: Environment) -> str | None:
    if "\0" in written:
        return None
    if site == env.root:
        # pip's --target lays the files out as for a prefix, and then moves them all into one folder.
        written = written.removeprefix("../../")
    written = written.replace("\\", "/") if env.windows else written
    path = os.path.normpath(os.path.join(site, written))
    if env.holds(path):
        return path
    # Some wheels start their rows with a slash, and installers keep it.
    path = os.path.normpath(os.path.join(site, written.lstrip("/")))
    return path if env.holds(path) and os.path.lexists(path) else None


def contents_of(wheel: Release) -> WheelContents:
    facts = wheel.facts
    record = f"{facts.dist_info}/RECORD"
    return WheelContents(
        # Installers write a RECORD of their own.
        files=tuple(_shipped(member, wheel) for member in facts.members if member.path != record),
        commands=commands_of(facts.entry_points),
    )


def commands_of(entry_points: Iterable[EntryPoint]) -> dict[str, str]:
    return {each.name: each.value for each in entry_points if each.group in COMMAND_GROUPS}


def _shipped(member: Member, wheel: Release) -> Shipped:
    top, _, rest = member.path.partition("/")
    if not top.endswith(".data"):
        return Shipped("site", member.path, member.sha256)
    scheme, _, path = rest.partition("/")
    if scheme == "scripts":
        return Shipped("scripts", path, member.sha256, _body_digest(member, wheel))
    if scheme in ("headers", "data"):
        return Shipped("headers" if scheme == "headers" else "data", path, member.sha256)
    return Shipped("site", path, member.sha256)


def _body_digest(member: Member, wheel: Release) -> str | None:
    digest, in_body = hashlib.sha256(), False
    for number, chunk in enumerate(wheel.stream(member)):
        if number == 0 and not chunk.startswith(b"#!python"):
            return None
        if in_body:
            digest.update(chunk)
        elif b"\n" in chunk:
            digest.update(chunk.partition(b"\n")[2])
            in_body = True
    return digest.hexdigest()
