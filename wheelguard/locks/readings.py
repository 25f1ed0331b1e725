"""What one comparison of a marker comes to on a target: true, false, or in doubt.

The installers agree on plain comparisons alone. uv drops one that it finds senseless, which makes it true,
and orders strings where pip does not. Poetry reads `in` as a list, and a string as a constraint.
"""

import re
from collections.abc import Mapping

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName

from wheelguard.index.target import ANY_PATCH

_NAMES = (
    *("os_name", "sys_platform", "platform_machine", "platform_system"),
    *("implementation_name", "platform_python_implementation"),
)
_VERSIONS = ("python_version", "python_full_version", "implementation_version")
_COMPARISON = re.compile(r"""(\w+|"[^"]*"|'[^']*') (not in|\S+) (.+)""", re.S)
_WORD = re.compile(r"\w[\w.-]*")
_RELEASE = re.compile(r"\d{1,9}(\.\d{1,9}){0,2}")
_PRERELEASE = re.compile(r"\d+\.\d+\.\d+(a|b|rc)\d+")


def by_the_standard(comparison: Marker, environment: Mapping[str, str]) -> bool:
    """As pip reads it. What has no meaning is true, as it is to uv."""
    try:
        return comparison.evaluate(environment)
    except (UndefinedComparison, UndefinedEnvironmentName, ValueError):
        return True


def settled(comparison: Marker, environment: Mapping[str, str]) -> bool | None:
    """None where installers differ, or the target's facts do not say. A kernel is no such fact."""
    parts = _COMPARISON.fullmatch(str(comparison))
    if parts is None:
        return None
    left, operator, right = parts.groups()
    answers = {by_the_standard(comparison, environment)}
    if left in _NAMES and right[0] == '"':
        answers |= _of_name(environment[left], operator, right[1:-1])
    elif right in _NAMES and left[0] == '"':
        is_plain = operator in ("==", "!=", "in", "not in") and _WORD.fullmatch(left[1:-1])
        answers |= set() if is_plain else {True, False}
    elif left in _VERSIONS and right[0] == '"':
        answers |= _of_version(comparison, environment, left, operator, right[1:-1])
    else:
        return None
    return answers.pop() if len(answers) == 1 else None


def _of_name(own: str, operator: str, value: str) -> set[bool]:
    words = re.split(r"[ ,|]+", value) if operator.endswith("in") else [value]
    if operator not in ("==", "!=", "in", "not in") or not all(map(_WORD.fullmatch, words)):
        return {True, False}
    return {(own in words) == (operator in ("==", "in"))}


def _of_version(
    comparison: Marker, environment: Mapping[str, str], variable: str, operator: str, value: str
) -> set[bool]:
    own = environment[variable]
    if operator.endswith("in"):
        words = value.split()
        if variable != "python_version" or not all(re.fullmatch(r"\d\.\d\d?", each) for each in words):
            return {True, False}
        return {(own in words) == (operator == "in")}
    release = value.removesuffix(".*") if operator in ("==", "!=") else value
    is_valid = _RELEASE.fullmatch(release) or (_PRERELEASE.fullmatch(value) and variable != "python_version")
    if not is_valid or operator == "===" or (operator == "~=" and "." not in value):
        return {True, False}
    if variable == "python_version" and release.count(".") > 1:
        # Some tools hold three parts against the full version, and uv calls most such tests false.
        own, answers = environment["python_full_version"], {operator == "!="} if "*" in value else set()
    else:
        answers = {(own == value) == (operator == "==")} if _is_text(variable, operator) else set()
    # uv ignores the pre-release part of either side.
    candidates = {own, re.split(r"[^\d.]", own)[0]}
    if ANY_PATCH in environment and own.count(".") > 1:
        minor = own.rpartition(".")[0]
        candidates |= {f"{minor}.999", release if release.startswith(f"{minor}.") else own}
    tests = [comparison]
    if _PRERELEASE.fullmatch(value):
        tests.append(Marker(f'{variable} {operator} "{re.split("[abr]", value)[0]}"'))
    return answers | {
        by_the_standard(test, {**environment, variable: each}) for test in tests for each in candidates
    }


def _is_text(variable: str, operator: str) -> bool:
    """Whether Poetry compares the version as a string."""
    return variable == "implementation_version" and operator in ("==", "!=")
