"""Runs one command behind a gate of its own."""

import contextlib
import os
import re
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.api.serve import check_gate_request
from wheelguard.errors import UsageError
from wheelguard.gate.engine import GateEngine, empty_report
from wheelguard.gate.journal import Journal
from wheelguard.gate.state import State
from wheelguard.index.address import is_local, public
from wheelguard.index.listing import identify, is_safe_filename
from wheelguard.index.settings import Settings
from wheelguard.launch import environment
from wheelguard.launch.authority import Authority
from wheelguard.launch.child import run_child
from wheelguard.launch.interception import Interception
from wheelguard.launch.proxy import proxying
from wheelguard.launch.sources import Sources, wait
from wheelguard.launch.survey import Survey
from wheelguard.model.report import NotChecked, Report
from wheelguard.model.request import IndexOptions, Request, StrPath, StrPaths, as_strings
from wheelguard.support.credentials import redact
from wheelguard.support.folders import scratch_folder

_HOST = re.compile(r"[a-z0-9_][a-z0-9_.-]*|[0-9a-f]*:[0-9a-f:]*:[0-9a-f.]*")


class RunOutcome(Struct, frozen=True, kw_only=True):
    """What came of a command that ran behind a gate."""

    # A result for each file that was asked for.
    report: Report
    # 1 if a file was refused, and otherwise the command's.
    exit_code: int
    # None if it was not started, because a local file that it names was refused.
    command_exit_code: int | None
    # Sources that were kept from the command, and requests that were turned away.
    notes: tuple[str, ...]


def run(
    command: Sequence[StrPath],
    request: Request | None = None,
    *,
    allow_hosts: StrPaths = (),
    state_dir: StrPath | None = None,
    stdout: int | None = None,
) -> RunOutcome:
    """Runs the command so that its installers get only files that pass.

    The request is as for `Gate`. The command reaches `allow_hosts` unchecked, and no other server but an
    index. `stdout` is a file descriptor for its output. Raises UsageError, with nothing started, if the
    command has a way round the gate that cannot be closed.
    """
    request = request or Request()
    if isinstance(command, str) or not command:
        raise UsageError(
            "There is no command, as a list of words.", "Run: wheelguard run -- pip install NAME"
        )
    check_gate_request(request)
    words, hosts = list(as_strings(command)), _hosts(allow_hosts)
    survey, journal = Survey(words, hosts), Journal(None)
    with contextlib.ExitStack() as stack:
        engine = stack.enter_context(GateEngine.for_request(request))
        engine.connect()
        terms, state = engine.terms(request), State(None if state_dir is None else os.fspath(state_dir))
        sources = stack.enter_context(contextlib.closing(Sources(engine, terms, state, journal)))
        variables = environment.SourceVariables(request.index, survey, sources.address)
        _note_sources(sources, survey, request.index)
        for position, (written, source) in survey.folders.items():
            words[position] = words[position].removesuffix(written) + sources.address(source)
        interception = Interception(sources, journal, survey, no_index=request.index.no_index)
        for path in survey.archives:
            _judge_local(path, sources, journal, interception)
        code = None
        if not (journal.refused() or interception.unjudgeable):
            scratch = stack.enter_context(scratch_folder())
            authority, bundle = Authority(scratch), Path(scratch, "authorities.pem")
            own = authority.certificate
            bundle.write_bytes(environment.trusted_bundle(own, request.index.cert) if hosts else own)
            proxy = stack.enter_context(proxying(interception, authority, _own_proxies(sources)))
            changed = environment.gated_environment(proxy, str(bundle), scratch, survey)
            merged = {
                name: value for name, value in (changed | variables.variables).items() if value is not None
            }
            code = run_child(words, merged, stdout)
        report = _completed(journal.report(empty_report(terms.at_present())), survey, interception)
        is_refused = bool(journal.refused() or interception.unjudgeable)
    left_out = (
        f"{source.label} was left out of the installer's sources: it would be read without asking the gate."
        for source in dict.fromkeys(variables.left_out)
    )
    missed = _missed(journal, report) if code and not is_refused else ()
    return RunOutcome(
        report=report,
        exit_code=1 if is_refused or code is None else code,
        command_exit_code=code,
        notes=tuple(map(redact, (*left_out, *interception.turned_away.copy().values(), *missed))),
    )


def _missed(journal: Journal, report: Report) -> Iterator[str]:
    """The projects of which a failed command got nothing. pip never says why a release was withheld."""
    told = {each.name for each in report.results}
    for each in journal.withheld():
        if each.name not in told:
            told.add(each.name)
            release = f"{each.name} {each.version}"
            yield f"The command may need {release}, which was withheld. {each.reason} Next: {each.command}"


def _hosts(given: StrPaths) -> list[str]:
    hosts = [each.lower().strip("[]") for each in as_strings(given)]
    for host in hosts:
        if not _HOST.fullmatch(host):
            raise UsageError(f"--allow-host {host} is not a host's name.", "Give it no scheme, port or path.")
    return hosts


def _note_sources(sources: Sources, survey: Survey, options: IndexOptions) -> None:
    """A lock's file is asked for with no page, and is then looked up in these."""
    configured = (source for together in Settings(options).rounds() for source in together)
    for source in (*survey.sources, *configured):
        if not is_local(source.url):
            sources.address(source)
    sources.add_logins(survey.own_access)


def _own_proxies(sources: Sources) -> dict[str, str]:
    named = sources.session().settings.connection().proxy
    return {"all": named} if named else urllib.request.getproxies()


def _judge_local(path: str, sources: Sources, journal: Journal, interception: Interception) -> None:
    """The installer will read it without asking, so it is judged first."""
    filename = os.path.basename(path)
    if not (is_safe_filename(filename) and identify(filename)):
        interception.refuse_unjudgeable(path)
        return
    answer = sources.lone(path)[0].file(filename, lambda _: True, wait)
    assert answer
    if answer.file:
        answer.file.close()
    journal.decided(answer.judgement)


def _unchecked(survey: Survey, interception: Interception) -> Iterator[NotChecked]:
    for place in survey.repositories:
        yield NotChecked(
            redact(public(place) if "://" in place else place), "a repository on an allowed host"
        )
    for host in interception.let_through.copy():
        yield NotChecked(host, "whatever the command took from this allowed host")


def _completed(report: Report, survey: Survey, interception: Interception) -> Report:
    refused = tuple(map(redact, interception.unjudgeable.copy().values()))
    return replace(
        report,
        verdict="incomplete" if refused and report.verdict == "pass" else report.verdict,
        problems=report.problems + refused,
        not_checked=(*report.not_checked, *_unchecked(survey, interception)),
    )
