"""The address of the public index, as pypi-simple states it."""

import contextlib
import functools
import importlib.util
import re
from pathlib import Path

_ASSIGNMENT = re.compile(rb'^PYPI_SIMPLE_ENDPOINT(?:: str)? = "(https://[\w./-]+)"\r?$', re.M)


@functools.cache
def default_index() -> str:
    """Read from the library's source where possible: importing it loads pydantic and takes 0.4 s."""
    spec = importlib.util.find_spec("pypi_simple")
    with contextlib.suppress(OSError):
        if spec and spec.origin and (found := _ASSIGNMENT.search(Path(spec.origin).read_bytes())):
            return found[1].decode()
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return PYPI_SIMPLE_ENDPOINT
