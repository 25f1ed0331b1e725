"""What the walks saw a release name: addresses, programs, variables and paths."""

from dataclasses import dataclass, field
from typing import Literal

from wheelguard.behaviour.interpreter.objects import Class, Function
from wheelguard.behaviour.interpreter.summaries import CodeSite
from wheelguard.behaviour.interpreter.values import Value

# An address is a text that holds a URL or a mail address, or is used as a host.
Named = Literal["address", "program", "variable", "write"]
# What a function may do with an argument, which matters only once a caller says what that is.
Errand = Literal["read", "set", "show", "shell", "delete"]


@dataclass(slots=True)
class Ledger:
    """Kept apart from the summaries, so that none of it makes the analysis follow a call further."""

    named: dict[tuple[Named, str, CodeSite], None] = field(default_factory=dict)
    # The addresses that reached a request.
    requested: set[str] = field(default_factory=set)
    errands: dict[Function, dict[tuple[Errand, tuple[str, ...]], Value]] = field(default_factory=dict)
    # The functions that read a variable whose name they compute, and whether a class has such a method.
    variable_readers: set[Function] = field(default_factory=set)
    variable_classes: dict[Class, bool] = field(default_factory=dict)

    def sites(self, kind: Named) -> list[tuple[str, CodeSite]]:
        return [(text, site) for each, text, site in self.named if each == kind]
