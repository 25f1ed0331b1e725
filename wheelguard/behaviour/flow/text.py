"""Strings that are only partly known.

Each unknown piece is one character from planes that Unicode leaves unassigned. `HOLE` is any text. A
symbol is one particular unknown, such as a parameter or a temporary path, so equal symbols mean equal text.
"""

import functools
import re
from collections.abc import Iterable, Sequence

from wheelguard.behaviour.tables.patterns import CREDENTIAL_FILE, NOTABLE_HINT, STARTUP_FILE

HOLE = "\U00040000"
# Before a path: whatever that file holds.
CONTENT = "\U00040001"
_FIRST_SYMBOL = 0x40002
_SYMBOLS = 0xE0000 - _FIRST_SYMBOL
_UNKNOWN = re.compile("[\U00040000-\U000dffff]")

MOST_ALTERNATIVES = 8
LONGEST = 4096

# The texts that a value may be. Empty when nothing is known.
Texts = tuple[str, ...]


def symbol(number: int) -> str:
    return chr(_FIRST_SYMBOL + number % _SYMBOLS)


def is_constant(text: str) -> bool:
    return text.isascii() or (text < HOLE and _UNKNOWN.search(text) is None)


def fill(text: str, filler: str) -> str:
    return text if text.isascii() else _UNKNOWN.sub(filler, text)


def as_path(text: str) -> str:
    return text[:LONGEST].replace("\\", "/")


def basename(text: str) -> str:
    return as_path(text).rstrip("/").rpartition("/")[2]


def file_path(text: str) -> str:
    """The text as a path. Empty if it reads as a command or a sentence."""
    return "" if text.count(" ") > 4 or "\n" in text or "&&" in text else as_path(text)


def is_notable(text: str) -> bool:
    """Whether it names a credential file or a start-up file."""
    return len(text) > 3 and NOTABLE_HINT.search(text[-200:]) is not None and _is_notable(text[-200:])


@functools.lru_cache(maxsize=1 << 14)
def _is_notable(text: str) -> bool:
    path = file_path(text)
    return CREDENTIAL_FILE.search(path) is not None or STARTUP_FILE.search(path) is not None


def alternatives(texts: Iterable[str]) -> Texts:
    """The distinct texts. When there are too many, the notable paths are the ones kept."""
    distinct = tuple(dict.fromkeys(texts))
    if len(distinct) <= MOST_ALTERNATIVES:
        return distinct
    ranked = sorted((text for text in distinct if text != HOLE), key=lambda text: not is_notable(text))
    return (*ranked[: MOST_ALTERNATIVES - 1], HOLE)


def clipped(text: str) -> str:
    return text if len(text) <= LONGEST else text[: LONGEST - 257] + HOLE + text[-256:]


def concatenate(parts: Sequence[Texts], separator: str = "") -> Texts:
    built = (parts[0] if parts else ("",)) or (HOLE,)
    for part in parts[1:]:
        if len(built) == 1 and len(part) <= 1:
            built = (clipped(built[0] + separator + (part[0] if part else HOLE)),)
        else:
            built = alternatives(
                clipped(left + separator + right) for left in built for right in part or (HOLE,)
            )
    return built
