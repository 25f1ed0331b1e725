"""Evaluates a marker in two steps: first its extras and groups, then its platform.

packaging evaluates a whole marker for one platform. --all-platforms needs the first step alone.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterable

from packaging.markers import InvalidMarker, Marker
from packaging.utils import canonicalize_name

from wheelguard.locks.lockfile import quoted

# True, False, or the part of a marker that is still undecided.
Condition = bool | str

_MAX_NESTING = 100
_EMPTY = re.compile(r"(?<![^(])<empty>(?![^)])")
_OPERAND = r"""(?:"[^"]*"|'[^']*'|[a-z_.]++)"""
_TOKEN = re.compile(
    rf"\s*+(?:(?P<word>[()]|(?:and|or)\b)|(?P<left>{_OPERAND})\s*+"
    rf"(?P<operator>===|[=!<>~]=|[<>]|not\s++in|in)\s*+(?P<right>{_OPERAND}))"
)


def all_of(parts: Iterable[Condition]) -> Condition:
    undecided = [part for part in parts if part is not True]
    if False in undecided:
        return False
    if len(undecided) == 1:
        return undecided[0]
    return " and ".join(f"({part})" if " or " in str(part) else str(part) for part in undecided) or True


def any_of(parts: Iterable[Condition]) -> Condition:
    undecided = list(dict.fromkeys(part for part in parts if part is not False))
    return True if True in undecided else " or ".join(map(str, undecided)) or False


def reduce(marker: str, decide: Callable[[str, str, str], bool | None]) -> Condition:
    """Puts in the comparisons that `decide` settles. Raises ValueError for what is no marker."""
    # One frame for each open bracket: its alternatives, each a list of terms that must all hold.
    frames: list[list[list[Condition]]] = [[[]]]
    position, wants_term, end = 0, True, len(marker.rstrip())
    while position < end and len(frames) <= _MAX_NESTING:
        token = _TOKEN.match(marker, position)
        if token is None or wants_term != (token["word"] in (None, "(")):
            break
        word = token["word"]
        if word is None:
            terms = token.group("left", "operator", "right")
            decided = decide(*terms)
            frames[-1][-1].append(str(comparison(*terms)) if decided is None else decided)
        elif word == "(":
            frames.append([[]])
        elif word == "or":
            frames[-1].append([])
        elif word == ")":
            if len(frames) == 1:
                break
            closed = any_of(map(all_of, frames.pop()))
            frames[-1][-1].append(closed)
        position, wants_term = token.end(), word not in (None, ")")
    if position < end or wants_term or len(frames) > 1:
        raise ValueError(f"{quoted(marker)} is not a valid marker")
    return any_of(map(all_of, frames[0]))


@functools.lru_cache(maxsize=4096)
def comparison(left: str, operator: str, right: str) -> Marker:
    text = f"{left} {operator} {right}"
    try:
        return Marker(text)
    except InvalidMarker:
        raise ValueError(f"{quoted(text)} is not a valid marker") from None


def under(
    marker: str | None,
    extras: Collection[str] = (),
    groups: Collection[str] | None = None,
    either_way: Collection[str] = (),
) -> Condition:
    """What is left of a marker with those extras and groups. One in `either_way` is both on and off.

    Only pylock.toml has `groups`. Elsewhere a test of them stays undecided, as does any odd test of an extra.
    """

    def decide(left: str, operator: str, right: str) -> bool | None:
        variable, value = (right, left) if left[0] in "'\"" else (left, right)
        if variable == "extra":
            is_plain = operator in ("==", "!=") and groups is None
        else:
            is_plain = right in ("extras", "dependency_groups") and "in" in operator and groups is not None
        if not is_plain or value[0] not in "'\"" or len(value) == 2:
            return None
        name = canonicalize_name(value[1:-1])
        chosen = name in ((groups or ()) if variable == "dependency_groups" else extras)
        return name in either_way or chosen == (operator in ("==", "in"))

    if not marker or marker.strip() in ("", "*"):
        return True
    # Poetry and PDM have a word of their own for a marker that is never true.
    return reduce(_EMPTY.sub('python_version < "0"', marker), decide)
