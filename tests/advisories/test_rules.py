"""What the commands make of a match."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.kit.index_runs import approve, ask, write_lock
from tests.kit.osv import record, span, write_dump
from tests.kit.run import check, findings, in_process, rules
from tests.kit.venvs import make_venv
from tests.kit.wheels import build_wheel
from wheelguard import IncompleteError, Request, UsageError, audit, refresh_advisories, render, render_diff

MALWARE = record("MAL-1", versions=["1.0"], aliases=["GHSA-aaaa"])
FIXED = record("GHSA-fixed", span(fixed="2.0"), aliases=["CVE-1"])
KEPT, BROUGHT = record("GHSA-kept", span()), record("GHSA-brought", span("2.0", fixed="3.0"))


def keep(*records):
    refresh_advisories(write_dump(*records))


def levels(report):
    return {each.subject: (each.rule, each.level) for each in findings(report, "advisory-")}


def upgrade(**request):
    return check(build_wheel("new", version="2.0"), baseline=build_wheel("old"), **request)


def waiver(subject):
    terms = 'rule = "advisory-malicious"\nreason = "a false report"\nexpires = 2999-01-01'
    return f'[[waivers]]\nsubject = "{subject}"\n{terms}'


def test_a_vulnerability_is_a_warning_unless_the_baseline_had_it():
    keep(FIXED, KEPT, BROUGHT)
    report = upgrade()
    assert levels(report) == {
        "GHSA-brought": ("advisory-vulnerable", "warning"),
        "GHSA-kept": ("advisory-vulnerable", "note"),
    }
    assert report.verdict == "pass"
    assert "fixed in 3.0" in findings(report, "advisory-", "warning")[0].message
    told = json.loads(render(report, "json"))["results"][0]["advisories"]
    assert {verb: [each["id"] for each in found] for verb, found in told.items()} == {
        "fixes": ["GHSA-fixed"],
        "brings": ["GHSA-brought"],
        "keeps": ["GHSA-kept"],
    }


@pytest.mark.parametrize("format", ["diff", "text", "markdown", "html", "junit", "sarif"])
@pytest.mark.parametrize("is_a_lock", [False, True])
def test_each_format_says_what_an_upgrade_fixes_and_brings(format, is_a_lock):
    keep(FIXED, BROUGHT | {"summary": "\x1b[2J<script>alert(1)</script>"})
    if is_a_lock:
        other = {"other==1.0": [build_wheel("wheels", "other")]}
        for name, version in (("old.txt", "1.0"), ("new.txt", "2.0")):
            write_lock(name, {f"demo=={version}": [build_wheel("wheels", version=version)]} | other)
        options = {"no_index": True, "find_links": "wheels"}
        report = ask(None, lock="new.txt", baseline="old.txt", options=options, review=True)
    else:
        report = upgrade(review=True)
    text = render_diff(report) if format == "diff" else render(report, format)
    for words in ("fixes", "GHSA-fixed", "CVE-1", "brings", "GHSA-brought"):
        assert words in text
    assert "\x1b" not in text
    assert format not in ("html", "junit") or "<script>alert" not in text


@pytest.mark.parametrize(
    "command",
    [
        ["verify"],
        ["diff", "--baseline", "demo==0.9"],
        ["fetch", "--dest", "house"],
        ["approve", "--reason", "read it"],
        ["install", "--python", "venv"],
    ],
    ids=lambda words: words[0],
)
def test_no_command_lets_malware_through(index, command):
    for version in ("0.9", "1.0"):
        index.add(build_wheel(".", version=version))
    venv = make_venv("venv")
    run = in_process(*command, "demo==1.0", "-i", index.url, "--advisories", write_dump(MALWARE))
    assert (run.exit_code, "advisory-malicious" in run.output) == (1, True)
    assert not [*Path().glob("house/*"), *Path().glob("*.toml"), *venv.site.iterdir()]


def test_a_replay_shows_which_past_release_was_hit(index):
    for version in ("0.9", "1.0", "1.1"):
        index.add(build_wheel(".", version=version))
    run = in_process(
        "replay", "demo", "-i", index.url, "--advisories", write_dump(MALWARE), "--format", "json"
    )
    told = {each["rule"]: each["versions"] for each in run.json["by_rule"]}
    assert told == {"advisory-malicious": ["1.0"], "advisory-hit": ["1.1"]}


def test_an_environment_is_matched_with_no_lock():
    make_venv("venv").install("uv", build_wheel("."))
    assert rules(check(env="venv", advisories=write_dump(MALWARE)), "error") == {"advisory-malicious"}


def test_a_pin_that_the_index_has_deleted_still_fails_at_its_line(index):
    keep(MALWARE)
    (found,) = findings(report := ask(index, lock=write_lock(pins={"demo==1.0": [build_wheel(".")]})))
    assert (report.verdict, found.rule, found.evidence.line) == ("fail", "advisory-malicious", 2)


def test_an_audit_matches_and_resumes_only_with_the_same_records():
    for version in ("1.0", "2.0"):
        build_wheel("mirror", version=version)
    request = Request(targets="mirror", advisories=write_dump(MALWARE), jobs=1)
    summary = audit(request, "out.jsonl")
    assert (summary.errors, summary.wheels["pass"]) == ({"advisory-malicious": 1}, 1)
    assert summary.advisories.records == 1
    write_dump(MALWARE, KEPT)
    with pytest.raises(UsageError, match="copy of the advisories"):
        audit(request, "out.jsonl", resume=True)
    write_dump()
    with pytest.raises(IncompleteError, match="damaged"):
        audit(request, "out.jsonl")


@pytest.mark.parametrize(
    ("subject", "verdict"), [("MAL-1", "pass"), ("ghsa-aaaa", "pass"), ("GHSA-*", "pass"), ("MAL-2", "fail")]
)
def test_a_waiver_may_name_any_alias(subject, verdict):
    keep(MALWARE)
    assert check(build_wheel("."), policy=waiver(subject)).verdict == verdict


def test_an_earlier_approval_does_not_cover_malware_and_is_reported_once_left_behind():
    approve(wheel := build_wheel("."))
    keep(MALWARE)
    assert levels(check(wheel)) == {"MAL-1": ("advisory-malicious", "error")}
    (found,) = findings(check(build_wheel(".", "other")))
    assert (found.rule, found.evidence.path) == ("advisory-hit", "wheelguard-approved.toml")


def test_an_approval_covers_the_advisories_that_were_seen_and_no_later_one():
    keep(KEPT)
    approve(wheel := build_wheel("."))
    keep(KEPT, FIXED)
    report = check(wheel, policy='rules.advisory-vulnerable = "error"')
    assert [each.subject for each in findings(report) if each.blocks] == ["GHSA-fixed"]


def test_leaving_malware_passes_with_a_warning():
    keep(MALWARE)
    report = upgrade()
    assert (report.verdict, levels(report)) == ("pass", {"MAL-1": ("advisory-hit", "warning")})
    assert "baseline" not in report.results[0].trust


def test_known_malware_is_never_the_previous_release(index):
    keep(MALWARE)
    for version in ("0.9", "1.0", "1.1"):
        index.add(build_wheel(".", version=version))
    assert ask(index, "demo==1.1", baseline="previous").results[0].baseline.version == "0.9"


@pytest.mark.parametrize("stays", [True, False])
def test_the_old_lock_tells_of_a_hit_whose_file_is_gone(index, stays):
    keep(MALWARE)
    index.add(new := build_wheel(".", "demo" if stays else "other", "2.0"))
    old = write_lock("old.txt", {"demo==1.0": [build_wheel(".")]})
    lock = write_lock(pins={"==".join(new.name.split("-")[:2]): [new]})
    assert levels(ask(index, lock=lock, baseline=old)) == {"MAL-1": ("advisory-hit", "warning")}


PRIVATE = "packages.demo.advisories.private = true"


@pytest.mark.parametrize(
    ("policy", "versions", "rule"),
    [
        (None, [], "advisory-malicious"),
        (PRIVATE, [], "advisory-namesake"),
        (PRIVATE, ["99.0"], "advisory-namesake"),
        (PRIVATE, ["1.0"], "advisory-malicious"),
    ],
)
def test_a_private_package_with_the_name_of_malware(policy, versions, rule):
    keep(record("MAL-1", span(), versions=versions))
    (found,) = findings(check(build_wheel("."), policy=policy))
    assert found.rule == rule
    assert ("advisories.private" in found.advice) == (policy is None)


def test_a_file_from_the_public_index_is_not_private(index, monkeypatch):
    keep(record("MAL-1", span()))
    monkeypatch.setattr("pypi_simple.PYPI_SIMPLE_ENDPOINT", index.url)
    index.add(build_wheel("."))
    assert rules(ask(index, "demo==1.0", policy=PRIVATE)) == {"advisory-malicious"}


def test_a_floor_that_holds_the_rule_is_not_lowered_by_a_claim_of_privacy():
    keep(record("MAL-1", span()))
    Path("base.toml").write_text('version = 1\nrules.advisory-malicious = "error"')
    assert "advisory-malicious" in rules(check(build_wheel("."), policy=PRIVATE, base_policy="base.toml"))


@pytest.mark.parametrize(
    ("version", "baseline", "is_excused", "is_added_late", "rule"),
    [
        ("2.0", "1.0", True, False, "release-young-fix"),
        ("2.0", None, True, False, "release-young-fix"),
        ("2.0", "2.0", True, False, "release-young-fix"),
        ("2.0", "1.0", False, False, "release-young"),
        ("2.1", "1.0", True, False, "release-young"),
        ("2.0", "0.1", True, False, "release-young"),
        ("2.0", "1.0", True, True, "release-young"),
    ],
)
def test_the_named_fix_can_be_excused_the_wait(index, version, baseline, is_excused, is_added_late, rule):
    keep(record("GHSA-a", span("1.0", fixed="2.0")))
    for old in ("0.1", "1.0"):
        index.add(build_wheel(".", version=old))
    if is_added_late:
        index.add(build_wheel(".", version=version, tag="py2-none-any"))
    index.add(build_wheel(".", version=version), uploaded=datetime.now(UTC) - timedelta(hours=2))
    policy = f'rules.release-young = "error"\nreleases.excuse-fixes = {str(is_excused).lower()}'
    report = ask(index, f"demo=={version}", baseline=baseline and f"demo=={baseline}", policy=policy)
    assert (rules(report), report.verdict) == ({rule}, "pass" if rule.endswith("fix") else "fail")
