"""A signed pass vouches for exactly its files, and for nothing else."""

import base64
import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.kit.run import wheelguard
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.api.evidence import generate_key, policy_digest, sign_verdict, verify_verdict
from wheelguard.errors import UsageError
from wheelguard.verdicts import envelope, keys
from wheelguard.verdicts.acceptance import parse_duration

pytestmark = pytest.mark.usefixtures("house")


def refusals(*targets, key="key.pub", **options):
    return "\n".join(verify_verdict("verdict", [key], targets or ["house"], **options).refusals)


def statement():
    return json.loads(base64.b64decode(json.loads(Path("verdict").read_text())["payload"]))


def edit_json(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def test_the_commands_from_report_to_later_stage():
    assert wheelguard("evidence", "keygen", "--out", "ci").exit_code == 0
    assert wheelguard("verify", "house", "--policy", "strict", "--output", "json=r.json").exit_code == 0
    assert wheelguard("evidence", "sign", "r.json", "--key", "ci", "--out", "v").exit_code == 0
    later = ["evidence", "verify", "v", "--key", "ci.pub", "house", "--max-age", "1h"]
    run = wheelguard(*later, "--policy", "strict")
    assert (run.exit_code, run.stdout.splitlines()[0]) == (0, "PASS  v vouches for 2 files.")
    run = wheelguard(*later, "--policy", "default", "--format", "json")
    assert (run.exit_code, run.json["verdict"], len(run.json["refusals"])) == (1, "fail", 1)


def test_what_the_statement_binds(house):
    signed, report = statement(), json.loads(Path("report.json").read_text())
    summary = signed["predicate"]
    assert signed["predicateType"] == "https://slsa.dev/verification_summary/v1"
    assert signed["subject"] == [{"name": each.name, "digest": {"sha256": sha256_of(each)}} for each in house]
    assert summary["policy"]["digest"] == {"sha256": report["policy"]["sha256"]}
    assert summary["verifier"]["version"] == {"wheelguard": report["tool"]["version"]}
    assert (summary["verificationResult"], summary["timeVerified"][-1]) == ("PASSED", "Z")


def test_a_changed_payload():
    forged = statement()
    forged["subject"].append({"name": "x.whl", "digest": {"sha256": sha256_of(build_wheel("house", "x"))}})
    edit_json("verdict", payload=base64.b64encode(json.dumps(forged).encode()).decode())
    assert "changed after signing" in refusals()


@pytest.mark.parametrize("changes", [{"payloadType": "text/plain"}, {"signatures": []}, {"payload": "é"}])
def test_a_changed_envelope(changes):
    edit_json("verdict", **changes)
    assert refusals()


@pytest.mark.parametrize(
    "data", [b"", b"\xff\xfd\x00", b"<html>", b"[" * 100_000], ids=lambda data: repr(data[:6])
)
def test_a_file_that_is_no_envelope(data):
    Path("verdict").write_bytes(data)
    assert "not a DSSE envelope" in refusals()


@pytest.mark.parametrize("key_type", ["ed25519", "ecdsa-p256"])
def test_another_key_unless_both_are_given(key_type):
    generate_key("other", key_type)
    assert "not signed by the key" in refusals(key="other.pub")
    assert verify_verdict("verdict", ["other.pub", "key.pub"], ["house"]).accepted


def test_a_changed_wheel():
    build_wheel("house", "beta", files={"beta.py": "x = 1"})
    assert refusals().startswith("Changed: house/beta-1.0")


def test_wheels_that_swap_names(house):
    contents = [wheel.read_bytes() for wheel in house]
    for wheel, data in zip(house, reversed(contents), strict=True):
        wheel.write_bytes(data)
    assert refusals().count("Changed:") == 2


def test_a_missing_wheel_unless_a_subset_will_do(house):
    house[1].unlink()
    assert refusals().startswith("Missing: beta-1.0")
    assert refusals(subset=True) == ""
    house[0].unlink()
    assert "no wheel" in refusals(subset=True)


@pytest.mark.parametrize(
    "name", ["x-1-py3-none-any.whl", "X.WHL", "alpha-9.tar.gz", "a/b/x.zip", "links.html"]
)
def test_anything_extra_that_could_be_installed(name):
    path = Path("house", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    assert refusals(subset=True) == f"Extra: {path} is not in the verdict."


def test_evidence_and_notes_beside_the_wheels_are_no_extras(house):
    for name in (f"{house[0].name}.provenance", "requirements.txt"):
        Path("house", name).touch()
    Path("house", "loop").symlink_to(".")
    assert refusals("house", str(house[0])) == ""


def test_a_wheel_replaced_by_a_broken_link(house):
    house[0].unlink()
    house[0].symlink_to("nowhere")
    assert "not a regular file" in refusals()


@pytest.mark.parametrize("policy", ['[dependencies]\ndeny = ["beta"]', 'require = ["baseline"]'])
def test_a_signed_run_that_did_not_pass(save_report, policy):
    save_report(policy=policy)
    assert sign_verdict("report.json", "key", "verdict").predicate.verification_result == "FAILED"
    assert refusals() == "It records a run that did not pass."
    edit_json("report.json", verdict="pass")
    with pytest.raises(UsageError, match="it was edited"):
        sign_verdict("report.json", "key", "verdict")


def test_age():
    signed = datetime(2026, 1, 1, tzinfo=UTC)
    sign_verdict("report.json", "key", "verdict", now=signed)
    day = timedelta(days=1)
    assert refusals(max_age=day, now=signed + day) == ""
    assert "signed 3 days ago, and the limit is 24 hours" in refusals(max_age=day, now=signed + 3 * day)
    assert refusals(now=signed - timedelta(minutes=1)) == ""
    assert "in the future" in refusals(now=signed - day)


@pytest.mark.parametrize(
    ("text", "hours"), [("90m", 1.5), ("12H", 12), ("0.5d", 12), ("1 week", 168), ("0s", 0)]
)
def test_durations(text, hours):
    assert parse_duration(text) == timedelta(hours=hours)


@pytest.mark.parametrize("text", ["", "7", "-1d", "1month", "1ms", "9" * 30 + "d"])
def test_what_is_no_duration(text):
    with pytest.raises(UsageError, match="not a duration"):
        parse_duration(text)


def test_the_expected_policy_by_name_or_by_digest():
    digest = policy_digest("default")
    assert refusals(policy_sha256=policy_digest(f"sha256:{digest.upper()}")) == ""
    assert "another policy" in refusals(policy_sha256=policy_digest("strict"))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda signed: signed.update(predicateType="https://slsa.dev/provenance/v1"), "not a verification"),
        (lambda signed: signed["predicate"]["verifier"].update(id="urn:other"), "another verifier"),
        (lambda signed: signed["predicate"].pop("timeVerified"), "malformed"),
    ],
)
def test_something_else_that_the_same_key_signed(change, said):
    signed = statement()
    change(signed)
    Path("verdict").write_bytes(envelope.seal(json.dumps(signed).encode(), keys.load_private("key", str)))
    assert said in refusals()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_that_a_shell_saved_another_way(encoding):
    def save_again(*names):
        for name in names:
            Path(name).write_text(Path(name).read_text(), encoding=encoding, newline="\r\n")

    save_again("report.json", "key", "key.pub")
    sign_verdict("report.json", "key", "verdict")
    save_again("verdict")
    assert refusals() == ""


def test_signing_overwrites_neither_input_and_needs_files():
    shutil.copy("key", "copy")
    with pytest.raises(UsageError, match="would overwrite key"):
        sign_verdict("report.json", "key", "./key")
    assert Path("key").read_bytes() == Path("copy").read_bytes()
    edit_json("report.json", results=[])
    with pytest.raises(UsageError, match="no file digest"):
        sign_verdict("report.json", "key", "verdict")


def test_a_hostile_file_name_prints_as_text():
    Path("house", "\x1b[2J\n::error::x.whl").touch()
    run = wheelguard("evidence", "verify", "verdict", "--key", "key.pub", "house")
    assert (run.exit_code, "\x1b" in run.output, "\n::" in run.output) == (1, False, False)
