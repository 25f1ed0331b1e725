"""How installers and file systems read a member's path."""

import re
import unicodedata

from wheelguard.model.release import Member

COMMAND_GROUPS = ("console_scripts", "gui_scripts")
_COMMAND = re.compile(r"[^/]+\.data/(?:scripts|data/(?:local/)?(?i:bin|scripts))/(.+)")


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
