"""SARIF 2.1.0, for code scanning services and editors."""

import hashlib
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.digest import Digest
from wheelguard.model.findings import LEVELS, Finding
from wheelguard.model.report import Attachment, Report, Result
from wheelguard.model.rule import Rule
from wheelguard.report import digest, phrases, repository_words
from wheelguard.report.advisory_words import copy_line, move_lines
from wheelguard.report.finding_evidence import detail_lines, places
from wheelguard.support.inert import shorten, visible
from wheelguard.support.inert_json import inert_json
from wheelguard.support.wording import counted

Json = dict[str, object]
# A path and a line.
_Where = tuple[str, int | None]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_FOLDER_VERSION = re.compile(r"-[^-/]+(?=\.(?:dist-info|data)/)")
# GitHub shows 5,000 results of a run, and refuses a file of more than 10 MB.
_MOST_RESULTS = 5000
_RESULT_BYTES = 8_000_000
_NOTIFICATION_BYTES = 1_000_000
_MESSAGE_LENGTH = 4000
_MOST_MEMBERS = 20


def _message(*lines: str) -> Json:
    """In a message, brackets make a link and braces a placeholder."""
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", shorten("\n".join(map(visible, lines)), _MESSAGE_LENGTH))
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.name,
        "name": rule.name.title().replace("-", ""),
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.explanation},
        "help": {"text": f"{rule.summary}\n\n{rule.explanation}\n\nWhat to do: {rule.advice}"},
        "defaultConfiguration": {"level": rule.level},
        "properties": {"tags": ["security", "supply-chain"]},
    }


def _checkout() -> Path:
    """The root of the repository around the working directory, or else that directory."""
    here = Path.cwd()
    # A runner with no git unpacks an archive of the repository.
    named = [os.environ.get(name) for name in ("GITHUB_WORKSPACE", "CI_PROJECT_DIR")]
    workspaces = {Path(each).resolve() for each in named if each}
    roots = (each for each in (here, *here.parents) if each in workspaces or os.path.exists(each / ".git"))
    return next(roots, here)


def _physical(path: str, line: int | None, root: Path) -> Json:
    """Services match a path from the repository's root to one of its files."""
    full = Path(os.path.abspath(path))
    inside = full.is_relative_to(root)
    uri = quote(full.relative_to(root).as_posix(), errors="surrogateescape") if inside else full.as_uri()
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}


def _wheel_location(finding: Finding, result: Result, attachment: Attachment) -> _Where:
    if result.location:
        return result.location.path, result.location.line
    if attachment.file:
        return attachment.file.beside or attachment.file.filename, None
    # An installed package has files of its own and no wheel.
    return finding.evidence.path or result.filename or result.name, finding.evidence.line


def _general_location(finding: Finding, lock: str | None) -> _Where:
    """A service drops a result with no location, so one that has none stands on the lock."""
    if finding.evidence.path:
        return finding.evidence.path, finding.evidence.line
    return lock or finding.subject, None


def _identity(finding: Finding, result: Result | None) -> str:
    """The same in the next release and on another line, so that a service keeps one alert open."""
    subject = (
        "" if result and finding.subject == result.filename else _FOLDER_VERSION.sub("", finding.subject)
    )
    parts = finding.rule, result.name if result else "", subject
    return hashlib.sha256("\0".join(parts).encode("utf-8", "backslashreplace")).hexdigest()[:32]


def _result(finding: Finding, result: Result | None, where: Json) -> Json:
    about = f"{phrases.title(result)}: " if result else ""
    location: Json = {"physicalLocation": where}
    if result and (members := dict.fromkeys(visible(place.path) for place in places(finding))):
        location["logicalLocations"] = [
            {"fullyQualifiedName": shorten(path, _MESSAGE_LENGTH), "kind": "resource"}
            for path in itertools.islice(members, _MOST_MEMBERS)
        ]
    entry: Json = {
        "ruleId": finding.rule,
        "level": finding.level,
        "message": _message(f"{about}{finding.subject}: {finding.message}", *detail_lines(finding)),
        "locations": [location],
    }
    if result:
        entry["properties"] = {"package": result.name, "version": result.version, "sha256": result.sha256}
    if finding.waived is not None:
        # GitHub ignores suppressions, and would block a merge on the finding's own level.
        suppression = {
            "kind": "external",
            "status": "accepted",
            "justification": visible(phrases.acceptance(finding)),
        }
        entry |= {"level": "note", "suppressions": [suppression]}
    return entry


