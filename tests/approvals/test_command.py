"""`wheelguard approve`, and the next command of a report that does not pass."""

import json
import shlex
import subprocess
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from tests.kit.run import wheelguard
from tests.kit.venvs import write_lock
from tests.kit.wheels import build_wheel, repack, sha256_of
from wheelguard.cli.options import verify_options
from wheelguard.engine.next_command import arguments
from wheelguard.model.policy import APPROVALS_FILE
from wheelguard.model.request import IndexOptions, LockSelection, Request, TargetOptions
from wheelguard.policy.approvals_editing import read_approvals

LOCAL = ("--no-index", "--find-links", "wheels")


def verify(*words):
    return wheelguard("verify", *words, "--format", "json")


def paste(run):
    """Runs a report's next command as a shell would split it."""
    program, *words = shlex.split(run.json["next_command"])
    assert program == "wheelguard"
    return wheelguard(*words)


def approved():
    return [each.filename for each in read_approvals(APPROVALS_FILE)]


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


@pytest.fixture
def upgrade():
    old = build_wheel("it's $old", "demo", "1.0")
    return build_wheel("wheels", "demo", "2.0", requires=["pip"]), "--baseline", old


@pytest.fixture
def lock_upgrade():
    """`demo` gains a start-up hook, `calm` moves quietly and `same` stays."""
    same = build_wheel("wheels", "same")
    write_lock("old.txt", build_wheel("wheels", "demo"), build_wheel("wheels", "calm"), same)
    hooked = build_wheel("wheels", "demo", "2.0", {"demo/__init__.py": "", "demo.pth": "import demo\n"})
    write_lock("new.txt", hooked, build_wheel("wheels", "calm", "1.1"), same)
    return "-r", "new.txt", "--baseline", "old.txt", *LOCAL


def test_the_next_command_turns_a_failure_into_a_pass(upgrade):
    failed = verify(*upgrade)
    assert failed.exit_code == 1
    assert failed.json["next_command"] in wheelguard("verify", *upgrade).stdout
    assert paste(failed).exit_code == 0
    passed = verify(*upgrade)
    assert passed.exit_code == 0
    assert "approval" in passed.json["results"][0]["trust"]
    assert "Reviewed and accepted" in passed.findings("dependency-added")[0]["waived"]
    (entry,) = read_approvals(APPROVALS_FILE)
    assert (entry.package, entry.version, entry.baseline, entry.sha256) == (
        "demo",
        "2.0",
        "1.0",
        sha256_of(upgrade[0]),
    )


def test_approve_says_what_it_accepted_and_reports_what_then_stands(upgrade):
    run = wheelguard("approve", *upgrade, "--reason", "Read it", "--output", "json=report.json")
    assert ("dependency-added  pip" in run.stdout, "FAIL" in run.output) == (True, False)
    assert json.loads(Path("report.json").read_text())["verdict"] == "pass"


def test_approving_twice_changes_nothing(upgrade):
    wheelguard("approve", *upgrade, "--reason", "First")
    before = Path(APPROVALS_FILE).read_bytes()
    for words in (upgrade, upgrade[:1]):
        again = wheelguard("approve", *words, "--reason", "Second")
        assert (again.exit_code, Path(APPROVALS_FILE).read_bytes()) == (0, before)
        assert "nothing new" in again.output


def test_other_bytes_and_other_findings_still_fail(upgrade):
    new, *baseline = upgrade
    wheelguard("approve", *upgrade, "--reason", "Read it")
    assert verify(repack(new, "other", {"demo/extra.py": ""}), *baseline).exit_code == 1
    Path("wheelguard.toml").write_text('version = 1\n[dependencies]\ndeny = ["pip"]\n')
    assert verify(*upgrade).exit_code == 1


def test_other_bytes_under_an_approved_name_fail_until_they_are_approved(upgrade):
    wheelguard("approve", *upgrade, "--reason", "Read it")
    rebuilt = repack(upgrade[0], "other", {"demo/extra.txt": ""})
    failed = verify(rebuilt)
    assert (failed.exit_code, len(failed.findings("policy-approval-mismatch"))) == (1, 1)
    assert paste(failed).exit_code == 0
    assert (verify(rebuilt).exit_code, verify(upgrade[0]).exit_code) == (0, 0)


def test_a_warning_that_was_accepted_passes_a_stricter_policy():
    old = build_wheel("old", requires=["seen"])
    older = build_wheel("old", version="0.9", requires=["unseen"])
    new = build_wheel("wheels", version="2.0")
    assert verify(new, "--baseline", old, "--policy", "strict").exit_code == 1
    wheelguard("approve", new, "--baseline", old, "--reason", "Read it")
    assert verify(new, "--baseline", old, "--policy", "strict").exit_code == 0
    assert verify(new, "--baseline", older, "--policy", "strict").exit_code == 1


