"""A short seeded run. `make differential` is the long one."""

import sys

import pytest

from tests.differential.cases import run_cases

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The generated wheels are for Linux.")


@pytest.mark.parametrize(
    ("tool", "cases", "floor"),
    [("pip", 20, 6), ("uv", 30, 9), ("uv-pip", 20, 6), ("poetry", 10, 3), ("pdm", 3, 1), ("pipenv", 2, 1)],
)
def test_a_pass_covers_all_that_the_installer_takes(tool, cases, floor):
    outcomes = list(run_cases(tool, 0, range(cases)))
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
