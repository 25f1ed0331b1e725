"""What a wheel's file name says, read without trusting it."""

import itertools
import re

from msgspec import Struct
from packaging.version import InvalidVersion, Version

from wheelguard.support.names import normalise

_PROJECT = re.compile(r"[A-Za-z0-9](?:[\w.]*[A-Za-z0-9])?", re.ASCII)


class WheelName(Struct, frozen=True):
    # Normalised. With a name that is not `valid`, a best guess.
    name: str
    version: str
    # Each as `python-abi-platform`.
    tags: frozenset[str]
    valid: bool


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except (InvalidVersion, ValueError):
        return None


def same_version(first: str, second: str) -> bool:
    # Old tools wrote `_` for every `+`, `!` and `-` of a version in a file's or a folder's name.
    if re.sub(r"[+!-]", "_", first) == re.sub(r"[+!-]", "_", second):
        return True
    parsed = parse_version(first)
    return parsed is not None and parsed == parse_version(second)


def expand_tags(compressed: str) -> frozenset[str]:
    """`py2.py3-none-any` as its two tags."""
    parts = (part.split(".")[:32] for part in compressed.lower().split("-")[:3])
    return frozenset("-".join(tag) for tag in itertools.product(*parts))


def split_filename(filename: str) -> WheelName:
    is_wheel = filename.lower().endswith(".whl")
    parts = (filename[:-4] if is_wheel else filename).split("-")
    shaped = is_wheel and (len(parts) == 5 or (len(parts) == 6 and parts[2][:1].isdigit())) and all(parts)
    if not shaped:
        return WheelName(normalise(parts[0]) or filename, "", frozenset(), False)
    version = parse_version(parts[1]) or parse_version(parts[1].replace("_", "-"))
    valid = version is not None and _PROJECT.fullmatch(parts[0]) is not None
    return WheelName(normalise(parts[0]), str(version or parts[1]), expand_tags("-".join(parts[-3:])), valid)
