"""Applies the policy's levels, waivers and approvals, and reaches the verdict."""

from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec import UNSET
from msgspec.structs import replace

from wheelguard.checks.policy import idle_sections, on_the_waivers, unapplied_settings
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.masking import masked_finding, masked_report, masked_result
from wheelguard.engine.plan import Context
from wheelguard.engine.repositories import idle_places
from wheelguard.model.examination import Examination, Remarks
from wheelguard.model.findings import LEVELS, Check, Finding, Trust, Verdict
from wheelguard.model.report import Attachment, NotChecked, Report, Result, Tool
from wheelguard.policy.excuses import Excuses
from wheelguard.support.inert import encodable
from wheelguard.support.wording import counted, listed
from wheelguard.version import __version__


def _verdict(findings: Iterable[Finding], is_whole: bool) -> Verdict:
    return "fail" if any(finding.blocks for finding in findings) else "pass" if is_whole else "incomplete"


def _importance(finding: Finding) -> tuple[object, ...]:
    standing = finding.waived is not None, LEVELS.index(finding.level)
    return *standing, finding.rule, finding.subject, finding.evidence.line or 0, finding.message


def _was_examined_or_says_why(result: Result) -> bool:
    return result.sha256 is not None or result.verdict != "pass"


def _with_parents(examination: Examination, parents: tuple[str, ...]) -> Examination:
    profile = examination.profile
    return replace(examination, profile=replace(profile, required_by=parents)) if profile else examination


def _why_nothing(results: Sequence[Result], left_out: Sequence[NotChecked]) -> str:
    if results:
        return "No package has a file to examine, so nothing was checked. Lock wheels, or leave this run out."
    if not left_out:
        return "No wheels were found, so nothing was checked."
    reasons = listed(sorted({each.reason for each in left_out}), 3)
    return (
        f"Every package was left out ({reasons}), so nothing was checked. "
        "Check the lock's markers, the target, and the groups and extras."
    )


class Judge:
    """Judges one run."""

    def __init__(self, context: Context) -> None:
        self._context, self._criteria, self._policy = context, context.criteria, context.criteria.policy
        self._excuses = Excuses(self._criteria, context.now.date())

    def _settle(self, findings: Iterable[Finding], examination: Examination | None) -> tuple[Finding, ...]:
        settled = [
            masked_finding(finding)
            for each in dict.fromkeys(findings)
            if (finding := self._excuses.settle(each, CATALOGUE.rule_of(each), examination))
        ]
        return tuple(sorted(dict.fromkeys(settled), key=_importance))

    def result(self, examination: Examination) -> Result:
        policy = self._policy.for_package(examination.name)
        approvals = self._criteria.approvals_of(examination.name)
        findings = self._settle(examination.findings, examination)
        checks, unfinished = {}, []
        for name in CATALOGUE.checks:
            if name in CATALOGUE.for_sources and name not in examination.checks:
                continue
            check = examination.checks.get(name) or Check("skipped", examination.why_skipped)
            is_missed = check.status == "skipped" and name in policy.require
            required = "; the policy requires this check" if is_missed else ""
            checks[name] = Check(check.status, encodable(check.detail) + required)
            if is_missed or check.status == "failed":
                unfinished.append(name)
        trust = set(examination.trust)
        if any(each.sha256 == examination.sha256 for each in approvals):
            trust.add("approval")
        result = Result(
            name=examination.name,
            version=examination.version,
            filename=examination.filename,
            sha256=examination.sha256,
            verdict=_verdict(findings, not unfinished),
            trust=tuple(each for each in get_args(Trust) if each in trust),
            baseline=examination.baseline,
            checks=checks,
            findings=findings,
            changes=examination.changes,
            unfinished=tuple(unfinished),
            signers=examination.signers,
            location=examination.location,
            instead_of=(examination.file and examination.file.instead_of) or UNSET,
            exposure=examination.exposure,
            profile=examination.profile,
            repository=examination.repository,
            advisories=examination.advisories or UNSET,
        )
        return masked_result(result)

    def unapplied(self) -> tuple[Finding, ...]:
        """The findings on files, keys and options that have no effect on this run."""
        return self._settle(unapplied_settings(self._criteria, self._context.request), None)

    def report(self, examinations: Sequence[Examination], remarks: Remarks) -> Report:
        parents = {change.name: change.required_by for change in remarks.lock_changes or ()}
        results = tuple(self.result(_with_parents(each, parents.get(each.name, ()))) for each in examinations)
        names = [result.name for result in results]
        general = self._settle(remarks.findings, None)
        general += self.unapplied()
        known = [*names, *(each.name for each in remarks.not_checked)]
        general += self._settle(idle_sections(self._policy, known, bool(self._context.request.locks)), None)
        general += self._settle(idle_places(self._context.request, known), None)
        general += self._settle(list(on_the_waivers(self._criteria, self._excuses, names)), None)
        problems = sorted(set(remarks.problems))
        if not (problems or self._context.request.env or any(map(_was_examined_or_says_why, results))):
            problems.append(_why_nothing(results, remarks.not_checked))
        not_checked = set(remarks.not_checked)
        if remarks.other_wheels:
            reason = "new in the lock for other platforms, and not examined without --all-platforms"
            not_checked.add(NotChecked(counted(remarks.other_wheels, "wheel"), reason))
        is_whole = not problems and not any(result.unfinished for result in results)
        report = Report(
            schema_version=1,
            tool=Tool("wheelguard", __version__),
            verdict=_verdict((*general, *(each for result in results for each in result.findings)), is_whole),
            policy=self._policy.identity,
            results=results,
            findings=tuple(sorted(general, key=_importance)),
            not_checked=tuple(sorted(not_checked, key=lambda each: (each.name, each.reason))),
            problems=tuple(problems),
            lock_changes=remarks.lock_changes,
            target=remarks.target or UNSET,
            advisories=self._context.advisories.identity if self._context.advisories else UNSET,
            attachments=tuple(Attachment(each.file, each.review) for each in examinations),
        )
        return masked_report(report)
