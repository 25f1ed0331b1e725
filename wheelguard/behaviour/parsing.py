"""Decodes, searches and parses source as Python does, and no more of it than is needed."""

import ast
import codecs
import io
import re
import tokenize
import unicodedata
import warnings
from collections.abc import Iterator, Set
from functools import cached_property, lru_cache

from wheelguard.behaviour.budget import Budget, CostlyError, UnreadableError
from wheelguard.behaviour.dialects import GRAMMAR, syntax_failure
from wheelguard.behaviour.parse_cost import affordable
from wheelguard.model.release import Member, Release
from wheelguard.support.memory import came_near_the_limit

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_EXCERPT_WIDTH = 200
_READ_WIDTH = 1000
# A coding line whose decoder takes quadratic time. A newer `tokenize` tries it, so it is looked for first.
_SLOW_CODEC = re.compile(rb"(?im)^[ \t\f]*+#.*?coding[:=][ \t]*+[-_.]*+(punycode|idna)")
_WORD = re.compile(r"\w+")
_SPACED = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
# Where a name may stand, with NUL for the name. A pattern for each name would take longer to compile.
_ALONE = re.compile(r"\0(?![\w\0])(?<![\w\0]\0)")
AS_ATTRIBUTE = re.compile(r"(?:['\"]|\.[\s\\]*+)\0(?!\w)")

# Past this many names, one pass over the words of a text is quicker than a search for each.
_FEW_NAMES = 100


@lru_cache(maxsize=1)
def _encoded(line: str) -> bytes:
    """Columns count bytes. One long line may hold many acts."""
    return line.encode(errors="replace")


class SourceText:
    """Decoded text with LF line ends."""

    def __init__(self, text: str) -> None:
        self.text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def between(self, first: int, last: int, width: int | None = None) -> str:
        """Those lines, each cut to `width`. Many functions on one long line must not each cost all of it."""
        lines = self.lines[first - 1 : last]
        return "\n".join([line[:width] for line in lines] if width else lines)

    @cached_property
    def vocabulary(self) -> str:
        """Each word once. A search of this is several times quicker than one of the text."""
        return b" ".join(set(self.text.encode(errors="replace").translate(_SPACED).split())).decode()

    def lines_with(self, names: Set[str]) -> Iterator[tuple[int, str]]:
        """The lines that may hold one of the names, with their numbers."""
        text = self.text
        if len(names) > _FEW_NAMES or not (text.isascii() or unicodedata.is_normalized("NFKC", text)):
            yield from enumerate(self.lines, 1) if mentions(text, names) else ()
            return
        spans = {}
        for name in names:
            end = 0
            while (at := text.find(name, end)) >= 0:
                end = text.find("\n", at) + 1 or len(text) + 1
                spans[text.rfind("\n", 0, at) + 1] = end - 1
        number, counted = 1, 0
        for start, end in sorted(spans.items()):
            number, counted = number + text.count("\n", counted, start), start
            yield number, text[start:end]

    def excerpt(self, line: int, column: int = 0, last_line: int = 0) -> str:
        """A statement on one short line. On a long line it starts at the column, where the act is."""
        first, *rest = self.lines[line - 1 : max(line, min(last_line, line + 8))] or [""]
        if len(first) > _EXCERPT_WIDTH and column > _EXCERPT_WIDTH // 2:
            first = "… " + _encoded(first)[column : column + _READ_WIDTH].decode(errors="replace")
        text = " ".join(word for part in (first, *rest) for word in part[:_READ_WIDTH].split())
        return text if len(text) <= _EXCERPT_WIDTH else text[: _EXCERPT_WIDTH - 1] + "…"

    def parse(self) -> ast.Module:
        """The whole tree. Raises UnreadableError if it is not Python, or would cost too much."""
        text = affordable(self.text)
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(text, feature_version=GRAMMAR)
        except SyntaxError as error:
            raise syntax_failure(error) from None
        except (RecursionError, MemoryError):
            # Other files may have taken the memory, so that must end the work and not only skip this one.
            if came_near_the_limit():
                raise MemoryError from None
            raise CostlyError("it is nested too deeply") from None
        except ValueError as error:
            raise UnreadableError(f"it is not Python source: {error}") from None


def _decode_source(data: bytes) -> SourceText:
    """Honours the byte-order mark and the coding line, which can make a comment into code."""
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
    if data.count(b"\n") > Budget.LINES:
        raise UnreadableError(f"it holds more than {Budget.LINES:,} lines")
    # The interpreter finds a coding line among bytes that are not UTF-8, which `tokenize` refuses.
    head = b"\n".join(data.split(b"\n", 2)[:2])
    head = head if b"coding" in head else head[: len(codecs.BOM_UTF8)]
    head = re.sub(rb"[\x80-\xff](?<!^.)(?<!^\xef.)(?<!^\xef\xbb.)", b"?", head)
    if slow := _SLOW_CODEC.search(head):
        raise UnreadableError(f"its coding line names {slow[1].decode()}", 1)
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(head).readline)
        with warnings.catch_warnings(action="ignore"):
            # The interpreter does not check the bytes of a comment in a UTF-8 file.
            return SourceText(data.decode(encoding, "replace" if encoding.startswith("utf-8") else "strict"))
    except (SyntaxError, ValueError, LookupError) as error:
        raise UnreadableError(f"it cannot be decoded: {error}") from None


class _Sources(dict[str, SourceText]):
    """The latest texts by digest, since each is searched several times and both releases share most."""

    size = 0


_sources = _Sources()


def read_source(wheel: Release, member: Member, limit: int) -> SourceText:
    """A member's text. Raises UnreadableError if it is over `limit` bytes or cannot be decoded."""
    if member.size > limit:
        raise UnreadableError(
            f"it is larger than limits.source-size ({member.size:,} > {limit:,} bytes)",
            advice="Raise limits.source-size, or read the file and approve it.",
        )
    if (source := _sources.get(member.sha256)) is None:
        if _sources.size > Budget.KEPT_BYTES:
            _sources.clear()
            _sources.size = 0
        source = _sources[member.sha256] = _decode_source(wheel.read(member, limit))
        _sources.size += member.size
    return source


@lru_cache(maxsize=4)
def _words(text: str) -> frozenset[str]:
    """One text is often asked about several sets of names in a row."""
    return frozenset(
        text.encode().translate(_SPACED).decode().split() if text.isascii() else _WORD.findall(text)
    )


def mentioned(text: str, names: Set[str], place: re.Pattern[str] = _ALONE) -> Iterator[str]:
    """Those of the names that the text holds as whole words, or in another `place`."""
    if names and not text.isascii():
        # Python reads identifiers in this form.
        text = unicodedata.normalize("NFKC", text)
    if len(names) > _FEW_NAMES:
        return iter(_words(text) & names)
    return (name for name in names if name in text and place.search(text.replace(name, "\0")))


def mentions(text: str, names: Set[str], place: re.Pattern[str] = _ALONE) -> bool:
    return any(mentioned(text, names, place))
