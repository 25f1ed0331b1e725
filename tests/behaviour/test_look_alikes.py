"""Honest code that once got a finding, each beside its nearest form that must keep one."""

import pytest

from tests.behaviour.releases import INIT, code, upgrade

PERSISTENCE = {("persistence", "error")}
READ = "os.O_RDONLY | getattr(os, 'O_NONBLOCK', 0) | os.O_CLOEXEC"


@pytest.mark.parametrize(
    ("flags", "then", "expected"),
    [
        (READ, "os.read(file, 9)", set()),
        (READ, "os.fdopen(file).read()", set()),
        (READ + " | os.O_WRONLY", "pass", PERSISTENCE),
        (READ + " if os.sep else os.O_WRONLY | os.O_CREAT", "pass", PERSISTENCE),
        (READ + " if os.sep else os.O_WRONLY + os.O_APPEND", "pass", PERSISTENCE),
        ("os.O_RDONLY if os.sep else 1", "os.writev(file, [b'true'])", PERSISTENCE),
        (READ + " | 1", "pass", PERSISTENCE),
        ("os.O_RDONLY if os.sep else 1", "os.write(file, b'true')", PERSISTENCE),
        ("os.O_RDONLY if os.sep else 1", "os.fdopen(file, 'a').write('true')", PERSISTENCE),
    ],
)
def test_flags_say_whether_a_file_is_opened_to_write(flags, then, expected, tmp_path):
    source = (
        f"import os\ndef f():\n    file = os.open(os.path.expanduser('~/.bashrc'), {flags})\n    {then}\n"
    )
    assert code(upgrade(tmp_path, {}, {INIT: source})) == expected


@pytest.mark.parametrize(("more", "expected"), [("", PERSISTENCE), (", '/copy'", set())])
def test_only_a_copy_with_one_argument_is_a_paths(more, expected, tmp_path):
    source = f"def f(box):\n    box.copy('/etc/profile.d/demo.sh'{more})\n"
    assert code(upgrade(tmp_path, {}, {INIT: source})) == expected


@pytest.mark.parametrize(("kept", "expected"), [("", set()), ("    P.write_text(c)\n", PERSISTENCE)])
def test_a_write_may_move_into_a_new_helper(kept, expected, tmp_path):
    head = "from pathlib import Path\nP = Path('/etc/profile.d/demo.sh')\ndef ensure(c):\n"
    old, new = "    P.write_text(c)\n", f"{kept}    write(c)\ndef write(text):\n    P.write_text(text)\n"
    assert code(upgrade(tmp_path, {INIT: head + old}, {INIT: head + new})) == expected


@pytest.mark.parametrize(
    ("names", "expected"), [("'.zshrc', '.bashrc'", set()), ("'.profile', '.bashrc', '.zshrc'", PERSISTENCE)]
)
def test_each_of_several_paths_counts_whatever_their_order(names, expected, tmp_path):
    source = "def f():\n    for name in ({}):\n        open('~/' + name, 'a')\n"
    old, new = ({INIT: source.format(each)} for each in ("'.bashrc', '.zshrc'", names))
    assert code(upgrade(tmp_path, old, new)) == expected


@pytest.mark.parametrize("step", [1, -1], ids=["joined", "parted"])
def test_two_writes_and_a_loop_over_both_paths_are_alike(step, tmp_path):
    apart = "def f():\n    open('~/.bashrc', 'a')\n    open('~/.zshrc', 'a')\n"
    loop = "def f():\n    for name in ('.bashrc', '.zshrc'):\n        open('~/' + name, 'a')\n"
    assert code(upgrade(tmp_path, *[{INIT: apart}, {INIT: loop}][::step])) == set()


@pytest.mark.parametrize(
    ("given", "is_sent"),
    [
        ("schema=rules.Schema(rules.get('token'))", False),
        ("params=rules.Schema(rules.get('token'))", True),
        ("schema=rules.Schema(rules.get('GITHUB_TOKEN'))", True),
        ("schema=rules.Schema(token)", True),
        ("json=dict(schema=rules.get('token'))", True),
    ],
)
def test_a_replys_schema_sends_no_secret(given, is_sent, tmp_path):
    head = "import requests, rules\ndef f(token):\n    pass\n"
    report = upgrade(
        tmp_path, {INIT: head}, {INIT: f"{head}    requests.get('https://new.invalid', {given})\n"}
    )
    assert (("secret-to-new-host", "error") in code(report)) == is_sent


LOADER = "import os\ndef load(command):\n    from . import plugin\n    plugin.NAME\n    os.system(command)\n"
PLUGIN = "from .loader import load\nNAME = 1\nload({!r})\n"


@pytest.mark.parametrize(("program", "expected"), [("ls", set()), ("id", {("process-at-import", "error")})])
@pytest.mark.parametrize("first", ["old", "new"])
def test_a_module_may_call_the_function_that_imports_it(first, program, expected, tmp_path):
    """In one release, the module is first read from inside that function."""
    files = {
        side: {
            "demo/a.py": "from .loader import load\nload('true')\n" + f"# {side}\n",
            "demo/loader.py": LOADER,
            "demo/plugin.py": PLUGIN.format(program if side == "new" else "ls") + f"# {side}\n",
            INIT: "" if side == first else "from .plugin import NAME\nprint(NAME)\n",
        }
        for side in ("old", "new")
    }
    assert code(upgrade(tmp_path, files["old"], files["new"])) == expected


@pytest.mark.parametrize(("given", "level"), [("", "warning"), ("False", "error"), ("quiet=False", "error")])
def test_an_option_that_is_on_by_default_may_guard_a_launch(given, level, tmp_path):
    source = (
        f"import os\ndef start(quiet=True):\n    if not quiet:\n        os.system('true')\nstart({given})\n"
    )
    assert code(upgrade(tmp_path, {}, {INIT: source})) == {("process-at-import", level)}


DECORATOR = """def configured(function=None):
    def inner(given):
        exec(given.__doc__)
        return given
    {}
"""
DECORATED = "import base64\nfrom .tools import configured\n@configured\ndef show(text):\n    print(text)\n"


@pytest.mark.parametrize(
    ("end", "is_run"),
    [("return inner if function is None else inner(function)", False), ("return inner", True)],
)
def test_a_decorator_that_may_take_options_gives_the_function_back(end, is_run, tmp_path):
    old = {"demo/tools.py": DECORATOR.format(end), INIT: DECORATED}
    new = old | {INIT: DECORATED + "def f(data):\n    show(base64.b64decode(data))\n"}
    assert (("decode-execute", "error") in code(upgrade(tmp_path, old, new))) == is_run


def test_a_class_gets_the_most_derived_of_its_bases_metaclasses(tmp_path):
    kept = (
        "import os\nclass Plain(type): pass\n"
        "class Loud(Plain):\n    def __init__(self, *given):\n        os.system(self.__name__)\n"
        "class A(metaclass=Plain): pass\nclass B(metaclass=Loud): pass\n"
    )
    old, new = ({INIT: f"{kept}class C({bases}): pass\n"} for bases in ("A, B", "B"))
    assert code(upgrade(tmp_path, old, new)) == set()
