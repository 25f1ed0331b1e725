"""Sorts what a run found into news, and what was told before and still waits."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from msgspec import Struct
from msgspec.structs import asdict, replace
from packaging.version import Version

from wheelguard.checks.advisory import FAMILY as ADVISORY
from wheelguard.checks.advisory import HIT
from wheelguard.checks.policy import WAIVER_UNUSED
from wheelguard.checks.release import HASH_MISMATCH
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.planning.approved_baselines import LAST_APPROVED
from wheelguard.engine.watch.project import Outcome, ProjectWatch
from wheelguard.engine.watch.releases import Shelf, WatchPlanner
from wheelguard.engine.watch.state import Memory, Told
from wheelguard.model.digest import Digest, DigestEntry
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Finding, Verdict
from wheelguard.model.report import NotChecked, Report, Result
from wheelguard.model.request import Request
from wheelguard.model.rule import Rule
from wheelguard.support.grouping import grouped
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import counted, listed

_WORST_FIRST = ("fail", "incomplete", "pass")
# An advisory on a pin is told only once, so its entry names many.
_MOST_NAMED = 12
# Under this name, which is no project's, the memory keeps what concerns a run as a whole.
_THE_RUN = "*"


class Watched(Struct, frozen=True):
    """One project, once its indexes have been asked."""

    shelf: Shelf
    memory: Memory
    in_use: list[Examination]
    project: ProjectWatch | None = None
    # Why there is no `project`, with no credentials.
    problem: str | None = None


class Item(Struct, frozen=True):
    """An entry that lacks its command, with the request for that release alone, and its report."""

    entry: DigestEntry
    request: Request
    # Those of its errors, or with none those of its warnings.
    rules: Sequence[Rule]
    report: Report | None = None


class News(Struct, frozen=True):
    """A digest with no entries yet, and the items that become them."""

    digest: Digest
    fresh: list[Item]
    waiting: list[Item]


def _standing(findings: Sequence[Finding]) -> list[Finding]:
    return [each for each in findings if each.waived is None]


def _summary(findings: Sequence[Finding], name: str, *, in_full: bool = False) -> str:
    """Each error's rule with what it is about. Warnings are only counted, unless it is `in_full`."""
    warned = [each for each in _standing(findings) if each.level == "warning"]
    told = [each for each in findings if each.blocks] + warned * in_full
    parts = []
    for rule, subjects in grouped((each.rule, each.subject) for each in told).items():
        about = [each for each in dict.fromkeys(subjects) if each != name]
        parts.append(f"{rule} ({listed(about, _MOST_NAMED if in_full else 2)})" if about else rule)
    if warned and not in_full:
        rules = list(dict.fromkeys(each.rule for each in warned))
        parts.append(f"{counted(len(warned), 'warning')}: {listed(rules, 3)}")
    return "; ".join(parts)


def _gravest(findings: Sequence[Finding]) -> list[Rule]:
    errors = [each for each in findings if each.blocks]
    warnings = (each for each in _standing(findings) if each.level == "warning")
    return list(map(CATALOGUE.rule_of, errors or warnings))


def _named(rules: Iterable[str]) -> list[Rule]:
    """The state may name a rule of another version."""
    return [CATALOGUE.rules[each] for each in rules if each in CATALOGUE.rules]


def _gravity(item: Item) -> tuple[object, ...]:
    """By verdict; then malware, what no review can settle, what code does, and what is in use."""
    entry, rules = item.entry, item.rules
    return (
        _WORST_FIRST.index(entry.verdict),
        not rules,
        entry.verdict == "pass" and entry.kind != "in-use",
        not any(each.means_malware for each in rules),
        not any(each.beyond_review or each.is_damage or each is HASH_MISMATCH for each in rules),
        not any(each.quotes == "code" or each.family == "startup" for each in rules),
        entry.kind != "in-use" and entry.baseline != entry.version,
        entry.name,
    )


def _worst_first(items: Sequence[Item]) -> list[Item]:
    by_version = sorted(items, key=lambda each: Version(each.entry.version or "0"), reverse=True)
    return sorted(by_version, key=_gravity)


def _release_summary(name: str, outcome: Outcome, findings: Sequence[Finding], *, is_pinned: bool) -> str:
    """Why a check was not done is told once, below the entries."""
    results = outcome.report.results
    added = [each.filename for each in outcome.trial.release.files] if is_pinned else []
    fixed = list(dict.fromkeys(each.id for one in results if one.advisories for each in one.advisories.fixes))
    undone = list(dict.fromkeys(check for one in results for check in one.unfinished))
    parts = [
        "it passes now" * outcome.is_cleared,
        f"the added file {listed(added, 2)}" * is_pinned,
        _summary(findings, name) or "no error or warning" * (outcome.report.verdict == "pass"),
        f"fixes {listed(fixed, 3)}" * bool(fixed),
        f"could not check: {listed(undone, 3)}" * bool(undone),
    ]
    return "; ".join(filter(None, parts)) or "could not be checked"


