"""What a reader sees in one text, and how its place is shown."""

import bisect
import codecs
import re
from typing import NamedTuple

from wheelguard.model.exposure import ExposureKind

_WHOLE_LINE = 200
_BEFORE, _AFTER = 60, 100
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class UnfinishedError(Exception):
    """A reader had to stop. Its text says why, to follow "because". What it saw until then stands."""


class Sighting(NamedTuple):
    """One use of something at a span of a text. Whether it is new is for the survey to say."""

    kind: ExposureKind
    value: str
    start: int
    end: int
    # What it acts on, in a form that a rebuild leaves alone. Another target is another use.
    target: str = ""
    # Honest releases add such uses daily, so it is only listed.
    quiet: bool = False

    def moved(self, by: int) -> "Sighting":
        return self._replace(start=self.start + by, end=self.end + by)

    def at(self, start: int, end: int) -> "Sighting":
        """For what was seen in decoded text: the span of what it was decoded from."""
        return self._replace(start=start, end=end)


def as_text(data: bytes) -> str:
    """The same text however it was saved."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    text = data.decode(encoding, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def blank(found: re.Match[str]) -> str:
    """For `sub`: spaces in place of a match, so that every offset stays."""
    return " " * len(found[0])


def line_around(text: str, start: int, end: int, reach: int) -> tuple[str, str]:
    """What stands before and after a span on its line, up to `reach` characters of each."""
    return text[max(0, start - reach) : start].rpartition("\n")[2], text[end : end + reach].partition("\n")[0]


def excerpt(text: str, start: int, end: int) -> str:
    """The line that holds a span, or of a long line the part around it."""
    end = min(end, start + _WHOLE_LINE)
    before, after = line_around(text, start, end, _WHOLE_LINE + 1)
    if len(before) + end - start + len(after) > _WHOLE_LINE:
        # A cut inside a URL would part a password from the `://` and `@` by which it is masked.
        if len(before) > _BEFORE:
            before = "…" + re.sub(r"^[\w.~%:+=!/@-]*@", "", before[-_BEFORE:])
        if len(after) > _AFTER:
            after = re.sub(r"(?<=://)[\w.~%:+=!-]*$", "", after[:_AFTER]) + "…"
    return " ".join((before + text[start:end] + after).split())


class Lines:
    """The line of any offset in a text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._offsets, self._lines = [0], [1]

    def number(self, offset: int) -> int:
        """It counts on from the nearest earlier answer, so offsets in order cost one pass in all."""
        at = bisect.bisect_right(self._offsets, offset)
        line = self._lines[at - 1] + self._text.count("\n", self._offsets[at - 1], offset)
        self._offsets.insert(at, offset)
        self._lines.insert(at, line)
        return line


def outline(code: str) -> str:
    """Code less its layout, its numbers and its short names, which a minifier picks anew on each run."""
    return "".join(re.sub(r"(?<![\w$])(?:[\w$]{1,3}|\d++)(?![\w$])", "_", code).split())
