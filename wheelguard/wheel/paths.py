"""Member names that are unsafe, or that some file systems read as another name."""

import re
import unicodedata

from wheelguard.model.release import Fault
from wheelguard.wheel.faults import fault

_UNSAFE = (
    (r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", "Its name holds a control character."),
    (r"\\", "Its name holds a backslash, which is a folder separator on Windows alone."),
    (r"^/|^$", "Its path is absolute or empty."),
    (r"(?:^|/)[A-Za-z]:", "Its path names a Windows drive."),
    (r"(?:^|/)\.\.[. ]*(?:/|$)", "Its path climbs out of its folder with `..`."),
    (r"(?:^|/)\.$", "It is a file with a folder's name."),
)
# Nearly every name is of this form, and needs no closer look.
_PLAIN = re.compile(r"(?:\.?[\w+@=,~-][\w.+@=,~-]*+(?:/|\Z))++", re.ASCII)


def is_plain(name: str) -> bool:
    return _PLAIN.fullmatch(name) is not None


def tidy(name: str) -> str:
    """The path with no empty or `.` folders."""
    return "/".join(part for part in name.split("/") if part not in ("", "."))


def check_name(name: str) -> list[Fault]:
    faults = [fault("unsafe-path", message, name) for pattern, message in _UNSAFE if re.search(pattern, name)]
    tidied = tidy(name)
    if faults or tidied == name.removesuffix("/"):
        return faults
    top = tidied.partition("/")[0]
    if top.endswith((".data", ".dist-info")) and not name.startswith(f"{top}/"):
        message = f"Only some installers see that it is inside {top}."
        return [fault("ambiguous-name", message, name, expected=tidied)]
    return [fault("untidy-path", "Its path holds an empty or `.` folder.", name, expected=tidied)]


def fold(path: str) -> str:
    """The path as Windows and macOS compare it: no case, no trailing dot or space, no stream name."""
    if path.isascii() and ":" not in path and " " not in path and "./" not in path and path[-1:] != ".":
        return path.lower()
    parts = unicodedata.normalize("NFC", path).casefold().split("/")
    return "/".join(part.partition("::")[0].rstrip(". ") for part in parts)