def _located(report: Report) -> Iterator[tuple[Finding, Result | None, _Where]]:
    attachments = report.attachments or [Attachment()] * len(report.results)
    for result, attachment in zip(report.results, attachments, strict=True):
        yield from (
            (finding, result, _wheel_location(finding, result, attachment)) for finding in result.findings
        )
    lock = next((result.location.path for result in report.results if result.location), None)
    yield from ((finding, None, _general_location(finding, lock)) for finding in report.findings)


def _fitting(entries: Iterable[Json], room: int) -> list[Json]:
    """The first entries, as many as take no more than `room` bytes of the file."""
    kept = []
    for entry in entries:
        text = inert_json(entry)
        # Each line is indented further in the file.
        room -= len(text) + 12 * text.count("\n")
        if room < 0:
            break
        kept.append(entry)
    return kept


def _results(report: Report, indexes: dict[str, int]) -> Iterator[Json]:
    """Every finding, the gravest first and the waived last."""
    seen: Counter[str] = Counter()
    numbered = []
    for finding, result, where in _located(report):
        seen[identity := _identity(finding, result)] += 1
        numbered.append((finding, result, where, f"{identity}:{seen[identity]}"))
    root = _checkout()
    for finding, result, where, fingerprint in sorted(numbered, key=lambda each: _rank(each[0])):
        # GitHub tracks alerts by primaryLocationLineHash alone.
        prints = dict.fromkeys(("wheelguard/v1", "primaryLocationLineHash"), fingerprint)
        tracking = {"ruleIndex": indexes[finding.rule], "partialFingerprints": prints}
        yield _result(finding, result, _physical(*where, root)) | tracking


def _rank(finding: Finding) -> int:
    return LEVELS.index(finding.level) if finding.waived is None else len(LEVELS)


def _notifications(report: Report, shown: int) -> list[Json]:
    """What was not done, and what the file has no room for once it holds `shown` results."""
    notes = [("error", line) for line in phrases.not_done(report)]
    if isinstance(report, Digest):
        for entry in report.news:
            command = f" Run: {entry.command}" if entry.command else ""
            notes.append(("note", f"New: {digest.title(entry)}: {entry.verdict}: {entry.summary}.{command}"))
        notes += (("note", f"Waiting: {digest.waiting_line(each)}") for each in report.waiting)
    for result in report.results:
        if result.repository:
            notes.append(("note", f"Source of {result.name}: {repository_words.summary(result.repository)}"))
    advisories = filter(None, [copy_line(report.advisories), *move_lines(report.results)])
    notes += (("note", f"Advisories: {line}") for line in advisories)
    notes += (("note", f"Skipped {line}") for line in phrases.skipped_lines(report.results))
    notes += (("note", f"Not checked: {each.name}: {each.reason}") for each in report.not_checked)
    kept = _fitting(
        ({"level": level, "message": _message(text)} for level, text in notes), _NOTIFICATION_BYTES
    )
    nouns = (*LEVELS, "waived finding")
    cut = Counter(nouns[rank] for rank in sorted(map(_rank, phrases.all_findings(report)))[shown:])
    cut["notification"] = len(notes) - len(kept)
    if told := ", ".join(counted(count, noun) for noun, count in cut.items() if count):
        text = f"Left out to stay within GitHub's limits: {told}. The JSON report has them all."
        kept.insert(0, {"level": "warning", "message": _message(text)})
    return kept


def render(report: Report) -> str:
    indexes = {name: n for n, name in enumerate(sorted({each.rule for each in phrases.all_findings(report)}))}
    results = _fitting(itertools.islice(_results(report, indexes), _MOST_RESULTS), _RESULT_BYTES)
    driver = {
        "name": report.tool.name,
        "version": report.tool.version,
        "rules": [_rule(CATALOGUE.rules[name]) for name in indexes],
    }
    invocation = {
        "executionSuccessful": not (report.problems or any(result.unfinished for result in report.results)),
        "exitCode": report.exit_code,
        "toolExecutionNotifications": _notifications(report, len(results)),
    }
    properties = {"verdict": report.verdict, "policy": report.policy, "nextCommand": report.next_command}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": results,
        "properties": properties,
    }
    return inert_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})
