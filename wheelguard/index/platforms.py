"""What `--platform` stands for: the platform tags that such a machine accepts, and its marker values."""

import re

from packaging import tags

from wheelguard.errors import UsageError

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


def describe_platform(given: str) -> tuple[list[str], dict[str, str]]:
    """The platform tags, best first, and the marker values."""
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
