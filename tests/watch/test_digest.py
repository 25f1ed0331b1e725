"""The digest in each format."""

import html
import json
from xml.etree import ElementTree

import jsonschema
import pytest

from tests.kit.index import status
from tests.kit.index_runs import write_lock
from tests.kit.osv import record, span, write_dump
from tests.watch.days import LAUNCH, morning, publish
from wheelguard import render, report_schema

FORMATS = ["text", "json", "markdown", "sarif", "junit", "html"]


@pytest.fixture
def digests(index):
    """A busy morning, and the quiet one after it."""
    names = ("calm", "needy", "demo", "pulled")
    lock = write_lock(pins={f"{name}==1.0": [publish(index, "1.0", name=name)] for name in names})
    publish(index, "1.1", name="calm")
    publish(index, "1.1", name="needy", requires=["other"])
    publish(index, "1.1", LAUNCH)
    index.files["pulled-1.0-py3-none-any.whl"].yanked = "\x1b[2J<script>alert(1)</script>"
    return morning(index, lock=lock), morning(index, lock=lock)


def test_every_format_has_the_worst_first_with_its_command_and_then_what_waits(digests):
    busy, quiet = digests
    assert [each.name for each in busy.news] == ["demo", "pulled", "needy", "calm"]
    assert [busy.results[at].name for each in busy.news for at in each.results] == ["demo", "needy", "calm"]
    for format in FORMATS:
        text = render(busy, format)
        assert "\x1b" not in text
        plain = html.unescape(text)
        places = [plain.rindex(f"wheelguard approve {each.name}==", 0, None) for each in busy.news[1:]]
        assert places == sorted(places), format
        assert all(each.command in plain for each in busy.news), format
        later = html.unescape(render(quiet, format))
        assert all(rule in later for rule in ("release-yanked", "dependency-added")), format
    assert "<script>alert" not in render(busy, "html")


def test_a_quiet_morning_takes_a_line_for_each_that_waits(digests):
    first, _, *lines = render(digests[1]).splitlines()
    assert first == "PASS  4 projects watched: nothing new; 3 still waiting"
    assert [line.split()[1] for line in lines if line.startswith("Waiting")] == ["demo", "pulled", "needy"]


def test_programs_read_it_as_any_report(digests):
    for digest, failures in zip(digests, ("3", "0"), strict=True):
        jsonschema.validate(json.loads(render(digest, "json")), report_schema())
        assert ElementTree.fromstring(render(digest, "junit")).get("failures") == failures
    results = json.loads(render(digests[0], "sarif"))["runs"][0]["results"]
    assert {each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in results} == {
        "lock.txt"
    }


def test_malware_comes_first_in_the_entries_the_findings_and_what_waits(index):
    lock = write_lock(
        pins={f"{name}==1.0": [publish(index, "1.0", name=name)] for name in ("a", "demo", "z")}
    )
    publish(index, "0.9", name="a")
    del index.files["a-1.0-py3-none-any.whl"]
    publish(index, "1.1", LAUNCH)
    osv = write_dump(record("MAL-1", name="z", versions=["1.0"]), record("PYSEC-1", span(fixed="1.1")))
    busy, quiet = (morning(index, lock=lock, advisories=osv) for _ in range(2))
    assert (
        [each.name for each in busy.news[:3]] == [each.name for each in quiet.waiting] == ["z", "a", "demo"]
    )
    assert (busy.news[2].summary.endswith("fixes PYSEC-1"), busy.news[3].summary) == (
        True,
        "advisory-vulnerable (PYSEC-1)",
    )
    for format in ("text", "markdown", "html"):
        text = render(busy, format)
        assert text.index("is reported as malware") < text.index("starts a process"), format
    assert all(each.command in render(quiet, "markdown") for each in quiet.waiting)


def test_it_says_each_thing_once_and_of_the_right_release(index):
    lock = write_lock(pins={f"{name}==1.0": [publish(index, "1.0", name=name)] for name in ("demo", "other")})
    for version in ("1.1", "1.2"):
        publish(index, version, LAUNCH)
    digest = morning(index, lock=lock)
    text = render(digest)
    assert (text.count("advisories refresh"), "no lock given" in text, "--env" in text) == (1, False, False)
    assert all(f"in `demo {each}`" in render(digest, "markdown") for each in ("1.1", "1.2"))
    index.faults["/simple"] = status(503)
    (problem,) = morning(index, lock=lock).problems
    assert (problem.startswith("demo, other: "), "--offline" in problem) == (True, False)
