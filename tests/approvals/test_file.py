"""The approvals file: reading it, and adding to it."""

import codecs
import datetime
import multiprocessing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheelguard.checks.table import CATALOGUE
from wheelguard.errors import UsageError
from wheelguard.model.findings import Evidence, Finding
from wheelguard.model.policy import Accepted, Approval
from wheelguard.model.provenance import Publisher
from wheelguard.policy.approvals import covering, parse_approvals
from wheelguard.policy.approvals_editing import add_approvals, read_approvals

FILE = "approved.toml"
PIP_ADDED = Accepted("dependency-added", "pip")


def approval(package="demo", version="1.0", *findings, **fields):
    digest = f"{package}-{version}".encode().hex().ljust(64, "0")
    defaults = {"filename": f"{package}-{version}.whl", "sha256": digest, "reason": "Read it"}
    return Approval(
        package=package,
        version=version,
        date=datetime.date(2026, 1, 2),
        findings=frozenset(findings),
        **defaults | fields,
    )


def finding(rule, subject, line=None):
    return Finding(rule, "error", subject, "", Evidence(subject, line), "")


def test_an_entry_reads_well():
    pin = Publisher(kind="GitHub", repository="octo/demo", workflow="release.yml")
    add_approvals(
        FILE, [approval("demo", "1.0", PIP_ADDED, baseline="0.9", publishers=(pin,), sha256="a" * 64)]
    )
    assert Path(FILE).read_text().split("\n", 1)[1] == (
        'version = 1\n\n[[approvals]]\npackage = "demo"\nversion = "1.0"\nfilename = "demo-1.0.whl"\n'
        f'sha256 = "{"a" * 64}"\nbaseline = "0.9"\nreason = "Read it"\ndate = 2026-01-02\n'
        'findings = [\n    { rule = "dependency-added", subject = "pip" },\n]\n'
        'publishers = [\n    { kind = "GitHub", repository = "octo/demo", workflow = "release.yml" },\n]\n'
    )


def test_the_order_of_approving_leaves_no_trace():
    entries = [approval("b", "1.10"), approval("a", "2.0"), approval("b", "1.9")]
    for each in entries:
        add_approvals("one.toml", [each])
    add_approvals("other.toml", entries[::-1])
    assert Path("one.toml").read_bytes() == Path("other.toml").read_bytes()
    assert [each.filename for each in read_approvals("one.toml")] == ["a-2.0.whl", "b-1.9.whl", "b-1.10.whl"]


def test_comments_stay_with_their_entries():
    add_approvals(FILE, [approval("a"), approval("c")])
    text = (
        Path(FILE)
        .read_text()
        .replace('[[approvals]]\npackage = "c"', "# About c\n[[approvals]]\npackage = 'c' # sic")
    )
    Path(FILE).write_text(f"# Ours\n{text}# The end\n")
    add_approvals(FILE, [approval("b")])
    after = Path(FILE).read_text()
    assert after.startswith("# Ours\n")
    assert after.endswith("# The end\n")
    assert after.index('"b"') < after.index("# About c\n[[approvals]]\npackage = 'c' # sic")


def test_a_header_inside_a_string_is_no_entry():
    add_approvals(FILE, [approval("a"), approval("c")])
    reason = "See\n[[approvals]]\n# not a comment"
    Path(FILE).write_text(Path(FILE).read_text().replace('"Read it"', f'"""{reason}"""', 1))
    add_approvals(FILE, [approval("b")])
    assert read_approvals(FILE) == (approval("a", reason=reason), approval("b"), approval("c"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
    ],
)
def test_any_encoding_becomes_utf8_and_keeps_its_entries_comments_and_line_ends(mark, encoding, line_end):
    first, second = approval("a", reason="Geprüft"), approval("b")
    add_approvals("plain.toml", [first])
    text = Path("plain.toml").read_text("utf-8").replace("[[approvals]]", "# Für uns\n[[approvals]]")
    Path("plain.toml").write_bytes(text.encode())
    Path(FILE).write_bytes(mark + text.replace("\n", line_end).encode(encoding))
    for path in (FILE, "plain.toml"):
        add_approvals(path, [second])
    assert Path(FILE).read_bytes() == Path("plain.toml").read_bytes().replace(b"\n", line_end.encode())
    assert Path(FILE).read_text("utf-8").startswith(text)
    assert read_approvals(FILE) == (first, second)


@pytest.mark.parametrize("start", ["", "\n\n", "# Ours\n", "version = 1"])
def test_a_file_with_no_entries_can_be_added_to(start):
    Path(FILE).write_text(start)
    add_approvals(FILE, [approval()])
    assert read_approvals(FILE) == (approval(),)
    assert start.strip() in Path(FILE).read_text()


