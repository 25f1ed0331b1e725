"""Reads and parses source as the interpreter does, within bounds."""

import ast
import io
import re
import tokenize
import warnings
from functools import cached_property, lru_cache

from wheelguard.model.release import Member, Release

# The parser needs up to 1 kB for each token, so a size in bytes does not bound its memory.
MAX_TOKENS = 600_000
# Python 3.11 parses an f-string in time that grows with its fields times its length.
_MAX_FIELD_WORK = 2_000_000_000
_EXCERPT_WIDTH = 200
_READ_WIDTH = 1000
STRING = "|".join(
    rf"{quote * 3}(?:[^{quote}\\]++|\\.|{quote}(?!{quote * 2}))*+(?:{quote * 3})?"
    rf"|{quote}(?:[^{quote}\\\n]++|\\.)*+{quote}?"
    for quote in "'\""
)
_TOKEN = rf"(?P<formatted>(?i:[ft]r?|r[ft])(?:{STRING}))|{STRING}|#[^\n]*+|\w++|\S"
# Codecs whose decoders take quadratic time.
_SLOW_CODECS = frozenset({"punycode", "idna"})


class UnreadableError(Exception):
    """Why a file cannot be analysed."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason, line)
        self.reason = reason
        self.line = line


@lru_cache(maxsize=1)
def _encoded(line: str) -> bytes:
    """Columns count bytes. One long line may hold many acts."""
    return line.encode(errors="replace")


class Source:
    """Decoded text with LF line ends."""

    def __init__(self, text: str) -> None:
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def excerpt(self, line: int, column: int = 0, last_line: int = 0) -> str:
        """A statement on one short line. On a long line it starts at the column, where the act is."""
        first, *rest = self.lines[line - 1 : max(line, min(last_line, line + 8))] or [""]
        if len(first) > _EXCERPT_WIDTH and column > _EXCERPT_WIDTH // 2:
            first = "… " + _encoded(first)[column : column + _READ_WIDTH].decode(errors="replace")
        text = " ".join(word for part in (first, *rest) for word in part[:_READ_WIDTH].split())
        return text if len(text) <= _EXCERPT_WIDTH else text[: _EXCERPT_WIDTH - 1] + "…"

    def parse(self) -> ast.Module:
        self._refuse_costly()
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text)
        except SyntaxError as error:
            raise UnreadableError(
                f"it is not valid syntax for this Python: {error.msg}", error.lineno
            ) from None
        except (RecursionError, MemoryError):
            raise UnreadableError("it is nested too deeply") from None
        except ValueError as error:
            raise UnreadableError(f"it is not Python source: {error}") from None

    def _refuse_costly(self) -> None:
        if len(self.text) <= MAX_TOKENS and self.text.count("{") * len(self.text) <= _MAX_FIELD_WORK:
            return
        tokens = field_work = 0
        for token in re.finditer(_TOKEN, self.text, re.DOTALL):
            tokens += 1
            if formatted := token["formatted"]:
                tokens += len(formatted) // 2
                field_work += formatted.count("{") * len(formatted)
            if tokens > MAX_TOKENS:
                raise UnreadableError(f"it holds more than {MAX_TOKENS:,} tokens")
        if field_work > _MAX_FIELD_WORK:
            raise UnreadableError("it holds an f-string with too many fields")


def decode_source(data: bytes) -> Source:
    """Honours the byte-order mark and the coding line, which can make a comment into code."""
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # The interpreter finds a coding line among bytes that are not UTF-8, which `tokenize` refuses.
    head = re.sub(rb"(?<!^\xef\xbb)(?<!^\xef)(?<!^)[\x80-\xff]", b"?", b"\n".join(data.split(b"\n", 2)[:2]))
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(head).readline)
        if encoding.lower() in _SLOW_CODECS:
            raise UnreadableError(f"its coding line names {encoding}", 1)
        with warnings.catch_warnings(action="ignore"):
            # The interpreter does not check the bytes of a comment in a UTF-8 file.
            return Source(data.decode(encoding, "replace" if encoding.startswith("utf-8") else "strict"))
    except (SyntaxError, ValueError, LookupError) as error:
        raise UnreadableError(f"it cannot be decoded: {error}") from None


def read_source(wheel: Release, member: Member, limit: int) -> Source:
    if member.size > limit:
        raise UnreadableError(f"it is larger than limits.source-size ({member.size:,} > {limit:,} bytes)")
    return decode_source(wheel.read(member, limit))
