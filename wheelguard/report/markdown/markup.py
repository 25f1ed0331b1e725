"""Writes untrusted text into Markdown so that it stays text.

A backslash does not stop GitHub from mentioning a user or linking an issue, and a code span does.
So every word that is more than letters and digits goes into one.
"""

import re
from collections.abc import Iterable

from wheelguard.support.inert import inert, shorten

_LONGEST = 600
_PLAIN_WORD = re.compile(r"[^\W_]+(?:[-',][^\W_]+)*|[→…]")
# A word or a phrase in backticks, apart from the bracket before it and the stops after it.
_WORD = re.compile(r"(\(?)(`[^`\s][^`]*`|\S+?)(\)?[.,;:]?)(?= |$)")
_TICKS = re.compile(r"`+")


def _ticks_around(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _TICKS.findall(text))])


def code(text: str) -> str:
    """The text as a code span that it cannot end."""
    text = inert(shorten(text, _LONGEST)).strip()
    ticks, padding = _ticks_around(text, 1), " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else ""


def _word(found: re.Match[str]) -> str:
    opening, word, closing = found.groups()
    if _PLAIN_WORD.fullmatch(word):
        return found[0]
    if word.count("(") > word.count(")") and closing.startswith(")"):
        word, closing = word + ")", closing[1:]
    return opening + code(word[1:-1] if len(word) > 2 and word[0] == word[-1] == "`" else word) + closing


def prose(text: str) -> str:
    """The text on one line, with each word that could act as markup in a code span."""
    return _WORD.sub(_word, " ".join(inert(shorten(text, _LONGEST)).split()))


def table_row(*cells: str) -> str:
    """Parsers disagree on a pipe that follows a backslash, so that one is spelled out."""
    escaped = (cell.replace("\\|", r"\\x7c").replace("|", r"\|") for cell in cells)
    return f"| {' | '.join(escaped)} |"


def table_head(*labels: str) -> str:
    return f"{table_row(*labels)}\n|{'---|' * len(labels)}"


def fenced(language: str, lines: Iterable[str], indent: str = "") -> str:
    """The lines as a code block that none of them can end."""
    body = [inert(line) for line in lines]
    fence = _ticks_around("\n".join(body), 3)
    return "\n".join(indent + line for line in (fence + language, *body, fence))
