"""Pure functions from facts and policy to findings. Each module lists its declarations in `RULES`."""

import functools
import importlib

from wheelguard.model.rule import Rule

_MODULES = (
    "archive",
    "record",
    "metadata",
    "dependency",
    "undeclared_import",
    "file",
    "shadowing",
    "startup",
    "code",
    "lock",
    "release",
    "provenance",
    "installed",
    "policy",
)


@functools.cache
def all_rules() -> dict[str, Rule]:
    """Every rule by name. Loaded on demand: most runs need only a few families."""
    modules = (importlib.import_module(f"{__name__}.{name}") for name in _MODULES)
    return {rule.name: rule for module in modules for rule in module.RULES}
