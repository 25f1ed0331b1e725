import os
import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tests.kit.run import check, rules, wheelguard
from tests.kit.wheels import build_wheel, repack, save_wheel
from wheelguard import IncompleteError
from wheelguard.checks import startup
from wheelguard.checks.opening import open_wheel
from wheelguard.engine.examine import examine
from wheelguard.engine.shared_storage import SharedJob
from wheelguard.model.job import IndexFacts, Job, WheelFile
from wheelguard.model.policy import Limits, PackagePolicy


@pytest.fixture
def many(tmp_path):
    """Enough bytes for worker processes to be started."""
    for number in range(6):
        noise = random.Random(number).randbytes(100_000 * (number + 1))
        build_wheel(tmp_path, f"demo{number}", files={f"demo{number}/noise.dat": noise})
    save_wheel(tmp_path, b"PK\3\4", "demo3b-1.0-py3-none-any.whl")
    return tmp_path


def test_the_report_is_the_same_on_any_number_of_cores_and_one_corrupt_wheel_stops_no_other(many):
    alone, *others = (wheelguard("verify", many, "--format", "json", "--jobs", jobs) for jobs in (1, 2, 5))
    assert [each.stdout for each in others] == [alone.stdout] * 2
    assert [each["verdict"] for each in alone.json["results"]] == ["pass"] * 4 + ["fail"] + ["pass"] * 2


def test_a_threaded_script_with_no_main_guard_can_use_the_api(many):
    script = many / "script.py"
    script.write_text(
        "import sys, threading, wheelguard\n"
        "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "report = wheelguard.verify(wheelguard.Request(targets=(sys.argv[1],), jobs=2))\n"
        "print(sum(result.verdict == 'pass' for result in report.results))\n"
    )
    assert subprocess.run([sys.executable, script, many], capture_output=True, text=True).stdout == "6\n"


def test_a_rule_that_crashes_makes_the_run_incomplete(tmp_path, monkeypatch):
    monkeypatch.setattr(startup, "_hooks", lambda *_: 1 / 0)
    report = check(build_wheel(tmp_path))
    assert (report.exit_code, report.results[0].unfinished) == (3, ("startup",))


def test_an_unreadable_baseline_is_incomplete(tmp_path):
    report = check(build_wheel(tmp_path, version="2"), baseline=save_wheel(tmp_path, b"<html>"))
    baseline = report.results[0].checks["baseline"]
    assert (report.exit_code, baseline.status) == (3, "failed")
    assert "HTML" in baseline.detail


def test_a_renamed_baseline_is_known_by_its_content(tmp_path):
    new = build_wheel(tmp_path, version="2")
    assert (
        check(new, baseline=build_wheel(tmp_path).rename(tmp_path / "old.whl")).results[0].baseline.version
        == "1.0"
    )
    assert check(new, baseline=build_wheel(tmp_path, "other").rename(tmp_path / "old.whl")).exit_code == 3


def test_a_damaged_baseline_is_compared_but_not_trusted(tmp_path):
    old = repack(build_wheel(tmp_path), tmp_path / "old", {"demo/a.txt": ""}, regenerate_record=False)
    report = check(build_wheel(tmp_path, version="2"), baseline=old)
    assert (report.verdict, rules(report), report.results[0].trust) == (
        "pass",
        {"archive-baseline-damaged"},
        (),
    )


def test_a_file_that_changes_while_it_is_open_is_not_vouched_for(tmp_path):
    wheel = build_wheel(tmp_path)
    with pytest.raises(IncompleteError, match="changed while"), open_wheel(wheel, Limits()):
        os.truncate(wheel, 10)


def test_a_wheel_that_is_its_own_baseline_stays_so_on_a_cluster():
    path = build_wheel(".")
    wheel = WheelFile(path=str(path), filename=path.name, release=IndexFacts(index="here", yanked=True))
    job = Job(wheel=wheel, baseline=wheel, policy=PackagePolicy(), now=datetime.now(UTC))
    assert [each.rule for each in SharedJob(examine, job)().findings] == ["release-yanked"]
