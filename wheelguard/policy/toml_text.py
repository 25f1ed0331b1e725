"""Writes TOML values in which a reader of the pull request sees every character."""

from collections.abc import Mapping

from wheelguard.support.inert import visible

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def toml_string(text: str) -> str:
    """The text in quotes, with every invisible character escaped."""
    spelled = (_ESCAPES.get(each) or (each if visible(each) == each else _code_point(each)) for each in text)
    return f'"{"".join(spelled)}"'


def _code_point(character: str) -> str:
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"


def inline_table(table: Mapping[str, str | int]) -> str:
    """`{ key = value, ... }` on one line. The keys must need no quotes."""
    pairs = (
        f"{key} = {toml_string(value) if isinstance(value, str) else value}" for key, value in table.items()
    )
    return f"{{ {', '.join(pairs)} }}"
