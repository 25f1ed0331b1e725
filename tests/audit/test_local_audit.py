"""An audit on this machine's cores."""

import os
import signal
import subprocess
from pathlib import Path

import msgspec
import psutil
import pytest

from tests.kit.index import Index, isolate_installer_settings, status
from tests.kit.mirror import build_mirror, read_audit, wait_for_lines
from tests.kit.run import COMMAND, check, wheelguard
from tests.kit.wheels import build_wheel


def audit(*arguments, **options):
    return wheelguard("audit", *arguments, "--out", "out.jsonl", "--jobs", 2, **options)


def start_audit():
    command = [*COMMAND, "audit", "mirror", "--out", "out.jsonl", "--jobs", "2"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A mirror that takes long enough to interrupt, and its results when nothing goes wrong."""
    folder = tmp_path_factory.mktemp("large")
    build_mirror(folder / "mirror", 1500)
    audit("mirror", cwd=folder)
    return folder, read_audit(folder / "out.jsonl")[0]


@pytest.fixture
def expected(large, monkeypatch):
    folder, results = large
    monkeypatch.chdir(folder)
    Path("out.jsonl").unlink()
    return results


def test_each_result_is_what_verify_says_of_that_wheel():
    wheels = build_mirror("mirror", 14)
    run = audit("mirror", "mirror/1", wheels[0])
    results, summary = read_audit("out.jsonl")
    assert (run.exit_code, summary["wheels"]) == (1, {"pass": 12, "fail": 2, "incomplete": 0})
    assert summary["errors"] == {"record-hash-mismatch": 2}
    assert run.stdout.startswith("FAIL  14 wheels: 12 pass, 2 fail.")
    assert [result["source"] for result in results] == sorted(map(os.path.abspath, wheels))
    for result in results:
        alone = msgspec.json.decode(msgspec.json.encode(check(result["source"]).results[0]))
        alone["checks"]["baseline"] = result["checks"]["baseline"]
        assert alone == {key: result[key] for key in alone}


def test_the_policy_applies():
    build_mirror("mirror", 4)
    Path("wheelguard.toml").write_text('version = 1\n[rules]\nrecord-hash-mismatch = "warning"')
    assert audit("mirror").exit_code == 0


def test_odd_entries_are_results_or_problems_and_never_crash():
    build_wheel("mirror/.hidden")
    Path("mirror/loop").symlink_to(".")
    Path("mirror/gone-1-py3-none-any.whl").symlink_to("nowhere")
    Path(os.fsdecode(b"mirror/\xff\x1b[2J-1-py3-none-any.whl")).write_text("<html>")
    os.mkfifo("mirror/pipe-1-py3-none-any.whl")
    run = audit("mirror")
    summary = read_audit("out.jsonl")[1]
    assert (run.exit_code, summary["wheels"]) == (1, {"pass": 1, "fail": 1, "incomplete": 1})
    assert "gone-1-py3-none-any.whl" in summary["problems"][0]
    assert b"\x1b" not in Path("out.jsonl").read_bytes()


def test_an_empty_folder_is_incomplete():
    os.mkdir("mirror")
    run = audit("mirror")
    assert (run.exit_code, "No wheels found" in run.stdout) == (3, True)


@pytest.mark.parametrize("arguments", [[], ["absent"], [".", "--project", "a"], [".", "--platform", "any"]])
def test_a_wrong_command_line_writes_nothing(arguments):
    assert (audit(*arguments).exit_code, os.listdir()) == (2, [])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_audit_resumes(expected, stop):
    with start_audit() as process:
        wait_for_lines("out.jsonl", 100, process)
        workers = psutil.Process(process.pid).children()
        process.send_signal(stop)
        process.communicate()
    assert process.returncode not in (0, 1)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(workers, timeout=2)[1])
    assert audit("mirror").exit_code == 1
    results, summary = read_audit("out.jsonl")
    assert 99 <= summary["resumed"] < len(expected)
    assert results == expected


def test_a_killed_worker_changes_no_result(expected):
    with start_audit() as process:
        wait_for_lines("out.jsonl", 100, process)
        psutil.Process(process.pid).children()[0].kill()
        process.communicate()
    assert read_audit("out.jsonl")[0] == expected


def test_two_audits_do_not_share_a_file(expected):
    with start_audit() as process:
        wait_for_lines("out.jsonl", 2, process)
        process.send_signal(signal.SIGSTOP)
        second = audit("mirror")
        process.kill()
    assert (second.exit_code, "Another audit" in second.stderr) == (2, True)


def test_a_full_disk_ends_the_run_and_loses_nothing(expected):
    limited = [
        "sh",
        "-c",
        'ulimit -f 200; exec "$@"',
        "sh",
        *COMMAND,
        "audit",
        "mirror",
        "--out",
        "out.jsonl",
    ]
    run = subprocess.run(limited, capture_output=True, text=True)
    assert (run.returncode, "Cannot go on writing out.jsonl" in run.stderr) == (3, True)
    audit("mirror")
    results, summary = read_audit("out.jsonl")
    assert (summary["resumed"] > 0, results) == (True, expected)


@pytest.mark.parametrize("form", ["json", "html"])
def test_an_index(monkeypatch, form, tmp_path):
    isolate_installer_settings(monkeypatch)
    wheels = build_mirror("mirror", 8)
    with Index(form, login="user:hunter2") as index:
        served = [index.add(wheel) for wheel in wheels]
        served[0].yanked = True
        served[2].data = served[4].data
        index.faults |= {"/simple/p5": status(403), f"/files/{wheels[6].name}": status(403)}
        run = audit("--index-url", index.url_with_login, env={"TMPDIR": tmp_path})
        results, summary = read_audit("out.jsonl")
        verdicts = {result["name"]: result["verdict"] for result in results if result["verdict"] != "pass"}
        assert verdicts == {"p0": "fail", "p2": "fail", "p3": "fail", "p6": "incomplete"}
        assert (run.exit_code, len(results), summary["problem_count"]) == (1, 7, 1)
        assert "hunter2" not in run.output + Path("out.jsonl").read_text()
        assert os.listdir(tmp_path) == os.listdir(os.environ["WHEELGUARD_CACHE_DIR"]) == []

        index.faults.clear()
        index.requests.clear()
        audit("--index-url", index.url_with_login, "--resume")
        assert sorted(index.downloads) == [wheels[5].name, wheels[6].name]
        assert read_audit("out.jsonl")[1]["wheels"] == {"pass": 5, "fail": 3, "incomplete": 0}

        assert audit("--index-url", index.url_with_login, "--project", "P7").exit_code == 0
        assert audit("--index-url", index.url_with_login, "--project", "absent").exit_code == 3
        assert audit("--index-url", index.url).exit_code == 3


def test_a_file_index_is_read_in_place():
    wheel = build_wheel("simple/demo")
    assert audit("--index-url", "simple").exit_code == 0
    assert wheel.exists()


@pytest.mark.parametrize("is_mount_point", [False, True])
def test_a_volume_that_is_gone_keeps_its_failures(is_mount_point):
    build_wheel("mirror/a")
    os.mkdir("volume")
    Path("volume/bad-1.0-py3-none-any.whl").write_bytes(b"no archive")
    os.symlink("../volume", "mirror/b")
    assert audit("mirror").exit_code == 1
    os.rename("volume", "unmounted")
    if is_mount_point:
        os.mkdir("volume")
    run = audit("mirror", "--resume")
    results, summary = read_audit("out.jsonl")
    assert (run.exit_code, [each["verdict"] for each in results]) == (3, ["pass", "fail"])
    assert "mirror/b" in summary["problems"][0]


def test_an_empty_folder_beside_a_full_one_and_a_policy_that_is_not_read():
    build_wheel("mirror")
    os.mkdir("empty")
    Path(".wheelguard.toml").write_text("version = 1")
    run = audit("mirror", "empty")
    assert (run.exit_code, "No wheels found" in run.stdout) == (3, True)
    assert ".wheelguard.toml: It is not read" in run.stdout
