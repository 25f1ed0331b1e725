"""Tells why source does not parse: it needs a newer Python, or it is a template that none can compile."""

import re
import sys

from wheelguard.behaviour.budget import Budget, UnreadableError

# The grammar that the analysis knows. A later Python is held to it, so that its additions are refused.
GRAMMAR = min(sys.version_info[:2], (3, 15))
_TRY_NEWER = "Run wheelguard on the newest Python, or read the file and approve it."
# One string, as Python 3.11 reads it.
STRING = "|".join(
    rf"{quote * 3}(?:[^{quote}\\]++|\\.|{quote}(?!{quote * 2}))*+(?:{quote * 3})?"
    rf"|{quote}(?:[^{quote}\\\n]++|\\.)*+{quote}?"
    for quote in "'\""
)

# The minor version that added a form, its name, and what the parser's message and the line then hold.
_NEWER = (
    (15, "a lazy import", r"\n\s*lazy\s+(?:import|from)\s"),
    (15, "unpacking in a comprehension", r"^\w+ unpacking cannot be used in \w* ?comprehension"),
    (14, "a t-string", r"""(?<![\w'"%\\])(?i:tr?|rt)['"]"""),
    (14, "`except` without parentheses", r"^multiple exception types must be parenthesized"),
    (13, "a type parameter's default", r"\n\s*(?:type|class|(?:async )?def) +\w+\[[^]=]*="),
    (12, "type parameters", r"\n\s*(?:type|class|(?:async )?def) +\w+\["),
    (12, "a `type` statement", r"\n\s*type +\w+ *="),
    (
        12,
        "a freer form of f-string",
        r"""^f-string expression part|\b(?i:fr?|rf)(['"])(?:(?!\1).)*\{[^{}]*?(?:\1|$)""",
    ),
)
# Placeholders of Jinja, cookiecutter, string.Template and their kin, where no expression can stand.
_PLACEHOLDER = r"\{%|<%|\$\{?\w|_\{\{|\}\}_|(?<!\S)(?:import|def|class) [\w.]*+\{\{|\}\}[\w.]*+ import[ (]"
_INNER_STRING = "|".join(rf"(?!{quote * 3}){quote}[^'\"\\{{}}#\n]*+{quote}" for quote in "'\"")
# A formatted string with fields so plain that every Python ends it at the same place.
PLAIN_FIELDS = rf"""(?:[^{{]++|\{{\{{|\{{(?:[^{{}}'"#\\]++|{_INNER_STRING}|\{{\w++\}})*+\}})*+"""


def syntax_failure(error: SyntaxError) -> UnreadableError:
    """What to tell the reader of the parser's error."""
    own = f"Python 3.{GRAMMAR[1]}"
    clue = f"{error.msg}\n{(error.text or '')[: Budget.LINE_LENGTH].rstrip()}"
    for minor, form, pattern in _NEWER:
        if minor > GRAMMAR[1] and re.search(pattern, clue):
            return UnreadableError(
                f"it uses {form}, which is new in Python 3.{minor}, and wheelguard runs on {own}",
                error.lineno,
                f"Run wheelguard on Python 3.{minor} or later. --python-version keeps the target.",
            )
    reason = f"it is not valid syntax for {own}, the newest that this run can read: {error.msg}"
    return UnreadableError(reason, error.lineno, _TRY_NEWER)


def is_template(text: str) -> bool:
    """Whether a placeholder stands in the code itself, outside what any Python takes for a string."""
    tokens = rf"(?P<string>{STRING})|#[^\n]*+|(?P<placeholder>{_PLACEHOLDER})"
    for token in re.finditer(tokens, text, re.DOTALL):
        if token["placeholder"]:
            return True
        before = text[max(token.start() - 3, 0) : token.start()]
        is_plain = not token["string"] or re.search(r"(?i)(?<!\w)[rbu]*\Z", before)
        if not (is_plain or re.fullmatch(PLAIN_FIELDS, token["string"])):
            # Since 3.12 a field can hold quotes, so what follows may be inside this string.
            return False
    return False
