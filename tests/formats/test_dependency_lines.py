import pytest

from wheelguard.model.changes import DependencyChange
from wheelguard.report.dependency_lines import dependency_lines


def added(name, extra, text=None):
    return DependencyChange(name, "added", extra, (), (text or f'{name}; extra == "{extra}"',))


def test_many_pairs_are_one_line_and_the_default_set_leads():
    changes = [added(name, f"e{n}") for name in "ab" for n in range(6)] + [added("z", None, "z>=1")]
    assert dependency_lines(changes) == [
        "added to the default set: z>=1",
        "added to 6 extras (e0, e1, e2 and 3 more), 12 pairs: a, b",
    ]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a>=1 ; extra == 'x'", "a>=1"),
        ('a; os_name == "nt" and extra == "x"', 'a; os_name == "nt"'),
        ('a; extra == "x" and os_name == "nt"', 'a; os_name == "nt"'),
        ('a; extra == "x" or extra == "y"', 'a; extra == "x" or extra == "y"'),
    ],
)
def test_the_rest_of_a_marker_is_kept(text, shown):
    assert dependency_lines([added("a", "x", text)]) == [f"added to extra x: {shown}"]


def test_different_specifiers_are_not_merged():
    assert len(dependency_lines([added("a", "x", "a<1"), added("a", "y", "a>1")])) == 2
