"""Files that the release wrote still open whole, and mean the same."""

import base64
import json
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.kit.index import isolate_installer_settings
from tests.kit.run import wheelguard
from tests.kit.wheels import sha256_of
from tests.released import project
from tests.released.project import AUDIT, INDEX, NEW, OLD, RELEASED, RUNS, SHIPPED_POLICIES, UPGRADE

# Sentences for people, which may be reworded, and the tool's version. Their keys must stay.
FREE_TEXT = {"message", "advice", "detail", "next_command", "refusals", "tool", "stamp"}


@pytest.fixture(autouse=True)
def _project(_isolated, monkeypatch):
    isolate_installer_settings(monkeypatch)
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    project.build_wheels()


def stored(name):
    return json.loads((RELEASED / name).read_bytes())


def differences(old, new, path="", exact=True):
    """Where `new` lacks a key, an item or a value of `old`. It may have more keys and items."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(value, new[key], f"{path}.{key}", exact and key not in FREE_TEXT)
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list):
        for item in old:
            tries = (list(differences(item, other, f"{path}[]", exact)) for other in new)
            yield from min(tries, key=len, default=[f"{path} is empty"])
    elif type(old) is not type(new) or (exact and old != new):
        yield f"{path} was {old!r} and is {new!r}"


def check_verdict(verdict, *options):
    return wheelguard("evidence", "verify", verdict, "new", "--key", "test-only.key.pub", *options)


def statement(verdict):
    return json.loads(base64.b64decode(json.loads(Path(verdict).read_bytes())["payload"]))


def test_the_comparison_allows_additions_and_nothing_else():
    old = {"a": [{"b": 1}], "message": "x"}
    assert not list(differences(old, {"a": [{"b": 2}, {"b": 1, "c": 3}], "message": "y", "d": 4}))
    assert list(differences(old, {"a": [{"b": 2}]})) == [".a[].b was 1 and is 2", ".message is gone"]


def test_the_wheels_are_those_that_the_release_saw():
    (result,) = stored("failed.report.json")["results"]
    assert (sha256_of(NEW), sha256_of(OLD)) == (result["sha256"], result["baseline"]["sha256"])


@pytest.mark.parametrize("name", RUNS)
def test_a_policy_and_an_approval_give_the_same_report(name):
    run = wheelguard(*UPGRADE, *RUNS[name], "--format", "json")
    assert list(differences(stored(f"{name}.report.json"), run.json)) == []
    assert run.exit_code == (name == "failed")


def test_an_approvals_file_can_be_added_to():
    before = tomllib.loads(Path("approvals.toml").read_text())["approvals"]
    assert wheelguard("approve", "other", "--approvals", "approvals.toml", "--reason", "Too").exit_code == 0
    after = tomllib.loads(Path("approvals.toml").read_text())["approvals"]
    assert len(after) == 2
    assert before[0] in after


@pytest.mark.parametrize("name", SHIPPED_POLICIES)
def test_a_shipped_policy_keeps_its_digest(name):
    policy = wheelguard("verify", OLD, "--policy", name, "--format", "json").json["policy"]
    assert policy["sha256"] == stored("shipped-policies.json")[name]


@pytest.mark.parametrize("name", RUNS)
def test_a_verdict_means_the_same_under_the_same_policy(name):
    run = check_verdict(f"{name}.verdict.json", *RUNS[name][:2], "--format", "json")
    assert list(differences(stored(f"{name}.check.json"), run.json)) == []
    assert (run.exit_code, len(run.json["refusals"])) == ((1, 1) if name == "failed" else (0, 0))


def test_a_verdict_is_refused_under_a_changed_policy():
    Path("full.toml").write_text(Path("full.toml").read_text().replace("members = 1000", "members = 1001"))
    run = check_verdict("waived.verdict.json", "--policy", "full.toml")
    assert run.exit_code == 1
    assert "another policy" in run.stdout


@pytest.mark.parametrize("name", RUNS)
def test_a_report_can_be_signed_with_the_key(name):
    run = wheelguard("evidence", "sign", f"{name}.report.json", "--key", "test-only.key", "--out", "again")
    assert run.exit_code == 0
    old = statement(f"{name}.verdict.json")
    del old["predicate"]["timeVerified"]
    assert list(differences(old, statement("again"))) == []
    assert check_verdict("again", *RUNS[name][:2]).exit_code == (name == "failed")


@pytest.mark.parametrize(
    ("name", "options", "kept"),
    [("interrupted", (), 2), ("finished", ("--resume",), 3), ("finished", (), 0)],
)
def test_an_audit_resumes_and_keeps_its_keys(name, options, kept):
    with project.mirror() as index:
        Path("audit.jsonl").write_bytes(Path(f"{name}.jsonl").read_text().replace(INDEX, index.root).encode())
        run = wheelguard("audit", "--index-url", index.url, *AUDIT, *options)
    assert run.exit_code == 1, run.output
    assert len(index.downloads) == 3 - kept
    old, new = (
        [json.loads(line) for line in Path(path).read_text().replace(index.root, INDEX).splitlines()]
        for path in ("finished.jsonl", "audit.jsonl")
    )
    old[-1]["resumed"] = kept
    assert ("wheelguard 0.1.0 began this audit" in run.output) == bool(kept)
    assert (new[0]["tool"] == old[0]["tool"]) == bool(kept)
    assert list(differences(old, new)) == []
    assert [line["type"] for line in new] == ["audit", "result", "result", "result", "summary"]
