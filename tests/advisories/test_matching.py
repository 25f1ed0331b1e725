"""Which records cover a version, and which of them call it malware."""

import pytest

from tests.kit.osv import record, span, write_dump
from wheelguard.advisories.reading import read_records

CWE_506 = {"cwe_ids": ["CWE-506"]}


def copy_of(*records):
    copy = read_records(write_dump(*records), "osv.zip")
    assert copy.damage is None
    return copy


def events(*pairs):
    return {"type": "ECOSYSTEM", "events": [dict([each.split()]) for each in pairs]}


@pytest.mark.parametrize(
    ("ranges", "versions", "inside", "outside"),
    [
        ([span()], [], "0.0.dev1 0 99!1 odd", ""),
        ([span("1.0", fixed="1.10")], [], "1 1.9 1.10rc1 1.9+cpu", "0.9 1.0rc1 1.10 1.10.0 1.10+cpu"),
        ([span("1.0", last_affected="1.2")], [], "1.2 1.2.0 1.2+cpu", "1.2.post1 1.2.1"),
        ([span("1.2", last_affected="1.2")], [], "1.2", "1.1 1.3"),
        ([events("fixed 4", "introduced 3", "fixed 2", "introduced 1")], [], "1 3.5", "0.5 2 2.5 4"),
        ([events("introduced 1", "introduced 2", "fixed 2", "fixed 3")], [], "1.5 2 2.5", "3"),
        ([span(fixed="1"), span("2", fixed="3")], [], "0.5 2", "1 3"),
        ([events("introduced 1", "fixed 4", "introduced 0", "fixed 2")], [], "0.5 2 3", "4"),
        ([events("introduced 1", "fixed 4", "introduced 3", "fixed 2")], [], "1 3", "2 4"),
        ([span(limit="2")], [], "1.9", "2"),
        ([span(kind="GIT", fixed="1" * 40)], [], "", "1.0"),
        ([span(kind="GIT", fixed="abc")], ["v1.0.0", "2.0-RC1", "odd"], "1 1.0+cpu 2.0rc1 odd", "2.0"),
        ([span("1.0.0", kind="SEMVER", fixed="1.2.0-beta.1")], [], "1.1", "1.2b1 1.2"),
        ([span(fixed="0.2.0-n653")], [], "0.1", "0.3"),
        ([span(fixed="unknown")], [], "0.1 9", ""),
        ([span(fixed="unknown")], ["0.1"], "0.1", "9"),
        ([span("1", fixed="2")], ["7"], "1.5 7 1.5-final", "3 odd"),
    ],
)
def test_a_record_covers_its_ranges_and_its_list(ranges, versions, inside, outside):
    copy = copy_of(record("PYSEC-1", *ranges, versions=versions))
    every = [*inside.split(), *outside.split()]
    assert [each for each in every if copy.matching("demo", each)] == inside.split()


def test_names_are_normalised_and_other_ecosystems_are_left_alone():
    copy = copy_of(record("A-1", span(), name="My_Demo"), record("A-2", span(), ecosystem="npm"))
    assert [each.id for each in copy.matching("my.demo", "1")] == ["A-1"]
    assert copy.matching("demo", "1") == ()


def test_aliases_merge_by_way_of_each_other_and_name_the_fix_of_all():
    copy = copy_of(
        record("PYSEC-1", span(fixed="1.1"), aliases=["CVE-1"]),
        record("GHSA-a", span(fixed="1.2"), aliases=["CVE-1"], database_specific={"severity": "HIGH"}),
        record("OSV-1", versions=["0.1"], aliases=["PYSEC-1"]),
        record("PYSEC-2", span(), related=["CVE-1"]),
    )
    merged, other = copy.matching("demo", "1.0")
    assert merged.ids == ("GHSA-a", "PYSEC-1", "OSV-1", "CVE-1")
    assert (merged.severity, merged.fixed_in, other.id, other.fixed_in) == ("high", "1.2", "PYSEC-2", None)
    assert [copy.fixed_by("demo", each) for each in ("1.1", "1.2.0", "1.3")] == [(), ("GHSA-a",), ()]


def test_a_withdrawn_record_counts_for_nothing_and_its_alias_stands_alone():
    copy = copy_of(
        record("MAL-1", span(), withdrawn="2024-01-01T00:00:00Z"),
        record("GHSA-a", versions=["1"], aliases=["MAL-1"]),
    )
    assert [(each.id, each.malicious) for each in copy.matching("demo", "1")] == [("GHSA-a", False)]
    assert copy.matching("demo", "2") == ()


def told(text, *ranges, **fields):
    return record("PYSEC-1", *ranges, summary="", details=text, **fields)


TAKEOVER = "The account was stolen, and a new malicious release made."


@pytest.mark.parametrize(
    ("records", "malware", "vulnerable"),
    [
        ([record("MAL-1", span())], "1 2", ""),
        ([record("MAL-1")], "1 2", ""),
        ([record("GHSA-a", span(fixed="2"), aliases=["MAL-1"])], "1", ""),
        ([record("GHSA-a", versions=["2"], database_specific=CWE_506)], "2", ""),
        ([record("GHSA-a", versions=["2"], database_specific={"cwe_ids": ["CWE-5060"]})], "", "2"),
        ([told("", versions=["1"]), record("MAL-1", versions=["2"], aliases=["PYSEC-1"])], "1 2", ""),
        ([told("", span(fixed="3"), aliases=["MAL-1"]), record("MAL-1", versions=["2"])], "2", "1"),
        ([told(TAKEOVER, span("2"), versions=["2"])], "2", "3"),
        ([told("Malicious package. It sends secrets away.", span())], "1 3", ""),
        ([told("It included a code-execution backdoor.", span("2", fixed="3"))], "2", ""),
        ([told("It included a code-execution backdoor.", span(), versions=["1", "2"])], "", "1 2"),
        ([told("A malicious package can overwrite files of this installer.", versions=["1"])], "", "1"),
        ([told("It loads a model that contains malicious code.", versions=["1"])], "", "1"),
    ],
)
def test_what_counts_as_malware(records, malware, vulnerable):
    copy = copy_of(*records)
    expected = {each: [each in malware.split()] for each in f"{malware} {vulnerable}".split()}
    assert {each: [one.malicious for one in copy.matching("demo", each)] for each in expected} == expected
