"""The startup check: hooks and entry points that run without being asked for."""

import functools
from collections.abc import Iterator

from msgspec.structs import replace

from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.model.findings import Check, Finding, Place
from wheelguard.model.release import EntryPoint, ReleaseFacts
from wheelguard.model.rule import Rule, rules_in
from wheelguard.support.wording import counted

_rule = functools.partial(Rule, approved_by_line=True)

HOOK = _rule(
    name="startup-hook",
    summary="A `.pth` import line, a `.start` entry, `sitecustomize` or `usercustomize` is new or changed.",
    explanation="It runs at every start of the interpreter, whether or not anything imports the package. A "
    "hook is known by its text, so a new file name alone is no change. In a package that enters a lock, "
    "every hook is new.",
    advice="Read the hook and what it imports. Then approve this release.",
)
ENTRY_POINT = _rule(
    name="startup-entry-point",
    summary="An entry point that a tool loads unasked is new, or has a new target.",
    explanation="pytest, setuptools, pydantic and others import every installed plugin when they run. "
    "A plugin that such a tool keeps in its own package does not count.",
    advice="Read the module that it names. Then approve this release.",
)
UNREVIEWED = _rule(
    name="startup-unreviewed",
    level="warning",
    summary="The wheel has a start-up hook or such an entry point, and no baseline to compare it with.",
    explanation="setuptools, coverage, namespace packages and pytest plugins have honest ones.",
    advice="Read it once and approve the release, or give a --baseline.",
    # A hook that was accepted as new is reported under this rule once its baseline is gone.
    also_approved_as=(HOOK, ENTRY_POINT),
)
PATH = _rule(
    name="startup-path",
    level="warning",
    summary="A `.pth` file adds a folder to `sys.path` that the baseline's did not.",
    explanation="It runs nothing itself, but whatever is in that folder can be imported under a top-level "
    "name.",
    advice="Check that the folder is inside the package, and what it holds.",
)

_LOADED_UNASKED = {
    "pytest": "pytest11",
    "setuptools": "setuptools.finalize_distribution_options setuptools.file_finders distutils.setup_keywords "
    "distutils.commands egg_info.writers",
    "pydantic": "pydantic",
    "Hypothesis": "hypothesis",
    "flake8": "flake8.extension flake8.report",
    "tox": "tox",
    "keyring": "keyring.backends",
    "virtualenv": "virtualenv.create virtualenv.seed virtualenv.activate virtualenv.discovery",
    "Poetry": "poetry.plugin poetry.application.plugin",
    "PDM": "pdm pdm.plugin",
}
_TOOL_BY_GROUP = {group: tool for tool, groups in _LOADED_UNASKED.items() for group in groups.split()}


def _novelty(baseline: ReleaseFacts | None, enters_lock: bool) -> str:
    if baseline:
        return f"{baseline.version} did not have it"
    return "the package is new to the lock" if enters_lock else "there is no baseline to compare it with"


def _hooks(wheel: ReleaseFacts, baseline: ReleaseFacts | None, enters_lock: bool) -> Iterator[Finding]:
    known = {(hook.kind, hook.text) for hook in baseline.hooks} if baseline else set()
    for hook in wheel.hooks:
        if (hook.kind, hook.text) in known:
            continue
        rule, does = (HOOK if baseline or enters_lock else UNREVIEWED), "Runs"
        if hook.kind == "path":
            rule, does = PATH, "Extends sys.path"
        message = f"{does} at every start of Python; {_novelty(baseline, enters_lock)}."
        yield rule.found(message, hook.path, line=hook.line, observed=hook.text)


def _target(entry_point: EntryPoint) -> tuple[str, str]:
    return entry_point.group, "".join(entry_point.value.partition("[")[0].split())


def _unasked_entry_points(wheel: ReleaseFacts) -> list[EntryPoint]:
    plugins = [each for each in wheel.entry_points if each.group in _TOOL_BY_GROUP]
    if plugins and any(member.site_path == f"{wheel.name}/__init__.py" for member in wheel.members):
        return [each for each in plugins if not _is_tools_own(each, wheel.name)]
    return plugins


def _is_tools_own(plugin: EntryPoint, project: str) -> bool:
    """A tool runs its own package anyway. It is known by project, since any wheel can name a module."""
    package = _target(plugin)[1].partition(":")[0].partition(".")[0]
    return project == package == _TOOL_BY_GROUP[plugin.group].lower()


def _entry_points(wheel: ReleaseFacts, baseline: ReleaseFacts | None, enters_lock: bool) -> Iterator[Finding]:
    known = set(map(_target, baseline.entry_points)) if baseline else set()
    groups: dict[tuple[str, str], list[Place]] = {}
    for each in _unasked_entry_points(wheel):
        if _target(each) not in known:
            place = Place(each.path, each.line, f"[{each.group}] {each.name} = {each.value}")
            groups.setdefault((each.path, _TOOL_BY_GROUP[each.group]), []).append(place)
    rule = ENTRY_POINT if baseline or enters_lock else UNREVIEWED
    for (path, tool), (first, *others) in groups.items():
        message = f"An entry point that {tool} loads unasked; {_novelty(baseline, enters_lock)}."
        yield rule.found(message, path, line=first.line, observed=first.text, places=others)


def run(case: Case) -> Outcome[None]:
    facts, enters_lock = case.release.facts, case.job.enters_lock
    baseline = case.baseline.facts if case.baseline else None
    detail = f"{counted(len(facts.hooks), 'hook')}, {counted(len(_unasked_entry_points(facts)), 'plugin')}"
    findings = [*_hooks(facts, baseline, enters_lock), *_entry_points(facts, baseline, enters_lock)]
    if baseline and UNREVIEWED.name in case.job.unvouched_rules:
        alone = (*_hooks(facts, None, False), *_entry_points(facts, None, False))
        message = f"It runs unasked. {baseline.version} had it, and only this repository approved that."
        new = {each.evidence.observed for each in findings}
        findings += (
            replace(each, message=message)
            for each in alone
            if each.rule == UNREVIEWED.name and each.evidence.observed not in new
        )
    return Outcome(Check("ran", detail), findings)


FAMILY = Family("startup", rules_in(globals()), run)
