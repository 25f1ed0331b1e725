"""The sentences that several formats share: the verdict, and what was checked, skipped and trusted."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.changes import FileChange
from wheelguard.model.digest import Digest
from wheelguard.model.findings import LEVELS, Evidence, Finding, Place
from wheelguard.model.report import Report, Result
from wheelguard.report import digest, repository_words
from wheelguard.report.advisory_words import copy_line
from wheelguard.report.repeats import without_repeats
from wheelguard.support.grouping import grouped
from wheelguard.support.wording import counted, listed

_TRUST = {
    "lock-hash": "the lock's hash",
    "baseline": "comparison with the baseline",
    "approval": "a recorded approval",
    "publisher": "the publisher's signature",
}
_MOST_REASONS = 5
_CONSISTENCY = "consistency with its own RECORD alone, which does not show who made it"


def all_findings(report: Report) -> list[Finding]:
    """The findings of every result, then those that concern no one wheel."""
    return [*(finding for result in report.results for finding in result.findings), *report.findings]


def title(result: Result) -> str:
    """The package and its version, with the version that it was compared with."""
    is_upgrade = result.baseline and result.baseline.version != result.version
    old = f"{result.baseline.version} → " if result.baseline and is_upgrade else ""
    return f"{result.name} {old}{result.version}" if result.version else result.filename or result.name


def acceptance(finding: Finding) -> str:
    """Who accepted it, if that is known, and why. The name comes first, since a long reason is cut."""
    return (
        f"signed by {finding.approved_by}: {finding.waived}" if finding.approved_by else finding.waived or ""
    )


def policy_line(report: Report) -> str:
    policy = report.policy
    return f"{policy.source}, on the base policy {policy.base.source}" if policy.base else policy.source


def level_label(finding: Finding) -> str:
    """The finding's level, or "waived"."""
    return "waived" if finding.waived is not None else finding.level


def file_tally(changes: Iterable[FileChange]) -> str:
    """As in "2 added, 5 modified". Empty if nothing changed."""
    statuses = Counter(change.status for change in changes)
    return ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items()))


def tally(findings: Iterable[Finding]) -> str:
    """As in "1 error, 2 notes", or "no findings"."""
    counts = Counter(map(level_label, findings))
    parts = [counted(counts[level], level) for level in LEVELS if counts[level]]
    return ", ".join(parts + [f"{counts['waived']:,} waived"] * bool(counts["waived"])) or "no findings"


def verdict_line(report: Report) -> str:
    """What follows the verdict's word: the subject, the findings, and whether a baseline was lacking."""
    if isinstance(report, Digest):
        return digest.headline(report)
    results = report.results
    parts = [tally(all_findings(without_repeats(report)))]
    if len(results) == 1:
        subject = title(results[0])
    else:
        verdicts = Counter[str](result.verdict for result in results)
        troubles = [
            f"{verdicts[key]:,} {word}"
            for key, word in (("fail", "failed"), ("incomplete", "incomplete"))
            if verdicts[key]
        ]
        noun = "wheel" if all((result.filename or "").endswith(".whl") for result in results) else "package"
        subject = ", ".join([counted(len(results), noun), *troubles])
    alone = len(_details(results, "baseline", "skipped"))
    if alone and report.verdict == "pass":
        parts.append("no baseline" if alone == len(results) else f"no baseline for {alone:,}")
    return f"{subject}: {'; '.join(parts)}"


