"""Globs that are anchored at both ends of a path, matched without backtracking over folders."""

import fnmatch
import functools
import re

_Step = re.Pattern[str] | None


@functools.lru_cache(maxsize=1024)
def _steps(pattern: str) -> tuple[_Step, ...]:
    """A pattern for each folder level, and None for `**`."""
    parts = pattern.replace("\\", "/").split("/")
    if parts[-1] in ("", "**"):
        parts[-1:] = ["**", "*"]
    return tuple(
        None if part == "**" else re.compile(fnmatch.translate(part), re.IGNORECASE)
        for part in parts
        if part not in ("", ".")
    )


def glob_matches(pattern: str, path: str) -> bool:
    """`*`, `?` and `[…]` stay within one name, `**/` is any number of folders, and case is ignored."""
    names = path.split("/")
    # How many of the path's names the steps so far can have used up.
    reached = [0]
    for step in _steps(pattern):
        if step is None:
            reached = list(range(reached[0], len(names)))
        else:
            reached = [used + 1 for used in reached if used < len(names) and step.match(names[used])]
        if not reached:
            return False
    return reached[-1] == len(names)
