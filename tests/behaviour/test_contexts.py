"""A function is walked again for a call whose object or callback changes what it does."""

import pytest

from tests.behaviour.memory import SIZE_LIMIT, MemoryRelease, interpret
from wheelguard.behaviour.analysis import analyse_changes
from wheelguard.behaviour.budget import Budget
from wheelguard.model.behaviour import Ability, Moment

MANY = "".join(f"        self.a{each}\n" for each in range(Budget.ATTRIBUTES + 1))
CLASSES = f"""
import os
class Base:
    def go(self):
        pass
    def start(self):
        self.go()
    def hand_over(self, other):
        other.go()
    def crowded(self):
{MANY}
        self.go()
class Child(Base):
    def go(self):
        os.system("helper")
"""


def at_import(old, added):
    before, after = (MemoryRelease({"demo/a.py": text}) for text in (old, old + added))
    found = analyse_changes(after, before, SIZE_LIMIT).behaviours
    return {each.ability for each in found if each.moment is Moment.IMPORT}


@pytest.mark.parametrize(
    "use",
    [
        "thing.go()",
        "thing.start()",
        "thing.hand_over(thing)",
        "thing.crowded()",
        "later = thing.go; later()",
        MANY.replace("self", "thing").replace("\n        ", "; ").strip() + "; thing.go()",
    ],
    ids=lambda use: use[:24],
)
def test_an_objects_own_method_is_reached_through_a_helper(use):
    old = f"{CLASSES}def helper(thing):\n    {use}\n"
    assert at_import(old, "helper(Child())\n") == {Ability.PROCESS}
    assert at_import(old, "helper(Base())\n") == set()


def test_a_callback_that_only_hands_its_argument_back_still_counts():
    old = "import os\ndef same(x):\n    return x\ndef run(f):\n    f(os.system)('helper')\n"
    assert at_import(old, "run(same)\n") == {Ability.PROCESS}


def test_a_method_that_is_only_wrapped_is_not_walked():
    source = (
        "def wrap(made):\n    made.go = staticmethod(made.go)\n@wrap\nclass A:\n    def go():\n        1\n"
    )
    program, _ = interpret(source)
    assert {each.name for each in map(program.function_of, program.summaries()) if each} == {"wrap"}
