"""Makes untrusted text harmless in a terminal and in a CI log."""

import re

# GitHub reads `::command` at the start of a line. It and Azure read `##[` and `##vso[` anywhere,
# as TeamCity reads `##teamcity[`.
INLINE_LOG_COMMAND = re.compile(r"#(?=#[A-Za-z]{0,12}\[)")
_LOG_COMMAND = re.compile(rf"^( *):(?=:)|{INLINE_LOG_COMMAND.pattern}")
# Printable to Python, yet drawn as nothing: fillers, joiners and variation selectors.
_BLANK_GLYPHS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def _escape(character: str) -> str:
    return character.encode("unicode_escape").decode("ascii")


def visible(text: str) -> str:
    """Spells out control, bidirectional and invisible characters, line ends included."""
    if not text.isprintable():
        text = "".join(each if each.isprintable() else _escape(each) for each in text)
    return text if text.isascii() else _BLANK_GLYPHS.sub(lambda found: _escape(found[0]), text)


def inert(text: str) -> str:
    """One line that no terminal or CI runner acts on."""
    return _LOG_COMMAND.sub(lambda found: r"\x23" if found[0] == "#" else found[1] + r"\x3a", visible(text))


def encodable(text: str) -> str:
    """The text with lone surrogates spelled out, so that it can be written as UTF-8."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode("utf-8")


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
