"""SARIF 2.1.0, for code scanning services and editors."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.findings import Finding
from wheelguard.model.report import Attachment, Report, Result
from wheelguard.model.rule import Rule
from wheelguard.report import phrases
from wheelguard.report.finding_evidence import detail_lines, places
from wheelguard.support.inert import visible
from wheelguard.support.inert_json import inert_json

Json = dict[str, object]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_FOLDER_VERSION = re.compile(r"-[^-/]+(?=\.(?:dist-info|data)/)")


def _message(*lines: str) -> Json:
    """In a message, brackets make a link and braces a placeholder."""
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", "\n".join(map(visible, lines)))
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


def _physical(path: str, line: int | None) -> Json:
    """Services match a path below the working directory to a file of the repository."""
    full = Path(os.path.abspath(path))
    inside = full.is_relative_to(Path.cwd())
    uri = (
        quote(full.relative_to(Path.cwd()).as_posix(), errors="surrogateescape") if inside else full.as_uri()
    )
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}


def _wheel_location(finding: Finding, result: Result, attachment: Attachment) -> Json:
    if result.location:
        return _physical(result.location.path, result.location.line)
    if attachment.file:
        return _physical(attachment.file.beside or attachment.file.filename, None)
    # An installed package has files of its own and no wheel.
    return _physical(finding.evidence.path or result.filename or result.name, finding.evidence.line)


def _general_location(finding: Finding, report: Report) -> Json:
    """A service drops a result with no location, so one that has none stands on the lock."""
    lock = next((result.location.path for result in report.results if result.location), None)
    if finding.evidence.path:
        return _physical(finding.evidence.path, finding.evidence.line)
    return _physical(lock or finding.subject, None)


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
        location["logicalLocations"] = [{"fullyQualifiedName": path, "kind": "resource"} for path in members]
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
        suppression = {"kind": "external", "status": "accepted", "justification": visible(finding.waived)}
        entry |= {"level": "note", "suppressions": [suppression]}
    return entry


def _located(report: Report) -> Iterator[tuple[Finding, Result | None, Json]]:
    attachments = report.attachments or [Attachment()] * len(report.results)
    for result, attachment in zip(report.results, attachments, strict=True):
        yield from (
            (finding, result, _wheel_location(finding, result, attachment)) for finding in result.findings
        )
    yield from ((finding, None, _general_location(finding, report)) for finding in report.findings)


def _notifications(report: Report) -> list[Json]:
    notes = [("error", line) for line in phrases.not_done(report)]
    notes += (("note", f"Skipped {line}") for line in phrases.skipped_lines(report.results))
    notes += (("note", f"Not checked: {each.name}: {each.reason}") for each in report.not_checked)
    return [{"level": level, "message": _message(text)} for level, text in notes]


def render(report: Report) -> str:
    indexes = {name: n for n, name in enumerate(sorted({each.rule for each in phrases.all_findings(report)}))}
    seen: Counter[str] = Counter()
    results = []
    for finding, result, where in _located(report):
        seen[identity := _identity(finding, result)] += 1
        # GitHub tracks alerts by primaryLocationLineHash alone.
        prints = dict.fromkeys(("wheelguard/v1", "primaryLocationLineHash"), f"{identity}:{seen[identity]}")
        tracking = {"ruleIndex": indexes[finding.rule], "partialFingerprints": prints}
        results.append(_result(finding, result, where) | tracking)
    driver = {
        "name": report.tool.name,
        "version": report.tool.version,
        "rules": [_rule(CATALOGUE.rules[name]) for name in indexes],
    }
    invocation = {
        "executionSuccessful": not (report.problems or any(result.unfinished for result in report.results)),
        "exitCode": report.exit_code,
        "toolExecutionNotifications": _notifications(report),
    }
    properties = {"verdict": report.verdict, "policy": report.policy, "nextCommand": report.next_command}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": results,
        "properties": properties,
    }
    return inert_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})
