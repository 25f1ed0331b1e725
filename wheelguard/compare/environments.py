"""A few made-up environments that tell a set of markers apart, so that none is judged for this machine."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator

from packaging.specifiers import InvalidSpecifier, Specifier

from wheelguard.wheel.markers import Comparison, Tree, comparisons, may_hold

# Of comparisons judged for one project, over all environments.
_MOST_STEPS = 20_000
_MOST_ON_ONE_VARIABLE = 44
_PYTHON = "python_full_version"

Test = Callable[[Comparison], bool]


def _variable(comparison: Comparison) -> str | None:
    """None for a comparison that is not modelled. It is then free to be true or false."""
    if len(comparison.variables) != 1:
        return None
    variable, operator = comparison.variables[0], comparison.operator
    if variable in ("python_version", _PYTHON):
        is_plain = comparison.left == variable and re.fullmatch(
            r"\d{1,4}(\.\d{1,4}){0,2}(\.\*)?", comparison.strings[0]
        )
        return _PYTHON if is_plain and _specifier(comparison) else None
    return variable if operator in ("==", "!=") or variable == "extra" else None


def _specifier(comparison: Comparison) -> Specifier | None:
    try:
        return Specifier(comparison.operator + comparison.strings[0])
    except InvalidSpecifier:
        return None


def _pythons(mentioned: Iterable[str]) -> list[str]:
    """A version in each stretch that the mentioned ones mark off."""
    versions = {(2, 0, 0)}
    for text in mentioned:
        major, minor, micro, *_ = [*map(int, text.removesuffix(".*").split(".")), 0, 0]
        versions |= {
            (major, minor, micro),
            (major, minor, micro + 1),
            (major, minor + 1, 0),
            (major + 1, 0, 0),
        }
    return [".".join(map(str, version)) for version in sorted(versions)]


def _is_true(comparison: Comparison, variable: str, value: str) -> bool:
    if variable != _PYTHON:
        return (value == comparison.strings[0]) == (comparison.operator == "==")
    specifier = _specifier(comparison)
    return specifier is not None and specifier.contains(
        value if comparison.left == _PYTHON else value.rpartition(".")[0]
    )


def environments(trees: Iterable[Tree], extra: str) -> Iterator[Test] | None:
    """For each environment, a test of whether a comparison holds there. None when there are too many."""
    groups: dict[str | Comparison, list[Comparison]] = {}
    written = [each for tree in trees for each in comparisons(tree)]
    for comparison in dict.fromkeys(written):
        groups.setdefault(_variable(comparison) or comparison, []).append(comparison)
    # For each variable, the distinct sets of its comparisons that can be true together.
    choices: list[set[frozenset[Comparison]]] = []
    for variable, group in groups.items():
        if isinstance(variable, Comparison):
            choices.append({frozenset(), frozenset(group)})
        elif variable == "extra":
            choices.append({frozenset(each for each in group if may_hold(each, extra))})
        elif len(group) > _MOST_ON_ONE_VARIABLE:
            return None
        else:
            mentioned = [each.strings[0] for each in group]
            values = _pythons(mentioned) if variable == _PYTHON else [*mentioned, "\0"]
            choices.append(
                {frozenset(each for each in group if _is_true(each, variable, value)) for value in values}
            )
    if math.prod(map(len, choices)) * len(written) > _MOST_STEPS:
        return None
    return (frozenset().union(*chosen).__contains__ for chosen in itertools.product(*choices))
