"""Finds the signed evidence that lies beside a wheel."""

import os
import re
import time

from msgspec import Struct

from wheelguard.errors import IncompleteError
from wheelguard.model.job import WheelFile
from wheelguard.support.grouping import grouped

MAX_EVIDENCE_BYTES = 8 << 20
MAX_EVIDENCE_FILES = 64

_SUFFIXES = (".provenance", ".attestation", ".sigstore.json", ".sigstore", ".jsonl")
# `gh attestation download` names its file after the digest, with a hyphen on Windows.
_BY_DIGEST = re.compile(r"sha256[:-]([0-9a-f]{64})\.jsonl")
_AFTER_FILE = re.compile(r"(.+\.(?:whl|tar\.gz|zip))\.", re.IGNORECASE)
_FOLDERS_REMEMBERED = 32
# The coarsest step of a file system's clock. A change within it may leave a folder's time as it was.
_CLOCK_STEP_NS = 2_000_000_000
# A folder that keeps changing is listed again only after this many times the cost of listing it.
_RELIST_FACTOR = 20


class _Listing(Struct, frozen=True):
    # The names of evidence files, by the wheel's file name or digest.
    names: dict[str, list[str]]
    # The folder's identity and time, if it had been at rest long enough for that to prove no change.
    state: tuple[int, int, int] | None
    good_until: float


_listings: dict[str, _Listing] = {}


def _owner(name: str) -> str | None:
    if by_digest := _BY_DIGEST.fullmatch(name):
        return by_digest[1]
    if name.endswith("-bundle.jsonl"):
        return name.removesuffix("-bundle.jsonl").removesuffix(".whl") + ".whl"
    after_file = _AFTER_FILE.match(name)
    return after_file[1] if after_file else None


def _evidence_names(folder: str) -> dict[str, list[str]]:
    """One listing serves every wheel of a folder, so that the cost does not grow with its square."""
    status = os.stat(folder)
    state = (status.st_dev, status.st_ino, status.st_ctime_ns)
    started = time.monotonic()
    known = _listings.get(folder)
    if known and (known.state == state or started < known.good_until):
        return known.names
    at_rest = time.time_ns() - status.st_ctime_ns > _CLOCK_STEP_NS and os.name != "nt"
    evidence = (name for name in os.listdir(folder) if name.endswith(_SUFFIXES))
    names = grouped((owner, name) for name in evidence if (owner := _owner(name)))
    if len(_listings) >= _FOLDERS_REMEMBERED:
        _listings.clear()
    cost = time.monotonic() - started
    _listings[folder] = _Listing(names, state if at_rest else None, started + cost * _RELIST_FACTOR)
    return names


def evidence_paths(wheel_path: str, sha256: str | None) -> list[str]:
    """The evidence files for the wheel at that path, in a stable order."""
    folder, filename = os.path.split(os.path.abspath(wheel_path))
    names = _evidence_names(folder)
    found = names.get(filename, []) + names.get(sha256 or "", [])
    if len(found) > MAX_EVIDENCE_FILES:
        raise IncompleteError(
            f"More than {MAX_EVIDENCE_FILES} evidence files lie beside {filename}.", "Remove the spare ones."
        )
    return [os.path.join(folder, name) for name in sorted(found)]


def _read(path: str) -> bytes:
    name = os.path.basename(path)
    # Opening a named pipe would wait for ever.
    if not os.path.isfile(path):
        raise IncompleteError(f"The evidence {name} is not a regular file.", "Replace or remove it.")
    with open(path, "rb") as file:
        data = file.read(MAX_EVIDENCE_BYTES + 1)
    if len(data) > MAX_EVIDENCE_BYTES:
        raise IncompleteError(
            f"The evidence {name} is larger than {MAX_EVIDENCE_BYTES >> 20} MiB.", "Replace or remove it."
        )
    return data


def evidence_files(wheel: WheelFile, sha256: str | None) -> dict[str, bytes]:
    """All the evidence for a wheel, each under the name that it has, or should get, beside the wheel."""
    paths = evidence_paths(wheel.beside, sha256) if wheel.beside else []
    files = {os.path.basename(path): _read(path) for path in paths}
    if wheel.evidence and wheel.evidence.document is not None:
        name = f"{wheel.filename}.provenance"
        while files.setdefault(name, wheel.evidence.document) != wheel.evidence.document:
            name = name.removesuffix("provenance") + "index.provenance"
    return files
