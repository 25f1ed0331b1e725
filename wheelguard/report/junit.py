"""JUnit XML, for the test tab of a CI service: a suite for each wheel and a case for each check."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wheelguard.model.digest import Digest
from wheelguard.model.findings import Finding
from wheelguard.model.report import Report, Result
from wheelguard.report import digest, phrases, repository_words
from wheelguard.report.advisory_words import copy_line, move_lines
from wheelguard.report.finding_evidence import detail_lines
from wheelguard.support.inert import inert, shorten
from wheelguard.support.wording import listed

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def _line(text: str) -> str:
    """`[[ATTACHMENT|path]]` in a case's output makes Jenkins and GitLab publish that file."""
    return inert(text).replace("[[", r"[\x5b")


def _add(parent: Element, tag: str, lines: Iterable[str] = (), **attributes: str) -> Element:
    """Inert text holds no character that XML forbids."""
    element = SubElement(parent, tag, {key: _line(value) for key, value in attributes.items()})
    element.text = "\n".join(map(_line, lines)) or None
    return element


def _described(findings: Iterable[Finding]) -> Iterable[str]:
    for finding in findings:
        yield f"{phrases.level_label(finding)} {finding.rule} {finding.subject}: {finding.message}"
        yield from (f"    {line}" for line in detail_lines(finding))


def _add_findings(case: Element, findings: Sequence[Finding]) -> None:
    if errors := [finding for finding in findings if finding.blocks]:
        message = listed([f"{each.rule}: {shorten(each.subject, 100)}" for each in errors], 3)
        _add(case, "failure", _described(errors), message=message, type=errors[0].rule)
    if others := [finding for finding in findings if not finding.blocks]:
        _add(case, "system-out", _described(others))


def _add_properties(suite: Element, values: dict[str, str | None]) -> None:
    properties = _add(suite, "properties")
    for name, value in values.items():
        if value:
            _add(properties, "property", name=name, value=value)


def _wheel_suite(root: Element, result: Result, is_ambiguous: bool) -> None:
    suite = _add(root, "testsuite", name=result.filename or phrases.title(result))
    baseline = result.baseline.filename if result.baseline else None
    trust = phrases.trust_line([result]) if result.verdict == "pass" else None
    facts = {"verdict": result.verdict, "sha256": result.sha256, "baseline": baseline, "trust": trust}
    facts["advisories"] = "; ".join(move_lines([result]))
    _add_properties(suite, facts | {"repository": repository_words.overview([result])})
    # With no version in its name, a case keeps its history from one upgrade to the next.
    owner = result.filename if is_ambiguous and result.filename else result.name
    for name, check in result.checks.items():
        case = _add(suite, "testcase", classname=owner, name=name)
        findings = [finding for finding in result.findings if finding.rule.startswith(f"{name}-")]
        if name in result.unfinished:
            _add(case, "error", [check.detail], message=check.detail, type="incomplete")
        elif check.status == "skipped" and not any(finding.blocks for finding in findings):
            _add(case, "skipped", message=check.detail)
        _add_findings(case, findings)


def _run_suite(root: Element, report: Report) -> None:
    """What concerns no one wheel."""
    suite = _add(root, "testsuite", name="wheelguard")
    facts = {"verdict": report.verdict, "policy": phrases.policy_line(report), "next": report.next_command}
    _add_properties(suite, facts | {"advisories": copy_line(report.advisories)})
    case = _add(suite, "testcase", classname="wheelguard", name="the run as a whole")
    if report.problems:
        _add(case, "error", report.problems, message=report.problems[0], type="incomplete")
    _add_findings(case, report.findings)
    for each in report.not_checked:
        _add(_add(suite, "testcase", classname=each.name, name="not checked"), "skipped", message=each.reason)


def _digest_suite(root: Element, report: Digest) -> None:
    """A failure is counted in its wheel's suite, so a case here only carries the command."""
    suite = _add(root, "testsuite", name="wheelguard watch")
    for entry in report.news:
        case = _add(suite, "testcase", classname=entry.name, name=digest.title(entry))
        _add(case, "system-out", filter(None, [f"{entry.verdict}: {entry.summary}", entry.command]))
    for entry in report.waiting:
        case = _add(suite, "testcase", classname=entry.name, name=digest.title(entry))
        _add(case, "skipped", filter(None, [entry.command]), message=f"Waiting: {digest.waiting_line(entry)}")


def render(report: Report) -> str:
    root = Element("testsuites", name="wheelguard")
    names = [result.name for result in report.results]
    is_ambiguous = len(set(names)) < len(names)
    for result in report.results:
        _wheel_suite(root, result, is_ambiguous)
    _run_suite(root, report)
    if isinstance(report, Digest) and (report.news or report.waiting):
        _digest_suite(root, report)
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