def group_findings(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings of one rule, level and excuse together, in the order of their first appearance."""
    return list(grouped(((each.rule, each.level, acceptance(each)), each) for each in findings).values())


def location(place: Evidence | Place) -> str:
    """`path:line`, less the .dist-info folder, which is long and says nothing new."""
    folder, _, rest = (place.path or "").partition("/")
    path = rest if folder.endswith(".dist-info") and rest else place.path or ""
    return f"{path}:{place.line}" if place.line else path


def _share(count: int, results: Sequence[Result]) -> str:
    return "" if count == len(results) else f" for {count:,} of {len(results):,}"


def trust_line(results: Sequence[Result]) -> str:
    """What the passes rest on, such as the lock's hash or a signature."""
    counts = Counter(_TRUST[each] for result in results for each in result.trust)
    counts[_CONSISTENCY] = sum(not result.trust for result in results)
    return "; ".join(
        what + _share(counts[what], results) for what in (*_TRUST.values(), _CONSISTENCY) if counts[what]
    )


def _hashes(details: Iterable[str]) -> str:
    counts = (detail.partition(" ")[0].replace(",", "") for detail in details)
    return f" ({counted(sum(int(each) for each in counts if each.isdigit()), 'hash', 'hashes')} recomputed)"


def _details(results: Sequence[Result], name: str, status: str) -> list[str]:
    """What the named check says wherever it has that status. An older report lacks newer checks."""
    checks = (result.checks.get(name) for result in results)
    return [check.detail for check in checks if check and check.status == status]


def checked_line(results: Sequence[Result]) -> str:
    """Every check that ran. Those that ran on the same number of results stand together."""
    names: dict[int, list[str]] = {}
    for name in CATALOGUE.checks:
        details = _details(results, name, "ran")
        if details and name != "policy":
            names.setdefault(len(details), []).append(name + (_hashes(details) if name == "record" else ""))
    return "; ".join(
        ", ".join(names[count]) + _share(count, results) for count in sorted(names, reverse=True)
    )


def skipped_lines(results: Sequence[Result]) -> list[str]:
    """Every check that was skipped anywhere. Those skipped for the same reason share a line."""
    names: dict[str, list[str]] = {}
    for name in CATALOGUE.checks:
        if reasons := _details(results, name, "skipped"):
            common = [reason for reason, _ in Counter(reasons).most_common()]
            why = " / ".join(common[:3]) + " / …" * (len(common) > 3)
            names.setdefault(f"{_share(len(reasons), results)}: {why}", []).append(name)
    return [", ".join(checks) + why for why, checks in names.items()]


def unfinished_reasons(result: Result) -> dict[str, list[str]]:
    """Why a result is not whole: each reason, with the checks that it stopped."""
    return grouped((result.checks[name].detail, name) for name in result.unfinished)


def unfinished_lines(result: Result) -> list[str]:
    """A line for each reason why some of the result's checks did not finish."""
    return [f"{', '.join(checks)}: {reason}" for reason, checks in unfinished_reasons(result).items()]


def remarks(results: Sequence[Result]) -> list[tuple[str, str]]:
    """What a reader should know of checks that ran: how baselines were chosen, and who signed."""
    chosen = Counter(detail.partition(": ")[2] for detail in _details(results, "baseline", "ran"))
    notes = [("Baseline", how + _share(count, results)) for how, count in chosen.most_common(4) if how]
    signed = [result for result in results if result.signers]
    if len(results) == 1 and signed:
        notes.append(("Signed", signed[0].checks["provenance"].detail))
    elif signed:
        notes.append(("Signed", listed([result.name for result in signed], 8)))
    if commits := repository_words.overview(results):
        notes.append(("Source", commits))
    return notes


def left_out(report: Report) -> list[tuple[str, str]]:
    """For each reason to leave packages out: their names, and the reason."""
    reasons = grouped((each.reason, each.name) for each in report.not_checked)
    return [(listed(names, 8), reason) for reason, names in reasons.items()]


def not_done(report: Report) -> Iterator[str]:
    """Every reason why the run is incomplete, a line each."""
    yield from report.problems
    for result in report.results:
        yield from (f"{title(result)}: {line}" for line in unfinished_lines(result))


def grounds(report: Report) -> list[tuple[str, str]]:
    """What the verdict rests on, as pairs of a label and a sentence."""
    results = report.results
    omitted = [f"{names} ({reason})" for names, reason in left_out(report)]
    facts = [
        ("Checked", checked_line(results)),
        *(("Skipped", line) for line in skipped_lines(results)),
        ("Left out", listed(omitted, _MOST_REASONS)),
        *remarks(results),
        ("Trust", trust_line(results) if report.verdict == "pass" else ""),
        ("Advisories", copy_line(report.advisories)),
        ("Target", report.target or ""),
        ("Policy", policy_line(report)),
    ]
    return [(label, text) for label, text in facts if text]
