"""Lets a table name a package's modules in plain code, and import only those that a run uses."""

import importlib
from collections.abc import Callable
from types import ModuleType


def import_on_first_use(package: str) -> Callable[[str], ModuleType]:
    """A `__getattr__` for that package, which makes `package.module` import the module.

    The table imports the same modules under TYPE_CHECKING, so that mypy and import-linter follow them.
    """

    def submodule(name: str) -> ModuleType:
        try:
            return importlib.import_module(f"{package}.{name}")
        except ModuleNotFoundError as error:
            if error.name != f"{package}.{name}":
                raise
            raise AttributeError(f"module {package!r} has no attribute {name!r}") from None

    return submodule
