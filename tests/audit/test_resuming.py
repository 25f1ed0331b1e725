"""What is kept of an earlier audit, and what a wheel that kills its worker does to the rest."""

import os
from pathlib import Path

import pytest

from tests.kit.mirror import build_mirror, read_audit
from tests.kit.run import wheelguard
from tests.kit.wheels import build_wheel
from wheelguard import Request, UsageError, audit


def run(resume=None, **request):
    return audit(Request(**{"targets": ("mirror",), "jobs": 1} | request), "out.jsonl", resume=resume)


def interrupt():
    lines = Path("out.jsonl").read_bytes().splitlines(keepends=True)
    Path("out.jsonl").write_bytes(b"".join(lines[:-1]))


@pytest.fixture
def wheels():
    built = build_mirror("mirror", 6)
    run()
    return built


@pytest.mark.parametrize(
    ("lines", "more", "kept"), [(0, 0, 0), (0, 5, 0), (1, 0, 0), (3, 0, 2), (3, 40, 2), (7, 9, 6)]
)
def test_a_file_cut_off_anywhere(wheels, lines, more, kept):
    expected, whole = read_audit("out.jsonl")[0], Path("out.jsonl").read_bytes()
    Path("out.jsonl").write_bytes(whole[: len(b"".join(whole.splitlines(keepends=True)[:lines])) + more])
    assert (run().resumed, read_audit("out.jsonl")[0]) == (kept, expected)


def test_a_damaged_line_is_done_again(wheels):
    expected = read_audit("out.jsonl")[0]
    interrupt()
    Path("out.jsonl").write_bytes(Path("out.jsonl").read_bytes().replace(b'"verdict"', b"\0\xff\0", 1))
    assert (run().resumed, read_audit("out.jsonl")[0]) == (5, expected)


def test_a_finished_audit_starts_afresh_unless_told_to_resume(wheels):
    assert [run().resumed, run(resume=True).resumed, run(policy="strict").resumed] == [0, 6, 0]


def test_changed_new_and_removed_wheels(wheels):
    interrupt()
    before = wheels[0].stat()
    wheels[0].write_bytes(bytes(before.st_size))
    os.utime(wheels[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    wheels[3].unlink()
    build_wheel("mirror", "new")
    assert run().resumed == 4
    verdicts = {result["name"]: result["verdict"] for result in read_audit("out.jsonl")[0]}
    assert verdicts == {"p0": "fail"} | dict.fromkeys(["p1", "p2", "p4", "p5", "new"], "pass")


def test_storage_that_is_not_mounted_wipes_no_result(wheels):
    os.rename("mirror", "elsewhere")
    os.mkdir("mirror")
    assert (run(resume=True).problem_count, len(read_audit("out.jsonl")[0])) == (1, 6)


@pytest.mark.parametrize("change", [{"policy": "strict"}, {"all_code": True}, {"targets": ("mirror/1",)}])
def test_other_settings_are_never_mixed_in(wheels, change):
    interrupt()
    before = Path("out.jsonl").read_bytes()
    with pytest.raises(UsageError, match="--restart"):
        run(**change)
    assert Path("out.jsonl").read_bytes() == before
    assert run(resume=False, **change).resumed == 0


@pytest.mark.parametrize("text", ["notes", "notes\n", '{"type": "other"}\n', "{}"])
def test_another_file_is_never_overwritten(text):
    build_mirror("mirror", 1)
    Path("out.jsonl").write_text(text)
    with pytest.raises(UsageError, match="not an audit"):
        run(resume=False)
    assert Path("out.jsonl").read_text() == text


def test_a_wheel_that_always_kills_its_worker_is_the_only_loss(monkeypatch):
    build_mirror("mirror", 60)
    Path("sitecustomize.py").write_text(
        "import os, wheelguard.engine.examine as task\n"
        "examine = task.examine\n"
        "task.examine = lambda job: os._exit(1) if 'p42-' in job.wheel.filename else examine(job)\n"
    )
    # Every worker gets the flaw, also those that replace a dead one.
    monkeypatch.setenv("PYTHONPATH", os.getcwd(), prepend=os.pathsep)
    assert wheelguard("audit", "mirror", "--out", "out.jsonl", "--jobs", 2).exit_code == 1
    results = read_audit("out.jsonl")[0]
    (lost,) = [result for result in results if result["verdict"] == "incomplete"]
    assert (len(results), lost["name"]) == (60, "p42")
    assert "worker died" in lost["checks"]["archive"]["detail"]


def test_an_approval_of_several_findings_does_not_upset_resuming():
    build_mirror("mirror", 1)
    old, new = build_wheel("old"), build_wheel("new", version="2", requires=list("abcdef"))
    assert wheelguard("approve", new, "--baseline", old, "--reason", "Read").exit_code == 0
    words = ["audit", "mirror", "--out", "out.jsonl", "--resume"]
    runs = [wheelguard(*words, env={"PYTHONHASHSEED": seed}) for seed in (1, 2, 3)]
    assert ["1 kept" in each.stdout for each in runs] == [False, True, True]
