"""Poetry, PDM, Pipenv and the other real tools, in an environment of their own that is made once."""

import fcntl
import functools
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from tests.kit.real import CACHE, ROOT, index_url

# Tests change the environment, and downloads need the one that the run began with.
DOWNLOADING = dict(os.environ)
_PINS = ROOT / "fixtures" / "lock-tools.txt"


@functools.cache
def _environment():
    key = hashlib.sha256(_PINS.read_bytes() + sys.version.encode() + bytes(CACHE)).hexdigest()[:16]
    folder = CACHE.parent / f"lock-tools-{key}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            install = [
                "pip",
                "install",
                "--python",
                folder,
                "--compile-bytecode",
                "--require-hashes",
                "-r",
                _PINS,
            ]
            for arguments in (
                ["venv", "--clear", "--python", sys.executable, folder],
                [*install, "--default-index", index_url()],
            ):
                subprocess.run([find_uv_bin(), "--quiet", *arguments], env=DOWNLOADING, check=True)
            (folder / "complete").touch()
    return folder


def tool(name):
    return find_uv_bin() if name == "uv" else str(_environment() / "bin" / name)


def run_tool(name, *arguments, cwd=".", env=None, check=True):
    """Runs it with no settings of this machine's, and with every file that it keeps under `cwd`'s sibling."""
    home = Path(cwd).absolute().with_name(Path(cwd).absolute().name + "-home")
    home.mkdir(exist_ok=True)
    settings = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_PYTHON": sys.executable,
        "PDM_CHECK_UPDATE": "false",
        "PDM_USE_VENV": "false",
        "PDM_PYTHON": sys.executable,
        "POETRY_VIRTUALENVS_CREATE": "false",
        "POETRY_KEYRING_ENABLED": "false",
    }
    command = [tool(name), *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=settings | (env or {}), capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done
