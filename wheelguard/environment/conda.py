"""What conda, mamba and pixi note in `conda-meta` about the files that they installed."""

import glob
import os
import re

import msgspec
from msgspec import Struct

from wheelguard.environment.disk import read_bytes

_RECORD_BYTES = 256 << 20
_SHA256 = re.compile(r"[0-9a-f]{64}")


class _CondaPath(Struct):
    path: str = msgspec.field(name="_path")
    sha256: str | None = None
    # Differs where conda wrote the environment's own path into the file.
    sha256_in_prefix: str | None = None


class _CondaPaths(Struct):
    paths: list[_CondaPath] = []


class _CondaRecord(Struct):
    name: str
    version: str
    paths_data: _CondaPaths


class CondaPackage(Struct, frozen=True):
    name: str
    version: str
    # The absolute path of its file in conda-meta.
    record: str
    # By absolute path, each file's sha256. None for what conda generates: commands and bytecode.
    files: dict[str, str | None]


def conda_packages(root: str) -> list[CondaPackage]:
    """The packages of the environment at `root`. A record that cannot be read vouches for nothing."""
    packages = []
    for name in sorted(glob.glob(os.path.join("conda-meta", "*.json"), root_dir=root)):
        path = os.path.join(root, name)
        try:
            record = msgspec.json.decode(read_bytes(path, _RECORD_BYTES), type=_CondaRecord)
        except (OSError, ValueError, RecursionError, msgspec.DecodeError):
            continue
        files = {}
        for each in record.paths_data.paths:
            digest = each.sha256_in_prefix or each.sha256 or ""
            if "\0" not in each.path:
                files[os.path.normpath(os.path.join(root, each.path))] = (
                    digest if _SHA256.fullmatch(digest) else None
                )
        packages.append(CondaPackage(record.name, record.version, path, files))
    return packages
