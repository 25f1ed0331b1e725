"""--report-only changes the exit code of a verdict, and nothing else."""

import pytest

from tests.kit.run import in_process
from tests.kit.wheels import build_wheel
from wheelguard import UsageError


@pytest.mark.parametrize("command", ["verify", "diff"])
@pytest.mark.parametrize(("requires", "policy", "code"), [([], "", 0), (["a"], "", 1), ([], "release", 3)])
def test_the_report_is_the_same(tmp_path, command, requires, policy, code):
    (tmp_path / "policy.toml").write_text(f"require = {policy.split()}")
    new, old = build_wheel("new", version="2.0", requires=requires), build_wheel("old")
    words = (command, new, "--baseline", old, "--policy", tmp_path / "policy.toml", "--format=json")
    strict, lenient = in_process(*words), in_process(*words, "--report-only")
    assert (strict.exit_code, lenient.exit_code, lenient.stdout) == (code, 0, strict.stdout)
    assert (f"the exit code is {code}" in lenient.stderr) == bool(code)


def test_a_wrong_command_line_still_stops_the_run():
    with pytest.raises(UsageError):
        in_process("verify", build_wheel("."), "--policy", "gone.toml", "--report-only")


@pytest.mark.parametrize("command", ["fetch", "install", "approve"])
def test_a_command_that_hands_something_over_does_not_take_it(command):
    run = in_process(command, "--report-only")
    assert (run.exit_code, "No such option" in run.stderr) == (2, True)
