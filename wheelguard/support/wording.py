"""Small pieces of English that messages share."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def nearest(word: str, valid: Iterable[str]) -> str:
    """The valid spelling that is closest to a mistyped word."""
    import difflib

    return difflib.get_close_matches(word.lower(), list(valid), n=1, cutoff=0)[0]
