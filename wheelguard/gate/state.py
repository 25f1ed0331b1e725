"""What a gate keeps across restarts. It is private, since whoever can write a verdict can pass any file."""

import contextlib
import hashlib
import os
import sys
from pathlib import Path

from wheelguard.errors import UsageError, describe
from wheelguard.index.cache import scratch_file

STATE_VARIABLE = "WHEELGUARD_STATE_DIR"
_KINDS = ("verdicts", "listings")
_MOST_BYTES = 1 << 30


def _name(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:40]


class State:
    """Records by kind, project and key. Each is written whole, so several gates can share the folder."""

    def __init__(self, folder: str | None) -> None:
        """Raises UsageError if the folder cannot be made, or others can write to it."""
        if folder == "":
            raise UsageError("--state-dir is empty.", "Give it a value, or leave it out.")
        if not (folder := folder or os.environ.get(STATE_VARIABLE)):
            import platformdirs

            folder = os.path.join(platformdirs.user_state_dir("wheelguard", appauthor=False), "gate")
        self.folder = Path(os.path.abspath(os.path.expanduser(folder)))
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            for kind in _KINDS:
                (self.folder / kind).mkdir(0o700, exist_ok=True)
                self._require_private(self.folder / kind)
        except OSError as error:
            cause = f"The gate cannot keep its verdicts. {describe(error)}"
            raise UsageError(cause, "Choose another folder with --state-dir.") from None

    def save(self, kind: str, project: str, key: str, data: bytes) -> None:
        """Only a later start needs it, so a full disk is no error."""
        with contextlib.suppress(OSError):
            self._make(kind)
            with scratch_file(str(self.folder / kind / "partial")) as scratch:
                scratch.write(data)
                scratch.publish(str(self._path(kind, project, key)))

    def load(self, kind: str, project: str, key: str) -> bytes | None:
        with contextlib.suppress(OSError):
            return self._path(kind, project, key).read_bytes()
        return None

    def load_all(self, kind: str, project: str) -> list[bytes]:
        found = []
        for path in (self.folder / kind / _name(project)).glob("*"):
            with contextlib.suppress(OSError):
                found.append(path.read_bytes())
        return found

    def remove(self, kind: str, project: str, key: str) -> None:
        with contextlib.suppress(OSError):
            self._path(kind, project, key).unlink()

    def prune(self, most_bytes: int = _MOST_BYTES) -> None:
        """Removes the oldest records down to that size."""
        records = []
        for path in (path for kind in _KINDS for path in (self.folder / kind).glob("*/*")):
            with contextlib.suppress(OSError):
                records.append((path.stat(), path))
        for status, path in sorted(records, key=lambda each: -each[0].st_mtime):
            most_bytes -= status.st_size
            if most_bytes < 0:
                with contextlib.suppress(OSError):
                    path.unlink()
                    path.parent.rmdir()

    def _make(self, kind: str) -> None:
        """Somebody may have removed it to start afresh."""
        (self.folder / kind).mkdir(0o700, parents=True, exist_ok=True)

    def _path(self, kind: str, project: str, key: str) -> Path:
        return self.folder / kind / _name(project) / _name(key)

    def _require_private(self, folder: Path) -> None:
        status = folder.stat()
        if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
            raise UsageError(
                f"Another user can write to {folder}, and so could forge a verdict.",
                "Remove that folder, or choose another with --state-dir.",
            )
