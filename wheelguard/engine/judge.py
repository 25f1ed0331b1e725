"""Applies the policy's levels, waivers and approvals, and reaches the verdict."""

from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from msgspec.structs import replace

from wheelguard.engine.planned import Context, Plan
from wheelguard.model.approval import Approval
from wheelguard.model.examination import Examination
from wheelguard.model.findings import CHECK_NAMES, LEVELS, Check, CheckName, Finding, Trust, Verdict
from wheelguard.model.policy import Waiver
from wheelguard.model.report import Attachment, Report, Result, Tool
from wheelguard.policy.waivers import covers
from wheelguard.rules import dependency
from wheelguard.rules import policy as policy_rules
from wheelguard.support.credentials import redact
from wheelguard.support.inert import encodable
from wheelguard.support.names import matches
from wheelguard.version import __version__

_NO_INPUT: dict[CheckName, str] = {
    "baseline": "no baseline given",
    "code": "no baseline and no start-up hook; --all-code analyses everything",
    "lock": "no lock given",
    "release": "not taken from an index",
    "installed": "no --env given",
}


def _verdict(findings: Iterable[Finding], is_whole: bool) -> Verdict:
    return "fail" if any(finding.blocks for finding in findings) else "pass" if is_whole else "incomplete"


def _importance(finding: Finding) -> tuple[object, ...]:
    line = finding.evidence.line or 0
    return (
        finding.waived is not None,
        LEVELS.index(finding.level),
        finding.rule,
        finding.subject,
        line,
        finding.message,
    )


class Judge:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._in_force = [waiver for waiver in context.policy.waivers if waiver.expires >= context.now.date()]
        self._used: set[Waiver] = set()
        self._approvals: dict[str | None, list[Approval]] = {}
        for approval in context.approvals:
            self._approvals.setdefault(approval.package, []).append(approval)

    def _excuse(self, finding: Finding, examination: Examination | None) -> str | None:
        if waivers := [waiver for waiver in self._in_force if covers(waiver, finding, examination)]:
            self._used.update(waivers)
            return waivers[0].reason
        if examination and examination.sha256 and (approvals := self._approvals.get(examination.name)):
            from wheelguard.policy.approvals import covering

            approval = covering(approvals, examination.sha256, finding)
            return approval.reason if approval else None
        return None

    def _settle(self, findings: Iterable[Finding], examination: Examination | None) -> tuple[Finding, ...]:
        settled = []
        for finding in dict.fromkeys(findings):
            package = examination.name if examination else finding.subject
            level = self._context.policy.for_package(package).rules.get(finding.rule, finding.level)
            if level != "off":
                levelled = replace(finding, level=level)
                settled.append(replace(levelled, waived=self._excuse(levelled, examination)))
        return tuple(sorted(settled, key=_importance))

    def result(self, examination: Examination) -> Result:
        policy = self._context.policy.for_package(examination.name)
        denied = dependency.denied_package(examination.name, policy.dependencies)
        approvals = self._approvals.get(examination.name, ())
        replaced = policy_rules.other_bytes(examination.filename, examination.sha256, approvals)
        findings = self._settle([*examination.findings, *denied, *replaced], examination)
        given = examination.checks | {"policy": Check("ran", "levels, waivers and approvals applied")}
        checks: dict[CheckName, Check] = {}
        for name in CHECK_NAMES:
            check = given.get(name) or Check("skipped", _NO_INPUT.get(name, "there is no wheel to read"))
            required = "; the policy requires this check" * (
                check.status == "skipped" and name in policy.require
            )
            checks[name] = Check(check.status, redact(encodable(check.detail)) + required)
        unfinished = tuple(
            name
            for name, check in checks.items()
            if check.status == "failed" or (check.status == "skipped" and name in policy.require)
        )
        trust = set(examination.trust)
        if any(each.sha256 == examination.sha256 for each in approvals):
            trust.add("approval")
        return Result(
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
            unfinished=unfinished,
            signers=examination.signers,
            location=examination.location,
        )

    def _on_the_policy(self, results: Sequence[Result]) -> Iterator[Finding]:
        policy = self._context.policy
        source = policy.identity.source
        if policy.ignored and policy.ignored not in policy.paths:
            yield policy_rules.ignored(policy.ignored, source)
        for waiver in policy.waivers:
            if waiver not in self._in_force:
                yield policy_rules.expired(waiver, source)
            elif waiver not in self._used:
                was_checked = any(matches(result.name, [waiver.package or "*"]) for result in results)
                yield policy_rules.unused(waiver, source, was_checked)

    def report(self, examinations: Sequence[Examination], plan: Plan) -> Report:
        results = tuple(map(self.result, examinations))
        general = self._settle(plan.findings, None)
        general += self._settle(list(self._on_the_policy(results)), None)
        problems = sorted({redact(problem) for problem in plan.problems})
        if not (results or problems or plan.not_checked or plan.findings or self._context.request.env):
            problems.append("No wheels were found, so nothing was checked.")
        is_whole = not problems and not any(result.unfinished for result in results)
        return Report(
            schema_version=1,
            tool=Tool("wheelguard", __version__),
            verdict=_verdict((*general, *(each for result in results for each in result.findings)), is_whole),
            policy=self._context.policy.identity,
            results=results,
            findings=tuple(sorted(general, key=_importance)),
            not_checked=tuple(sorted(set(plan.not_checked), key=lambda each: (each.name, each.reason))),
            problems=tuple(problems),
            lock_changes=plan.lock_changes,
            attachments=tuple(Attachment(each.file, each.review) for each in examinations),
        )


def judge(examination: Examination, context: Context) -> Result:
    return Judge(context).result(examination)
