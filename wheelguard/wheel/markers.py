"""An environment marker as a tree, so that it can be judged for every platform at once."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[()]|not in|[^\s()'"]+""")


class Comparison(Struct, frozen=True):
    """Each side is a variable's name, or a string with its quotes."""

    left: str
    operator: str
    right: str

    @property
    def variables(self) -> list[str]:
        return [side for side in (self.left, self.right) if side[0] not in "'\""]

    @property
    def strings(self) -> list[str]:
        return [side[1:-1] for side in (self.left, self.right) if side[0] in "'\""]


# Alternatives joined by `or`, each of terms joined by `and`.
Tree = tuple[tuple["Comparison | Tree", ...], ...]


def nesting(requirement: str) -> int:
    """How deep its parentheses go. Parsers recurse on them, so this is measured first."""
    depth = deepest = 0
    for token in _TOKEN.findall(requirement):
        depth = max(0, depth + (token == "(") - (token == ")"))
        deepest = max(deepest, depth)
    return deepest


def _parse(tokens: Iterator[str]) -> Tree:
    alternatives: list[list[Comparison | Tree]] = [[]]
    for token in tokens:
        if token == ")":
            break
        if token == "or":
            alternatives.append([])
        elif token == "(":
            alternatives[-1].append(_parse(tokens))
        elif token != "and":
            alternatives[-1].append(Comparison(token, next(tokens), next(tokens)))
    return tuple(map(tuple, alternatives))


def parse_marker(marker: str | None) -> Tree:
    """`marker` is valid, and in the form that packaging prints. With none, the tree always holds."""
    return _parse(iter(_TOKEN.findall(marker or "")))


def comparisons(tree: Tree) -> Iterator[Comparison]:
    for terms in tree:
        for term in terms:
            if isinstance(term, Comparison):
                yield term
            else:
                yield from comparisons(term)


def holds(tree: Tree, test: Callable[[Comparison], bool]) -> bool:
    return any(
        all(test(term) if isinstance(term, Comparison) else holds(term, test) for term in terms)
        for terms in tree
    )


def named_extra(comparison: Comparison) -> str | None:
    """The extra in `extra == "name"` or `extra != "name"`."""
    is_plain = comparison.variables == ["extra"] and comparison.operator in ("==", "!=")
    return comparison.strings[0] if is_plain else None


def may_hold(comparison: Comparison, extra: str) -> bool:
    """Whether it can be true with that extra asked for, on any platform and with any installer."""
    # uv ignores any other test on `extra`, which makes it true.
    named = named_extra(comparison)
    return named is None or (named == extra) == (comparison.operator == "==")