def test_an_accepted_hook_is_still_accepted_with_no_baseline(lock_upgrade):
    wheel = "wheels/demo-2.0-py3-none-any.whl"
    assert verify(wheel, "--policy", "strict").exit_code == 1
    wheelguard("approve", *lock_upgrade, "--reason", "Read it")
    assert verify(wheel, "--policy", "strict").exit_code == 0


def test_a_lock_upgrade_records_what_changed(lock_upgrade):
    assert wheelguard("approve", *lock_upgrade, "--reason", "Read it").exit_code == 0
    assert approved() == ["calm-1.1-py3-none-any.whl", "demo-2.0-py3-none-any.whl"]


def test_the_next_command_claims_no_review_of_what_passed(lock_upgrade):
    assert paste(verify(*lock_upgrade)).exit_code == 0
    assert approved() == ["demo-2.0-py3-none-any.whl"]
    assert verify(*lock_upgrade).exit_code == 0


def test_packages_can_be_approved_one_by_one(lock_upgrade):
    assert wheelguard("approve", *lock_upgrade, "--package", "Calm", "--reason", "Read it").exit_code == 0
    assert approved() == ["calm-1.1-py3-none-any.whl"]
    mistyped = wheelguard("approve", *lock_upgrade, "--package", "dmeo", "--reason", "Read it")
    assert (mistyped.exit_code, "Did you mean demo?" in mistyped.stderr) == (2, True)


def test_each_platforms_wheel_needs_its_own_approval():
    tags = ("py3-none-win_amd64", "py3-none-manylinux_2_17_x86_64")
    for tag in tags:
        build_wheel("old", tag=tag)
    windows, _ = (build_wheel("new", version="2.0", tag=tag, requires=["pip"]) for tag in tags)
    wheelguard("approve", windows, "--baseline", "old", "--reason", "Read it")
    failed = verify("new", "--baseline", "old")
    assert sorted(result["verdict"] for result in failed.json["results"]) == ["fail", "pass"]
    paste(failed)
    assert (len(approved()), verify("new", "--baseline", "old").exit_code) == (2, 0)


def test_a_pull_request_cannot_approve_itself(lock_upgrade):
    git("init", "-b", "main")
    git("add", "old.txt")
    git("commit", "-m", "Start")
    words = (*lock_upgrade, "--policy-ref", "main")
    pasted = paste(verify(*words))
    assert (pasted.exit_code, "only once they are committed there" in pasted.output) == (0, True)
    assert verify(*words).exit_code == 1
    git("add", APPROVALS_FILE)
    git("commit", "-m", "Approve")
    assert verify(*words).exit_code == 0


def test_latest_is_pinned_to_the_version_that_was_judged(upgrade):
    failed = verify("demo@latest", *upgrade[1:], *LOCAL)
    build_wheel("wheels", "demo", "3.0", requires=["other"])
    assert paste(failed).exit_code == 0
    assert approved() == ["demo-2.0-py3-none-any.whl"]


def test_bytes_that_differ_from_the_lock_cannot_be_approved():
    write_lock("lock.txt", build_wheel("wheels"), build_wheel("wheels", "other"))
    build_wheel("wheels", files={"demo/__init__.py": "changed = True\n"})
    refused = wheelguard("approve", "-r", "lock.txt", *LOCAL, "--reason", "Trust me")
    assert (refused.exit_code, approved()) == (1, [])
    assert "not the bytes that the lock names" in refused.output
    failed = verify("-r", "lock.txt", *LOCAL)
    assert failed.json["next_command"] == "wheelguard explain lock-hash-mismatch"
    assert paste(failed).exit_code == 0


def test_a_corrupt_wheel_cannot_be_approved():
    wheel = build_wheel("wheels")
    wheel.write_bytes(wheel.read_bytes()[:-30])
    assert (wheelguard("approve", wheel, "--reason", "Trust me").exit_code, approved()) == (1, [])


def test_a_stale_record_can_be_approved_but_is_never_suggested():
    wheel = repack(build_wheel("good"), "stale", {"demo/__init__.py": "x = 1\n"}, regenerate_record=False)
    assert verify(wheel).json["next_command"].startswith("wheelguard explain record-")
    assert wheelguard("approve", wheel, "--reason", "Stale row").exit_code == 0
    assert verify(wheel).exit_code == 0


