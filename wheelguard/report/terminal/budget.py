"""Fits a text report into a number of lines by saying less of what matters least."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum

import click

from wheelguard.report.style import INDENT
from wheelguard.support.inert import inert

Blocks = list[list[str]]
ONE_UPGRADE = 60
MANY_UPGRADES = 120


class Brevity(IntEnum):
    """What is shortened. Each step includes those before it, and none drops an error or a new host."""

    NOTHING = 0
    # Notes are only named.
    NOTES = 1
    # Among many packages, changes to requirements and metadata are left to the findings.
    REQUIREMENTS = 2
    # Of a kind that is listed with no warning, a few have their place and the rest are only named.
    PLACES = 3
    # A warning has its message and one place.
    WARNINGS = 4
    # What is listed with no warning is run together, without places.
    LISTED = 5
    # Among many packages, a long list of anything but hosts is cut short.
    NAMES = 6
    # Packages with nothing to tell are run together.
    QUIET = 7


def height(blocks: Iterable[list[str]]) -> int:
    """With an empty line between blocks."""
    return sum(len(block) + 1 for block in blocks if block) - 1


def fullest(lay_out: Callable[[Brevity], Blocks], most: int) -> tuple[Brevity, Blocks]:
    """The first layout of at most that many lines, or else the briefest."""
    for brevity in Brevity:
        if height(blocks := lay_out(brevity)) <= most:
            break
    return brevity, blocks


def wrapped(lines: Iterable[str], width: int) -> Iterator[str]:
    """Lines that are painted already. One that has to be wrapped loses its colour. 0 wraps nothing."""
    for line in lines:
        plain = click.unstyle(line)
        if not width or len(plain) <= width:
            yield line
        else:
            yield from map(
                inert, textwrap.wrap(plain, width - 3, subsequent_indent=INDENT, break_on_hyphens=False)
            )
