import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.markers import Marker

from tests.locks.reading import LINUX, OLD_PYTHON, WINDOWS
from wheelguard.locks.markers import under
from wheelguard.locks.poetry import python_marker, specifiers
from wheelguard.locks.scope import InstallScope
from wheelguard.model.request import LockSelection

COMPARISONS = st.sampled_from(
    [
        "os_name == 'nt'",
        'python_version<"3.10"',
        "'linux' in sys_platform",
        "platform_machine not in 'a or (b'",
        "python_full_version == '3.11.*'",
        "'A_b' in extras",
        "'c' not in extras",
        "'dev' in dependency_groups",
    ]
)
MARKERS = st.recursive(
    COMPARISONS,
    lambda inner: (
        st.tuples(inner, st.sampled_from([" and ", " or "]), inner).map("".join) | inner.map("({})".format)
    ),
)


@settings(max_examples=300)
@given(
    MARKERS,
    st.sampled_from([LINUX, WINDOWS, OLD_PYTHON]),
    st.sets(st.sampled_from(["a-b", "c"])),
    st.sets(st.just("dev")),
)
def test_two_steps_agree_with_packagings_one(marker, environment, extras, groups):
    whole = environment | {"extras": extras, "dependency_groups": groups}
    remainder = under(marker, extras, groups)
    assert InstallScope(LockSelection(), environment).on_target(remainder) == Marker(marker).evaluate(
        whole, "lock_file"
    )
    assert "extras" not in str(remainder)


@pytest.mark.parametrize(
    "marker",
    [
        "os_name",
        "os_name == 'a' and",
        "(os_name == 'a'",
        "os_name == 'a')",
        "()",
        "nonsense == 'a'",
        "(" * 5000,
    ],
    ids=lambda marker: marker[:20],
)
def test_what_is_no_marker_is_refused(marker):
    with pytest.raises(ValueError, match="not a valid marker"):
        under(marker)


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ("^1.2.3", [">=1.2.3,<2"]),
        ("^0.2.3", [">=0.2.3,<0.3"]),
        ("^0.0", [">=0.0,<0.1"]),
        ("~1.2.3", [">=1.2.3,<1.3"]),
        ("~1", [">=1,<2"]),
        ("1.2", ["==1.2"]),
        (">= 1.2, <2 || 3.*", [">=1.2,<2", "==3.*"]),
        ("*", [""]),
    ],
)
def test_poetrys_constraints(constraint, expected):
    assert specifiers(constraint) == expected


def test_poetrys_python_constraints_mean_every_patch_release():
    assert specifiers("3.11", python=True) == ["==3.11.*"]
    assert Marker(python_marker("~2.7 || 3.11")).evaluate(LINUX)
    assert not Marker(python_marker(">=3.11.8,<4")).evaluate(LINUX)
