"""Colour and margins for terminals. Every piece of text passes through here, and comes out inert."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import click

from wheelguard.support.inert import inert
from wheelguard.support.wording import counted

# The margin in which labels stand.
INDENT = " " * 9
_USUAL_WIDTH = 110
_COLOURS = {
    "pass": "green",
    "fail": "red",
    "incomplete": "yellow",
    "error": "red",
    "warning": "yellow",
    "note": "cyan",
    "added": "green",
    "removed": "red",
}


class Painter(NamedTuple):
    """Escapes text for a terminal, and colours it if `colour`."""

    colour: bool
    # No labelled line is wider. With 0, a long word such as a URL stays whole.
    width: int = 0

    def __call__(self, text: str, role: str = "") -> str:
        """`role` is a verdict, a level, `added`, `removed`, `bold` or `dim`."""
        text = inert(text)
        if not self.colour or not role:
            return text
        is_bold = role in ("bold", "pass", "fail", "incomplete", "error")
        return click.style(text, fg=_COLOURS.get(role), bold=is_bold or None, dim=role == "dim" or None)

    @property
    def room(self) -> int:
        """The columns that a line has beside the margin."""
        return self.width - len(INDENT) if self.width else _USUAL_WIDTH

    def labelled(self, label: str, lines: Iterable[str]) -> Iterator[str]:
        """The lines, wrapped, with the label in the margin of the first."""
        wrapper = textwrap.TextWrapper(
            self.width - len(INDENT) - 3 if self.width else _USUAL_WIDTH,
            subsequent_indent="  ",
            break_long_words=bool(self.width),
            break_on_hyphens=False,
        )
        for line in lines:
            # Escaping can lengthen a line, so it comes first where the width is a limit.
            for piece in wrapper.wrap(inert(line) if self.width else line):
                yield self(label.ljust(len(INDENT)), "bold" if label else "") + self(piece)
                label = ""


def at_most(lines: list[str], most: int) -> list[str]:
    """The first `most` lines, and one that counts the rest."""
    rest = f"and {counted(len(lines) - most, 'more line')}; --format json has them all"
    return lines if len(lines) <= most else [*lines[:most], rest]


def packed(phrases: Iterable[str], width: int) -> list[str]:
    """As many whole phrases on each line as fit, so that a search of a log finds each."""
    lines: list[str] = []
    for phrase in phrases:
        if lines and len(joined := f"{lines[-1]}; {phrase}") <= width:
            lines[-1] = joined
        else:
            lines.append(phrase)
    return lines


def paragraphs(blocks: Iterable[list[str]]) -> str:
    """The blocks that have any line, with an empty line between them."""
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
