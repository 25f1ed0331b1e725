"""Decodes, searches and parses source as Python does, and no more of it than is needed."""

import ast
import io
import re
import tokenize
import unicodedata
import warnings
from collections import OrderedDict
from collections.abc import Callable, Container, Iterator, Set
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.dialects import GRAMMAR, STRING, syntax_failure
from wheelguard.model.release import Member, Release

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_EXCERPT_WIDTH = 200
_READ_WIDTH = 1000
_TOKEN = rf"(?P<formatted>(?i:[ft]r?|r[ft])(?:{STRING}))|{STRING}|#[^\n]*+|\w++|\S"
# A coding line whose decoder takes quadratic time. A newer `tokenize` tries it, so it is looked for first.
_SLOW_CODEC = re.compile(rb"(?im)^[ \t\f]*+#.*?coding[:=][ \t]*+[-_.]*+(punycode|idna)")
_WORD = re.compile(r"\w+")
_SPACED = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
# Where a name may stand, with NUL for the name. A pattern for each name would take longer to compile.
_ALONE = re.compile(r"\0(?![\w\0])(?<![\w\0]\0)")
AS_ATTRIBUTE = re.compile(r"\0(?!\w)(?<=[.'\"]\0)")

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

    @cached_property
    def vocabulary(self) -> str:
        """Each word once. A search of this is several times quicker than one of the text."""
        return b" ".join(set(self.text.encode(errors="replace").translate(_SPACED).split())).decode()

    def excerpt(self, line: int, column: int = 0, last_line: int = 0) -> str:
        """A statement on one short line. On a long line it starts at the column, where the act is."""
        first, *rest = self.lines[line - 1 : max(line, min(last_line, line + 8))] or [""]
        if len(first) > _EXCERPT_WIDTH and column > _EXCERPT_WIDTH // 2:
            first = "… " + _encoded(first)[column : column + _READ_WIDTH].decode(errors="replace")
        text = " ".join(word for part in (first, *rest) for word in part[:_READ_WIDTH].split())
        return text if len(text) <= _EXCERPT_WIDTH else text[: _EXCERPT_WIDTH - 1] + "…"

    def parse(self) -> ast.Module:
        """The whole tree. Raises UnreadableError if it is not Python, or would cost too much."""
        self._refuse_costly()
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text, feature_version=GRAMMAR)
        except SyntaxError as error:
            raise syntax_failure(error) from None
        except (RecursionError, MemoryError):
            raise UnreadableError("it is nested too deeply") from None
        except ValueError as error:
            raise UnreadableError(f"it is not Python source: {error}") from None

    def _refuse_costly(self) -> None:
        if len(self.text) <= Budget.TOKENS and self.text.count("{") * len(self.text) <= Budget.FIELD_WORK:
            return
        tokens = field_work = 0
        for token in re.finditer(_TOKEN, self.text, re.DOTALL):
            tokens += 1
            if formatted := token["formatted"]:
                tokens += len(formatted) // 2
                field_work += formatted.count("{") * len(formatted)
            if tokens > Budget.TOKENS:
                raise UnreadableError(f"it holds more than {Budget.TOKENS:,} tokens")
        if field_work > Budget.FIELD_WORK:
            raise UnreadableError("it holds an f-string with too many fields")


def _decode_source(data: bytes) -> SourceText:
    """Honours the byte-order mark and the coding line, which can make a comment into code."""
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
    # The interpreter finds a coding line among bytes that are not UTF-8, which `tokenize` refuses.
    head = re.sub(rb"(?<!^\xef\xbb)(?<!^\xef)(?<!^)[\x80-\xff]", b"?", b"\n".join(data.split(b"\n", 2)[:2]))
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
        raise UnreadableError(f"it is larger than limits.source-size ({member.size:,} > {limit:,} bytes)")
    if (source := _sources.get(member.sha256)) is None:
        if _sources.size > Budget.KEPT_BYTES:
            _sources.clear()
            _sources.size = 0
        source = _sources[member.sha256] = _decode_source(wheel.read(member, limit))
        _sources.size += member.size
    return source


def mentioned(text: str, names: Set[str], place: re.Pattern[str] = _ALONE) -> Iterator[str]:
    """Those of the names that the text holds as whole words, or in another `place`."""
    if names and not text.isascii():
        # Python reads identifiers in this form.
        text = unicodedata.normalize("NFKC", text)
    if len(names) > _FEW_NAMES:
        return (word for word in _WORD.findall(text) if word in names)
    return (name for name in names if name in text and place.search(text.replace(name, "\0")))


