"""Writes a first policy that fits the project's lock as it is today."""

import os
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.api.verify import verify
from wheelguard.checks.lock.rules import SDIST_ONLY, URL_SOURCE, VCS_SOURCE
from wheelguard.checks.table import CATALOGUE
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.locks import read_lock
from wheelguard.locks.finding import find_locks
from wheelguard.model.policy import POLICY_FILE
from wheelguard.model.provenance import Publisher
from wheelguard.model.report import Report
from wheelguard.model.request import LockSelection, Progress, Request
from wheelguard.policy.loading import load_policy
from wheelguard.policy.toml_text import inline_table, toml_string
from wheelguard.provenance.publishers import publishers_of

_TEMPLATE = """\
# What `wheelguard verify` accepts in this project. `wheelguard explain` lists the rules.
version = 1
# default, strict, nightly, or the path of another policy.
extends = {base}

[rules]
# Any rule can be error, warning, note or off.
# release-young = "error"

[dependencies]
# May enter the lock with no review. Anything else needs `wheelguard approve`.
# allow = ["types-*"]
# May never be installed.
# deny = ["pycrypto"]
# May be built from an sdist, which is still read and can still fail.
{sdists}
# May come from a repository or a URL instead of an index.
{urls}
"""
_PUBLISHERS = """
# Who signed the wheels of the lock. Each later release must be signed by the same publisher,
# so these packages need an index that serves provenance.
[packages]
"""


def _names(key: str, names: Sequence[str]) -> str:
    return f"{key} = [{', '.join(map(toml_string, names))}]" if names else f"# {key} = []"


def _inline(publisher: Publisher) -> str:
    return inline_table({"kind": publisher.kind, **publisher.claims})


def _starter_policy(
    base: str, sdists: Sequence[str], urls: Sequence[str], publishers: Mapping[str, Sequence[Publisher]]
) -> str:
    """A policy that extends `base`, allows those packages' sdists and URLs, and pins those publishers."""
    text = _TEMPLATE.format(
        base=toml_string(base), sdists=_names("sdists", sdists), urls=_names("urls", urls)
    )
    pins = [
        f"{name}.provenance.publishers = [{', '.join(map(_inline, publishers[name]))}]\n"
        for name in sorted(publishers)
    ]
    return text + _PUBLISHERS + "".join(pins) if pins else text


class Initialised(Struct, frozen=True, kw_only=True):
    """What `init` wrote, and what it went by."""

    path: str
    locks: tuple[str, ...]
    sdists: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    publishers: dict[str, tuple[Publisher, ...]] = {}
    # The packages that could not be looked at, so that their publishers are unknown.
    unseen: tuple[str, ...] = ()
    # The packages with an error that this policy does not settle.
    failing: tuple[str, ...] = ()
    # Why the lock could not be used. Nothing was written then, and `exit_code` is 2 or 3.
    problem: str | None = None
    exit_code: int = 0
    # Why each of the other files that look like locks was passed over.
    passed_over: tuple[str, ...] = ()
    # Each cause of `unseen`.
    why_unseen: tuple[str, ...] = ()


def init(request: Request, *, pin_publishers: bool = True, progress: Progress | None = None) -> Initialised:
    """Writes wheelguard.toml in the working directory, unless the project has a policy.

    `request.policy` is the policy to extend. With no `request.locks`, the project's lock is looked for.
    """
    _refuse_to_overwrite()
    base = request.policy or "default"
    everything = LockSelection(all_groups=True, all_extras=True)
    survey = replace(request, policy=base, policy_ref=None, selection=everything)
    load_policy(base, CATALOGUE)
    done = Initialised(path=POLICY_FILE, locks=request.locks) if request.locks else _with_found_locks()
    if done.locks:
        try:
            done = _with_observations(done, verify(replace(survey, locks=done.locks), progress=progress))
        except UsageError as error:
            if request.locks:
                raise
            done = replace(done, problem=str(error), exit_code=error.exit_code)
    if done.problem:
        return done
    if not pin_publishers:
        done = replace(done, publishers={})
    _create(_starter_policy(base, done.sdists, done.urls, done.publishers))
    return done


def _refuse_to_overwrite() -> None:
    existing = (
        POLICY_FILE if os.path.lexists(POLICY_FILE) else next(iter(load_policy(None, CATALOGUE).paths), None)
    )
    if existing:
        raise UsageError(f"This project has a policy, in {existing}.", "Edit it, or move it away first.")


def _with_found_locks() -> Initialised:
    """Beside locks there is often a file of loose requirements, which is passed over."""
    found, unusable = find_locks(), {}
    for path in found:
        try:
            read_lock(path, LockSelection())
        except UsageError as error:
            unusable[path] = error.cause
    if usable := tuple(path for path in found if path not in unusable):
        return Initialised(path=POLICY_FILE, locks=usable, passed_over=tuple(unusable.values()))
    return Initialised(path=POLICY_FILE, locks=found)


def _with_observations(done: Initialised, report: Report) -> Initialised:
    def names(rules: Sequence[str]) -> tuple[str, ...]:
        found = (each for result in report.results for each in result.findings)
        return tuple(sorted({each.subject for each in found if each.blocks and each.rule in rules}))

    stalled = [result.checks[name].detail for result in report.results for name in result.unfinished]
    if report.problems or (
        report.verdict == "incomplete" and not any(each.sha256 for each in report.results)
    ):
        return replace(
            done, problem=next(iter((*report.problems, *stalled))), exit_code=IncompleteError.exit_code
        )
    sdist_rules, url_rules = [SDIST_ONLY.name], [URL_SOURCE.name, VCS_SOURCE.name]
    failing = {
        result.name
        for result in report.results
        if any(each.blocks and each.rule not in sdist_rules + url_rules for each in result.findings)
    }
    publishers: dict[str, tuple[Publisher, ...]] = {}
    for result in report.results:
        # A wheel that fails must not vouch for whoever signed it.
        if result.signers and result.name not in failing:
            known = publishers.get(result.name, ())
            publishers[result.name] = tuple(dict.fromkeys((*known, *publishers_of(result.signers))))
    # A pin makes a signature required, which an unsigned wheel or fork of the same package would then lack.
    for result in report.results:
        if not result.signers:
            publishers.pop(result.name, None)
    return replace(
        done,
        sdists=names(sdist_rules),
        urls=names(url_rules),
        publishers=publishers,
        unseen=tuple(sorted({result.name for result in report.results if result.verdict == "incomplete"})),
        why_unseen=tuple(dict.fromkeys(stalled)),
        failing=tuple(sorted(failing)),
    )


def _create(text: str) -> None:
    try:
        with open(POLICY_FILE, "x", encoding="utf-8", newline="\n") as file:
            try:
                file.write(text)
                file.flush()
            except BaseException:
                os.unlink(POLICY_FILE)
                raise
    except OSError as error:
        raise UsageError(f"Cannot create {POLICY_FILE}: {error.strerror}.", "Nothing was changed.") from None
