"""Works out the string that an expression builds, as far as plain pieces and common decodings go."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from wheelguard.exposure.addresses import from_base64, from_hex
from wheelguard.exposure.javascript.tokens import Script, unescaped

# Stands for a part that is not known.
HOLE = "\0"
Value = str | list[str]

_LONGEST = 1 << 16
_DEEPEST = 12
_MOST_STEPS = 2_000_000
_SPACE = re.compile(r"\s*+")
_NAME = re.compile(
    r"[\w$]++(?:\.(?!(?:concat|join|split|reverse|replace|replaceAll|toString|map)\()[\w$]++)*+"
)
_METHOD = re.compile(r"\s*+\.\s*+(\w++)\s*+\(")
_ASSIGNS = re.compile(r"(?<![\w$])[\w$]+ ?(\+)?[=:](?![=>])")
_BRACKET = re.compile(r"[()\[\]{},]")
_PLAIN_REGEX = re.compile(r"\s*/((?:[^\\/.*+?()\[\]{}|^$]|\\\W){1,20})/g?")
# How far back a name's assignment is looked for. A minifier gives short names to many things.
_REACH_OF_SHORT, _REACH_OF_LONG = 1500, 50_000


def _characters(codes: list[Value]) -> str:
    flat = [code for each in codes for code in ([each] if isinstance(each, str) else each)]
    numbers = (int(each, 0) if re.fullmatch(r"[1-9]\d{0,2}|0x[0-9a-fA-F]{2}", each) else 0 for each in flat)
    return "".join(map(chr, numbers))


def _buffer(arguments: list[Value]) -> str:
    content, encoding = (*arguments, "")[:2]
    if isinstance(content, list):
        return _characters([content])
    return (
        from_hex(content) if encoding == "hex" else from_base64(content) if "base64" in encoding else content
    )


def _text(value: Value) -> str:
    return value if isinstance(value, str) else ",".join(value)


_FUNCTIONS: dict[str, Callable[[list[Value]], Value]] = {
    "atob": lambda arguments: from_base64(_text(arguments[0])) or HOLE,
    **dict.fromkeys(("decodeURIComponent", "decodeURI", "unescape"), lambda each: unquote(_text(each[0]))),
    **dict.fromkeys(("fromCharCode", "fromCodePoint", "apply"), _characters),
    **dict.fromkeys(("from", "Buffer"), _buffer),
    **dict.fromkeys(("URL", "Request", "String"), lambda arguments: arguments[0]),
}


class Values:
    """The values of one script's expressions. All of them together cost steps in proportion to its size."""

    def __init__(self, script: Script) -> None:
        self._script, self._code = script, script.code
        self._steps = min(20_000 + len(script.code), _MOST_STEPS)
        self._follows_names = False
        # The strings that are a later part of some sum, and so mean nothing alone.
        self.joined: set[int] = set()

    @property
    def is_spent(self) -> bool:
        return self._steps < 0

    def at(self, start: int, *, follow_names: bool) -> tuple[str, int]:
        """The value of the expression that starts there, and where it ends."""
        self._follows_names = follow_names
        value, end = self._sum(start, 0)
        return _text(value), end

    def _skip(self, at: int) -> int:
        return _SPACE.match(self._code, at).end()  # type: ignore[union-attr]

    def _sum(self, at: int, depth: int) -> tuple[Value, int]:
        value, at = self._term(at, depth)
        parts = [value]
        while self._code.startswith("+", after := self._skip(at)) and not self.is_spent:
            value, at = self._term(after + 1, depth)
            parts.append(value)
            if depth == 0 and value != HOLE:
                self.joined.add(self._skip(after + 1) + 1)
        return value if len(parts) == 1 else "".join(map(_text, parts))[:_LONGEST], at

    def _term(self, at: int, depth: int) -> tuple[Value, int]:
        self._steps -= 1
        if depth > _DEEPEST or self.is_spent:
            return HOLE, at
        value, at = self._atom(self._skip(at), depth + 1)
        while (method := _METHOD.match(self._code, at)) and not self.is_spent:
            arguments, at = self._list(method.end(), depth + 1)
            if plain := method[1].startswith("replace") and _PLAIN_REGEX.match(
                self._script.text, method.end()
            ):
                arguments[0] = plain[1].replace("\\", "")
            value = _after_method(value, method[1], [_text(each) for each in arguments])
            self._steps -= len(value) >> 4
        return value, at

    def _atom(self, at: int, depth: int) -> tuple[Value, int]:
        first = self._code[at : at + 1]
        if first in ('"', "'", "`") and at + 1 in self._script.strings:
            return self._literal(at + 1, depth)
        if first in ("[", "("):
            items, end = self._list(at + 1, depth)
            return items[-1] if first == "(" else [_text(each) for each in items], end
        if self._code.startswith(("new ", "..."), at):
            return self._term(at + 3, depth)
        if not (name := _NAME.match(self._code, at)):
            return HOLE, at
        last = name[0].rpartition(".")[2]
        if self._code.startswith("(", name.end()):
            if last not in _FUNCTIONS:
                return HOLE, self._past_item(name.end() + 1, to_close=True) + 1
            arguments, end = self._list(name.end() + 1, depth)
            return _FUNCTIONS[last](arguments[last == "apply" :] or [HOLE]), end
        return name[0] if first.isdigit() else self._assigned(last, at, depth), name.end()

    def _literal(self, at: int, depth: int) -> tuple[str, int]:
        text, strings = self._script.text, self._script.strings
        parts = [unescaped(text[at : strings[at]])]
        while self._code.startswith("${", end := strings[at]) and not self.is_spent:
            value, after = self._sum(end + 2, depth)
            at = self._past_item(after, to_close=True) + 1
            if at not in strings:
                return "".join(parts) + HOLE, end
            parts += (
                _text(value) if at == self._skip(after) + 1 else HOLE,
                unescaped(text[at : strings[at]]),
            )
        self._steps -= sum(map(len, parts)) >> 6
        return "".join(parts), end + 1

    def _list(self, at: int, depth: int) -> tuple[list[Value], int]:
        """The items up to the closing bracket, at least one, and the place after that bracket."""
        items: list[Value] = []
        while True:
            value, end = self._sum(at, depth)
            at = self._past_item(end) + 1
            items.append(value if at == self._skip(end) + 1 else HOLE)
            if not self._code.startswith(",", at - 1) or self.is_spent:
                return items, at

    def _past_item(self, at: int, *, to_close: bool = False) -> int:
        """The comma or closing bracket that ends what starts here. It gives up on anything long."""
        open_brackets = 0
        for bracket in _BRACKET.finditer(self._code, at, at + 400):
            open_brackets += (bracket[0] in "([{") - (bracket[0] in ")]}")
            if open_brackets < 0 or (bracket[0] == "," and not open_brackets and not to_close):
                return bracket.start()
        self._steps -= 8
        return at

    def _assigned(self, name: str, before: int, depth: int) -> Value:
        """What the name was last given, going by the order of the text."""
        if not self._follows_names:
            return HOLE
        reach = _REACH_OF_LONG if len(name) > 3 else _REACH_OF_SHORT
        self._steps -= reach >> 10
        start, at = max(0, before - reach), before
        for _ in range(8):
            at = self._last_assignment(name, start, at)
            if at < 0:
                break
            if sign := _ASSIGNS.match(self._code, at):
                value = self._sum(sign.end(), depth + 2)[0]
                if sign[1] and depth < _DEEPEST:
                    return (_text(self._assigned(name, at, depth + 1)) + _text(value))[:_LONGEST]
                return value
        return HOLE

    def _last_assignment(self, name: str, start: int, end: int) -> int:
        """Each search covers only what lies after the best place so far, and before the last mention."""
        last = -1
        if (mention := self._code.rfind(name, start, end)) >= 0:
            end = min(end, mention + len(name) + len(" +="))
            for sign in ("=", " =", ":", "+=", " +="):
                last = max(last, self._code.rfind(name + sign, max(start, last), end))
        return last


def _after_method(value: Value, method: str, arguments: list[str]) -> Value:
    first = arguments[0]
    if method in ("toString", "trim", "toLowerCase"):
        return value
    if isinstance(value, list):
        if method == "join" and len(first) * len(value) < _LONGEST:
            return first.join(value)
        # Mapping numbers to their characters is the one use of `map` that builds an address.
        return value[::-1] if method == "reverse" else list(_characters([value])) if method == "map" else HOLE
    if method == "concat":
        return (value + "".join(arguments))[:_LONGEST]
    if method == "split":
        return value.split(first) if first else list(value)
    if method in ("replace", "replaceAll") and first and len(arguments) == 2 and len(arguments[1]) < 100:
        return value[:_LONGEST].replace(first, arguments[1])[:_LONGEST]
    return HOLE
