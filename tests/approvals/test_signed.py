"""A signed approval counts in the change that carries it, and nothing that merely looks like one does."""

import os
import re
import subprocess
import tomllib
from datetime import date
from pathlib import Path

import pytest

from tests.kit.reviewers import listed, new_key
from tests.kit.run import check, findings, follow, in_process
from tests.kit.wheels import build_wheel, sha256_of
from tests.locks.repository import commit
from wheelguard import Request, UsageError, approve, render
from wheelguard.model.policy import Accepted, Approval
from wheelguard.policy.signing import signed_message

POLICY, APPROVALS = Path("wheelguard.toml"), Path("wheelguard-approved.toml")
NEW, OLD = "new/demo-2.0-py3-none-any.whl", "old/demo-1.0-py3-none-any.whl"


@pytest.fixture
def alice(tmp_path):
    """`main` lists her, and the change brings an upgrade that needs a review."""
    key = new_key(tmp_path / "alice")
    POLICY.write_text("version = 1" + listed(key))
    commit()
    build_wheel("old")
    build_wheel("new", version="2.0", requires=["pip"])
    return key


def sign(key):
    return approve(Request(targets=NEW, baseline=OLD, jobs=1), "Read it", key=key)


def judged():
    return check(NEW, baseline=OLD, policy_ref="main")


def why_void():
    report = judged()
    assert (report.verdict, "approval" in report.results[0].trust) == ("fail", False)
    return findings(report, "policy-approval-void")[0].message


def test_the_next_command_signs_and_the_same_change_passes(alice, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir()
    alice.rename(tmp_path / ".ssh/id_ed25519")
    approved = follow(in_process("verify", NEW, "--baseline", OLD, "--policy-ref=main", "--format=json"))
    assert "Signed as alice" in approved.stdout
    report = judged()
    assert (report.verdict, findings(report, "dependency-added")[0].approved_by) == ("pass", "alice")
    for form in ("text", "markdown", "html", "sarif"):
        assert "signed by alice" in render(report, form)


def test_signing_twice_adds_nothing_and_layout_does_not_matter(alice):
    sign(alice)
    assert not sign(alice).added
    APPROVALS.write_bytes(APPROVALS.read_bytes().replace(b" = ", b"=").replace(b"\n", b"\r\n"))
    assert judged().verdict == "pass"


def test_an_edit_to_any_field_voids_it(alice):
    sign(alice)
    text = APPROVALS.read_text()
    for old, new in [
        ("Read it", "Read all of it"),
        ('version = "2.0"', 'version = "2.1"'),
        ('baseline = "1.0"', 'pin = "0"\nbaseline = "1.0"'),
        ('baseline = "1.0"', ""),
        ('reviewer = "alice"', 'reviewer = "bob"'),
        ("date = 2", "date = 1"),
        ("findings = [", 'findings = [{ rule = "startup-hook", subject = "a.pth" },'),
        ("findings = [", 'publishers = [{ kind = "GitHub", repository = "a/b" }]\nfindings = ['),
    ]:
        assert old in text
        APPROVALS.write_text(text.replace(old, new))
        assert "edited or copied" in why_void()


def test_it_cannot_be_copied_to_other_bytes(alice):
    sign(alice)
    reviewed = sha256_of(NEW)
    build_wheel("new", version="2.0", files={"demo/other.py": ""}, requires=["pip"])
    assert judged().verdict == "fail"
    APPROVALS.write_text(APPROVALS.read_text().replace(reviewed, sha256_of(NEW)))
    assert "edited or copied" in why_void()


@pytest.mark.parametrize(("left", "said"), [("", "has no signature"), ('signature = "x"', "cannot be read")])
def test_a_name_is_no_signature(alice, left, said):
    sign(alice)
    APPROVALS.write_text(re.sub(r"(?s)signature = .*", left, APPROVALS.read_text()))
    commit()
    assert said in why_void()


def test_a_key_that_only_the_change_lists_does_not_count(alice):
    POLICY.write_text(POLICY.read_text() + listed(new_key("mallory")))
    assert sign("mallory").added
    assert "the policy at main lists no reviewer" in why_void()


def test_an_unlisted_key_is_told_so(alice):
    assert "does not count" in sign(new_key("stranger")).caveat
    assert check(NEW, baseline=OLD).verdict == "fail"


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_reviewer_who_was_removed_or_has_retired(alice, is_merged):
    sign(alice)
    text, listing = APPROVALS.read_text(), POLICY.read_text()

    def on_main(policy):
        POLICY.write_text(policy)
        APPROVALS.write_text(text * is_merged)
        commit()
        POLICY.write_text(listing)
        APPROVALS.write_text(text)

    on_main("version = 1")
    assert "lists no reviewer" in why_void()
    on_main(listing + "retired = true")
    assert judged().verdict == "pass" if is_merged else "has retired" in why_void()


def test_an_unsigned_entry_waits_for_its_merge_or_a_signature(alice):
    sign(None)
    assert "it is not signed" in why_void()
    assert sign(alice).added
    assert judged().verdict == "pass"


def test_the_agent_signs_for_a_public_key(alice, tmp_path_factory, monkeypatch):
    socket = tmp_path_factory.mktemp("s") / "a"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()
            subprocess.run(["ssh-add", "-q", alice], check=True)
            alice.unlink()
            assert sign(f"{alice}.pub").added
        finally:
            agent.terminate()
    assert judged().verdict == "pass"


def test_a_key_that_cannot_sign_records_nothing(alice, monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    alice.unlink()
    for key in (alice, f"{alice}.pub", POLICY, new_key("short", "-t", "rsa", "-b", "1024")):
        with pytest.raises(UsageError, match=re.escape(os.fspath(key))):
            sign(key)
    assert not APPROVALS.exists()


def test_a_private_key_in_a_policy_is_refused_and_not_quoted(alice):
    POLICY.write_text(f'[[reviewers]]\nname = "alice"\nkey = """{alice.read_text()}"""')
    with pytest.raises(UsageError, match="the key of alice is not") as refused:
        check(NEW)
    assert alice.read_text().splitlines()[1] not in f"{refused.value} {refused.value.advice}"


def test_the_signed_text_keeps_its_spelling():
    """Another spelling would void every signature that users have committed."""
    entry = tomllib.loads('package = "a"\nversion = "1"\nfilename = "f"\nsha256 = "0"\nreason = "é"')
    accepted = frozenset({Accepted("r", "s", 1), Accepted("q", "s")})
    assert signed_message(Approval(**entry, date=date(2026, 1, 2), findings=accepted, reviewer="b")) == (
        rb'{"date":"2026-01-02","filename":"f","findings":[{"line":1,"rule":"r","subject":"s"},'
        rb'{"rule":"q","subject":"s"}],"package":"a","reason":"\u00e9","reviewer":"b","sha256":"0",'
        rb'"version":"1"}'
    )
