"""Holds each file on disk against what its owner says it should be."""

import glob
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import asdict, replace

from wheelguard.checks.installed import rules
from wheelguard.checks.installed.inventory import ExpectedFile, Inventory
from wheelguard.checks.opening import open_wheel
from wheelguard.environment.disk import OnDisk, read_bytes
from wheelguard.environment.launchers import only_launches, script_in_executable, split_shebang
from wheelguard.environment.layout import Environment
from wheelguard.model.findings import Finding
from wheelguard.model.job import Installed
from wheelguard.model.policy import Limits
from wheelguard.model.rule import Details

_SCRIPT_BYTES = 64 << 20
# From the folder of the base interpreter: CPython on Unix and on Windows, and Linux distributions.
_PLACES = ("../lib*/python{python}*/ensurepip/_bundled", "Lib/ensurepip/_bundled", "../share/python*-wheels")


def integrity_findings(
    inventory: Inventory,
    disk: Mapping[str, OnDisk],
    owners: Mapping[str, Sequence[Inventory]],
    env: Environment,
) -> Iterator[Finding]:
    for path in inventory.files:
        state = disk[path]
        finding = None if state.status == "unreadable" else _finding(path, inventory, state, env)
        if finding and finding.rule == rules.MODIFIED.name:
            finding = _overwritten(path, inventory, state, owners[path], env) or finding
        if finding:
            yield finding


def _overwritten(
    path: str, loser: Inventory, state: OnDisk, owners: Sequence[Inventory], env: Environment
) -> Finding | None:
    for other in owners:
        theirs = other.files[path]
        # A RECORD, which anyone can write, never outweighs a locked wheel.
        credible = theirs != ExpectedFile() and (other.claim.wheel or not loser.claim.wheel)
        if other is not loser and credible:
            finding = _finding(path, other, state, env)
            if finding is None or finding.rule != rules.MODIFIED.name:
                message = f"{other.claim.installed.name} installs this path too, and the file is its copy."
                return rules.OVERWRITTEN.found(message, env.show(path))
    return None


def _finding(path: str, owner: Inventory, state: OnDisk, env: Environment) -> Finding | None:
    expected, record = owner.files[path], owner.record
    row, shipped = expected.row, expected.shipped
    if not (row or shipped or expected.launches):
        return None
    shown = env.show(path)
    authority = "the locked wheel" if shipped else "entry_points.txt" if expected.launches else record
    if state.status == "missing":
        return rules.MISSING.found(f"It is gone, though {authority} lists it.", shown)
    if state.status != "file":
        message = f"It is not the file that {authority} lists."
        return rules.MODIFIED.found(message, shown, expected="a regular file", observed=state.detail)
    mismatch = Details()
    if row and row.algorithm and not row.matches(digest := state.digests[row.algorithm]):
        mismatch = Details(expected=row.digest, observed=row.spell(digest))
    if not (shipped or expected.launches):
        return (
            rules.MODIFIED.found(f"Its content differs from {record}.", shown, **mismatch)
            if mismatch
            else None
        )
    finding = _wheel_finding(path, expected, state, env)
    if finding and finding.rule == rules.MODIFIED.name and row and row.algorithm and not mismatch:
        return replace(
            finding, message=f"{finding.message} {record} agrees with the file, so it cannot be trusted."
        )
    if finding or not mismatch:
        return finding
    if expected.launches and env.windows:
        return rules.MODIFIED.found("Its launcher program differs from RECORD.", shown, **mismatch)
    return rules.RECORD_STALE.found(
        f"It agrees with the locked wheel, but not with {record}.", shown, **mismatch
    )


def _modified(path: str, env: Environment, message: str, expected: str, observed: str) -> Finding:
    return rules.MODIFIED.found(message, env.show(path), expected=expected, observed=observed)


def _wheel_finding(path: str, expected: ExpectedFile, state: OnDisk, env: Environment) -> Finding | None:
    shipped, observed = expected.shipped, state.digests["sha256"].hex()
    if shipped is None:
        return _command_finding(path, expected.launches or "", env)
    if observed == shipped.sha256:
        return None
    parts = split_shebang(_read_script(path), env.scripts) if shipped.body_sha256 else None
    if parts and hashlib.sha256(parts[1]).hexdigest() == shipped.body_sha256:
        return _interpreter_finding(path, parts[0], env)
    message = "Its content differs from the locked wheel."
    return _modified(path, env, message, f"sha256:{shipped.sha256}", f"sha256:{observed}")


def _command_finding(path: str, target: str, env: Environment) -> Finding | None:
    script = _read_script(path)
    if env.windows:
        if only_launches(script_in_executable(script) or b"", target):
            return None
    elif (parts := split_shebang(script, env.scripts)) and only_launches(script, target):
        return _interpreter_finding(path, parts[0], env)
    message = "It is not the command that an installer generates for this entry point."
    return _modified(path, env, message, f"a call of {target}, and nothing else", "other code")


def _read_script(path: str) -> bytes:
    try:
        return read_bytes(path, _SCRIPT_BYTES)
    except OSError:
        return b""


def _interpreter_finding(path: str, interpreter: str, env: Environment) -> Finding | None:
    folder = os.path.dirname(interpreter)
    if os.path.isabs(folder) and "\0" not in folder and os.path.realpath(folder) == env.scripts:
        return None
    # A relocatable environment's commands start the interpreter that lies beside them.
    if not folder and _read_script(path).startswith(b"#!/bin/sh\n'''exec' \"$(dirname"):
        return None
    # The kernel takes what follows a space as an argument, so another program would run.
    if len(interpreter.split()) > 1 and not env.windows and not _read_script(path).startswith(b"#!/bin/sh\n"):
        return _modified(
            path, env, "Its #! line starts another program.", "a Python interpreter", interpreter
        )
    if not env.is_venv:
        return None
    message, own = "It starts an interpreter outside this environment.", os.path.join(env.scripts, "python")
    return rules.INTERPRETER.found(message, env.show(path), line=1, expected=own, observed=interpreter)


def explain_by_bundled_wheel(
    findings: list[Finding],
    installed: Installed,
    disk: Mapping[str, OnDisk],
    env: Environment,
    limits: Limits,
) -> list[Finding]:
    """The same findings, with a note for each modified file that is as the bundled wheel has it.

    Those who build Python patch the pip that it bundles now and then, and leave its RECORD as it was.
    """
    modified = [finding for finding in findings if finding.rule == rules.MODIFIED.name]
    if not (modified and (path := _find_wheel(installed, env))):
        return findings
    with open_wheel(path, limits) as wheel:
        shipped = {member.path: member.sha256 for member in wheel.facts.members}
    message, patched = f"It differs from RECORD, but is the same as in {path}.", {}
    for finding in modified:
        member = finding.evidence.path or ""
        state = disk.get(os.path.normpath(os.path.join(os.path.dirname(installed.info), member)))
        if state and state.digests.get("sha256", b"").hex() == shipped.get(member):
            patched[finding] = rules.PATCHED.found(message, **asdict(finding.evidence))
    return [patched.get(finding, finding) for finding in findings]


def _find_wheel(installed: Installed, env: Environment) -> str | None:
    if not os.path.isdir(env.home):
        return None
    filename = glob.escape(f"{installed.name}-{installed.version}") + "-*.whl"
    python = ".".join(map(str, env.python[:2]))
    for place in _PLACES:
        for found in sorted(glob.glob(f"{place.format(python=python)}/{filename}", root_dir=env.home)):
            if os.path.isfile(path := os.path.realpath(os.path.join(env.home, found))):
                return path
    return None
