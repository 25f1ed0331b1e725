"""Parses a file without the bodies of its functions, and one function by itself.

Most of a file is bodies that an upgrade never reaches. A pattern finds them some twenty times as fast as
the parser reads them.
"""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cache

from wheelguard.behaviour.budget import UnreadableError
from wheelguard.behaviour.dialects import STRING
from wheelguard.behaviour.parsing import SourceText
from wheelguard.behaviour.tables.hazards import TLS_WORDS

# Is given a function's text from its `def`, and its first and last line.
Skips = Callable[[str, int, int], bool]
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
# A default that is more than a word, a number or a constant.
_RICH_DEFAULT = re.compile(r"""=\s*+(?!(?:None|True|False|-?[\d.]++|'\w{0,20}+'|"\w{0,20}+")\s*+[,)])""")
# Even `False` is a finding as the default of a name like these.
_SETTING = re.compile("|".join(sorted({"verif", "insecure", *TLS_WORDS})))


@cache
def _function_pattern() -> re.Pattern[str]:
    skipped = rf"{STRING}|#[^\n]*+"
    brackets = rf"\((?:[^()'\"#]++|{skipped})*+\)"
    for _ in range(3):
        brackets = rf"\((?:[^()'\"#]++|{skipped}|{brackets})*+\)"
    signature = rf"(?P<signature>{brackets}(?P<returns>(?:[^:#\n'\"]++|{STRING})*+))"
    header = rf"(?:async )?def \w++{signature}:[ \t]*+(?:#[^\n]*+)?(?=\n)"
    blank = r"(?:\n[ \t]*+(?:#[^\n]*+)?(?=\n))*+"
    line = rf"{blank}\n(?P=indent)[ \t](?:[^\n'\"#]++|{skipped})*+"
    # One match for all that lies between two functions, since a table may hold a million strings.
    between = rf"(?:[^\n'\"#]++|{skipped}|\n(?![ \t]*+(?:async )?def ))++"
    return re.compile(rf"\n(?P<indent>[ \t]*+){header}(?P<body>(?:{line})++)|{between}", re.DOTALL)


@cache
def _plain_pattern() -> re.Pattern[str]:
    """Code in which every Python ends each string where `STRING` does. Since 3.12 a field can hold quotes."""
    formatted = []
    for quote, other in ("'\"", "\"'"):
        field = rf"\{{\{{|\{{(?:[^{{}}'\"#\\\n]++|{other}[\w ,./-]*+{other}|\{{\w++\}})*+\}}"
        text = rf"[^{quote}\\{{\n]++|\\[^{{]|{field}"
        formatted += [
            rf"{quote * 3}(?:{text}|\n|{quote}(?!{quote * 2}))*+{quote * 3}",
            rf"(?!{quote * 3}){quote}(?:{text})*+{quote}",
        ]
    other_string = rf"(?<![fFtT])(?<![fFtT][rR])(?:{STRING})"
    return re.compile(rf"(?:[^'\"#\f]++|#[^\n]*+|{other_string}|{'|'.join(formatted)})*+(?<!\\)", re.DOTALL)


def _is_idle(signature: str, returns: str) -> bool:
    """Whether defining a function with it runs nothing and tells nothing, so that it can be read later."""
    if signature.count("(") > 1 or "{" in signature:
        return False
    code = re.sub(STRING, "", returns, flags=re.DOTALL) if "[" in returns else ""
    if code.count("[") != code.count("]"):
        # Inside an open bracket the colon was a slice's or a lambda's, and the signature goes on.
        return False
    return "=" not in signature or not (_RICH_DEFAULT.search(signature) or _SETTING.search(signature.lower()))


def _without_body(found: re.Match[str]) -> str:
    if not found.lastgroup:
        return found[0]
    text, is_idle = found.string, _is_idle(*found.group("signature", "returns"))
    cut = found.start("signature" if is_idle else "body")
    # The lines keep their numbers.
    breaks = "\n" * text.count("\n", cut, found.end())
    return f"{text[found.start() : cut]}{'():' * is_idle}{breaks}{found['indent']} pass"


def outline_of(source: SourceText) -> SourceText:
    """The text with `pass` for the body of each function that is in no other, and no idle signature.

    Crafted text can mislead the pattern, so this is only for a file that the baseline vouches for.
    """
    return SourceText(_function_pattern().sub(_without_body, source.text))


def functions_in(source: SourceText) -> set[str]:
    """The text of each function that is in no other."""
    return {found[0] for found in _function_pattern().finditer(source.text) if found.lastgroup}


def parse_in_part(source: SourceText, skips: Skips) -> tuple[ast.Module, int]:
    """The tree with `pass` for some bodies, and how much text that was. Raises UnreadableError.

    It is safe on any text. A body is left out only if it holds no token that the pattern could misread, and
    if the parser finds a function there that ends with it.
    """
    text, line, counted = source.text, 1, 0
    parts, taken, hollowed = list[str](), 0, set()
    for found in _function_pattern().finditer(text):
        if found.lastgroup:
            first = line + text.count("\n", counted, found.start() + 1)
            line, counted = first + text.count("\n", found.start() + 1, found.end()), found.end()
            if skips(found[0], first, line) and _plain_pattern().fullmatch(found[0]):
                parts += (text[taken : found.start()], _without_body(found))
                taken = found.end()
                hollowed.add((first, line))
    outline = SourceText("".join(parts) + text[taken:])
    if hollowed and (tree := parsed(outline)) and hollowed.issubset(_hollow_functions(tree)):
        return tree, len(outline.text)
    return source.parse(), len(text)


def _hollow_functions(tree: ast.Module) -> Iterator[tuple[int, int]]:
    pending: list[ast.AST] = list(tree.body)
    while pending:
        match node := pending.pop():
            case ast.FunctionDef(body=[ast.Pass() as only]) | ast.AsyncFunctionDef(body=[ast.Pass() as only]):
                yield node.lineno, only.lineno
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Assign() | ast.Expr() | ast.ImportFrom():
                pass
            case _:
                pending += (each for name in _BLOCKS for each in getattr(node, name, ()))


def parsed(source: SourceText) -> ast.Module | None:
    try:
        return source.parse()
    except UnreadableError:
        return None


def parse_definition(source: SourceText, first: int, last: int) -> ast.stmt | None:
    """The function on these lines, with its true positions."""
    lines = source.lines[first - 1 : last]
    indented = lines[0][:1].isspace()
    before = "\n" * (first - 2) + "if 1:\n" if indented else "\n" * (first - 1)
    if not (tree := parsed(SourceText(before + "\n".join(lines)))):
        return None
    return tree.body[0].body[0] if isinstance(tree.body[0], ast.If) else tree.body[0]
