"""Tells a script's strings and comments from its code, in one pass and with no grammar."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
# Each match skips plain code. Braces matter only inside a template's `${…}`, where they may end it.
_NEXT = re.compile(rf"""[^"'`/]*+({_STRING}|.)""", re.DOTALL)
_NEXT_IN_TEMPLATE = re.compile(rf"""[^"'`/{{}}]*+({_STRING}|.)""", re.DOTALL)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]++|\\.|\$(?!\{))*+", re.DOTALL)
_COMMENT = re.compile(r"//[^\n\u2028\u2029]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")
_REGEX = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/")
_LONGEST_REGEX = 20_000
_BEFORE_REGEX = re.compile(
    r"(?:^|[(,=:\[!&|?{};*%>~^]|(?<![+-])[+-]|(?<![\w$.])(?:return|typeof|case|in|of))$"
)
_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,5})\}|([0-7]{1,3})|(.))", re.S
)
_NAMED_ESCAPES = {"n": "\n", "r": "\n", "t": "\t", "\n": ""}
# A longer `//` comment is more likely the rest of a minified line, after a slash that was misread.
_LONGEST_LINE_COMMENT = 1000


class Script(NamedTuple):
    text: str
    # The text with comments, regular expressions and the inside of strings blanked. Offsets are the same.
    code: str
    # Where the inside of each string, or each stretch of a template's text, starts and ends.
    strings: dict[int, int]


def unescaped(raw: str) -> str:
    """A string's value."""

    def value(found: re.Match[str]) -> str:
        if found[5]:
            return _NAMED_ESCAPES.get(found[5], found[5])
        return chr(int(found[found.lastindex or 0], 8 if found[4] else 16))

    return _ESCAPE.sub(value, raw) if "\\" in raw else raw


class _Splitter:
    def __init__(self, text: str) -> None:
        self._text = text
        # For each open `${`, the number of braces open inside it.
        self._braces: list[int] = []
        # A slash that starts no regular expression is paid for by looking ahead, up to this much in all.
        self._lookahead = 4 * len(text) + _LONGEST_REGEX

    def spans(self) -> Iterator[tuple[int, int, bool]]:
        """Each span that is not code, and whether it is the inside of a string."""
        text, at = self._text, 0
        while found := (_NEXT_IN_TEMPLATE if self._braces else _NEXT).match(text, at):
            start, at = found.span(1)
            first = text[start]
            if first in "\"'":
                yield start + 1, at - (at - start > 1 and text[at - 1] == first), True
            elif first == "/":
                if end := self._end_of_slash(start):
                    yield start, (at := end), False
            elif first == "`" or self._ends_hole(first):
                end = _TEMPLATE_TEXT.match(text, at).end()  # type: ignore[union-attr]
                yield at, end, True
                at = end + 1
                if text.startswith("${", end):
                    self._braces.append(0)
                    at += 1

    def _ends_hole(self, brace: str) -> bool:
        self._braces[-1] += 1 if brace == "{" else -1
        return self._braces[-1] < 0 and self._braces.pop() < 0

    def _end_of_slash(self, start: int) -> int | None:
        text = self._text
        if text.startswith("/*", start) or text.startswith("//#", start):
            return _COMMENT.match(text, start).end()  # type: ignore[union-attr]
        if comment := _COMMENT.match(text, start, start + _LONGEST_LINE_COMMENT):
            return comment.end() if len(comment[0]) < _LONGEST_LINE_COMMENT else start + 2
        before = text[max(0, start - 16) : start].rstrip()[-7:]
        if self._lookahead < 0 or not _BEFORE_REGEX.search(before):
            return None
        if regex := _REGEX.match(text, start, start + _LONGEST_REGEX):
            return regex.end()
        line_end = text.find("\n", start, start + _LONGEST_REGEX)
        self._lookahead -= line_end - start if line_end >= 0 else _LONGEST_REGEX
        return None


def split(text: str) -> Script:
    code: list[str] = []
    strings, at = {}, 0
    for start, end, is_string in _Splitter(text).spans():
        code += (text[at:start], " " * (end - start))
        at = end
        if is_string:
            strings[start] = end
    return Script(text, "".join(code) + text[at:], strings)


def survivors(text: str) -> Iterator[tuple[str, int, int]]:
    """What minifying leaves as it was, each with its span: strings, and names too long to be a minifier's."""
    script = split(text)
    yield from ((text[start:end], start, end) for start, end in script.strings.items() if end > start)
    yield from (
        (each[0], *each.span()) for each in re.finditer(r"(?<![\w$])[A-Za-z_$][\w$]{3,}+", script.code)
    )
