"""What an upgrade cannot reach is not read, and what it can reach by any spelling is."""

import pytest

from tests.behaviour.memory import SIZE_LIMIT, MemoryRelease, interpret
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.upgrade import UpgradeSearch

RELAY = "from typing import Any\nfrom .leaf import thing, other\nname = thing\n"


def read(files, old_leaf="thing = print", new_leaf="thing = exec"):
    """The functions that are walked for their own sake when only the leaf changes."""
    old, new = (MemoryRelease(files | {"demo/leaf.py": f"{leaf}\n"}) for leaf in (old_leaf, new_leaf))
    after = AnalysedRelease(new, SIZE_LIMIT, old)
    UpgradeSearch(after, AnalysedRelease(old, SIZE_LIMIT, new, baseline_of=after)).run()
    return {function.name for functions in after.finder.chosen.values() for function in functions}


@pytest.mark.parametrize(
    ("imports", "use"),
    [
        ("from .relay import name", "name"),
        ("from demo.relay import (\n    a,\n    name as run,\n)", "run"),
        ("from .relay import *", "name"),
        ("from .starred import name", "name"),
        ("from . import relay", "relay.name"),
        ("from . import relay as r", "r.name"),
        ("import demo.relay as r", "getattr(r, 'name')"),
        ("import demo.relay\nr = demo.relay", "r.name"),
        ("try:\n    from .relay import name as run\nexcept ImportError:\n    run = None", "run"),
    ],
)
def test_another_name_for_a_gain_is_followed_to_its_users(imports, use):
    files = {"demo/relay.py": RELAY, "demo/starred.py": "from .relay import *\n"}
    assert read(files | {"demo/user.py": f"{imports}\ndef user(x):\n    {use}(x)\n"}) == {"user"}


def test_a_packages_name_is_followed_through_a_relative_import():
    user = "from . import name\ndef user(x):\n    name(x)\n"
    assert read({"demo/__init__.py": RELAY, "demo/user.py": user}) == {"user"}


@pytest.mark.parametrize(
    "text",
    [
        "name = 'a'\ndef f(x):\n    return x.name, name\n",
        "from .relay import other\ndef f(x):\n    return other, x.name\n",
        "def f(x):\n    thing = x\n",
        "from os import path, thing\ndef f():\n    return path\n",
    ],
)
def test_the_same_word_elsewhere_is_no_use_of_it(text):
    assert read({"demo/relay.py": RELAY, "demo/bystander.py": text}) == set()


def test_one_more_imported_name_leaves_the_users_of_the_others_unread():
    users = "\ndef f():\n    join()\ndef g():\n    run()"
    assert read({}, f"from os.path import join{users}", f"from os.path import join, run{users}") == {"g"}


@pytest.mark.parametrize(("use", "walks"), [("x.upper()", 1), ("x.run('a')", 2), ("getattr(x, y)", 2)])
def test_a_function_is_walked_again_only_for_an_object_that_it_uses(use, walks):
    source = (
        "import os\nclass Runner:\n    def __init__(self, run):\n        self.run = run\n"
        f"def callee(x):\n    {use}\ndef caller():\n    callee(Runner(os.system))\n"
    )
    program, module = interpret(source)
    *_, callee, caller = module.functions
    program.summary_as_root(caller)
    assert len(callee.summaries) == walks