def mentions(text: str, names: Set[str], place: re.Pattern[str] = _ALONE) -> bool:
    return any(mentioned(text, names, place))


@cache
def _function_pattern() -> re.Pattern[str]:
    skipped = rf"{STRING}|#[^\n]*+"
    brackets = rf"\((?:[^()'\"#]++|{skipped})*+\)"
    for _ in range(3):
        brackets = rf"\((?:[^()'\"#]++|{skipped}|{brackets})*+\)"
    header = rf"(?:async )?def \w++{brackets}(?:[^:#\n'\"]++|{STRING})*+:[ \t]*+(?:#[^\n]*+)?(?=\n)"
    blank = r"(?:\n[ \t]*+(?:#[^\n]*+)?(?=\n))*+"
    line = rf"{blank}\n(?P=indent)[ \t](?:[^\n'\"#]++|{skipped})*+"
    return re.compile(rf"\n(?P<indent>[ \t]*+){header}(?P<body>(?:{line})++)|{skipped}", re.DOTALL)


def _without_body(found: re.Match[str]) -> str:
    body = found["body"]
    if body is None:
        return found[0]
    # The lines keep their numbers.
    return found[0][: -len(body)] + "\n" * body.count("\n") + found["indent"] + " pass"


def parse_outline(source: SourceText) -> ast.Module | None:
    """The tree with `pass` for the body of each function that is in no other. None if that fails.

    Most of a file is bodies that an upgrade never reaches. The split is made by a pattern, not by the
    parser, so it is only for files that the baseline vouches for.
    """
    try:
        return SourceText(_function_pattern().sub(_without_body, source.text)).parse()
    except UnreadableError:
        return None


def parse_definition(source: SourceText, first: int, last: int) -> ast.stmt | None:
    """The function on these lines, with its true positions."""
    lines = source.lines[first - 1 : last]
    indented = lines[0][:1].isspace()
    before = "\n" * (first - 2) + "if 1:\n" if indented else "\n" * (first - 1)
    try:
        body = SourceText(before + "\n".join(lines)).parse().body
    except UnreadableError:
        return None
    return body[0].body[0] if isinstance(body[0], ast.If) else body[0]


@dataclass(slots=True)
class _ParsedFile:
    source: SourceText
    outlined: bool = False
    definitions: dict[tuple[int, int], Definition] = field(default_factory=dict)


class TreeCache:
    """Keeps the syntax of the latest files at hand, and parses again what was let go."""

    def __init__(self, read: Callable[[str], SourceText], vouched: Container[str]) -> None:
        self._read = read
        self._vouched = vouched
        self._files: OrderedDict[str, _ParsedFile] = OrderedDict()
        self._characters = 0
        # How much source was parsed a second time.
        self.repeated = 0

    def _file(self, path: str) -> _ParsedFile:
        if path not in self._files:
            self._files[path] = _ParsedFile(self._read(path))
            self._characters += len(self._files[path].source.text)
            while self._characters > Budget.PARSED_CHARACTERS and len(self._files) > 4:
                self.release(next(iter(self._files)))
        self._files.move_to_end(path)
        return self._files[path]

    def release(self, path: str) -> None:
        if file := self._files.pop(path, None):
            self._characters -= len(file.source.text)

    def release_all(self) -> None:
        """Frees the trees now. Left to the garbage collector, they would first be searched for cycles."""
        self._files.clear()
        self._characters = 0

    def module(self, path: str) -> ast.Module:
        file = self._file(path)
        outline = parse_outline(file.source) if path in self._vouched else None
        file.outlined = outline is not None
        return outline or file.source.parse()

    def define(self, path: str, node: Definition) -> None:
        file = self._files.get(path)
        if file and not (file.outlined and _is_hollow(node)):
            file.definitions[node.lineno, node.col_offset] = node

    def definition(self, path: str, position: tuple[int, int], last_line: int) -> Definition:
        """The function that starts at this line and column, with its body."""
        file = self._file(path)
        if position not in file.definitions and path in self._vouched:
            self.repeated += position[0]
            node = parse_definition(file.source, position[0], last_line)
            if isinstance(node, Definition) and (node.lineno, node.col_offset) == position:
                file.definitions[position] = node
        if position not in file.definitions:
            self.repeated += len(file.source.text)
            nodes = (each for each in ast.walk(file.source.parse()) if isinstance(each, Definition))
            file.definitions = {(each.lineno, each.col_offset): each for each in nodes}
        return file.definitions[position]


def _is_hollow(node: Definition) -> bool:
    return not isinstance(node, ast.Lambda) and isinstance(node.body[0], ast.Pass)
