import gzip
import pickle

import pytest

from tests.kit.binaries import BYTECODE, EXECUTABLE, LIBRARY, PNG, pe
from tests.kit.run import check, findings, rules
from tests.kit.wheels import build_wheel

BASE = {"demo/__init__.py": ""}


def upgrade(folder, old, new):
    wheel = build_wheel(folder, version="2", files=BASE | new)
    return check(wheel, baseline=build_wheel(folder, version="1", files=BASE | old))


def subjects(report, rule):
    return [finding.subject for finding in findings(report, rule)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", pe(True)),
        ("logo.PNG", EXECUTABLE),
        ("a.json", LIBRARY),
        ("a.txt", BYTECODE),
        ("a.pyc", LIBRARY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_disguises_fail_with_no_baseline(tmp_path, name, content):
    report = check(build_wheel(tmp_path, files={f"demo/{name}": content}))
    assert (report.verdict, subjects(report, "file-disguised")) == ("fail", [f"demo/{name}"])


def test_what_is_no_disguise(tmp_path):
    files = {
        "demo/tool": EXECUTABLE,
        "demo/libfoo.so.1.19": LIBRARY,
        "demo/a.txt": "#!/bin/sh\n",
        "demo/a.bin": LIBRARY,
    }
    assert findings(check(build_wheel(tmp_path, files=files))) == []


@pytest.mark.parametrize(
    ("name", "content", "level"),
    [
        ("a.so", LIBRARY, "error"),
        ("a.pyc", BYTECODE, "error"),
        ("tool", EXECUTABLE, "error"),
        ("a.sh", "true", "warning"),
        ("a.dat", gzip.compress(b""), "warning"),
        ("a.dat", pickle.dumps([]), "warning"),
        ("a.dat", b"\0\1\2", "warning"),
        ("a.png", PNG, "note"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_first_file_of_its_kind(tmp_path, name, content, level):
    (finding,) = findings(upgrade(tmp_path, {}, {f"demo/{name}": content}))
    assert (finding.rule, finding.level, finding.subject) == ("file-type-new", level, f"demo/{name}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"demo/a.so": LIBRARY}, {"demo/a.so": LIBRARY, "demo/libb.so.1.19": LIBRARY + b"\1"}),
        ({"{data}/scripts/ruff": EXECUTABLE}, {"{data}/scripts/ruff": EXECUTABLE + b"\1"}),
        ({"demo/tool-4.2": EXECUTABLE}, {"demo/tool-7.0.1": EXECUTABLE + b"\1"}),
        ({"demo/tool": EXECUTABLE}, {"demo/bin/tool": EXECUTABLE}),
        ({"demo/a.pyc": BYTECODE}, {"demo/a.pyc": BYTECODE}),
    ],
)
def test_known_kinds_are_quiet(tmp_path, old, new):
    assert findings(upgrade(tmp_path, old, new)) == []


def test_each_further_executable_is_new(tmp_path):
    report = upgrade(
        tmp_path, {"demo/tool1": EXECUTABLE}, {"demo/tool1": EXECUTABLE, "demo/tool2": EXECUTABLE}
    )
    assert (report.verdict, subjects(report, "file-type-new")) == ("fail", ["demo/tool2"])


def test_bytecode_that_no_baseline_vouches_for_warns(tmp_path):
    assert rules(check(build_wheel(tmp_path, files={"demo/a.pyc": BYTECODE})), "warning") == {"file-bytecode"}
    assert rules(upgrade(tmp_path, {"demo/a.pyc": BYTECODE}, {"demo/a.pyc": BYTECODE + b"\0"})) == {
        "file-bytecode"
    }


MIXED = BASE | {
    "model.pkl": "",
    "demo/x.py/evil.so": LIBRARY,
    "demo/tool": EXECUTABLE,
    "{dist_info}/LICENSE": "MIT",
}


@pytest.mark.parametrize(
    ("setting", "rule", "expected"),
    [
        ('deny = ["native-executable", "**/*.pkl"]', "denied", ["demo/tool", "model.pkl"]),
        ('deny = ["*.so", "text"]', "denied", []),
        ('allow = ["python", "native-library", "*.pkl"]', "unexpected", ["demo/tool"]),
        ('allow = ["**/*.py"]', "unexpected", ["demo/tool", "demo/x.py/evil.so", "model.pkl"]),
        ('allow = ["**"]\ndeny = ["demo/tool"]', "denied", ["demo/tool"]),
    ],
)
def test_allow_and_deny_lists(tmp_path, setting, rule, expected):
    report = check(build_wheel(tmp_path, files=MIXED), policy=f"[files]\n{setting}")
    assert [(each.rule, each.subject) for each in findings(report)] == [
        (f"file-type-{rule}", each) for each in expected
    ]


def test_neither_dist_info_nor_data_is_a_way_round_the_lists(tmp_path):
    files = {"{dist_info}/licenses/LICENSE": EXECUTABLE, "{data}/purelib/demo/secret.txt": ""}
    report = check(
        build_wheel(tmp_path, files=files), policy='files.deny = ["native-executable", "demo/*.txt"]'
    )
    assert len(findings(report, "file-type-denied")) == 2
