"""Splits METADATA or WHEEL into headers as Python's email parser does, keeping line numbers."""

import re

from msgspec import Struct

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_NAME = re.compile(r"[\x21-\x39\x3b-\x7e]*(?=:)")


class Header(Struct, frozen=True, gc=False):
    # In lower case.
    name: str
    value: str
    line: int


class Message(Struct, frozen=True):
    headers: list[Header]
    body: str
    body_line: int
    # Whether a plain blank line, or the end of the file, ends the headers. Parsers differ otherwise.
    ends_cleanly: bool

    def values(self, name: str) -> list[str]:
        return [header.value for header in self.headers if header.name == name]


def parse_headers(text: str) -> Message:
    found: list[tuple[str, list[str], int]] = []
    body_at, body_line, ends_cleanly = len(text), 0, True
    for number, match in enumerate(_LINE.finditer(text), start=1):
        line = match[1]
        if line.startswith((" ", "\t")):
            if found:
                found[-1][1].append(line)
        elif name := _NAME.match(line):
            found.append((name[0].lower(), [line[name.end() + 1 :]], number))
        elif not line.startswith("From "):
            body_at, body_line = (match.start(), number) if line else (match.end(), number + 1)
            ends_cleanly = not line and re.search(r"\r(?!\n)", text[: match.end()]) is None
            break
    headers = [Header(name, "\n".join(lines).strip(), number) for name, lines, number in found]
    return Message(headers, text[body_at:], body_line, ends_cleanly)
