"""What an upgrade cannot reach is not read, and what it can reach by any spelling is."""

import pytest

from tests.behaviour.memory import SIZE_LIMIT, MemoryRelease, interpret
from wheelguard.behaviour.analysis import analyse_changes
from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.upgrade import UpgradeSearch

RELAY = "from typing import Any\nfrom .leaf import thing, other\nname = thing\n"
# With these, `name` is a common word in a large release.
COMMON = {f"demo/b{index}.py": "def f(x):\n    return x.name\n" for index in range(Budget.NAMESAKES)}
LARGE = {f"demo/c{index}.py": "" for index in range(Budget.READABLE_MODULES)}
NAMESAKES = COMMON | LARGE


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
        ("from .relay import (  # (a)\n    name,\n)", "name"),
        ("from .relay \\\n    import name", "name"),
        ("from .relay import Settings", "Settings.name"),
        ("import importlib\nr = importlib.import_module('.relay', 'demo')", "r.name"),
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
    files = {"demo/relay.py": RELAY, "demo/starred.py": "from .relay import *\n"} | NAMESAKES
    assert read(files | {"demo/user.py": f"{imports}\ndef user(x):\n    {use}(x)\n"}) == {"user"}


@pytest.mark.parametrize("others", [COMMON, LARGE], ids=["common in a small release", "rare in a large one"])
def test_a_name_is_followed_to_a_file_that_does_not_name_its_module(others):
    files = {"demo/relay.py": RELAY, "demo/hub.py": "from . import relay as settings\n"}
    user = "from .hub import settings\ndef user(x):\n    settings.name(x)\n"
    assert read(files | others | {"demo/user.py": user}) - {"f"} == {"user"}


def test_a_packages_name_is_followed_through_a_relative_import():
    user = "from . import name\ndef user(x):\n    name(x)\n"
    assert read({"demo/__init__.py": RELAY, "demo/user.py": user} | NAMESAKES) == {"user"}


@pytest.mark.parametrize(
    "text",
    [
        "name = 'a'\ndef f(x):\n    return x.name, name\n",
        "from .relay import other\ndef f(name):\n    return other, name\n",
        "def f(x):\n    thing = x\n",
        "from os import path, thing\ndef f():\n    return path\n",
    ],
)
def test_the_same_word_elsewhere_is_no_use_of_it(text):
    assert read({"demo/relay.py": RELAY, "demo/bystander.py": text} | NAMESAKES) == set()


def test_one_more_imported_name_leaves_the_users_of_the_others_unread():
    users = "\ndef f():\n    join()\ndef g():\n    run()"
    assert read({}, f"from os.path import join{users}", f"from os.path import join, run{users}") == {"g"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "'''\nfrom a import run\n'''\nrun = exec"),
        ("", "'''\nfrom a import run #'''; from os import system as run"),
        ("", "from a import other; _, run, _ = 0, exec, 0"),
        ("'''\nfrom os import system as run\n'''\n", "from os import sep, system as run"),
        ("def g():\n from os import system as run\n", "if 1:\n from os import sep, system as run"),
    ],
)
def test_text_that_looks_like_the_old_import_hides_no_new_binding(old, new):
    user = "\ndef user(x):\n    run(x)"
    assert read({}, f"{old}from a import run{user}", new + user) == {"user"}


def test_a_fault_in_a_body_that_was_left_out_is_placed_in_its_own_file():
    leaf = "\ndef f():\n    print 1\n"
    old = MemoryRelease({"demo/leaf.py": leaf})
    new = MemoryRelease({"demo/leaf.py": f"{leaf}x = 1\n", "demo/user.py": "from .leaf import f\nf()\n"})
    unread = analyse_changes(new, old, SIZE_LIMIT).unread
    assert [(each.path, each.line) for each in unread] == [("demo/leaf.py", 3), ("demo/user.py", None)]


@pytest.mark.parametrize(
    ("use", "walks"), [("x.upper()", 1), ("x.run('a')", 2), ("getattr(x, y)", 2), ("vars(x)", 2)]
)
def test_a_function_is_walked_again_only_for_an_object_that_it_uses(use, walks):
    source = (
        "import os\nclass Runner:\n    def __init__(self, run):\n        self.run = run\n"
        f"def callee(x):\n    {use}\ndef caller():\n    callee(Runner(os.system))\n"
    )
    program, module = interpret(source)
    *_, callee, caller = module.functions
    program.summary_as_root(caller)
    assert len(callee.summaries) == walks


def test_a_file_is_followed_into_a_function_that_prints_to_it():
    source = "def callee(x):\n    print(1, file=x)\ndef caller():\n    callee(open('/a', 'w'))\n"
    program, module = interpret(source)
    callee, caller = module.functions
    program.summary_as_root(caller)
    assert len(callee.summaries) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from os import system as thing\nthing = print", "from os import system as thing"),
        ("from os import system as thing\ndef thing(x): pass", "from os import system as thing, sep"),
        ("if 0:\n    from os import system as thing", "if 1:\n    from os import system as thing, sep"),
    ],
    ids=["no longer hidden", "no longer hidden, and edited", "no longer dead"],
)
def test_an_old_import_that_now_holds_is_followed(old, new):
    user = "from .leaf import thing\ndef user(x):\n    thing(x)\n"
    assert read({"demo/user.py": user}, old, new) == {"user"}


@pytest.mark.parametrize(
    "alias",
    [
        "other = (\n    thing\n)",
        "if 1:\n    other = thing  # alias",
        "other, one = thing, 1",
        "if 1: other = thing",
        "import functools\nif 1:\n    other = functools.partial(thing)",
    ],
)
def test_a_function_that_gained_is_followed_under_another_name(alias):
    files = {
        "demo/relay.py": f"from .leaf import thing\n{alias}\n",
        "demo/user.py": "from .relay import other\ndef user(x):\n    other(base64.b64decode(x))\n",
    }
    assert "user" in read(files, "def thing(x):\n    return x", "def thing(x):\n    exec(x)")
