"""Compares markers by what they come to on many machines, since uv rewrites those that it records."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence

from wheelguard.locks import markers
from wheelguard.locks.scope import InstallScope
from wheelguard.support.versions import admits

_MACHINE_KEYS = ("os_name", "sys_platform", "platform_system", "platform_machine")
_MACHINES = (
    ("posix", "linux", "Linux", "x86_64"),
    ("posix", "darwin", "Darwin", "arm64"),
    ("nt", "win32", "Windows", "AMD64"),
)
_PYTHON = re.compile(r"(?<![\d.])3\.(\d\d?)(?:\.(\d\d?))?(?!\d)")
# uv reads the other names as one fact, so they cannot be varied alone.
_NAMED_VALUE = re.compile(
    r"""(platform_machine|implementation_name|platform_python_implementation) ?[=!]= ?["']([\w.-]+)"""
)
_MOST_VARIED = 20


def pythons_around(text: str) -> list[str]:
    """In order, a Python on each side of every version that the text names."""
    releases = {(3, 0, 0), (3, 999, 0), (4, 0, 0), (5, 0, 0)}
    for minor, patch in sorted({(int(a), int(b or 0)) for a, b in _PYTHON.findall(text)})[:_MOST_VARIED]:
        releases |= {(3, minor, each) for each in (0, max(0, patch - 1), patch, patch + 1, 999)}
        releases |= {(3, max(0, minor - 1), 999), (3, minor + 1, 0)}
    return [".".join(map(str, each)) for each in sorted(releases)]


class Machines:
    """The run's target, and three systems with each Python, processor and interpreter that a marker names."""

    def __init__(self, scope: InstallScope, requires_python: str) -> None:
        self._scope, self._requires_python = scope, requires_python
        self._differ = functools.cache(self._differ_somewhere)

    def _scopes(self, text: str) -> Iterator[InstallScope]:
        yield self._scope
        pythons = pythons_around(f"{text} {self._requires_python}")
        varied = [{}, *({key: value} for key, value in sorted(set(_NAMED_VALUE.findall(text))))]
        for python in (each for each in pythons if admits([self._requires_python], each)):
            usual = dict.fromkeys(("python_full_version", "implementation_version"), python)
            usual |= {"python_version": python.rpartition(".")[0], "implementation_name": "cpython"}
            usual |= {"platform_python_implementation": "CPython"}
            for machine in _MACHINES:
                for other in varied[:_MOST_VARIED]:
                    environment = usual | dict(zip(_MACHINE_KEYS, machine, strict=True)) | other
                    yield InstallScope(self._scope.selection, environment)

    def _differ_somewhere(self, one: markers.Condition, other: markers.Condition) -> bool:
        scopes = self._scopes(f"{one} {other}")
        return any({scope.verdict(one), scope.verdict(other)} == {True, False} for scope in scopes)

    def differ(self, ours: Sequence[str], theirs: Sequence[str], extras: Iterable[str] = ()) -> bool:
        """Whether, on some machine and under some extra, a marker of just one side holds."""
        for extra in ("", *extras):
            one, other = (
                markers.any_of(markers.under(each, [extra]) for each in side) for side in (ours, theirs)
            )
            if one != other and self._differ(one, other):
                return True
        return False
