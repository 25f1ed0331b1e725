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
from wheelguard.model.report import Replay, Report
from wheelguard.model.request import Request, TargetOptions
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
    if isinstance(report, Replay):
        words = _replay_remedy(report, request) or [*(retry or _same_replay(report)), *again]
    else:
        command, *own = retry or ["verify"]
        words = _remedy(report, request) or [command, *again, *own]
    return replace(report, next_command=_shell_line(["wheelguard", *words]))


def command_line(command: str, request: Request, *own: str) -> str:
    """That command on the same request, with options of its own, as one would type it."""
    return _shell_line(["wheelguard", command, *arguments(request), *own])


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


def _remedy(report: Report, request: Request) -> list[str] | None:
    findings = [*report.findings, *(each for result in report.results for each in result.findings)]
    errors = [CATALOGUE.rule_of(finding) for finding in findings if finding.blocks]
    if request.env and errors:
        unmended = [rule for rule in errors if not rule.mended_by_install]
        if not unmended and _install_can_mend(report, request):
            return [
                "install",
                *arguments(replace(request, env=None, target=TargetOptions(python=request.env))),
            ]
        return ["explain", (unmended or errors)[0].name]
    base_has_reviewers = bool(report.policy.base and report.policy.base.reviewers)
    refusals = [
        *refusals_of_run(report),
        *(each for result in report.results for each in refusals_of(result, for_base=base_has_reviewers)),
    ]
    # A wheel at odds with its own RECORD can be approved, but nobody should be led there.
    grave = [each.rule for each in refusals if each.rule] + [rule.name for rule in errors if rule.is_damage]
    if grave:
        return ["explain", grave[0]]
    if refusals or not errors:
        return None
    words = ["approve", *arguments(replace(request, targets=_pinned_targets(report, request)))]
    if any(result.verdict == "pass" and not is_unchanged(result) for result in report.results):
        words.append("--failing")
    if report.policy.reviewers:
        words += ["--key", "~/.ssh/id_ed25519"]
    return [*words, "--reason", "Reviewed and accepted"]


def _install_can_mend(report: Report, request: Request) -> bool:
    """It needs an environment of this machine, and replaces only what the lock names."""
    unlocked = any(
        result.verdict == "fail" and any(finding.rule == UNLOCKED.name for finding in result.findings)
        for result in report.results
    )
    is_local_venv = (
        os.path.isfile(os.path.join(request.env or "", "pyvenv.cfg")) and not request.target.platforms
    )
    return bool(request.locks) and is_local_venv and not unlocked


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
    for name in (
        "env",
        "baseline",
        "since",
        "at",
        "policy",
        "policy_ref",
        "approvals",
        "trust_root",
        "all_code",
    ):
        yield _spelling(name), getattr(request, name)
    yield "--base-policy", request.base_policy
    yield "--shared-approvals", request.shared_approvals
    for group in (selection, target, index):
        for name in group.__struct_fields__:
            yield _spelling(name), getattr(group, name)


def _spelling(field: str) -> str:
    repeatable = field in ("groups", "no_groups", "extras", "platforms", "extra_index_urls")
    return "--" + (field[:-1] if repeatable else field).replace("_", "-")
