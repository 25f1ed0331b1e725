"""A use that found no partner is held against what the baseline's code could already do."""

import pytest

from tests.behaviour.releases import INIT, code, upgrade

HELPERS = "def parse(text):\n    return run(text)\ndef run(text):\n    return eval(text)\n"
BASE = "import sys\nfrom .text import parse\n" + "".join(f"parse(sys.argv[{each}])\n" for each in range(3))
READER = "def read():\n    parse(sys.ps1)\n{}read()\n"


@pytest.mark.parametrize(
    ("old", "new", "level"),
    [
        (READER.format(""), READER.format("    parse(sys.ps2)\n"), "note"),
        ("", "parse(sys.ps2)\n", "warning"),
        ("", READER.format(""), "warning"),
        ("def read():\n    pass\nread()\n", READER.format(""), "warning"),
    ],
    ids=["a function that did", "the body", "a new function", "a function that did not"],
)
def test_one_more_call_of_a_common_helper_that_runs_text(old, new, level, tmp_path):
    before, after = ({"demo/text.py": HELPERS, INIT: BASE + each} for each in (old, new))
    assert code(upgrade(tmp_path, before, after)) == {("dynamic-at-import", level)}


def test_one_more_call_of_a_rare_helper_warns(tmp_path):
    files = [
        {"demo/text.py": HELPERS, INIT: "import sys\nfrom .text import parse\n" + each}
        for each in (READER.format(""), READER.format("    parse(sys.ps2)\n"))
    ]
    assert code(upgrade(tmp_path, *files)) == {("dynamic-at-import", "warning")}


@pytest.mark.parametrize(
    ("old", "added"),
    [
        ("t = sys.ps1\nparse(t)\n", "t = open(__file__ + '.dat').read()\nparse(t)\n"),
        ("def load():\n    parse(open('a').read())\n", "load()\n"),
    ],
    ids=["a copied line", "a function that nothing called"],
)
def test_old_lines_that_newly_run_text_at_import_warn(old, added, tmp_path):
    before, after = ({"demo/text.py": HELPERS, INIT: BASE + each} for each in (old, old + added))
    assert code(upgrade(tmp_path, before, after)) == {("dynamic-at-import", "warning")}
