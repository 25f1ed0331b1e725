"""Copies as people keep them, damaged and old ones, and `advisories refresh`."""

import json
import os
import sys
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from tests.kit.index import Index, half_a_file, status
from tests.kit.index_runs import cached, why_incomplete
from tests.kit.osv import record, span, write_dump
from tests.kit.run import check, findings, in_process, rules
from tests.kit.wheels import build_wheel
from wheelguard import Engine, IncompleteError, IndexOptions, Request, UsageError, refresh_advisories, render
from wheelguard.advisories import reading, refresh

MALWARE = record("MAL-1", versions=["1.0"])
OTHER = record("PYSEC-1", span(), name="other")
OLD = "2024-03-01T00:00:00Z"


def serve(index, *records):
    index.add(write_dump(*records, path="osv-1.zip"))
    return f"{index.root}/files/osv-1.zip"


def test_with_no_copy_the_check_is_skipped_and_a_policy_can_require_it(index, monkeypatch):
    monkeypatch.setenv("WHEELGUARD_ADVISORIES_URL", serve(index, MALWARE))
    report = check(wheel := build_wheel("."))
    assert (report.verdict, report.results[0].checks["advisory"].status) == ("pass", "skipped")
    assert check(wheel, policy='require = ["advisory"]').verdict == "incomplete"
    assert index.requests == []


def test_a_refresh_serves_every_later_run_until_another_copy_is_named(index, monkeypatch):
    monkeypatch.setenv("WHEELGUARD_ADVISORIES_URL", url := serve(index, MALWARE, OTHER))
    assert f"Kept 2 records from {url}" in in_process("advisories", "refresh").stdout
    assert [each.name for each in cached()] == ["pypi.index"]
    wheel = build_wheel(".")
    assert rules(check(wheel)) == {"advisory-malicious"}
    assert check(wheel, advisories=write_dump(OTHER)).verdict == "pass"


def test_a_login_in_the_address_is_used_and_never_kept():
    with Index(login="me:hunter22") as index:
        url = serve(index, MALWARE).replace("://", "://me:hunter22@")
        said = in_process("advisories", "refresh", "--url", f"{url}?token=hunter22").output
    assert "Kept 1 record" in said
    assert "hunter22" not in said + cached()[0].read_text("latin-1")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (status(404), "HTTP 404"),
        (half_a_file(), "cut short"),
        (half_a_file(declare_length=False), "damaged"),
        (lambda handler: handler.reply(200, b"<html>Log in</html>"), "not a zip"),
        (lambda handler: handler.reply(200, b"", {"Content-Length": 1 << 40}), "larger than"),
        (lambda handler: handler.reply(200, Path(write_dump()).read_bytes()), "holds no record"),
        (lambda handler: handler.reply(200, Path(write_dump({"id": 7})).read_bytes()), r"7\.json"),
        (
            lambda handler: handler.reply(200, Path(write_dump(OTHER | {"modified": OLD})).read_bytes()),
            "older",
        ),
    ],
)
def test_a_refresh_that_fails_leaves_the_kept_copy_as_it_was(index, fault, cause):
    refresh_advisories(url := serve(index, MALWARE))
    before = {each: each.read_bytes() for each in cached()}
    index.faults["/files"] = fault
    with pytest.raises(IncompleteError, match=cause):
        refresh_advisories(url, index=IndexOptions(retries=0))
    assert {each: each.read_bytes() for each in cached()} == before


def test_a_download_stops_at_the_limit(index, monkeypatch):
    monkeypatch.setattr(refresh, "LARGEST_ZIP", 100)
    with pytest.raises(IncompleteError, match="larger than"):
        refresh_advisories(serve(index, MALWARE))


def test_force_takes_an_older_state_of_the_source():
    refresh_advisories(write_dump(MALWARE))
    assert refresh_advisories(write_dump(MALWARE | {"modified": OLD}), force=True).date.year == 2024


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["MAL-1.json", "MAL-1.JSON", "MAL-1.yaml"])
def test_a_clone_is_read_however_its_files_were_saved(name, encoding):
    listed = record("MAL-1", versions=["1.10"], withdrawn=None)
    text = yaml.dump(listed).replace("'1.10'", "1.10") if "yaml" in name else json.dumps(listed, indent=1)
    for path, content in {
        f"vulns/demo/{name}": text,
        "triage/ignored.yaml": "a: b",
        ".git/x.json": "{",
    }.items():
        Path("clone", path).parent.mkdir(parents=True)
        Path("clone", path).write_text(content, encoding, newline="\r\n")
    copy = reading.read_records("clone", "clone")
    assert copy.damage is None
    assert [len(copy.matching("demo", each)) for each in ("1.10", "1.1")] == [1, 0]


