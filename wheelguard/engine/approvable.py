"""What in a report a review can settle, and what it cannot."""

from collections.abc import Iterator

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.examination import COMMIT_UNREAD
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Refusal
from wheelguard.model.report import Report, Result


def is_unchanged(result: Result) -> bool:
    """Whether it passes as the very bytes of its baseline, which leaves nothing to review."""
    return (
        result.verdict == "pass" and result.baseline is not None and result.baseline.sha256 == result.sha256
    )


def is_for_review(finding: Finding) -> bool:
    """Warnings count: the reviewer saw them, and a stricter policy makes errors of some."""
    return finding.level != "note" and finding.waived is None and not CATALOGUE.rule_of(finding).beyond_review


def refusals_of(result: Result, *, for_base: bool = False) -> Iterator[Refusal]:
    """Why this result would not pass even with an approval, or `for_base`, one by the floor's owners."""
    errors = sorted((each for each in result.findings if each.blocks), key=lambda each: bool(each.needs_base))
    for rule, finding in {each.rule: each for each in errors}.items():
        if reason := CATALOGUE.rule_of(finding).beyond_review:
            yield Refusal(result.name, f"{rule}: {reason}", rule)
        elif finding.needs_base == "waiver":
            yield Refusal(result.name, f"{rule}: only a waiver in the base policy can accept it", rule)
        elif finding.needs_base and not for_base:
            who = "its reviewers can approve it with --key, and its owners in a file shared from its folder"
            yield Refusal(result.name, f"{rule}: it is an error of the base policy, so only {who}", rule)
        elif result.sha256 is None and result.checks["archive"].detail != COMMIT_UNREAD:
            detail = result.checks["archive"].detail.rstrip(".")
            yield Refusal(result.name, f"{rule}: it has no bytes to approve ({detail})", rule)
    for name in result.unfinished[:1]:
        undone = f"the {name} check was not done: {result.checks[name].detail}"
        # Another try is no use where the file itself is what stopped the check.
        causes = (each.rule for each in errors if each.rule.startswith("metadata-"))
        cause = next(causes, None) if result.checks[name].status == "failed" else None
        yield Refusal(result.name, f"{cause}: {undone}" if cause else undone, cause)


def refusals_of_run(report: Report) -> Iterator[Refusal]:
    """What stands against the run as a whole."""
    for finding in report.findings:
        if finding.blocks:
            reason = f"{finding.rule}: it concerns no one wheel, so it needs a waiver in the policy"
            yield Refusal(finding.subject, reason, finding.rule)
    for problem in report.problems:
        yield Refusal("the run", problem)
