"""Colour for terminals. Every piece of text passes through here, and comes out inert."""

import click

from wheelguard.support.inert import inert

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


class Painter:
    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, text: str, role: str = "") -> str:
        """`role` is a verdict, a level, `added`, `removed`, `bold` or `dim`."""
        text = inert(text)
        if not self._colour or not role:
            return text
        is_bold = role in ("bold", "pass", "fail", "incomplete", "error")
        return click.style(text, fg=_COLOURS.get(role), bold=is_bold or None, dim=role == "dim" or None)
