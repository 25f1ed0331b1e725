import pytest

from tests.behaviour.releases import INIT, upgrade
from tests.kit.real import real_wheel
from tests.kit.run import check, findings
from tests.kit.wheels import build_wheel

RULE = "dependency-undeclared-import"


def subjects(report):
    return [finding.subject for finding in findings(report, RULE)]


def test_torchx_needs_typing_extensions_in_two_places():
    report = check(
        real_wheel("torchx-nightly", "2025.7.3"), baseline=real_wheel("torchx-nightly", "2025.7.2")
    )
    (finding,) = findings(report, RULE)
    assert (finding.subject, finding.level, report.verdict) == ("typing-extensions", "warning", "pass")
    assert [(place.path, place.line) for place in finding.evidence.places] == [
        ("torchx/distributed/__init__.py", 22),
        ("torchx/pipelines/kfp/adapter.py", 29),
    ]


@pytest.mark.parametrize(
    ("project", "name"), [("PyYAML", "yaml"), ("python-dateutil", "dateutil"), ("pillow", "PIL")]
)
def test_an_old_import_of_a_removed_requirement(project, name, tmp_path):
    files = {"demo/part.py": f"import os, {name}.sub as x\n"}
    assert subjects(upgrade(tmp_path, files, files, old_requires=[project])) == [project.lower()]


def test_an_import_of_a_requirement_that_is_added_only_under_an_extra(tmp_path):
    report = upgrade(tmp_path, {}, {"demo/a.py": "from rich import box\n"}, requires=["rich; extra == 'cli'"])
    assert subjects(report) == ["rich"]


@pytest.mark.parametrize(
    "source",
    [
        "try:\n    import rich\nexcept ImportError:\n    pass\n",
        "def f():\n    import rich\n",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import rich\n",
        "import contextlib\nwith contextlib.suppress(ImportError):\n    import rich\n",
        "'''\nimport rich\n'''\n",
        "from . import rich\n",
        "import json, demo, tomllib\n",
    ],
)
def test_what_does_not_count(source, tmp_path):
    assert subjects(upgrade(tmp_path, {}, {INIT: source}, old_requires=["rich"])) == []


@pytest.mark.parametrize("path", ["demo/tests/test_a.py", "demo/testing.py", "demo/_pytest_plugin.py"])
def test_tests_and_their_helpers_do_not_count(path, tmp_path):
    assert subjects(upgrade(tmp_path, {}, {path: "import pytest\n"})) == []


def test_an_old_import_that_no_change_concerns_is_not_news(tmp_path):
    assert subjects(upgrade(tmp_path, {INIT: "import rich\n"}, {"demo/moved.py": "import rich\n"})) == []


def test_a_new_import_when_every_requirement_is_accounted_for(tmp_path):
    report = upgrade(
        tmp_path, {}, {INIT: "import yaml, rich\n"}, old_requires=["pyyaml"], requires=["pyyaml"]
    )
    assert subjects(report) == ["rich"]


def test_a_new_module_may_need_an_old_extra_but_the_package_may_not(tmp_path):
    extra = {"old_requires": ["rich; extra == 'cli'"], "requires": ["rich; extra == 'cli'"]}
    assert subjects(upgrade(tmp_path / "1", {}, {"demo/cli.py": "import rich\n"}, **extra)) == []
    assert subjects(upgrade(tmp_path / "2", {}, {INIT: "import rich\n"}, **extra)) == ["rich"]


@pytest.mark.parametrize(
    ("provider", "expected"), [(None, []), ("oddly-named", []), ("stranger", ["stranger"])]
)
def test_the_wheels_at_hand_settle_a_doubt(provider, expected, tmp_path):
    build_wheel(tmp_path / "old", requires=["oddly-named"])
    build_wheel(tmp_path / "new", version="2.0", files={INIT: "import quux\n"}, requires=["oddly-named"])
    for folder in ("old", "new") if provider else ():
        build_wheel(tmp_path / folder, provider, files={"quux.py": ""})
    assert subjects(check(tmp_path / "new", baseline=tmp_path / "old")) == expected
