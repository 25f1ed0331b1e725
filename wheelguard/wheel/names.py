"""What a wheel's file name says, and how installers and file systems read a member's path."""

import functools
import re
import unicodedata

from msgspec import Struct

from wheelguard.model.release import Member
from wheelguard.support.names import is_wheel_name, normalise, sdist_stem
from wheelguard.support.versions import expand_tags, identify_sdist, parse_version

_PROJECT = re.compile(r"[A-Za-z0-9](?:[\w.]*[A-Za-z0-9])?", re.ASCII)
COMMAND_GROUPS = ("console_scripts", "gui_scripts")
_COMMAND = re.compile(r"[^/]+\.data/(?:scripts|data/(?:local/)?(?i:bin|scripts))/(.+)")


class WheelName(Struct, frozen=True):
    # Normalised. With a name that is not `valid`, a best guess.
    name: str
    version: str
    # Each as `python-abi-platform`.
    tags: frozenset[str]
    valid: bool


@functools.lru_cache(maxsize=256)
def split_filename(filename: str) -> WheelName:
    """Never raises: a name that is no wheel's and no sdist's gives a guess. An sdist has no tags."""
    if sdist := identify_sdist(filename):
        return WheelName(sdist[0], str(sdist[1]), frozenset(), True)
    is_wheel = filename.lower().endswith(".whl")
    parts = (filename[:-4] if is_wheel else filename).split("-")
    shaped = is_wheel and (len(parts) == 5 or (len(parts) == 6 and parts[2][:1].isdigit())) and all(parts)
    if not shaped:
        return WheelName(normalise(parts[0]) or filename, "", frozenset(), False)
    version = parse_version(parts[1]) or parse_version(parts[1].replace("_", "-"))
    valid = version is not None and _PROJECT.fullmatch(parts[0]) is not None
    return WheelName(normalise(parts[0]), str(version or parts[1]), expand_tags("-".join(parts[-3:])), valid)


def is_source_name(filename: str) -> bool:
    """Whether the file is to be read as an sdist. A baseline that was saved as `old.zip` is a wheel."""
    if filename.lower().endswith(".zip"):
        return split_filename(filename).valid
    return sdist_stem(filename) is not None


def is_release_name(filename: str) -> bool:
    """Whether an installer that looks into a folder may take the file."""
    return is_wheel_name(filename) or identify_sdist(filename) is not None


def command_name(member: Member) -> str | None:
    """Its name in the environment's folder of commands, if that is where it lands."""
    found = _COMMAND.fullmatch(member.install_path) if member.site_path is None else None
    return found[1] if found else None


def tidy(name: str) -> str:
    """The path with no empty or `.` folders."""
    return "/".join(part for part in name.split("/") if part not in ("", "."))


def fold(path: str) -> str:
    """The path as Windows and macOS compare it: no case, no trailing dot or space, no stream name."""
    if path.isascii() and ":" not in path and " " not in path and "./" not in path and path[-1:] != ".":
        return path.lower()
    parts = unicodedata.normalize("NFC", path).casefold().split("/")
    return "/".join(part.partition("::")[0].rstrip(". ") for part in parts)
