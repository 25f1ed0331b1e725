"""Poetry's own version constraints (`^1.2`, `~1.2`, `1.* || 3.*`) in standard terms."""

import re

from wheelguard.support.versions import parse_version

_CLAUSE = re.compile(r"(\^|~=|~|[<>!=]=|[<>=]|)\s*+(\d[\w.*+!-]*+)")


def _clauses(alternative: str) -> list[tuple[str, str]]:
    clauses = []
    for operator, text in _CLAUSE.findall(alternative):
        version = parse_version(text)
        if operator in ("^", "~") and version:
            release = version.release
            significant = next((place for place, part in enumerate(release) if part), len(release) - 1)
            place = significant if operator == "^" else min(1, len(release) - 1)
            ceiling = ".".join(map(str, (*release[:place], release[place] + 1)))
            clauses += [(">=", text), ("<", ceiling)]
        else:
            clauses.append(("==" if operator in ("", "=") else operator, text))
    return clauses


def _alternatives(constraint: str, python: bool) -> list[list[tuple[str, str]]]:
    alternatives = [_clauses(each) for each in re.split(r"\|\|?", constraint)]
    if python:
        # Python "3.11" means any 3.11.
        for clauses in alternatives:
            clauses[:] = [
                (operator, f"{text}.*" if operator == "==" and re.fullmatch(r"\d+(\.\d+)?", text) else text)
                for operator, text in clauses
            ]
    return alternatives


def specifiers(constraint: str, *, python: bool = False) -> list[str]:
    """PEP 440 specifiers, of which one must hold."""
    return [",".join(map("".join, clauses)) for clauses in _alternatives(constraint, python)]


def python_marker(constraint: str) -> str | None:
    """The marker for a dependency's `python = "..."`."""
    alternatives = _alternatives(constraint, python=True)
    if not all(alternatives):
        return None
    return " or ".join(" and ".join(_python_term(*clause) for clause in clauses) for clauses in alternatives)


def _python_term(operator: str, version: str) -> str:
    variable = "python_full_version" if version.count(".") > 1 else "python_version"
    return f'{variable} {operator} "{version}"'
