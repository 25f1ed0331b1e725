from pathlib import Path

import pytest

from tests.kit.run import check, findings, rules
from tests.kit.wheels import build_wheel
from wheelguard import TargetOptions


def script(name):
    return f"[console_scripts]\n{name} = demo:main\n"


@pytest.mark.parametrize(
    "name",
    [
        "json.py",
        "ssl/__init__.py",
        "{data}/platlib/random.abi3.so",
        "{data}/data/lib/python3.12/os.py",
        "{data}/data/lib/python312.zip",
        "{data}/data/pyvenv.cfg",
        "{data}/scripts/pyvenv.cfg",
        "{data}/scripts/re.py",
        "{data}/data/bin/json/__init__.py",
    ],
)
def test_the_standard_library_baseline_or_not(tmp_path, name):
    old, new = (build_wheel(tmp_path, version=version, files={name: ""}) for version in "12")
    assert rules(check(new), "error") == rules(check(new, baseline=old), "error") == {"file-shadows-stdlib"}


@pytest.mark.parametrize(
    "name", ["demo/json.py", "html/index.html", "code/sample.py", "json.txt", "test/__init__.py"]
)
def test_what_shadows_nothing(tmp_path, name):
    assert findings(check(build_wheel(tmp_path, files={name: ""}))) == []


@pytest.mark.parametrize(
    ("name", "python", "levels"),
    [
        ("cgi", "3.12", ["warning"]),
        ("cgi", "3.14", []),
        ("cgi", None, ["warning"]),
        ("compression", "3.13", []),
        ("compression", "3.14", ["warning"]),
        ("dataclasses", "3.6", []),
        ("dataclasses", "3.7", ["error"]),
        ("parser", None, []),
    ],
)
def test_the_targets_standard_library_counts(tmp_path, name, python, levels):
    target = TargetOptions(python_version=python, all_platforms=python is None)
    report = check(build_wheel(tmp_path, files={f"{name}.py": ""}), target=target)
    assert [(each.rule, each.level) for each in findings(report)] == [
        ("file-shadows-stdlib", each) for each in levels
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"entry_points": script("pip")},
        {"entry_points": "[gui_scripts]\nPython3.12: demo.main\n"},
        {"files": {"{data}/scripts/python": ""}},
        {"files": {"{data}/data/bin/activate.fish": ""}},
        {"files": {"pip/_internal/cli.py": ""}},
    ],
)
def test_pythons_own_commands(tmp_path, options):
    report = check(build_wheel(tmp_path, version="2", **options), baseline=build_wheel(tmp_path))
    assert rules(report, "error") == {"file-shadows-python"}


def test_pip_may_supply_pip_and_similar_names_are_free(tmp_path):
    assert findings(check(build_wheel(tmp_path, "pip", entry_points=script("pip3")))) == []
    assert findings(check(build_wheel(tmp_path, entry_points=script("pip-compile")))) == []


def test_any_other_new_name_is_reported_and_passes(tmp_path):
    new = build_wheel(
        tmp_path, version="2", files={"demo/__init__.py": "", "extra.py": ""}, entry_points=script("go")
    )
    report = check(new, baseline=build_wheel(tmp_path))
    assert [(each.rule, each.level, each.evidence.observed) for each in findings(report)] == [
        ("file-new-name", "warning", "extra"),
        ("file-new-name", "note", "go"),
    ]


@pytest.mark.parametrize(
    ("added", "with_baseline", "without"),
    [
        ({"files": {"victim/__init__.py": ""}}, {"error"}, {"warning"}),
        ({"files": {"victim.py": ""}}, {"error"}, {"warning"}),
        ({"files": {"victim/api.py": ""}}, {"error"}, {"note"}),
        ({"files": {"space/theirs/__init__.py": ""}}, {"error"}, {"warning"}),
        ({"entry_points": script("serve")}, {"error"}, {"warning"}),
        ({"files": {"space/__init__.py": ""}}, {"error"}, {"note"}),
        ({"files": {"{data}/scripts/victim.py": ""}}, {"error"}, {"warning"}),
        ({"files": {"space/ours/__init__.py": ""}}, set(), set()),
    ],
)
def test_another_package_in_the_set(tmp_path, added, with_baseline, without):
    old, new = tmp_path / "old", tmp_path / "new"
    theirs = dict.fromkeys(["victim/__init__.py", "victim/api.py", "space/theirs/__init__.py"], "")
    for folder in (old, new):
        build_wheel(folder, "victim", files=theirs, entry_points=script("serve"))
    build_wheel(old)
    build_wheel(new, version="2", **added)
    compared = check(new, baseline=old)
    assert {each.level for each in findings(compared, "file-shadows-package")} == with_baseline
    assert compared.results[1].findings == ()
    assert {each.level for each in findings(check(new), "file-shadows-package")} == without


def test_a_new_hash_in_a_generated_name_is_no_new_name(tmp_path):
    old, new = (build_wheel(tmp_path, version=digit, files={f"{digit * 20}__mypyc.py": ""}) for digit in "12")
    assert findings(check(new, baseline=old)) == []


def test_two_wheels_of_one_project_do_not_shadow_each_other(tmp_path):
    assert findings(check(build_wheel(tmp_path), build_wheel(tmp_path, version="2"))) == []


@pytest.mark.parametrize(("pinned", "expected"), [(None, set()), ("3.11", {"file-shadows-stdlib"})])
def test_a_pipelines_default_python_stands_in_for_the_runner(tmp_path, monkeypatch, pinned, expected):
    python = tmp_path / "python"
    python.write_text("""#!/bin/sh\necho '"3.9.1"'""")
    python.chmod(0o755)
    monkeypatch.setenv("WHEELGUARD_DEFAULT_PYTHON", str(python))
    if pinned:
        Path(".python-version").write_text(pinned)
    assert rules(check(build_wheel(tmp_path, files={"tomllib.py": ""}))) == expected