def _in_a_watch(result: Result, shelf: Shelf) -> Result:
    """Placed on the pin's line, and with no reason that asks for an option which was given or is none."""
    reasons = {"installed": "watch reads no environment"}
    if shelf.finder.lock:
        reasons["lock"] = "a new release is in no lock yet"
    checks = {
        name: replace(check, detail=reasons[name]) if name in reasons and check.status == "skipped" else check
        for name, check in result.checks.items()
    }
    return replace(result, checks=checks, location=shelf.pin.location if shelf.pin else result.location)


def _release_item(planner: WatchPlanner, shelf: Shelf, outcome: Outcome) -> Item:
    trial, report = outcome.trial, outcome.report
    old = next((each.baseline.version for each in report.results if each.baseline), None)
    findings = [each for one in report.results for each in one.findings]
    is_pinned = parse_version(old or "") == trial.release.version
    entry = DigestEntry(
        kind="release",
        name=shelf.name,
        version=str(trial.release.version),
        baseline=old,
        verdict=report.verdict,
        summary=_release_summary(shelf.name, outcome, findings, is_pinned=is_pinned),
        since=planner.context.now.date(),
    )
    baseline = None
    if (chosen := next(iter(trial.baselines.values()), None)) and chosen.file:
        # No name leads to a file that the index has deleted, or to one of two in the same version.
        is_named = not (chosen.file.release and chosen.file.release.unknown) and not is_pinned
        if chosen.check.detail != LAST_APPROVED:
            baseline = f"{shelf.name}=={old}" if old and is_named else chosen.file.path
    report = replace(report, results=tuple(_in_a_watch(each, shelf) for each in report.results))
    if outcome.is_cleared:
        report = replace(report, results=(), attachments=())
    return Item(entry, planner.request_for(shelf, entry.version, baseline), _gravest(findings), report)


def _keys(finding: Finding, version: str | None) -> Iterator[str]:
    """A warning outlasts a change of version. An advisory has a key for each id, since it gains more."""
    observed, subjects = finding.evidence.observed, [finding.subject]
    if observed and CATALOGUE.rule_of(finding).subject_has_aliases:
        subjects, observed = observed.split(", "), None
    which = (version, observed) if finding.blocks or finding.rule.startswith("release-") else ()
    for subject in subjects:
        yield hashlib.sha256(repr((finding.rule, finding.level, subject, *which)).encode()).hexdigest()[:16]


def _untold(
    findings: Sequence[Finding],
    version: str | None,
    known: dict[str, Told],
    told: dict[str, Told],
    today: date,
) -> Iterator[Finding]:
    """Those that are not `known`. All of them go into `told`."""
    for each in _standing(findings):
        keys = list(_keys(each, version))
        before = next(filter(None, map(known.get, keys)), None)
        if not before:
            yield each
        entry = before or Told(version=version, rule=each.rule, blocks=each.blocks, since=today)
        told.update(dict.fromkeys(keys, entry))


def _in_use_items(
    planner: WatchPlanner, one: Watched, used: Report, results: Sequence[Result]
) -> Iterator[Item]:
    known, today = one.memory.told, planner.context.now.date()
    # What could not be asked is taken to hold still.
    is_whole = one.project and not any(map(_failures, results))
    one.memory.told = {} if is_whole else dict(known)
    for result in results:
        version = str(parsed) if (parsed := parse_version(result.version or "")) else None
        if not used.advisories:
            one.memory.told |= {
                key: each
                for key, each in known.items()
                if each.rule.startswith(f"{ADVISORY.name}-") and (each.version == version or not each.blocks)
            }
        if not (fresh := tuple(_untold(result.findings, version, known, one.memory.told, today))):
            continue
        if result.location:
            place = {"path": result.location.path, "line": result.location.line}
            fresh = tuple(replace(each, evidence=replace(each.evidence, **place)) for each in fresh)
        verdict: Verdict = "fail" if any(each.blocks for each in fresh) else "pass"
        entry = DigestEntry(
            kind="in-use",
            name=result.name,
            version=result.version,
            verdict=verdict,
            summary=_summary(fresh, result.name, in_full=True) or fresh[0].rule,
            since=today,
        )
        alone = replace(result, findings=fresh, verdict=verdict, unfinished=())
        report = replace(used, verdict=verdict, results=(alone,), findings=(), problems=())
        yield Item(entry, planner.request_for(one.shelf, result.version), _gravest(fresh), report)


def _first_file(one: Watched, version: str) -> str | None:
    """Where the cache keeps the file that a pinned version's added one was compared with."""
    pin, name = one.memory.pins.get(version), one.shelf.name
    cache = one.shelf.finder.client.cache
    kept = cache.listing_of(name, tuple(pin.first.values()) if pin else ()).files
    return next(
        (cache.path_for(name, each.digests[0].partition(":")[2], each.filename) for each in kept), None
    )


