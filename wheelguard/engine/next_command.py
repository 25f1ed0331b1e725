"""The command that a report which does not pass tells its reader to run next."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from wheelguard.checks.installed.rules import UNLOCKED
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.approvable import is_unchanged, refusals_of, refusals_of_run
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Refusal
from wheelguard.model.report import Replay, Report
from wheelguard.model.request import NAMING_FIELDS, Request, TargetOptions
from wheelguard.support.credentials import without_credentials
from wheelguard.support.names import normalise

_AnyReport = TypeVar("_AnyReport", bound=Report)


def with_next_command(report: _AnyReport, request: Request, *, retry: Sequence[str] = ()) -> _AnyReport:
    """The report of that request with `next_command` filled in, unless it passes or has one already.

    Where trying again is all that can be done, `retry` names the command and its own options, such as
    `["fetch", "--dest", "wheels"]`. The default is `verify`, or `replay` for a Replay.
    """
    if report.verdict == "pass" or report.next_command:
        return report
    again = arguments(replace(request, index=replace(request.index, offline=False)))
    if (
        request.env
        and request.locks
        and not any(each.rule.startswith("installed-") for each in _errors(report))
    ):
        # The errors are those of the locked wheels, which a review can settle.
        target = TargetOptions(python=request.env) if _is_local_venv(request) else request.target
        request = replace(request, env=None, target=target)
    if isinstance(report, Replay):
        words = _replay_remedy(report, request) or [*(retry or _same_replay(report)), *again]
    elif obstacle := _obstacle(report, request):
        words = ["explain", str(obstacle.rule)]
        report = replace(report, no_remedy=f"No command is offered for {obstacle.reason.rstrip('.')}.")
    else:
        command, *own = retry or ["verify"]
        words = _remedy(report, request) or [command, *again, *own]
        if report.verdict == "fail" and words[0] == command and (undone := _refusals(report)):
            why = f"No approval is offered until all is checked. For {undone[0].name}, {undone[0].reason}"
            report = replace(report, no_remedy=f"{why.rstrip('.')}.")
    return replace(report, next_command=_shell_line(["wheelguard", *words]))


def command_line(command: str, request: Request, *own: str) -> str:
    """That command on the same request, with options of its own, as one would type it."""
    return _shell_line(["wheelguard", command, *arguments(request), *own])


def approval_command(report: Report, request: Request) -> str:
    """The command that records a review of a report that passes."""
    return _shell_line(["wheelguard", *_approval(report, request)])


def _shell_line(words: list[str]) -> str:
    if os.name == "nt":
        import subprocess

        return subprocess.list2cmdline(words)
    return shlex.join(words)


def _replay_remedy(replay: Replay, request: Request) -> list[str] | None:
    """A look at the newest upgrade that failed."""
    if replay.commits:
        red = next((each for each in reversed(replay.commits) if each.verdict == "fail"), None)
        if red is None:
            return None
        commit = red.commit[:12]
        return ["diff", *arguments(replace(request, locks=red.locks, since=f"{commit}^", at=commit))]
    failed = next((each for each in reversed(replay.results) if each.verdict == "fail"), None)
    if failed is None:
        return None
    if failed.baseline is None:
        return ["explain", failed.findings[0].rule]
    releases = [f"{failed.name}=={version}" for version in (failed.baseline.version, failed.version)]
    return ["diff", *releases, *arguments(request)]


def _same_replay(replay: Replay) -> list[str]:
    if replay.commits:
        return ["replay", "--last", str(len(replay.commits)), "--until", replay.commits[-1].commit]
    newest, count = replay.results[-1], len({each.version for each in replay.results})
    span = ["--last", str(count), "--until", newest.version] if newest.version else []
    return ["replay", newest.name, *span]


def _errors(report: Report) -> list[Finding]:
    findings = [*report.findings, *(each for result in report.results for each in result.findings)]
    return [each for each in findings if each.blocks]


def _refusals(report: Report) -> list[Refusal]:
    for_base = bool(report.policy.base and report.policy.base.reviewers)
    return [
        *refusals_of_run(report),
        *(each for result in report.results for each in refusals_of(result, for_base=for_base)),
    ]


def _obstacle(report: Report, request: Request) -> Refusal | None:
    """The first error that no command may settle."""
    errors = [CATALOGUE.rule_of(each) for each in _errors(report)]
    if request.env and errors:
        rule = next((each for each in errors if not each.mended_by_install), None)
        if rule is None and _install_can_mend(report, request):
            return None
        why = "installing the lock would not mend it" if rule else "no lock can be installed over all of it"
        rule = rule or errors[0]
        return Refusal("", f"{rule.name}: an approval covers no environment, and {why}", rule.name)
    if refusal := next((each for each in _refusals(report) if each.rule), None):
        return refusal
    # A wheel at odds with its own RECORD can be approved, but nobody should be led there.
    if rule := next((each for each in errors if each.is_damage), None):
        why = "the file is at odds with itself, so find out who altered it before you accept it"
        return Refusal("", f"{rule.name}: {why}", rule.name)
    return None


def _remedy(report: Report, request: Request) -> list[str] | None:
    errors = _errors(report)
    if request.env and errors:
        return ["install", *arguments(replace(request, env=None, target=TargetOptions(python=request.env)))]
    return None if not errors or _refusals(report) else _approval(report, request)


def _approval(report: Report, request: Request) -> list[str]:
    errors = _errors(report)
    words = ["approve", *arguments(replace(request, targets=_pinned_targets(report, request)))]
    if errors and any(result.verdict == "pass" and not is_unchanged(result) for result in report.results):
        words.append("--failing")
    # The organisation's reviewers are not called on for what a developer's own approval settles.
    policy = report.policy
    is_ours = not policy.base or policy.reviewers != policy.base.reviewers
    if policy.reviewers and (is_ours or request.policy_ref or any(each.needs_base for each in errors)):
        words += ["--key", "~/.ssh/id_ed25519"]
    return [*words, "--reason", "Reviewed and accepted"]


def _install_can_mend(report: Report, request: Request) -> bool:
    """It needs an environment of this machine, and replaces only what the lock names."""
    unlocked = any(
        result.verdict == "fail" and any(finding.rule == UNLOCKED.name for finding in result.findings)
        for result in report.results
    )
    return bool(request.locks) and _is_local_venv(request) and not unlocked


def _is_local_venv(request: Request) -> bool:
    return os.path.isfile(os.path.join(request.env or "", "pyvenv.cfg")) and not request.target.platforms


def _pinned_targets(report: Report, request: Request) -> tuple[str, ...]:
    """`name@latest` as the version that was judged: by the time of the review there may be a newer one."""
    versions = {result.name: result.version for result in report.results}
    pinned = []
    for target in request.targets:
        name = target.removesuffix("@latest").strip()
        version = versions.get(normalise(name)) if target.endswith("@latest") else None
        pinned.append(f"{name}=={version}" if version else target)
    return tuple(pinned)


def arguments(request: Request) -> list[str]:
    """The words that ask for the same run again, less any credentials."""
    words = [f"./{target}" if target.startswith("-") else target for target in request.targets]
    for option, value in _options(request):
        if value is True:
            words.append(option)
        elif isinstance(value, tuple):
            words.extend(word for each in value for word in (option, each))
        elif option == "--proxy" and isinstance(value, str):
            # It has no path, so all before the last `@` is its login. It may lack a scheme.
            words.extend((option, re.sub(r"(?s)^(\w+://)?.*@", r"\1", value)))
        elif value is not None and value is not False:
            words.extend((option, str(value)))
    return list(map(without_credentials, words))


def _options(request: Request) -> Iterator[tuple[str, object]]:
    index, target, selection = request.index, request.target, request.selection
    yield "-r", request.locks
    for name in (*NAMING_FIELDS, "all_code"):
        yield _spelling(name), getattr(request, name)
    yield "--base-policy", request.base_policy
    yield "--shared-approvals", request.shared_approvals
    yield "--repository", request.repositories
    for group in (selection, target, index):
        for name in group.__struct_fields__:
            yield _spelling(name), getattr(group, name)


def _spelling(field: str) -> str:
    repeatable = field in ("groups", "no_groups", "extras", "platforms", "extra_index_urls")
    return "--" + (field[:-1] if repeatable else field).replace("_", "-")
