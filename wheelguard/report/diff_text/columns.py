"""Keeps text within a width."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator

import click

from wheelguard.report.style import Painter
from wheelguard.report.text_findings import INDENT
from wheelguard.support.inert import inert, visible

_SHELL_WORD = re.compile(r"""(?:[^\s'"\\]|\\.|'[^']*'|"[^"]*")+|\S+""")
_UNQUOTED = re.compile(r"""[^'"\\]*""")


def _wrapped(text: str, width: int, indent: str) -> list[str]:
    return textwrap.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False)


def labelled(label: str, lines: Iterable[str], paint: Painter, width: int) -> Iterator[str]:
    for line in lines:
        # Escaping can lengthen a line, so it comes first.
        for piece in _wrapped(inert(line), width - len(INDENT) - 3, "  "):
            yield paint(label.ljust(len(INDENT)), "bold" if label else "") + paint(piece)
            label = ""


def fitted(lines: Iterable[str], width: int) -> Iterator[str]:
    """Lines that are painted already. One that has to be wrapped loses its colour."""
    for line in lines:
        plain = click.unstyle(line)
        if len(plain) <= width:
            yield line
        else:
            yield from map(inert, _wrapped(plain, width - 3, INDENT))


def _is_value(word: str, before: str) -> bool:
    return before.startswith("-") and not word.startswith("-")


def command_lines(label: str, command: str, paint: Painter, width: int) -> list[str]:
    """A command, continued with backslashes so that a POSIX shell still takes it when pasted."""
    if os.name == "nt":
        return [paint(label + command)]
    lines, room = [label.rstrip()], width - len(" \\")
    words = _SHELL_WORD.findall(visible(command))
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        # An option stays with its value: a line that is copied alone must not take the backslash for one.
        needed = len(f" {word} {after}" if _is_value(after, word) else f" {word}")
        if len(lines[-1]) + needed > room and not _is_value(word, before):
            lines[-1] += " \\"
            lines.append(" ")
        lines[-1] += f" {word}"
        while len(lines[-1]) > room and _UNQUOTED.fullmatch(word):
            lines[-1:] = [lines[-1][:room] + "\\", lines[-1][room:]]
    return [paint(line) for line in lines]
