"""Families are independent of one another, and the architecture page's extensions work as written."""

import re
import shutil
from pathlib import Path

from msgspec.structs import replace

from tests.kit.real import ROOT
from tests.kit.run import check, wheelguard
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.checks import table
from wheelguard.engine import pipeline

PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")


def copy_with(*edits):
    """The environment that runs a copy of the product, in which each (file, text, new text) is edited."""
    for folder in ("wheelguard", "policies"):
        shutil.copytree(ROOT / folder, Path("copy", folder))
    for name, old, new in edits:
        path = Path("copy", "wheelguard", name)
        assert path.read_text().count(old) == 1
        path.write_text(path.read_text().replace(old, new))
    return {"PYTHONPATH": Path("copy").resolve()}


def test_a_family_a_lock_format_and_a_report_format_are_each_one_module_and_one_row():
    lock_row, format_row = re.findall(r"(?m)^```\n(\S.*,)\n```", PAGE)
    env = copy_with(
        ("checks/table.py", "    startup,\n", "    startup,\n    size,\n"),
        ("checks/table.py", "    policy.FAMILY,\n", "    policy.FAMILY,\n    size.FAMILY,\n"),
        ("locks/formats.py", "LOCK_FORMATS = (\n", f"LOCK_FORMATS = (\n{lock_row}\n"),
        ("report/formats.py", "Format] = {\n", f"Format] = {{\n{format_row}\n"),
    )
    for name, code in re.findall(r"(?s)```python\n# (\S+)\n(.*?)```", PAGE):
        Path("copy", name).write_text(code)
    wheel = build_wheel("wheels", files={"demo/big.txt": "x" * (2 << 20)})
    Path("toy.lock").write_text('[toys]\ndemo = "1.0"\n')
    Path("wheelguard.toml").write_text('version = 1\nrequire = ["size"]\nrules.size-large = "error"\n')
    subject = ["-r", "toy.lock", "--no-index", "--find-links", "wheels"]

    run = wheelguard("verify", *subject, "--format", "json", env=env)
    assert [each["subject"] for each in run.findings("size-large", "error")] == ["demo/big.txt"]
    assert run.json["results"][0]["checks"]["size"] == {"status": "ran", "detail": "every file weighed"}
    assert "Nobody reads that much." in wheelguard("explain", "size-large", env=env).stdout
    assert '"size"' in wheelguard("schema", "report", env=env).stdout
    assert wheelguard("approve", *subject, "--reason", "Read", env=env).exit_code == 0
    assert wheelguard("verify", *subject, "--format", "csv", env=env).stdout == f"{sha256_of(wheel)},pass\n"


def test_the_order_of_the_families_changes_no_result():
    hostile = {
        "demo/__init__.py": "import os, absent\nos.system('true')",
        "a.pth": "import demo",
        "os.py": "",
    }
    for folder, version, options in (
        ("old", "1", {}),
        ("new", "2", {"files": hostile, "requires": ["more"]}),
    ):
        wheels = [
            build_wheel(folder, "demo", version, **options),
            build_wheel(folder, "twin", version, **options),
        ]
        lines = (
            f"{each.name.partition('-')[0]}=={version} --hash=sha256:{sha256_of(each)}\n" for each in wheels
        )
        Path(f"{folder}.txt").write_text("".join(lines))
    words = ["diff", "old.txt", "new.txt", "--no-index", "-f", "old", "-f", "new", "--format", "json"]
    usual = wheelguard(*words)
    backwards = wheelguard(*words, env=copy_with(("checks/table.py", "\n\nCATALOGUE", "[::-1]\n\nCATALOGUE")))
    assert (backwards.json, backwards.stdout != usual.stdout) == (usual.json, True)
    assert {each["rule"].partition("-")[0] for each in usual.findings()} >= {
        "code",
        "dependency",
        "file",
        "lock",
        "startup",
    }


def test_a_pass_over_the_whole_set_that_crashes_fails_its_check_everywhere(monkeypatch):
    families = [
        replace(each, across=lambda *_: 1 / 0) if each.name == "file" else each for each in table.FAMILIES
    ]
    monkeypatch.setattr(pipeline, "FAMILIES", families)
    report = check(build_wheel(".", "one"), build_wheel(".", "two"))
    assert (report.verdict, [each.unfinished for each in report.results]) == ("incomplete", [("file",)] * 2)


def test_each_rule_is_declared_once_and_in_its_own_family():
    declared = [(family.name, rule) for family in table.FAMILIES for rule in family.rules]
    assert [rule.name for name, rule in declared if rule.family != name] == []
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "wheelguard").rglob("*.py"))
    assert [rule.name for _, rule in declared if source.count(f'"{rule.name}"') != 1] == []
