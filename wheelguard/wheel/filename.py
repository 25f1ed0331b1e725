"""What a wheel's file name says, read without trusting it."""

import re

from msgspec import Struct

from wheelguard.support.names import normalise
from wheelguard.support.versions import expand_tags, parse_version

_PROJECT = re.compile(r"[A-Za-z0-9](?:[\w.]*[A-Za-z0-9])?", re.ASCII)


class WheelName(Struct, frozen=True):
    # Normalised. With a name that is not `valid`, a best guess.
    name: str
    version: str
    # Each as `python-abi-platform`.
    tags: frozenset[str]
    valid: bool


def split_filename(filename: str) -> WheelName:
    is_wheel = filename.lower().endswith(".whl")
    parts = (filename[:-4] if is_wheel else filename).split("-")
    shaped = is_wheel and (len(parts) == 5 or (len(parts) == 6 and parts[2][:1].isdigit())) and all(parts)
    if not shaped:
        return WheelName(normalise(parts[0]) or filename, "", frozenset(), False)
    version = parse_version(parts[1]) or parse_version(parts[1].replace("_", "-"))
    valid = version is not None and _PROJECT.fullmatch(parts[0]) is not None
    return WheelName(normalise(parts[0]), str(version or parts[1]), expand_tags("-".join(parts[-3:])), valid)
