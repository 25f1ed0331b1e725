"""Published wheels, whose right answers are known."""

import zipfile

import pytest

from tests.kit.binaries import EXECUTABLE, pe
from tests.kit.real import manifest, real_file, real_wheel
from tests.kit.run import check, findings, rules
from tests.kit.wheels import repack


def skypilot(old, new, policy=None):
    old, new = (real_wheel("skypilot-nightly", f"1.0.0.dev2025{day}") for day in (old, new))
    return check(new, baseline=old, policy=policy)


def torchx(policy=None):
    return check(
        real_wheel("torchx-nightly", "2025.7.3"),
        baseline=real_wheel("torchx-nightly", "2025.7.2"),
        policy=policy,
    )


def changes(report):
    return {(each.name, each.change, each.extra) for each in report.results[0].changes.dependencies}


def test_no_dependency_change():
    report = skypilot("0424", "0426")
    assert (report.verdict, changes(report), rules(report, "warning")) == ("pass", set(), set())


def test_two_added_dependencies_fail_until_the_policy_allows_them():
    report = skypilot("0829", "0831")
    errors = [(each.rule, each.subject, each.evidence.line) for each in findings(report, level="error")]
    assert errors == [("dependency-added", "pip", 26), ("dependency-added", "setuptools", 25)]
    assert changes(report) == {
        ("pip", "added", None),
        ("setuptools", "added", None),
        *(("aiosqlite", "removed", extra) for extra in (None, "all", "server")),
        ("filelock", "loosened", None),
        ("ray", "removed", "azure"),
        ("ray", "removed", "oci"),
    }
    allowing = 'packages.skypilot-nightly.dependencies.allow = ["pip", "setuptools"]'
    assert skypilot("0829", "0831", allowing).verdict == "pass"


def test_known_projects_copied_into_extras_and_a_repeated_line_dropped():
    report = skypilot("1016", "1017")
    assert (report.verdict, len(changes(report))) == ("pass", 228)
    assert all(change == "added" and extra for _, change, extra in changes(report))
    assert [each.rule for each in findings(report, "dependency-")] == ["dependency-changed"] * 10


def test_removed_dependencies_warn_and_fail_under_strict():
    report = torchx()
    assert changes(report) == {
        ("importlib-metadata", "removed", None),
        ("pyre-extensions", "removed", None),
        ("typing-extensions", "added", "dev"),
    }
    assert [each.subject for each in findings(report, "dependency-removed", "warning")] == [
        "importlib-metadata",
        "pyre-extensions",
    ]
    assert (report.verdict, torchx("strict").verdict) == ("pass", "fail")


@pytest.mark.parametrize("row", manifest("quirks.tsv"), ids=lambda row: row["project"])
def test_quirky_wheels(row):
    report = check(real_file(row["filename"]))
    assert (report.verdict if report.verdict != "pass" or not rules(report, "warning") else "warn") == row[
        "expected"
    ]


def _requiring(line):
    return lambda data: data.replace(b"Requires-Dist:", b"Requires-Dist: %s\nRequires-Dist:" % line, 1)


@pytest.mark.parametrize(
    ("alteration", "rule"),
    [
        ({"{dist_info}/METADATA": _requiring(b"evil")}, "dependency-added"),
        ({"{dist_info}/METADATA": _requiring(b"pyyaml @ https://evil.invalid/a.whl")}, "dependency-url"),
        (
            {"{dist_info}/entry_points.txt": lambda data: data + b"\n[pytest11]\na = torchx\n"},
            "startup-entry-point",
        ),
        ({"torchx.pth": "import torchx\n"}, "startup-hook"),
        ({"torchx/_build.py": pe(is_library=True)}, "file-disguised"),
        ({"torchx/helper": EXECUTABLE}, "file-type-new"),
        ({"ssl.py": ""}, "file-shadows-stdlib"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_alteration_fails_whether_or_not_record_is_regenerated(tmp_path, alteration, rule):
    honest = real_wheel("torchx-nightly", "2025.7.3")
    assert "record-" in "".join(
        rules(check(repack(honest, tmp_path, alteration, regenerate_record=False)), "error")
    )
    repacked = repack(honest, tmp_path, alteration)
    report = check(repacked, baseline=honest)
    assert zipfile.ZipFile(repacked).testzip() is None
    assert findings(report, "record-") == []
    assert rule in rules(report, "error")
