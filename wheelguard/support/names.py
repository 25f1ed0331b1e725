"""Names of projects and of their files."""

import re

_SEPARATORS = re.compile(r"[-_.]+")


def normalise(name: str) -> str:
    """Also right for an extra. packaging's own function costs an import of all its tag logic."""
    return _SEPARATORS.sub("-", name.strip()).lower()


def is_wheel_name(filename: str) -> bool:
    return filename.lower().endswith(".whl")
