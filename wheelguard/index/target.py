"""The interpreter and platform that wheels are chosen for."""

import functools
import re
from collections.abc import Iterable, Mapping

from packaging import markers, tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelguard.errors import UsageError
from wheelguard.index.filenames import tags_of
from wheelguard.index.platforms import describe_platform
from wheelguard.model.request import TargetOptions

_PYTHON_VERSION = re.compile(r"(?P<major>[23])\.?(?P<minor>\d\d?)(?:\.(?P<micro>\d{1,3}))?(?P<free>t?)")


@functools.lru_cache(maxsize=1024)
def _admits(requires_python: str, version: str) -> bool:
    try:
        return SpecifierSet(requires_python).contains(version, prereleases=True)
    except InvalidSpecifier:
        # Installers ignore a requirement that they cannot read.
        return True


def _release_of(environment: Mapping[str, str]) -> str:
    """3.14.0 for 3.14.0rc1."""
    return re.split(r"[^\d.]", environment["python_full_version"])[0]


class Target:
    def __init__(self, supported: Iterable[str], environment: Mapping[str, str]) -> None:
        self.environment = environment
        self._ranks = {tag: rank for rank, tag in enumerate(dict.fromkeys(supported))}
        self._python = _release_of(environment)

    def __str__(self) -> str:
        return f"Python {self._python} on {next(iter(self._ranks)).rpartition('-')[2]}"

    def rank(self, wheel: str) -> int | None:
        """Lower for a wheel that installers prefer. None for one that they cannot install."""
        return min((self._ranks[tag] for tag in tags_of(wheel) if tag in self._ranks), default=None)

    def admits(self, requires_python: str | None) -> bool:
        return not requires_python or _admits(requires_python, self._python)


def _platforms_of(supported: Iterable[str]) -> list[str]:
    return [each for each in dict.fromkeys(tag.rpartition("-")[2] for tag in supported) if each != "any"]


def _cpython(version: str, platforms: list[str]) -> tuple[list[str], dict[str, str]]:
    if not (found := _PYTHON_VERSION.fullmatch(version.strip())):
        raise UsageError(f"{version} is not a Python version.", "Write it as 3.12, 3.12.4 or 3.14t.")
    pair = int(found["major"]), int(found["minor"])
    interpreter = f"cp{pair[0]}{pair[1]}"
    abi = interpreter + (found["free"] or ("m" if pair < (3, 8) else ""))
    supported = [
        *tags.cpython_tags(pair, [abi], platforms),
        *tags.compatible_tags(pair, interpreter, platforms),
    ]
    full = f"{pair[0]}.{pair[1]}.{found['micro'] or 0}"
    return list(map(str, supported)), {
        "implementation_name": "cpython",
        "implementation_version": full,
        "platform_python_implementation": "CPython",
        "python_full_version": full,
        "python_version": f"{pair[0]}.{pair[1]}",
    }


def _interpreter(python: str | None) -> tuple[list[str], dict[str, str]]:
    """The tags and marker values of that interpreter, or of the running one."""
    if not python:
        environment = {name: str(value) for name, value in markers.default_environment().items()}
        return list(map(str, tags.sys_tags())), environment
    from wheelguard.index.interpreter import ask_interpreter

    if not isinstance(answer := ask_interpreter(python), str):
        return answer
    ours, environment = _interpreter(None)
    supported, of_python = _cpython(answer, _platforms_of(ours))
    return supported, environment | of_python


def resolve_target(options: TargetOptions) -> Target | None:
    """None stands for every platform."""
    if options.all_platforms:
        if options.platforms or options.python_version:
            raise UsageError(
                "--all-platforms contradicts --platform and --python-version.", "Give one or the other."
            )
        return None
    supported, environment = _interpreter(options.python)
    if options.platforms or options.python_version:
        platforms = _platforms_of(supported)
        if described := [describe_platform(each) for each in options.platforms]:
            if len({(values["sys_platform"], values["platform_machine"]) for _, values in described}) > 1:
                raise UsageError(
                    "The --platform options name different kinds of machine, and a target is one machine.",
                    "Run once for each, or use --all-platforms.",
                )
            platforms = [tag for accepted, _ in described for tag in accepted]
            environment |= described[0][1]
        supported, python = _cpython(options.python_version or _release_of(environment), platforms)
        environment |= python
    return Target(supported, environment)
