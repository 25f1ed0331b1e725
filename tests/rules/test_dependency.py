import pytest

from tests.kit.run import check, findings
from tests.kit.wheels import build_wheel


@pytest.fixture
def upgrade(tmp_path):
    def run(old, new, policy=None):
        wheels = (
            build_wheel(tmp_path, version=version, requires=lines)
            for version, lines in (("2", new), ("1", old))
        )
        return check(next(wheels), baseline=next(wheels), policy=policy)

    return run


def summary(report):
    return {(each.rule.removeprefix("dependency-"), each.level, each.subject) for each in findings(report)}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["a", "b>=1"], ["b>=1", "a", "a"]),
        (["Typing_Extensions (>=4)"], ["typing.extensions>=4"]),
        (["a>=1,<2"], ["a<2.0,>=1.0.0"]),
        (["a>=1,<2"], ["a>=1", "a<2"]),
        (["a~=1.4"], ["a>=1.4,==1.*"]),
        (["a[X_y,z]"], ["a[z,x-y]"]),
        (["a; extra == 'Dev_Tools'"], ['a ; "dev-tools" == extra']),
        (["a; os_name == 'nt' and extra == 'x'"], ["a; (extra == 'x') and (os_name == 'nt')"]),
        (["a; extra == 'x' or extra == 'y'"], ["a; extra == 'y'", "a; extra == 'x'"]),
        (["a; python_version < '3.11'"], ["a; python_full_version < '3.11'"]),
        (["a; python_version <= '3.10'"], ["a; python_version < '3.11'"]),
        (["a; os_name == 'nt'", "a; os_name != 'nt'"], ["a"]),
    ],
)
def test_another_spelling_is_no_change(upgrade, old, new):
    report = upgrade(old, new)
    assert (findings(report), report.results[0].changes.dependencies) == ([], ())


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("a>=2", "a>=1", "loosened"),
        ("a<2", "a", "loosened"),
        ("a==1", "a>=1", "loosened"),
        ("a!=1.5", "a", "loosened"),
        ("a", "a[extra]", "loosened"),
        ("a; os_name == 'nt'", "a", "loosened"),
        ("a; os_name == 'nt'", "a; os_name == 'posix'", "loosened"),
        ("a; python_version < '3.9'", "a; python_version < '3.12'", "loosened"),
        ("a; 'arm' in platform_machine", "a; 'a' in platform_machine", "loosened"),
        ("a>=1; os_name == 'nt'", "a>=2", "loosened"),
        ("a>=1", "a>=2", "tightened"),
        ("a[extra]", "a", "tightened"),
        ("a", "a; python_version < '3.12'", "tightened"),
        ("a==1", "a==2", "changed"),
        ("a>=1,<2", "a>=1.5,<3", "changed"),
    ],
)
def test_shifts(upgrade, old, new, change):
    report = upgrade([old], [new])
    assert [each.change for each in report.results[0].changes.dependencies] == [change]
    assert summary(report) == {
        ("loosened", "warning", "a") if change == "loosened" else ("changed", "note", "a")
    }


@pytest.mark.parametrize(
    "line",
    [
        "New_One",
        "new-one; sys_platform == 'win32'",
        "new-one; python_version < '3'",
        "new-one; extra != 'x'",
        "new-one; extra == ''",
        "new-one; extra == 'x' or os_name == 'nt'",
        "new-one; extra in 'abc'",
        "new-one (>dev)",
    ],
)
def test_whatever_may_install_with_no_extra_is_added(upgrade, line):
    report = upgrade(["a"], ["a", line])
    (finding,) = findings(report, "dependency-added", "error")
    assert (finding.subject, finding.evidence.line, finding.evidence.observed) == ("new-one", 5, line)


X, NAMED = "a; extra == 'x'", 'dependencies.extras = ["X"]'


@pytest.mark.parametrize(
    ("old", "new", "policy", "expected"),
    [
        (["a"], [], None, ("removed", "warning")),
        (["a"], [], "strict", ("removed", "error")),
        (["a"], [X], None, ("removed", "warning")),
        ([X], ["a"], None, ("added", "error")),
        ([], [X], None, ("added", "warning")),
        ([], [X], NAMED, ("added", "error")),
        ([], ["a; extra != ''"], NAMED, ("added", "error")),
        ([X], [], None, ("changed", "note")),
        ([X], [], NAMED, ("removed", "warning")),
        (["a; extra == 'y'"], ["a; extra == 'y'", X], None, ("changed", "note")),
        (["a; extra == 'y'"], ["a; extra == 'y'", X], NAMED, ("added", "error")),
        (["a"], ["a", X], NAMED, ("changed", "note")),
        (["a>=2; extra == 'x'"], [X], None, ("loosened", "note")),
        (["a>=2; extra == 'x'"], [X], NAMED, ("loosened", "warning")),
        (["demo[x]"], ["demo[x]", X], None, ("added", "error")),
        (["demo[y]; extra == 'x'"], ["demo[y]; extra == 'x'", "a; extra == 'y'"], NAMED, ("added", "error")),
        ([], ["a"], 'dependencies.allow = ["A*"]', ("added", "note")),
        (["a"], ["a"], 'dependencies.deny = ["a"]', ("denied", "error")),
        (["a"], ["a"], 'dependencies = {allow = ["a"], deny = ["a"]}', ("denied", "error")),
    ],
)
def test_levels(upgrade, old, new, policy, expected):
    assert summary(upgrade(old, new, policy)) == {(*expected, "a")}


def test_a_move_names_the_extras(upgrade):
    changes = upgrade(["a"], [X]).results[0].changes.dependencies
    assert [(each.change, each.extra, each.moved) for each in changes] == [
        ("removed", None, ("x",)),
        ("added", "x", ()),
    ]


def test_markers_too_complex_to_compare_count_as_the_worse_case(upgrade):
    tangle = " and ".join(f"'{number}' in platform_release" for number in range(30))
    assert summary(upgrade(["a"], [f"a; {tangle}"])) == {("loosened", "warning", "a")}
    crowd = " or ".join(f"extra == 'e{number}'" for number in range(100))
    report = upgrade([], [f"a; {crowd}"], 'dependencies.extras = ["e99"]')
    assert (summary(report), len(report.results[0].changes.dependencies)) == ({("added", "error", "a")}, 1)


def test_urls(upgrade, tmp_path):
    line = "a @ https://user:hunter2@files.invalid/a.whl"
    report = upgrade(["a"], [line])
    assert ("url", "error", "a") in summary(report)
    assert "hunter2" not in repr(report.results)
    assert summary(check(build_wheel(tmp_path, requires=[line]))) == {("url", "error", "a")}
    assert summary(upgrade([line], [line])) == {("url", "warning", "a")}
    assert summary(upgrade([line], [line], 'dependencies.urls = ["a"]')) == set()


def test_the_deny_list_needs_no_baseline_and_covers_the_package_itself(tmp_path):
    report = check(build_wheel(tmp_path, requires=[X]), policy='dependencies.deny = ["a", "Demo"]')
    assert summary(report) == {("denied", "error", "a"), ("denied", "error", "demo")}
