"""Tells a script's strings and comments from its code, in one pass and with no grammar."""

import re
from collections.abc import Generator, Iterator
from typing import NamedTuple

_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
# Each match skips plain code. Braces matter only inside a template's `${…}`, where they may end it.
_NEXT = re.compile(rf"""[^"'`/]*+({_STRING}|.)""", re.DOTALL)
_NEXT_IN_TEMPLATE = re.compile(rf"""[^"'`/{{}}]*+({_STRING}|.)""", re.DOTALL)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]++|\\.|\$(?!\{))*+", re.DOTALL)
_COMMENT = re.compile(r"//[^\n\u2028\u2029]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")
_REGEX = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/")
_LONGEST_REGEX, _LONGEST_DOUBTED_REGEX = 20_000, 500
_REST_OF_LINE = re.compile(r"[^\n\u2028\u2029]*+")
_BEFORE_REGEX = re.compile(
    r"(?:^|[(,=:\[!&|?{;*%>~^/]|\.\.\.|(?<![+-])[+-]|\+{3}|-{3}"
    r"|(?<![\w$.#])(?<!\. )(?:return|typeof|case|in|instanceof|else|do|void|delete|throw|new|default))$"
)
# After these only the grammar tells a regular expression from a division.
_BEFORE_EITHER = re.compile(r"(?:[)}<]|(?<![\w$.])(?:of|yield|await))$")
_USED_AS_REGEX = re.compile(r"[dgimsuvy]*+\s*+\.(?:test|exec|source|flags|lastIndex)\b|[dgimsuvy]*+\[Symbol")
# Each comments out the rest of its line in some kinds of script, and not in others.
_MAYBE_COMMENT = re.compile(r"<!--|-->|\A#!")
_DASHES = re.compile(r"--(?:(?<=<!--)|(?=>))")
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
    def __init__(self, text: str, *, is_one_line: bool = False) -> None:
        self._text, self._is_one_line = text, is_one_line
        # For each open `${`, the number of braces open inside it.
        self._braces: list[int] = []
        # A slash that starts no regular expression is paid for by looking ahead, up to this much in all.
        # Doubtful slashes have their own account.
        self._lookahead = dict.fromkeys((True, False), 4 * len(text) + _LONGEST_REGEX)
        # The end of the code so far, less comments, and how far that goes.
        self._before, self._before_end = "", 0

    def spans(self) -> Iterator[tuple[int, int, bool]]:
        """Each span that is not code, and whether it is the inside of a string."""
        text, at = self._text, 0
        next_mark = len(text) if self._is_one_line else self._next_mark(0)
        while found := (_NEXT_IN_TEMPLATE if self._braces else _NEXT).match(text, at):
            start, at = found.span(1)
            first = text[start]
            if next_mark < start:
                if mark := self._maybe_comment(found.start(), start):
                    at = yield from self._doubted_line(mark)
                    continue
                next_mark = self._next_mark(start)
            if first in "\"'":
                yield start + 1, at - (at - start > 1 and text[at - 1] == first), True
            elif first == "/":
                at = yield from self._from_slash(start)
            elif first == "`" or self._ends_hole(first):
                end = _TEMPLATE_TEXT.match(text, at).end()  # type: ignore[union-attr]
                yield at, end, True
                at = end + 1
                if text.startswith("${", end):
                    self._braces.append(0)
                    at += 1

    def _next_mark(self, start: int) -> int:
        """No `_MAYBE_COMMENT` starts before this place. A literal is found many times as fast."""
        if start == 0 and self._text.startswith("#!"):
            return 0
        found = _DASHES.search(self._text, start)
        return max(start, found.start() - len("<!")) if found else len(self._text)

    def _maybe_comment(self, start: int, end: int) -> int | None:
        for mark in _MAYBE_COMMENT.finditer(self._text, start, end):
            # In `a-->0` it is code.
            if mark[0] != "-->" or not re.match(r"[\w$\])]", self._text[mark.start() - 1 : mark.start()]):
                return mark.end()
        return None

    def _doubted_line(self, start: int) -> Generator[tuple[int, int, bool], None, int]:
        """What may be a comment is read as code, but nothing that opens in it reaches the next line."""
        end = _REST_OF_LINE.match(self._text, start).end()  # type: ignore[union-attr]
        for begin, stop, is_string in _Splitter(self._text[start:end], is_one_line=True).spans():
            yield start + begin, start + stop, is_string
        return end

    def _ends_hole(self, brace: str) -> bool:
        self._braces[-1] += 1 if brace == "{" else -1
        return self._braces[-1] < 0 and self._braces.pop() < 0

    def _code_before(self, at: int) -> str:
        plain = self._text[self._before_end : at].rstrip()
        self._before, self._before_end = (self._before + plain[-16:])[-16:], at
        return self._before

    def _from_slash(self, start: int) -> Generator[tuple[int, int, bool], None, int]:
        """The comment or the regular expression that starts there, if one does. It returns where to go on."""
        text, before = self._text, self._code_before(start)
        is_bounded = not text.startswith(("/*", "//#"), start)
        if comment := _COMMENT.match(text, start, start + _LONGEST_LINE_COMMENT if is_bounded else len(text)):
            if is_bounded and len(comment[0]) >= _LONGEST_LINE_COMMENT:
                return start + 2 if self._is_one_line else (yield from self._doubted_line(start + 2))
            self._before, self._before_end = before, comment.end()
            yield start, comment.end(), False
            return comment.end()
        if not (end := self._end_of_regex(start, before)):
            return start + 1
        self._before, self._before_end = "0", end
        yield start, end, False
        return end

    def _end_of_regex(self, start: int, before: str) -> int | None:
        text, is_sure = self._text, bool(_BEFORE_REGEX.search(before))
        if self._lookahead[is_sure] < 0 or not (is_sure or _BEFORE_EITHER.search(before)):
            return None
        reach = _LONGEST_REGEX if is_sure else _LONGEST_DOUBTED_REGEX
        regex = _REGEX.match(text, start, start + reach)
        if regex and (is_sure or _USED_AS_REGEX.match(text, regex.end())):
            return regex.end()
        end = regex.end() if regex else text.find("\n", start, start + reach)
        self._lookahead[is_sure] -= end - start if end >= 0 else reach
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
