"""Parses a file without its functions' bodies, and each body only when it is called.

Most of a file is bodies that an upgrade never reaches. The split is made by a pattern, not by the parser,
so it is used only for files that the baseline vouches for, and any doubt falls back on a full parse.
"""

import ast
import functools
import re

from wheelguard.behaviour.source import STRING, Source, UnreadableError


@functools.cache
def _pattern() -> re.Pattern[str]:
    skipped = rf"{STRING}|#[^\n]*+"
    brackets = rf"\((?:[^()'\"#]++|{skipped})*+\)"
    for _ in range(3):
        brackets = rf"\((?:[^()'\"#]++|{skipped}|{brackets})*+\)"
    header = rf"(?:async )?def \w++{brackets}(?:[^:#\n'\"]++|{STRING})*+:[ \t]*+(?:#[^\n]*+)?(?=\n)"
    blank = r"(?:\n[ \t]*+(?:#[^\n]*+)?(?=\n))*+"
    line = rf"{blank}\n(?P=indent)[ \t](?:[^\n'\"#]++|{skipped})*+"
    return re.compile(rf"\n(?P<indent>[ \t]*+){header}(?P<body>(?:{line})++)|{skipped}", re.DOTALL)


def _without_body(found: re.Match[str]) -> str:
    body = found["body"]
    if body is None:
        return found[0]
    # The lines keep their numbers.
    return found[0][: -len(body)] + "\n" * body.count("\n") + found["indent"] + " pass"


def parse_outline(source: Source) -> ast.Module | None:
    """The tree with `pass` for the body of each function that is in no other. None if that fails."""
    try:
        return Source(_pattern().sub(_without_body, source.text)).parse()
    except UnreadableError:
        return None


def parse_definition(source: Source, first: int, last: int) -> ast.stmt | None:
    """The function on these lines, with its true positions."""
    lines = source.lines[first - 1 : last]
    indented = lines[0][:1].isspace()
    before = "\n" * (first - 2) + "if 1:\n" if indented else "\n" * (first - 1)
    try:
        body = Source(before + "\n".join(lines)).parse().body
    except UnreadableError:
        return None
    return body[0].body[0] if isinstance(body[0], ast.If) else body[0]
