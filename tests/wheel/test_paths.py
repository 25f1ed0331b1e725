"""Where members land, with RECORD correct throughout."""

import pytest

from tests.kit.run import check, findings, rules
from tests.kit.wheels import build_wheel

SITE = "{data}/data/lib/python3.11/site-packages"


@pytest.mark.parametrize(
    "name",
    [
        "../evil.py",
        "demo/../../evil.py",
        "demo/../core.py",
        "demo/.. /evil.py",
        "{data}/scripts/../../evil",
        "/etc/evil",
        "C:/evil.py",
        "C:evil.py",
        "{data}/purelib/C:/evil.py",
        "demo\\evil.py",
        "demo/a\0.py",
        "demo/a\n",
        "demo/\x1b[2J.py",
        "demo/\u202egpj.py",
        "demo/.",
    ],
)
def test_unsafe_names(tmp_path, name):
    assert "archive-unsafe-path" in rules(check(build_wheel(tmp_path, files={name: "x"})), "error")


@pytest.mark.parametrize(
    "name", ["demo/a..b.py", "demo/.hidden", "demo/with space.txt", "demo/é.txt", "demo/a,b"]
)
def test_odd_but_safe_names(tmp_path, name):
    assert findings(check(build_wheel(tmp_path, files={name: "x"}))) == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("demo/a.py", "{data}/purelib/demo/a.py"),
        ("{data}/platlib/demo/a.py", "{data}/purelib/demo/a.py"),
        ("demo/a.py", f"{SITE}/demo/a.py"),
        ("demo/a.py", "{data}/data/Lib/site-packages/demo/a.py"),
        ("demo/a.py", "demo//a.py"),
        ("demo/a.py", "./demo/a.py"),
        ("{data}/scripts/tool", "{data}/data/bin/tool"),
    ],
)
def test_two_routes_to_one_path(tmp_path, first, second):
    different = check(build_wheel(tmp_path, files={first: "a = 1", second: "a = 2"}))
    assert rules(different, "error") == {"archive-path-conflict"}
    same = check(build_wheel(tmp_path, files={first: "a = 1", second: "a = 1"}))
    assert same.verdict == "pass"
    assert "archive-duplicate-identical" in rules(same, "warning")


def test_a_file_where_a_folder_is_needed(tmp_path):
    report = check(build_wheel(tmp_path, files={"demo/a": "", "demo/a-b": "", "demo/a/b.py": ""}))
    assert [(each.rule, each.subject) for each in findings(report)] == [("archive-path-conflict", "demo/a")]


@pytest.mark.parametrize("twin", ["demo/É.TXT", "demo/e\u0301.txt", "demo/é.txt.", "demo/é.txt::$DATA"])
def test_names_that_some_file_systems_merge_only_warn(tmp_path, twin):
    report = check(build_wheel(tmp_path, files={"demo/é.txt": "1", twin: "2"}))
    assert (report.verdict, rules(report)) == ("pass", {"archive-case-collision"})


def test_an_untidy_path_warns_unless_it_hides_a_special_folder(tmp_path):
    assert rules(check(build_wheel(tmp_path, files={"demo//a.py": ""}))) == {"archive-untidy-path"}
    hidden = check(build_wheel(tmp_path, files={"./{data}/scripts/tool": ""}))
    assert rules(hidden, "error") == {"archive-ambiguous-name"}


@pytest.mark.parametrize(
    "name",
    [
        "{data}/other/a",
        "{data}/scripts",
        "other-2.0.data/scripts/a",
        "{data}/purelib/{dist_info}/entry_points.txt",
        f"{SITE}/pip-99.dist-info/METADATA",
    ],
)
def test_data_folders_that_installers_disagree_on(tmp_path, name):
    assert rules(check(build_wheel(tmp_path, files={name: ""})), "error") == {"archive-data-folder"}


def test_the_five_schemes_are_accepted(tmp_path):
    files = {
        f"{{data}}/{each}/{each}.txt": "" for each in ("purelib", "platlib", "scripts", "headers", "data")
    }
    assert findings(check(build_wheel(tmp_path, files=files))) == []
