"""Lets a worker on another machine open the files that the client chose, and no others."""

import os
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.errors import IncompleteError, UsageError
from wheelguard.model.examination import Examination
from wheelguard.model.job import Job, WheelFile


class SeenFile(Struct, frozen=True):
    """A file as the client saw it. Another machine may hold another file under the same path."""

    path: str
    size: int
    modified: int

    @classmethod
    def of(cls, path: str, status: os.stat_result) -> "SeenFile":
        return cls(path, status.st_size, int(status.st_mtime))

    def require_same(self) -> None:
        try:
            same = self == SeenFile.of(self.path, os.stat(self.path))
        except FileNotFoundError:
            same = False
        if not same:
            raise IncompleteError(
                f"{self.path} has changed since it was listed, or the worker does not see that file.",
                "On a cluster, keep wheels and --cache-dir on storage that all machines mount at one path.",
            )


def _absolute(wheel: WheelFile) -> WheelFile:
    beside = wheel.beside and os.path.abspath(wheel.beside)
    return replace(wheel, path=os.path.abspath(wheel.path), beside=beside)


class SharedJob:
    """Made on the client and called on a worker, whose working directory is its own."""

    def __init__(self, examine: Callable[[Job], Examination], job: Job) -> None:
        if job.installed:
            raise UsageError(
                "--env concerns this machine, so a cluster cannot check it.", "Drop --scheduler."
            )
        self._examine, self._as_given = examine, job.wheel
        wheel = _absolute(job.wheel)
        self._job = replace(
            job,
            wheel=wheel,
            baseline=wheel if job.baseline is job.wheel else job.baseline and _absolute(job.baseline),
            trust_root=job.trust_root and os.path.abspath(job.trust_root),
        )
        paths = [each.path for each in (wheel, self._job.baseline) if each]
        self._seen = [SeenFile.of(path, os.stat(path)) for path in paths]

    def __call__(self) -> Examination:
        for file in self._seen:
            file.require_same()
        return replace(self._examine(self._job), file=self._as_given)
