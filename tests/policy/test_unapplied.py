"""A setting applies, or the report says that it does not."""

import fnmatch
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.kit.run import check, findings, rules
from tests.kit.wheels import build_wheel
from wheelguard import LockSelection, Request, approve
from wheelguard.policy import waivers
from wheelguard.support.names import NamePatterns, matches

DENY = '[files]\ndeny = ["python"]\n'


def ignored(**request):
    report = check(build_wheel("wheels"), **request)
    return [each.subject for each in findings(report, "policy-ignored", "warning")]


@pytest.mark.parametrize("table", ["tool.WheelGuard", "Tool.wheelguard", "tool.wheel-guard"])
def test_the_table_applies_however_it_is_spelt(table):
    Path("pyproject.toml").write_text(DENY.replace("[files", f"[{table}.files"))
    assert rules(check(build_wheel("wheels"))) == {"file-type-denied"}


@pytest.mark.parametrize(("key", "exit_code"), [("deny", 1), ("allow", 0)])
def test_a_bare_suffix_means_every_such_file(key, exit_code):
    assert check(build_wheel("wheels"), policy=f'[files]\n{key} = [".py"]').exit_code == exit_code


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".wheelguard.toml", DENY),
        ("wheelgaurd.toml", DENY),
        ("wheelguard.toml.txt", DENY),
        ("wheelguard-approvals.toml", ""),
        ("pyproject.toml", "[tool.wheelgaurd.files]"),
        ("pyproject.toml", "[wheelguard]"),
        ("pyproject.toml", "[tool.wheelguard]\n[tool.WheelGuard.files]"),
        ("wheelguard.toml", DENY + "[tool.wheelguard]"),
        ("wheelguard.toml", "[files]\ndeny = ['**/*.{so,dll}']"),
        ("wheelguard.toml", "[files]\ndeny = ['.*\\.so$']"),
        ("wheelguard.toml", "[files]\ndeny = ['*.so, *.dll']"),
        (
            "wheelguard.toml",
            "[[packages.a.waivers]]\npackage = 'b'\nrule = 'startup-hook'\nreason='x'\nexpires = 2999-01-01",
        ),
    ],
)
def test_what_cannot_apply_is_reported(name, text):
    Path(name).write_text(text)
    assert ignored() == [name]


def test_an_honest_project_is_quiet():
    for name in ("wheelguard.json", "wheelguard.yml", "wheels.toml", "wheelhouse.toml"):
        Path(name).touch()
    Path("pyproject.toml").write_text("[tool.wheel]\n[tool.whey]\n[dependencies]\n")
    assert ignored() == []
    Path("wheelguard.toml").write_text("[files]\ndeny = ['**/*.so', 'a b/[!x]?.txt', 'demo\\sub\\*.dll']")
    assert ignored() == []


@pytest.mark.parametrize("name", ["wheelguard.toml", "pyproject.toml", "wheelguard-approved.toml"])
def test_the_repositorys_file_is_named_from_a_subfolder(name, monkeypatch):
    os.makedirs("services/api")
    os.mkdir(".git")
    Path(name).write_text("[tool.wheelguard]")
    monkeypatch.chdir("services/api")
    assert ignored() == [os.path.join("..", "..", name)]
    assert ignored(policy="default", approvals=os.devnull) == []
    os.mkdir(".git")
    assert ignored() == []


def test_an_approval_under_another_packages_name():
    approve(Request(targets=(str(build_wheel("wheels")),), jobs=1), "read")
    path = Path("wheelguard-approved.toml")
    assert ignored() == []
    path.write_text(path.read_text().replace('"demo"', '"dmeo"'))
    assert ignored() == ["demo"]


@pytest.mark.parametrize(
    ("section", "told"),
    [
        *((slip, ["warning"]) for slip in ("dmeo", "demos", "dem", "dema", "de-mo")),
        *((other, []) for other in ("Demo", "d*", "demo2", "other", "x*")),
    ],
)
def test_a_misspelt_package_section(section, told):
    report = check(build_wheel("wheels"), policy=f'[packages."{section}".files]\ndeny = ["wasm"]')
    assert [each.level for each in findings(report, "policy-ignored")] == told


def test_a_section_for_no_package_of_a_lock_is_a_note():
    build_wheel("wheels")
    Path("lock.txt").write_text("--no-index\n-f wheels\ndemo==1.0\nelsewhere==1.0; os_name == 'x'")
    policy = "require = []\n[packages.demo]\n[packages.demos]\n[packages.elsewhere]\n[packages.sklearn]"
    [note] = findings(check(policy=policy, locks=("lock.txt",)), "policy-ignored")
    assert (note.level, note.message.endswith(": demos, sklearn.")) == ("note", True), note.message


def test_an_option_with_no_effect():
    assert ignored(selection=LockSelection(groups=("dev",))) == ["--group"]


@given(st.lists(st.text("aB_-*?", max_size=4), max_size=6), st.text("Ab.-", max_size=5))
def test_many_patterns_match_as_each_does(patterns, name):
    wanted = [position for position, each in enumerate(patterns) if matches(name, [each])]
    assert NamePatterns(patterns).matching(name) == wanted


@pytest.mark.parametrize("wildcard", ["", "-*"])
def test_thousands_of_sections_and_waivers_are_not_tried_against_each_other(monkeypatch, wildcard):
    calls = []
    for module, name in ((fnmatch, "fnmatchcase"), (waivers, "_covers")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, real=real: calls.append(0) or real(*given))
    entry = (
        '[packages."p{0}{1}".rules]\nstartup-hook = "note"\n[[waivers]]\npackage = "p{0}{1}"\n'
        'rule = "policy-waiver-unused"\nreason = "x"\nexpires = 2999-01-01\n'
    )
    report = check(build_wheel("wheels"), policy="".join(entry.format(n, wildcard) for n in range(2000)))
    assert (len(findings(report, "policy-waiver-unused")), len(calls) < 10 * 2000) == (2000, True)
