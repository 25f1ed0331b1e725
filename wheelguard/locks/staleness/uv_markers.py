"""Compares markers by what they come to on common machines, since uv rewrites those that it records."""

import functools
from collections.abc import Iterable, Sequence

from wheelguard.locks import markers
from wheelguard.locks.scope import InstallScope
from wheelguard.support.versions import admits

PYTHONS = [f"3.{minor}.{patch}" for minor in range(7, 17) for patch in (0, 99)]
_MACHINE_KEYS = ("os_name", "sys_platform", "platform_system", "platform_machine")
_MACHINES = (
    ("posix", "linux", "Linux", "x86_64"),
    ("posix", "darwin", "Darwin", "arm64"),
    ("nt", "win32", "Windows", "AMD64"),
)


class Machines:
    """The run's target, and three systems with each Python that a lock is for."""

    def __init__(self, scope: InstallScope, requires_python: str) -> None:
        self._scope, self._requires_python = scope, requires_python

    @functools.cached_property
    def _scopes(self) -> list[InstallScope]:
        environments = [
            dict(zip(_MACHINE_KEYS, machine, strict=True))
            | dict.fromkeys(("python_full_version", "implementation_version"), python)
            | {"python_version": python.rpartition(".")[0], "implementation_name": "cpython"}
            | {"platform_python_implementation": "CPython"}
            for python in PYTHONS
            if admits([self._requires_python], python)
            for machine in _MACHINES
        ]
        return [self._scope, *(InstallScope(self._scope.selection, each) for each in environments)]

    def differ(self, ours: Sequence[str], theirs: Sequence[str], extras: Iterable[str] = ()) -> bool:
        """Whether, on some machine and under some extra, a marker of just one side holds."""
        for extra in ("", *extras):
            one, other = (
                markers.any_of(markers.under(each, [extra]) for each in side) for side in (ours, theirs)
            )
            for scope in self._scopes if one != other else ():
                verdicts = {scope.verdict(one), scope.verdict(other)}
                is_absent = scope.environment is not None and not (ours and theirs)
                if verdicts == {True, False} or (is_absent and verdicts != {False}):
                    return True
        return False
