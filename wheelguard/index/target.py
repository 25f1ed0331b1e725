"""The interpreter and platform that wheels are chosen for."""

import functools
import re
from collections.abc import Iterable, Mapping

from packaging import markers, tags

from wheelguard.errors import UsageError
from wheelguard.index.listing import tags_of
from wheelguard.model.request import TargetOptions
from wheelguard.support.grouping import grouped
from wheelguard.support.versions import admits

_PYTHON_VERSION = re.compile(r"(?P<major>[23])\.?(?P<minor>\d\d?)(?:\.(?P<micro>\d{1,3}))?(?P<free>t?)")
# A key among the marker values of a target whose Python is known only as 3.12, and not as 3.12.4.
ANY_PATCH = "any_patch"
_LEGACY_GLIBC = {"manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17}
_LEGACY_NAMES = {minor: name for name, minor in _LEGACY_GLIBC.items()}
_WINDOWS_MACHINES = {"win_amd64": "AMD64", "win_arm64": "ARM64", "win32": "x86"}
# uv's spellings, with the system versions that it assumes.
_ALIASES = (
    (r"linux", "manylinux_2_28_x86_64"),
    (r"windows|x86_64-pc-windows-msvc", "win_amd64"),
    (r"aarch64-pc-windows-msvc", "win_arm64"),
    (r"i686-pc-windows-msvc", "win32"),
    (r"macos|aarch64-apple-darwin", "macosx_13_0_arm64"),
    (r"x86_64-apple-darwin", "macosx_13_0_x86_64"),
    (r"(\w+)-unknown-linux-gnu", r"manylinux_2_28_\1"),
    (r"(\w+)-unknown-linux-musl", r"musllinux_1_2_\1"),
    (r"(\w+)-(manylinux\w+)", r"\2_\1"),
)


# A project repeats one requirement for thousands of files.
_admits = functools.lru_cache(maxsize=1024)(admits)


def _release_of(environment: Mapping[str, str]) -> str:
    """3.14.0 for 3.14.0rc1."""
    return re.split(r"[^\d.]", environment["python_full_version"])[0]


class Target:
    """One Python on one machine: the tags it supports, best first, and its marker values."""

    def __init__(self, supported: Iterable[str], environment: Mapping[str, str]) -> None:
        self.environment = environment
        self._ranks = {tag: rank for rank, tag in enumerate(dict.fromkeys(supported))}
        self._python = _release_of(environment)
        major, minor = self._python.split(".")[:2]
        self.python = int(major), int(minor)

    def __str__(self) -> str:
        return f"Python {self._python} on {next(iter(self._ranks)).rpartition('-')[2]}"

    @property
    def interpreter(self) -> str:
        """How its own Python tags start: `cp3` or `pp3`."""
        return next(iter(self._ranks))[:3]

    @property
    def is_free_threaded(self) -> bool:
        return next(iter(self._ranks)).split("-")[1].rstrip("d").endswith("t")

    @functools.cached_property
    def platform_orders(self) -> list[list[str]]:
        """The platforms, best first, as installers order them. The last order is PDM's.

        A bare `linux_` tag is first to some and last to others, and some prefer the oldest musl.
        """
        platforms = _platforms_of(self._ranks)
        bare = [each for each in platforms if each.startswith("linux_")]
        others = [each for each in platforms if each not in bare]
        musl = [each for each in reversed(others) if each.startswith("musllinux")]
        oldest_first = [[*bare, *musl, *(each for each in others if each not in musl)]] if musl else []
        return [[*bare, *others], [*others, *bare], *oldest_first]

    @functools.cached_property
    def tag_orders(self) -> list[dict[str, int]]:
        """The rank of each supported tag, once for each order of the platforms."""
        # Every tag for a platform comes before those for any.
        runs = grouped(((tag.rpartition("-")[0], tag.endswith("-any")), tag) for tag in self._ranks)
        orders = [tuple(self._ranks)]
        for platforms in self.platform_orders:
            place = {name: rank for rank, name in enumerate((*platforms, "any"))}
            ranked = {tag: place[tag.rpartition("-")[2]] for tag in self._ranks}
            orders.append(tuple(tag for run in runs.values() for tag in sorted(run, key=ranked.__getitem__)))
        return [{tag: rank for rank, tag in enumerate(order)} for order in dict.fromkeys(orders)]

    def rank(self, wheel: str) -> int | None:
        """Lower for a wheel that installers prefer. None for one that they cannot install."""
        return min((self._ranks[tag] for tag in tags_of(wheel) if tag in self._ranks), default=None)

    def admits(self, requires_python: str | None) -> bool:
        return not requires_python or _admits((requires_python,), self._python)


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
        **({} if found["micro"] else {ANY_PATCH: "yes"}),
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
    """The target that the options describe, by default this interpreter. None for --all-platforms."""
    if options.all_platforms:
        if options.platforms or options.python_version:
            raise UsageError(
                "--all-platforms contradicts --platform and --python-version.", "Give one or the other."
            )
        return None
    supported, environment = _interpreter(options.interpreter)
    if options.platforms or options.python_version:
        platforms = _platforms_of(supported)
        if described := [_describe_platform(each) for each in options.platforms]:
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


def _markers(sys_platform: str, system: str, machine: str) -> dict[str, str]:
    return {
        "os_name": "nt" if sys_platform == "win32" else "posix",
        "sys_platform": sys_platform,
        "platform_system": system,
        "platform_machine": machine,
        "platform_release": "0",
        "platform_version": "",
    }


def _manylinux(newest: int, machine: str) -> list[str]:
    accepted = []
    for minor in range(newest, 4, -1):
        accepted.append(f"manylinux_2_{minor}_{machine}")
        if minor in _LEGACY_NAMES:
            accepted.append(f"{_LEGACY_NAMES[minor]}_{machine}")
    return accepted


def _describe_platform(given: str) -> tuple[list[str], dict[str, str]]:
    """What a --platform stands for: the platform tags, best first, and the marker values."""
    name = given.strip().lower()
    for pattern, tag in _ALIASES:
        if found := re.fullmatch(pattern, name):
            name = found.expand(tag)
    name = re.sub(r"[-.]", "_", name)
    if name in _WINDOWS_MACHINES:
        return [name], _markers("win32", "Windows", _WINDOWS_MACHINES[name])
    if found := re.fullmatch(r"macosx_(\d\d?)_(\d\d?)_(\w+)", name):
        accepted = list(tags.mac_platforms((int(found[1]), int(found[2])), found[3]))
        return accepted, _markers("darwin", "Darwin", "arm64" if found[3] == "universal2" else found[3])
    if found := re.fullmatch(r"(?:manylinux_2_(\d\d?)|(manylinux(?:1|2010|2014))|linux)_(\w+)", name):
        accepted = _manylinux(int(found[1] or _LEGACY_GLIBC.get(found[2], 28)), found[3])
        return [*accepted, f"linux_{found[3]}"], _markers("linux", "Linux", found[3])
    if found := re.fullmatch(r"musllinux_1_(\d\d?)_(\w+)", name):
        accepted = [f"musllinux_1_{minor}_{found[2]}" for minor in range(int(found[1]), -1, -1)]
        return [*accepted, f"linux_{found[2]}"], _markers("linux", "Linux", found[2])
    raise UsageError(
        f"The platform {given} is not one that wheelguard knows.",
        "Use a wheel's tag, such as manylinux_2_28_x86_64, musllinux_1_2_aarch64, macosx_14_0_arm64 or "
        "win_amd64. For any other system, use --python or --all-platforms.",
    )