def _waiting_items(planner: WatchPlanner, one: Watched, fresh: Sequence[Item]) -> Iterator[Item]:
    name = one.shelf.name
    news = {(each.entry.kind, each.entry.version) for each in fresh if each.entry.verdict != "pass"}
    for version, judged in one.memory.judged.items():
        if judged.waits and ("release", version) not in news:
            entry = DigestEntry(
                kind="release",
                name=name,
                version=version,
                baseline=judged.baseline,
                verdict="fail",
                summary=listed(judged.errors, 3),
                since=judged.since,
            )
            old = f"{name}=={judged.baseline}" if judged.baseline else None
            if judged.baseline == version:
                # By name, a file that was added to a pin would be compared with itself.
                old = _first_file(one, version)
            yield Item(entry, planner.request_for(one.shelf, version, old), _named(judged.errors))
    errors = grouped((each.version, each) for each in one.memory.told.values() if each.blocks)
    for used, told in errors.items():
        if ("in-use", used) not in news:
            rules = list(dict.fromkeys(each.rule for each in told))
            since = min(each.since for each in told)
            entry = DigestEntry(
                kind="in-use", name=name, version=used, verdict="fail", summary=listed(rules, 3), since=since
            )
            yield Item(entry, planner.request_for(one.shelf, used), _named(rules))


def _failures(result: Result) -> list[str]:
    return [check.detail for check in result.checks.values() if check.status == "failed"]


def _unlisted(watched: Sequence[Watched]) -> Iterator[str]:
    """When an index is down every project has the same story, and it is told once."""
    stories = grouped(
        (one.problem.replace(f"/{one.shelf.name}/", "/"), one) for one in watched if one.problem
    )
    for same in stories.values():
        yield f"{listed([one.shelf.name for one in same], 4)}: {same[0].problem}"


def _on_the_run(used: Report, memories: dict[str, Memory], today: date) -> Iterator[Finding]:
    """A waiver for a release is idle on most days. A record of past malware is told once."""
    findings = [each for each in used.findings if each.rule != WAIVER_UNUSED.name]
    once = [each for each in findings if each.rule == HIT.name]
    told: dict[str, Told] = {}
    for each in once:
        known = memories[_THE_RUN].told if _THE_RUN in memories else {}
        # Only the message names the release.
        plain = replace(each, subject=each.message, evidence=replace(each.evidence, observed=None))
        if list(_untold([plain], None, known, told, today)):
            yield each
    if told:
        memories[_THE_RUN] = Memory(told=told)
    yield from (each for each in findings if each.rule != HIT.name)


def gather(
    planner: WatchPlanner, watched: Sequence[Watched], used: Report, memories: dict[str, Memory]
) -> News:
    """`used` is the report on the releases in use. Nothing read their files, so its results are not shown."""
    of_project = grouped((each.name, each) for each in used.results)
    fresh: list[Item] = []
    waiting: list[Item] = []
    left_out = list(used.not_checked)
    problems = list(_unlisted(watched))
    problems += (why for each in used.results for why in _failures(each))
    for one in watched:
        items = list(_in_use_items(planner, one, used, of_project[one.shelf.name]))
        if one.project:
            items += (_release_item(planner, one.shelf, each) for each in one.project.outcomes)
            problems += (why for each in one.project.outcomes for why in each.report.problems)
            left_out += one.project.left_out
        fresh += items
        waiting += _waiting_items(planner, one, items)
    if not watched:
        problems.append("The lock pins no release of an index for this target, so nothing was watched.")
    elif not (
        used.advisories
        or any(each.entry.kind == "release" and each.report and each.report.results for each in fresh)
    ):
        # Where a release was judged, its skipped checks say so.
        left_out.append(
            NotChecked("advisories for what is in use", used.results[0].checks[ADVISORY.name].detail)
        )
    general = list(_on_the_run(used, memories, planner.context.now.date()))
    whole = replace(used, results=(), attachments=(), problems=tuple(dict.fromkeys(problems)))
    digest = Digest(
        **asdict(replace(whole, not_checked=tuple(dict.fromkeys(left_out)))), watched=len(watched)
    )
    return _with_evidence(digest, _worst_first(fresh), _worst_first(waiting), general)


def _with_evidence(digest: Digest, fresh: list[Item], waiting: list[Item], general: list[Finding]) -> News:
    """Takes the items' results and findings into the digest, in their order, and gives it its verdict."""
    findings: list[Finding] = []
    for number, item in enumerate(fresh):
        assert item.report
        if item.entry.kind == "in-use":
            findings += item.report.results[0].findings
            continue
        results = (*digest.results, *item.report.results)
        positions = tuple(range(len(digest.results), len(results)))
        fresh[number] = replace(item, entry=replace(item.entry, results=positions))
        digest = replace(digest, results=results, attachments=digest.attachments + item.report.attachments)
    verdicts = {each.entry.verdict for each in fresh}
    fails = "fail" in verdicts or any(each.blocks for each in general)
    verdict = "fail" if fails else "incomplete" if "incomplete" in verdicts or digest.problems else "pass"
    return News(replace(digest, verdict=verdict, findings=(*findings, *general)), fresh, waiting)
