"""A short seeded run. `make differential` is the long one."""

import sys

import pytest

from tests.differential.cases import PER_PROJECT, run_cases

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The generated wheels are for Linux.")


@pytest.mark.parametrize(
    ("tool", "projects", "cases_each", "floor"),
    [
        ("pip", 4, 5, 6),
        ("uv", 6, 6, 12),
        ("uv-pip", 5, 5, 8),
        ("poetry", 3, 4, 4),
        ("pdm", 2, 2, 2),
        ("pipenv", 2, 1, 1),
    ],
)
def test_a_pass_covers_all_that_the_installer_takes(tool, projects, cases_each, floor):
    numbers = [project * PER_PROJECT + case for project in range(projects) for case in range(cases_each)]
    outcomes = list(run_cases(tool, 0, numbers))
    wrong = [str(each) for each in outcomes if each.violations or each.crashed]
    assert not wrong, "\n".join(wrong)
    # A case shows something only if wheelguard passed it and the tool installed it.
    compared = [each for each in outcomes if each.passed and each.installed and each.examined]
    assert len(compared) >= floor, "\n".join(map(str, outcomes))


def test_a_verifier_that_examines_nothing_is_caught(tmp_path):
    (tmp_path / "wheelguard").mkdir()
    (tmp_path / "wheelguard" / "__init__.py").touch()
    (tmp_path / "wheelguard" / "cli.py").write_text("def main(): return 0")
    [outcome] = run_cases("uv", 0, [0], checkout=tmp_path)
    assert {how for how, _ in outcome.violations} == {"installed another package"}
