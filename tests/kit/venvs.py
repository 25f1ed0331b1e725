"""Real virtual environments, filled by real pip and real uv."""

import glob
import io
import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.kit.wheels import record_hash, sha256_of

INSTALLERS = ("pip", "uv")
UNCONFIGURED = {key: value for key, value in os.environ.items() if not key.startswith(("PIP_", "UV_"))} | {
    "PIP_CONFIG_FILE": os.devnull,
    "UV_NO_CONFIG": "1",
    "UV_NO_CACHE": "1",
}


def run(*command, check=True):
    done = subprocess.run(
        list(map(str, command)), env=UNCONFIGURED, capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def find_python(version):
    """An interpreter such as "3.12". The test is skipped on a machine that has none."""
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    pyenv = os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv")
    for candidate in (
        *glob.glob(f"{pyenv}/versions/{version}.*/bin/python"),
        shutil.which(f"python{version}"),
    ):
        if candidate and run(candidate, "-V", check=False).returncode == 0:
            return candidate
    pytest.skip(f"Python {version} is not installed")


@dataclass
class Venv:
    root: Path

    @property
    def python(self):
        return self.root / "bin" / "python"

    @property
    def site(self):
        return next(self.root.glob("lib/python3*/site-packages"))

    def install(self, installer, *arguments, check=True):
        if installer == "uv":
            start = [find_uv_bin(), "pip", "install", "--python", self.python]
        else:
            start = [sys.executable, "-m", "pip", "--python", self.python, "install"]
        return run(*start, "--no-index", "--no-deps", *arguments, check=check)

    def forge(self, path, content, dist_info="demo-1.0.dist-info"):
        """Writes a file below site-packages and gives it a correct row in RECORD, as an intruder would."""
        target, record = self.site / path, self.site / dist_info / "RECORD"
        data = content.encode() if isinstance(content, str) else content
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
        record.parent.mkdir(exist_ok=True)
        record.touch()
        rows = [row for row in record.read_text().splitlines() if not row.startswith(f"{path},")]
        record.write_text("\n".join([*rows, f"{path},{record_hash(data)},{len(data)}", ""]))


def make_venv(root, *options, maker="venv", python=sys.executable, with_pip=False):
    if maker == "uv":
        run(find_uv_bin(), "venv", "--python", python, *options, root)
    else:
        run(python, "-m", "venv", *([] if with_pip else ["--without-pip"]), *options, root)
    return Venv(Path(root))


def snapshot(folder):
    """Every entry below the folder, with each file's bytes."""
    entries = sorted(Path(folder).rglob("*"))
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() and not path.is_symlink() else None
        for path in entries
    }


def build_sdist(folder, requires, files):
    """The sdist of `plain` 1.0, which is built by a module named `backend`."""
    files = files | {
        "pyproject.toml": f'[build-system]\nrequires = {requires}\nbuild-backend = "backend"\n'.encode(),
        "PKG-INFO": b"Metadata-Version: 2.1\nName: plain\nVersion: 1.0\n",
    }
    path = Path(folder, "plain-1.0.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"plain-1.0/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return path


def write_lock(path, *files):
    """A requirements file that pins each wheel or sdist by hash."""
    pins = (
        ("==".join(Path(file).name.removesuffix(".tar.gz").split("-")[:2]), sha256_of(file)) for file in files
    )
    Path(path).write_text("".join(f"{pin} --hash=sha256:{digest}\n" for pin, digest in pins))
    return Path(path)
