"""Words a verdict: why a file is refused, and the command that settles it."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from wheelguard.checks.lock.rules import AMBIGUOUS_SOURCE, SDIST_ONLY
from wheelguard.checks.policy import WAIVER_UNUSED
from wheelguard.checks.release import YANKED, YOUNG
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.next_command import command_line, with_next_command
from wheelguard.errors import UsageError
from wheelguard.gate.standing import Question
from wheelguard.gate.verdicts import Judgement, packed
from wheelguard.index.choice import Chooser
from wheelguard.index.target import resolve_target
from wheelguard.model.findings import Finding, Verdict
from wheelguard.model.report import Report
from wheelguard.model.request import IndexOptions, LockSelection, Request, TargetOptions
from wheelguard.support.inert import encodable, shorten
from wheelguard.support.names import is_wheel_name

# These say nothing against the bytes, which may still be a later release's baseline.
_CIRCUMSTANTIAL = (YOUNG.name, YANKED.name, SDIST_ONLY.name, AMBIGUOUS_SOURCE.name)
AGAIN = "Try again. If it lasts, tell whoever runs the gate."
_LONGEST = 300


def _targets(filename: str) -> Iterator[TargetOptions]:
    yield TargetOptions()
    python, abi, platform = filename[:-4].split("-")[-3:]
    found = re.match(r"cp3(\d+)", python)
    version = f"3.{found[1]}{'t' * abi.endswith('t')}" if found else None
    if platform != "any":
        yield TargetOptions(platforms=(platform.split(".")[-1],), python_version=version)


def _naming(question: Question) -> TargetOptions | None:
    """The options with which `name==version` means this very file, on any machine."""
    file, release = question.file, question.project.releases[question.file.version]
    wheels = [each for each in release if is_wheel_name(each.filename)]
    if not is_wheel_name(file.filename):
        return None if wheels else TargetOptions()
    is_portable = len(wheels) == 1 and file.filename.endswith("-none-any.whl")
    for options in list(_targets(file.filename))[0 if is_portable else 1 :]:
        try:
            if Chooser(resolve_target(options)).wheels(wheels) == [file]:
                return options
        except UsageError:
            continue
    return None


def _same_run(question: Question, baseline: str | None, path: str | None) -> Request:
    """The request for `approve`. It names upstream, since the reviewer's own index may be the gate."""
    request, name, listing = question.context.request, question.project.name, question.file.listing
    target = _naming(question)
    index = (
        IndexOptions(find_links=(listing.source,)) if listing.flat else IndexOptions(index_url=listing.source)
    )
    # `approve` finds the last approved release by itself, also when only the cache has it.
    is_found = question.baselines[0].approval is not None
    return replace(
        request,
        targets=(path if path and not target else f"{name}=={question.file.version}",),
        target=target or TargetOptions(all_platforms=not path),
        baseline=f"{name}=={baseline}" if baseline and not is_found else None,
        all_code=not (baseline or is_found),
        selection=LockSelection(),
        index=index,
    )


def command_for(question: Question, rule: str) -> str:
    """For a file that is withheld for that rule, and has not been read."""
    if CATALOGUE.rules[rule].beyond_review:
        return f"wheelguard explain {rule}"
    listed = next((each.listed for each in question.baselines if each.listed), None)
    request = _same_run(question, str(listed.version) if listed else None, None)
    return command_line("approve", request, "--reason", "Reviewed and accepted")


def _reason(finding: Finding) -> str:
    is_named = finding.subject in finding.message or not finding.subject
    return finding.message if is_named else f"{shorten(finding.subject, 100)}: {finding.message}"


def _errors(report: Report) -> list[Finding]:
    """The gravest first. That a waiver is of no use to this one file means nothing."""
    general = [each for each in report.findings if each.rule != WAIVER_UNUSED.name]
    errors = [each for each in (*report.results[0].findings, *general) if each.blocks]
    return sorted(
        errors, key=lambda each: (each.rule in _CIRCUMSTANTIAL, not CATALOGUE.rule_of(each).beyond_review)
    )


def _way_out(question: Question, rules: set[str], is_flawed: bool) -> str:
    """What to do before the `approve` command, or in its place."""
    file, files = question.file, question.project.files.values()
    if not any(each.version < file.version and is_wheel_name(each.filename) for each in files):
        return "Wait, or review it and run:" if rules == {YOUNG.name} else "Review it and run:"
    if is_flawed:
        return "Unless it is pinned, install again to get an earlier release. Or review it and run:"
    return "Take another release, or review it and run:"


def judgement_of(question: Question, report: Report) -> Judgement:
    (result,), errors, file = report.results, _errors(report), report.attachments[0].file
    baseline = result.baseline.version if result.baseline else None
    verdict: Verdict = "fail" if errors else "incomplete" if report.problems else result.verdict
    report = replace(
        report, verdict=verdict, findings=tuple(each for each in errors if each in report.findings)
    )
    reason = next_step = ""
    command = None
    is_flawed = any(each.rule not in _CIRCUMSTANTIAL for each in errors if each in result.findings)
    if errors:
        report = with_next_command(report, _same_run(question, baseline, file.path if file else None))
        reason, command = _reason(errors[0]), report.next_command
        is_approvable = bool(command and command.startswith("wheelguard approve"))
        rules = {each.rule for each in errors}
        next_step = _way_out(question, rules, is_flawed) if is_approvable else f"{errors[0].advice} See:"
    elif verdict != "pass":
        undone = (
            f"The {name} check was not done: {result.checks[name].detail}" for name in result.unfinished
        )
        reason, next_step = (*undone, *report.problems)[0], AGAIN
    return Judgement(
        key=question.key,
        name=question.project.name,
        version=str(question.file.version),
        filename=question.file.filename,
        sha256=result.sha256,
        baseline=baseline,
        verdict=verdict,
        is_flawed=is_flawed,
        rules=tuple(dict.fromkeys(each.rule for each in errors)),
        reason=encodable(shorten(reason, _LONGEST)),
        next_step=next_step,
        command=command and encodable(command),
        document=packed(report),
    )