def test_an_incomplete_run_is_not_approved_and_is_tried_again():
    absent = build_wheel("elsewhere", "absent")
    write_lock("lock.txt", build_wheel("wheels"), absent)
    assert (wheelguard("approve", "-r", "lock.txt", *LOCAL, "--reason", "Read it").exit_code, approved()) == (
        3,
        [],
    )
    incomplete = verify("-r", "lock.txt", *LOCAL)
    absent.rename(Path("wheels", absent.name))
    assert (incomplete.exit_code, paste(incomplete).exit_code) == (3, 0)


def test_an_error_does_not_hide_a_required_check_that_was_skipped(upgrade):
    Path("wheelguard.toml").write_text('version = 1\nrequire = ["release"]\n')
    assert (wheelguard("approve", *upgrade, "--reason", "Read it").exit_code, approved()) == (3, [])
    assert "approve" not in verify(*upgrade).json["next_command"]


def test_a_branch_has_no_bytes_to_approve():
    Path("lock.txt").write_text("demo @ git+https://git.invalid/demo@main\n")
    refused = wheelguard("approve", "-r", "lock.txt", "--no-index", "--reason", "Read it")
    assert (refused.exit_code, "no bytes to approve" in refused.output, approved()) == (1, True, [])


def test_another_approvals_file_is_made_and_stands_alone(upgrade):
    wheelguard("approve", *upgrade, "--reason", "Read it")
    assert wheelguard("approve", *upgrade, "--approvals", "team.toml", "--reason", "Read it").exit_code == 0
    assert verify(*upgrade, "--approvals", "team.toml").exit_code == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--reason", " "], "reason is empty"),
        (["--reason", "x", "--approvals", "no/such.toml"], "does not exist"),
    ],
)
def test_wrong_usage(upgrade, words, cause):
    run = wheelguard("approve", *upgrade, *words)
    assert (run.exit_code, cause in run.stderr) == (2, True)


def test_a_newer_format_is_refused_not_rewritten(upgrade):
    Path(APPROVALS_FILE).write_text("version = 2\n")
    for run in (wheelguard("approve", *upgrade, "--reason", "Read it"), verify(*upgrade)):
        assert (run.exit_code, "Upgrade wheelguard" in run.stderr) == (2, True)
    assert Path(APPROVALS_FILE).read_text() == "version = 2\n"


@pytest.mark.parametrize(
    "request_",
    [
        Request(
            targets=("a b.whl", "x==1"), baseline="previous", policy="strict", all_code=True, trust_root="r"
        ),
        Request(
            locks=("a.txt", "b.txt"),
            since="main",
            policy_ref="origin/main",
            approvals="ok.toml",
            selection=LockSelection(groups=("a", "b"), no_groups=("c",), extras=("d",)),
            target=TargetOptions(platforms=("win_amd64",), python_version="3.12"),
            index=IndexOptions(
                index_url="https://one.invalid/simple",
                extra_index_urls=("https://two.invalid/simple",),
                find_links=("w",),
                offline=True,
                cache_dir="c",
                cert="ca.pem",
                client_cert="me.pem",
                proxy="http://proxy.invalid",
                timeout=1.5,
                retries=0,
            ),
        ),
        Request(
            locks=("a",),
            selection=LockSelection(all_groups=True, all_extras=True),
            target=TargetOptions(python="v"),
        ),
        Request(locks=("a",), target=TargetOptions(all_platforms=True), index=IndexOptions(no_index=True)),
        Request(env="venv"),
    ],
)
def test_the_words_of_a_request_parse_back_to_it(request_):
    @click.command()
    @verify_options
    def parse(request, outputs):
        parsed.append(request)

    parsed = []
    CliRunner().invoke(parse, arguments(request_))
    assert parsed == [request_]


def test_no_credential_is_repeated():
    index = IndexOptions(
        index_url="https://me:hunter2@one.invalid/s?token=hunter2&a=b", proxy="me:hunter2@proxy.invalid:80"
    )
    assert arguments(Request(index=index)) == [
        "--index-url",
        "https://one.invalid/s",
        "--proxy",
        "proxy.invalid:80",
    ]


def test_an_approved_baseline_that_is_not_at_hand_is_no_pass():
    assert wheelguard("approve", build_wheel("old"), "--reason", "Read").exit_code == 0
    run = wheelguard(
        "verify", build_wheel("new", version="2.0", requires=["more"]), "--cache-dir", "elsewhere"
    )
    assert (run.exit_code, "--baseline previous" in run.stdout) == (3, True)