def test_of_two_states_of_a_record_the_later_counts():
    write_dump(MALWARE | {"modified": OLD}, path="osv/z")
    write_dump(MALWARE | {"withdrawn": OLD}, path="osv/all.zip")
    assert check(build_wheel("."), advisories="osv").verdict == "pass"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("A-1.json", '{"id": "A-1", "affec'),
        ("A-1.json", ""),
        ("A-1.json", "[]"),
        ("A-1.json", '{"id": "A-1", "affected": {}}'),
        ("A-1.json", '{"id": "A-1", "x": ' + "[" * 100_000),
        ("A-1.yaml", "id: [" + "[" * 100_000),
        ("A-1.yaml", "id: A-1\na: &a [x]\nb: [*a, *a]"),
        ("A-1.yaml", ""),
        ("all.zip", "PK"),
    ],
    ids=lambda text: text[:20],
)
def test_one_unreadable_record_makes_the_run_incomplete_and_the_others_still_count(name, content):
    Path(write_dump(MALWARE | {"id": "0-1", "aliases": ["MAL-1"]}, path="osv"), name).write_text(content)
    assert "are damaged" in why_incomplete(check(build_wheel(".", version="2.0"), advisories="osv"))
    assert check(build_wheel("."), advisories="osv").verdict == "fail"


def test_a_record_past_the_limit_is_not_inflated():
    with zipfile.ZipFile(write_dump(OTHER), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("A-1.json", b" " * (reading.LARGEST_RECORD + 1))
    assert "past the limit" in why_incomplete(check(build_wheel("."), advisories="osv.zip"))


def test_yaml_with_no_parser_says_what_to_install(monkeypatch):
    Path("A-1.yaml").write_text("id: A-1")
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert "wheelguard[yaml]" in why_incomplete(check(build_wheel("."), advisories="."))


def test_an_empty_folder_is_no_clean_bill_and_a_wrong_path_is_a_usage_error():
    os.mkdir("empty")
    wheel = build_wheel(".")
    assert "holds no record" in why_incomplete(check(wheel, advisories="empty"))
    with pytest.raises(UsageError, match="does not exist"):
        check(wheel, advisories="missing.zip")


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data.replace(b"demo", b"dema")])
def test_a_damaged_kept_copy_makes_the_run_incomplete_until_a_refresh(damage):
    refresh_advisories(write_dump(record("MAL-1", versions=["9"])))
    (kept,) = cached()
    kept.write_bytes(damage(kept.read_bytes()))
    wheel = build_wheel(".")
    assert "advisories refresh" in why_incomplete(check(wheel))
    refresh_advisories("osv.zip")
    assert check(wheel).verdict == "pass"


def test_the_age_is_the_newest_records_however_fresh_the_file():
    refresh_advisories(write_dump(OTHER | {"modified": OLD}, OTHER | {"id": "A-1", "modified": "9999-01-01"}))
    wheel, policy = build_wheel("."), "advisories.maximum-age-days = 7"
    assert check(wheel, policy=policy, now=datetime(2024, 3, 7, tzinfo=UTC)).verdict == "pass"
    assert "too old: the newest record is of 2024-03-01" in why_incomplete(check(wheel, policy=policy))


@pytest.mark.parametrize("format", ["text", "json", "markdown", "html", "junit", "sarif"])
def test_each_format_gives_the_copys_date(format):
    report = check(build_wheel("."), advisories=write_dump(OTHER | {"modified": OLD}))
    assert "2024-03-01" in render(report, format).replace("\\", "")


def test_a_forgotten_copy_gets_a_warning():
    refresh_advisories(write_dump(OTHER))
    reports = [check(build_wheel("."), now=datetime.now(UTC) + timedelta(days=each)) for each in (13, 15)]
    assert [len(findings(each, "advisory-copy-old", "warning")) for each in reports] == [0, 1]


def test_an_engine_keeps_its_copy_until_it_is_reloaded():
    request = Request(targets=(build_wheel("."),))
    with Engine(jobs=1) as engine:
        refresh_advisories(write_dump(MALWARE))
        assert (engine.advisory_files(), engine.verify(request).verdict) == ([str(cached()[0])], "pass")
        engine.reload()
        assert engine.verify(request).verdict == "fail"
        assert [each.id for each in engine.advisories_for("Demo", "1")] == ["MAL-1"]
