"""Holds each file on disk against what its owner says it should be."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from wheelguard.installed.disk import OnDisk, read_bytes
from wheelguard.installed.installed_record import Row
from wheelguard.installed.inventory import Expectation, Inventory
from wheelguard.installed.layout import Layout
from wheelguard.installed.scripts import only_launches, script_in_executable, split_shebang
from wheelguard.model.findings import Evidence
from wheelguard.model.release import Fault

_SCRIPT_BYTES = 64 << 20


def integrity_faults(
    inventory: Inventory,
    disk: Mapping[str, OnDisk],
    owners: Mapping[str, Sequence[Inventory]],
    layout: Layout,
) -> Iterator[Fault]:
    for path, expected in inventory.files.items():
        state = disk[path]
        fault = None if state.status == "unreadable" else _fault(path, expected, state, layout)
        if fault and fault.kind == "modified":
            fault = _overwritten(path, inventory, state, owners[path], layout) or fault
        if fault:
            yield fault


def _overwritten(
    path: str, loser: Inventory, state: OnDisk, owners: Sequence[Inventory], layout: Layout
) -> Fault | None:
    for other in owners:
        theirs = other.files[path]
        # A RECORD, which anyone can write, never outweighs a locked wheel.
        credible = theirs != Expectation() and (other.claim.wheel or not loser.claim.wheel)
        if other is not loser and credible:
            fault = _fault(path, theirs, state, layout)
            if fault is None or fault.kind != "modified":
                message = f"{other.claim.installed.name} installs this path too, and the file is its copy."
                return Fault("overwritten", message, Evidence(layout.show(path)))
    return None


def _fault(path: str, expected: Expectation, state: OnDisk, layout: Layout) -> Fault | None:
    row, shipped = expected.row, expected.shipped
    if not (row or shipped or expected.launches):
        return None
    authority = "the locked wheel" if shipped else "entry_points.txt" if expected.launches else "RECORD"
    if state.status == "missing":
        return Fault("missing", f"It is gone, though {authority} lists it.", Evidence(layout.show(path)))
    if state.status != "file":
        return _modified(
            path, layout, f"It is not the file that {authority} lists.", "a regular file", state.detail
        )
    mismatch = _row_mismatch(path, row, state, layout) if row else None
    if not (shipped or expected.launches):
        return Fault("modified", "Its content differs from RECORD.", mismatch) if mismatch else None
    fault = _wheel_fault(path, expected, state, layout)
    if fault and fault.kind == "modified" and row and row.algorithm and not mismatch:
        return replace(
            fault, message=f"{fault.message} RECORD agrees with the file, so it cannot be trusted."
        )
    if fault or not mismatch:
        return fault
    if expected.launches and layout.windows:
        return Fault("modified", "Its launcher program differs from RECORD.", mismatch)
    return Fault("record-stale", "It agrees with the locked wheel, but not with RECORD.", mismatch)


def _row_mismatch(path: str, row: Row, state: OnDisk, layout: Layout) -> Evidence | None:
    if row.algorithm is None or row.matches(state.digests[row.algorithm]):
        return None
    return Evidence(layout.show(path), None, row.digest, row.spell(state.digests[row.algorithm]))


def _modified(path: str, layout: Layout, message: str, expected: str | None, observed: str | None) -> Fault:
    return Fault("modified", message, Evidence(layout.show(path), None, expected, observed))


def _wheel_fault(path: str, expected: Expectation, state: OnDisk, layout: Layout) -> Fault | None:
    shipped, observed = expected.shipped, state.digests["sha256"].hex()
    if shipped is None:
        return _command_fault(path, expected.launches or "", layout)
    if observed == shipped.sha256:
        return None
    parts = split_shebang(_read_script(path)) if shipped.body_sha256 else None
    if parts and hashlib.sha256(parts[1]).hexdigest() == shipped.body_sha256:
        return _interpreter_fault(path, parts[0], layout)
    message = "Its content differs from the locked wheel."
    return _modified(path, layout, message, f"sha256:{shipped.sha256}", f"sha256:{observed}")


def _command_fault(path: str, target: str, layout: Layout) -> Fault | None:
    script = _read_script(path)
    if layout.windows:
        if only_launches(script_in_executable(script) or b"", target):
            return None
    elif (parts := split_shebang(script)) and only_launches(script, target):
        return _interpreter_fault(path, parts[0], layout)
    message = "It is not the command that an installer generates for this entry point."
    return _modified(path, layout, message, f"a call of {target}, and nothing else", "other code")


def _read_script(path: str) -> bytes:
    try:
        return read_bytes(path, _SCRIPT_BYTES)
    except OSError:
        return b""


def _interpreter_fault(path: str, interpreter: str, layout: Layout) -> Fault | None:
    folder = os.path.dirname(interpreter)
    if os.path.isabs(folder) and "\0" not in folder and os.path.realpath(folder) == layout.scripts:
        return None
    # A relocatable environment's commands start the interpreter that lies beside them.
    if not folder and _read_script(path).startswith(b"#!/bin/sh\n'''exec' \"$(dirname"):
        return None
    # The kernel takes what follows a space as an argument, so another program would run.
    if (
        len(interpreter.split()) > 1
        and not layout.windows
        and not _read_script(path).startswith(b"#!/bin/sh\n")
    ):
        return _modified(
            path, layout, "Its #! line starts another program.", "a Python interpreter", interpreter
        )
    if not layout.is_venv:
        return None
    evidence = Evidence(layout.show(path), 1, os.path.join(layout.scripts, "python"), interpreter)
    return Fault("interpreter", "It starts an interpreter outside this environment.", evidence)
