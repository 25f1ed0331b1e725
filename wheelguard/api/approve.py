"""Records a review."""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.api.verify import verify
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.approvable import is_for_review, is_unchanged, refusals_of, refusals_of_run
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.index.cache import Cache
from wheelguard.model.policy import APPROVALS_FILE, Approval, Refusal
from wheelguard.model.report import Report, Result
from wheelguard.model.request import Progress, Request, StrPath
from wheelguard.policy.approvals import accepted_form, covering, pin_digest
from wheelguard.policy.approvals_editing import add_approvals, read_approvals
from wheelguard.policy.criteria import Criteria, load_criteria
from wheelguard.policy.floor import Floor
from wheelguard.policy.organisation import is_kept_with
from wheelguard.policy.reviews import Entry
from wheelguard.policy.signing import SigningKey
from wheelguard.provenance.publishers import publishers_of
from wheelguard.support.credentials import redact
from wheelguard.support.inert import encodable
from wheelguard.support.names import normalise
from wheelguard.support.wording import nearest


class ApprovalOutcome(Struct, frozen=True, kw_only=True):
    """What `approve` did. With any refusal, it recorded nothing."""

    # The verdict before the approval.
    report: Report
    path: str
    added: tuple[Approval, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    # Why the signed entries do not count yet, if they do not.
    caveat: str | None = None

    @property
    def exit_code(self) -> int:
        if not self.refusals:
            return 0
        return 1 if any(refusal.rule for refusal in self.refusals) else 3


def approve(
    request: Request,
    reason: str,
    *,
    packages: Collection[str] = (),
    failing: bool = False,
    key: StrPath | None = None,
    progress: Progress | None = None,
    now: datetime | None = None,
) -> ApprovalOutcome:
    """Verifies, then records each wheel that differs from its baseline, with its errors and warnings.

    `packages` narrows that to some names, and `failing` to the wheels that do not pass. `key` signs
    each entry: it is an OpenSSH private key, or the public key of one that the agent holds.
    """
    path = request.approvals or APPROVALS_FILE
    _check_usable(request, reason, path)
    signer = None if key is None else SigningKey(os.fspath(key))
    if not os.path.lexists(path) and request.policy_ref is None:
        # The file is yet to be made, and no other may stand in for it.
        request = replace(request, approvals=os.devnull)
    now = now or datetime.now(UTC)
    report = verify(replace(request, purpose="approve"), progress=progress, now=now)
    criteria = load_criteria(request, CATALOGUE)
    chosen = _choose(report, {normalise(name) for name in packages}, failing)
    for_base = _speaks_for_base(criteria.floor, path, signer)
    refusals = [refusal for result in chosen for refusal in refusals_of(result, for_base=for_base)]
    refusals += [refusal for refusal in refusals_of_run(report) if not (packages and refusal.rule)]
    if refusals:
        return ApprovalOutcome(report=report, path=path, refusals=tuple(refusals))
    # A signature must stand by itself, so it also covers what unsigned entries have accepted.
    earlier = read_approvals(path) if signer else ()
    entries = list(_entries(chosen, redact(encodable(reason.strip())), now.date(), earlier, _pins(report)))
    added, caveat = _record(path, entries, criteria, signer)
    _keep_as_baselines(report, {entry.sha256 for entry in entries}, request.index.cache_dir)
    return ApprovalOutcome(report=report, path=path, added=added, caveat=caveat)


def _speaks_for_base(floor: Floor | None, path: str, signer: SigningKey | None) -> bool:
    if floor is None:
        return False
    reviewer = signer.among(floor.policy.reviewers) if signer else None
    return bool(reviewer and not reviewer.retired) or is_kept_with(floor, path)


def _record(
    path: str, entries: Sequence[Approval], criteria: Criteria, signer: SigningKey | None
) -> tuple[tuple[Approval, ...], str | None]:
    """The entries that were added, and why they do not count."""
    if signer is None:

        def stands(approval: Approval) -> bool:
            return criteria.reviews.weigh(Entry(approval=approval, path=path)).flaw is None

        return add_approvals(path, entries, stands=stands), None
    reviewer = signer.among(criteria.policy.reviewers)
    name = reviewer.name if reviewer else signer.fingerprint
    added = add_approvals(path, entries, stands=signer.signed, seal=lambda news: signer.sign(news, name))
    if reviewer is None:
        return added, (
            f"The policy lists no reviewer with the key {name}, so what it signs does not count. "
            "Ask a reviewer, or approve without --key and merge that first."
        )
    caveat = f"{name} has retired, so what they sign counts once it is merged."
    return added, caveat if reviewer.retired else None


def _keep_as_baselines(report: Report, approved: set[str], cache_dir: str | None) -> None:
    """A later run compares with the last approved release, and no index need have a local wheel."""
    for result, attachment in zip(report.results, report.attachments, strict=True):
        file = attachment.file
        if file and file.beside and result.sha256 and result.sha256 in approved:
            # The approval stands without it, and a run that misses the wheel says so.
            with contextlib.suppress(OSError, IncompleteError):
                Cache(cache_dir).keep(result.name, file.filename, file.path, result.sha256)


def _check_usable(request: Request, reason: str, path: str) -> None:
    """Refuses at once what would otherwise be refused after the whole verification."""
    if request.env:
        raise UsageError("An approval covers a wheel, not an environment.", "Name the wheels or the lock.")
    if not reason.strip():
        raise UsageError("The reason is empty.", "Say what you reviewed: --reason TEXT.")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise UsageError(f"The folder of the approvals file {path} does not exist.", "Check the path.")
    read_approvals(path)


def _choose(report: Report, names: set[str], failing: bool) -> list[Result]:
    present = {result.name for result in report.results}
    if absent := sorted(names - present):
        hint = f"Did you mean {nearest(absent[0], present)}?" if present else ""
        raise UsageError(f"--package {absent[0]} is not among the wheels that were checked.", hint)
    if names:
        chosen = [result for result in report.results if result.name in names]
    else:
        # Bytes that were approved before may have gained a signer since.
        chosen = [each for each in report.results if not is_unchanged(each) or "approval" in each.trust]
    return [result for result in chosen if result.verdict != "pass" or not failing]


def _pins(report: Report) -> dict[str | None, str]:
    """By each file's sha256, the digest of its pin, where that may accept other files too."""
    files = zip(report.results, (each.file for each in report.attachments), strict=True)
    return {
        result.sha256: pin_digest(file.pin)
        for result, file in files
        if file and file.pin and file.pin.source == "index" and len(file.pin.hashes) != 1
    }


def _entries(
    results: Sequence[Result],
    reason: str,
    today: date,
    earlier: Sequence[Approval],
    pins: Mapping[str | None, str],
) -> Iterator[Approval]:
    for result in results:
        if result.sha256 and result.filename:
            old = result.baseline
            reviewed = [
                each
                for each in result.findings
                if is_for_review(each) or covering(earlier, result.sha256, each, CATALOGUE.rule_of(each))
            ]
            yield Approval(
                package=encodable(result.name),
                version=encodable(result.version or "unknown"),
                filename=encodable(result.filename),
                sha256=result.sha256,
                pin=pins.get(result.sha256),
                baseline=encodable(old.version) if old and old.sha256 != result.sha256 else None,
                reason=reason,
                date=today,
                findings=frozenset(accepted_form(each, CATALOGUE.rule_of(each)) for each in reviewed),
                publishers=publishers_of(result.signers),
            )