def test_a_second_review_adds_only_what_is_new():
    url = Accepted("dependency-url", "other")
    add_approvals(FILE, [approval("demo", "1.0", PIP_ADDED)])
    assert add_approvals(FILE, [approval("demo", "1.0", reason="Again")]) == ()
    add_approvals(FILE, [approval("demo", "1.0", PIP_ADDED, url, reason="Later")])
    assert [(each.reason, set(each.findings)) for each in read_approvals(FILE)] == [
        ("Read it", {PIP_ADDED}),
        ("Later", {url}),
    ]


@given(st.text(min_size=1).filter(str.strip))
def test_any_text_survives_and_stays_visible(text):
    Path(FILE).unlink(missing_ok=True)
    entry = approval("demo", "1.0", Accepted("file-disguised", text), reason=text)
    add_approvals(FILE, [entry])
    assert read_approvals(FILE) == (entry,)
    assert Path(FILE).read_text("utf-8").replace("\n", "").isprintable()


def test_concurrent_writers_lose_nothing():
    entries = [approval(f"p{number:02}") for number in range(40)]
    with multiprocessing.get_context("spawn").Pool(4) as pool:
        pool.starmap(add_approvals, [(str(Path(FILE).resolve()), [each]) for each in entries], chunksize=1)
    assert read_approvals(FILE) == tuple(entries)
    assert [path.name for path in Path().iterdir()] == [FILE]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2\n[[reviews]]\n", "format version 2, which is newer"),
        ("version = true\n", "no valid format version"),
        ("[[approvals]]\n", "no valid format version"),
        ("version = 1\n[[approval]]\n", "unknown key `approval`"),
        ("version = 1\n[approvals]\n", "not a list"),
        ("version = 1\n[[approvals]]\npackage = 'demo'\n", r"approval 1 \(demo\).*missing required field"),
        ("version = 1\n<<<<<<< HEAD\n", "line 2: a merge conflict"),
        ("version = = 1", "not valid TOML"),
        ("version = 1\nx = " + "[" * 5000, "nested too deeply"),
        ("version = 1\napprovals = []\n", "without rewriting it"),
    ],
)
def test_a_file_that_cannot_be_understood_is_left_alone(text, cause):
    Path(FILE).write_text(text)
    with pytest.raises(UsageError, match=cause):
        add_approvals(FILE, [approval()])
    assert Path(FILE).read_text() == text


def test_typed_names_and_digests_are_normalised():
    add_approvals(FILE, [approval("my-demo", sha256="ab" * 32)])
    text = Path(FILE).read_text().replace('"my-demo"', '"My_Demo"').replace("ab" * 32, "AB" * 32)
    assert parse_approvals(text.encode(), FILE) == (approval("my-demo", sha256="ab" * 32),)
    with pytest.raises(UsageError, match="64 hexadecimal"):
        parse_approvals(text.replace("AB" * 32, "AB").encode(), FILE)


def covers(entry, sha256, found):
    return covering([entry], sha256, found, CATALOGUE.rules[found.rule])


def test_an_approval_covers_those_bytes_and_those_findings_only():
    entry = approval("demo", "1.0", PIP_ADDED, Accepted("code-process-at-import", "demo/a.py", 3))
    assert covers(entry, entry.sha256, finding("dependency-added", "pip", 26)) is entry
    assert covers(entry, entry.sha256, finding("code-process-at-import", "demo/a.py", 3)) is entry
    assert covers(entry, "f" * 64, finding("dependency-added", "pip")) is None
    assert covers(entry, entry.sha256, finding("dependency-added", "setuptools")) is None
    assert covers(entry, entry.sha256, finding("dependency-url", "pip")) is None
    assert covers(entry, entry.sha256, finding("code-process-at-import", "demo/a.py", 40)) is None


@pytest.mark.parametrize(
    "rule", ["lock-hash-mismatch", "archive-limit", "provenance-invalid", "installed-modified"]
)
def test_a_typed_entry_cannot_cover_what_is_beyond_review(rule):
    entry = approval("demo", "1.0", Accepted(rule, "demo"))
    assert covers(entry, entry.sha256, finding(rule, "demo")) is None


def test_the_rules_that_are_beyond_review_exist():
    refused = {
        name
        for name in CATALOGUE.rules
        if CATALOGUE.rules[name].beyond_review and not name.startswith(("archive-", "installed-"))
    }
    assert refused == {
        "advisory-malicious",
        "lock-ambiguous-source",
        "lock-hash-mismatch",
        "lock-stale",
        "policy-approval-void",
        "policy-below-floor",
        "provenance-invalid",
        "release-deleted",
        "release-quarantined",
    }
