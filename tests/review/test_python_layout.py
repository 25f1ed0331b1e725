"""Python that differs only in layout and comments."""

import pytest

from tests.review.pairs import review
from wheelguard.compare.review.python_layout import REASON

OLD = 'def f(a, b):\n    """Adds."""\n    if a:\n        a += 1\n    return g(a, \'#\', b)\n'
COMMENTED = OLD + "# A note.\n"


def folded(new, old=OLD, others=None, path="demo/a.py"):
    return review({path: old, **(others or {})}, {path: new, **(others or {})})[path].folded


@pytest.mark.parametrize(
    "new",
    [
        COMMENTED,
        OLD.replace("\n", "\r\n"),
        OLD.replace("    ", "\t"),
        OLD.replace("g(a, '#', b)", 'g(\n        a,\n        "#",\n        b,  # type: ignore\n    )'),
    ],
)
def test_layout_and_comments_fold(new):
    assert folded(new) == REASON


@pytest.mark.parametrize(
    "new",
    [
        OLD.replace("    return", "        return"),
        OLD.replace("+=", "-="),
        OLD.replace("a, '#', b", "b, '#', a"),
        OLD.replace("Adds.", "Adds. "),
        OLD.replace("Adds.", "Adds.\n# run()"),
        OLD.replace("g(", "\uff47("),
        OLD + "# A note.\rrun()\n",
        OLD + "# A \u202enote.\n",
        OLD + "# A \u200bnote.\n",
        OLD + f"# {'QUJD' * 40}\n",
        OLD + "(\n",
        "#!/usr/bin/env python\n" + OLD,
        "# coding: latin-1\n" + OLD,
        "# cython: boundscheck=False\n" + OLD,
        '# /// script\n# dependencies = ["x"]\n# ///\n' + OLD,
    ],
)
def test_anything_more_does_not(new):
    assert folded(new) is None


@pytest.mark.parametrize("head", ["# coding: utf-7\n", "#!/bin/sh\n"])
def test_a_comment_may_be_code_to_another_reader(head):
    assert folded(head + COMMENTED, head + OLD) is None


def test_a_start_up_hook_never_folds():
    assert folded(COMMENTED, path="sitecustomize.py") is None


@pytest.mark.parametrize(
    ("reader", "folds"),
    [
        ("inspect.getsource(a)", False),
        ("linecache.getline(path, 6)", False),
        ("open(a.__file__).read()", False),
        ("path = a.__file__\nPath(path).read_text()", False),
        ('open(os.path.join(os.path.dirname(__file__), "a.py"))', False),
        ('[each.read_text() for each in here.glob("*.py")]', False),
        ('open(os.path.join(os.path.dirname(__file__), "data.json"))', True),
        ('(Path(__file__).parent / "_version.py").read_text()', True),
    ],
)
def test_a_package_that_reads_its_own_source(reader, folds):
    assert bool(folded(COMMENTED, others={"demo/reader.py": reader})) == folds
