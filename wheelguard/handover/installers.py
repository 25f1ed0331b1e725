"""Runs pip or uv so that it can install the staged files and nothing else."""

import contextlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from msgspec import Struct
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelguard.errors import IncompleteError, UsageError
from wheelguard.handover.building import as_sdist
from wheelguard.handover.verified_files import Verified, stage
from wheelguard.support.folders import scratch_folder
from wheelguard.support.signals import uninterrupted

Choice = Literal["auto", "pip", "uv"]

_PROBE_SECONDS = 60
_STOP_SECONDS = 2
# These say how files are laid down, never which. Every other setting of pip, uv or Python is dropped.
_KEPT_SETTINGS = frozenset(
    {"UV_LINK_MODE", "UV_COMPILE_BYTECODE", "UV_BREAK_SYSTEM_PACKAGES", "PIP_BREAK_SYSTEM_PACKAGES"}
)
_DROPPED_PREFIXES = ("PIP_", "UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX")
_NOTHING_ELSE = ("--no-index", "--no-deps", "--require-hashes", "--only-binary", ":all:")


class InstallerError(IncompleteError):
    """pip or uv ran and failed, so it may have changed the environment."""


class Installer(Struct, frozen=True):
    name: Literal["pip", "uv"]
    # All that comes before the options which both share.
    command: tuple[str, ...]


def choose_installer(python: str, choice: Choice) -> Installer:
    """Left to itself: the environment's own pip, else uv, else the pip beside wheelguard."""
    for name, find in (("pip", _own_pip), ("uv", _uv), ("pip", _outside_pip)):
        if choice in ("auto", name) and (installer := find(python)):
            return installer
    wanted = "Neither pip nor uv" if choice == "auto" else f"No {choice}"
    raise UsageError(f"{wanted} was found for {python}.", "Install it, or put uv on PATH.")


def _pip(*start: str) -> Installer:
    # pip would otherwise leave a package alone whose version is right, whatever its bytes.
    options = ("--force-reinstall", "--no-cache-dir", "--no-input", "--disable-pip-version-check")
    return Installer("pip", (*start, "install", *options))


def _own_pip(python: str) -> Installer | None:
    probe = [python, "-I", "-c", "import pip"]
    try:
        found = subprocess.run(probe, capture_output=True, env=_environment(), timeout=_PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        raise IncompleteError(f"{python} did not answer in {_PROBE_SECONDS} seconds.", "Check it.") from None
    return _pip(python, "-I", "-m", "pip") if found.returncode == 0 else None


def _outside_pip(python: str) -> Installer | None:
    has_pip = importlib.util.find_spec("pip")
    return _pip(sys.executable, "-I", "-m", "pip", "--python", python) if has_pip else None


def _uv(python: str) -> Installer | None:
    uv = shutil.which("uv") or shutil.which("uv", path=os.path.dirname(sys.executable))
    if uv is None:
        return None
    # uv's cache holds unpacked wheels that it never hashes again.
    options = ("--reinstall", "--no-cache", "--no-config", "--offline", "--no-python-downloads")
    return Installer("uv", (os.path.abspath(uv), "pip", "install", "--python", python, *options))


def install_files(
    installer: Installer,
    files: Sequence[Verified],
    build_tools: Sequence[Verified],
    *,
    build_isolation: bool,
    log: Callable[[str], None],
) -> None:
    """`build_tools` are within reach of builds alone. `log` gets each line that the installer prints."""
    with scratch_folder() as private:
        listing, command = Path(private, "requirements.txt"), [*installer.command, *_NOTHING_ELSE]
        for name, staged in (("wheels", files), ("tools", build_tools)):
            Path(private, name).mkdir()
            stage(staged, os.path.join(private, name))
            command += ("--find-links", Path(private, name).as_uri())
        lines = [_requirement(each, Path(private, "wheels", each.file.filename)) for each in files]
        listing.write_text("".join(lines), encoding="ascii")
        command += ["-r", listing.name, *["--no-build-isolation"] * (not build_isolation)]
        command += [word for each in files if not each.is_wheel for word in ("--no-binary", each.name)]
        status = _run(command, private, log)
    if status != 0:
        raise InstallerError(f"{installer.name} failed with exit status {status}.", "Its output says why.")


def _requirement(verified: Verified, staged: Path) -> str:
    file, digest = verified.file, verified.sha256
    if file.commit:
        staged, digest = as_sdist(verified, staged)
    try:
        name = canonicalize_name(verified.name, validate=True)
        if file.commit or (not verified.is_wheel and file.pin and file.pin.source != "index"):
            inside = f"#subdirectory={quote(file.subdirectory)}" if file.subdirectory else ""
            return f"{name} @ {staged.as_uri()}{inside} --hash=sha256:{digest}\n"
        return f"{name}=={Version(verified.version)} --hash=sha256:{digest}\n"
    except ValueError:
        raise IncompleteError(
            f"{file.filename} has no valid name and version.", "Nothing was changed. Lock it by version."
        ) from None


def _environment() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in _KEPT_SETTINGS or not name.upper().startswith(_DROPPED_PREFIXES)
    }
    # Links would lead into a cache that is deleted when uv ends, so uv refuses to make them.
    if kept.get("UV_LINK_MODE", "").lower() == "symlink":
        kept["UV_LINK_MODE"] = "copy"
    # The null device switches off every configuration file, also for the pip that pip starts for a build.
    return kept | {"PIP_CONFIG_FILE": os.devnull, "PIP_ROOT_USER_ACTION": "ignore", "NO_COLOR": "1"}


def _run(command: Sequence[str], private: str, log: Callable[[str], None]) -> int:
    # Its temporary files then go with ours, even if it has to be killed.
    environment = _environment() | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), private)
    with contextlib.ExitStack() as running:
        # An installer that nothing stops would go on writing while its work is undone.
        with uninterrupted():
            process = subprocess.Popen(
                command,
                cwd=private,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=None if sys.platform == "win32" else 0,
            )
            running.enter_context(process)
            running.push(lambda failure, *_: _stop(process) if failure else None)
        for line in process.stdout or ():
            log(line.decode("utf-8", "replace").rstrip())
        return process.wait()


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Ends the installer, and any build that it started."""
    if sys.platform == "win32":
        process.kill()
        return
    for number in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(_STOP_SECONDS)
