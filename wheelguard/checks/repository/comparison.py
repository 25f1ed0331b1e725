"""Chooses the repository, and finds the commits of a release and of its baseline there."""

import contextlib
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from wheelguard.checks.family import Case, Outcome
from wheelguard.checks.repository import rules
from wheelguard.checks.repository.differences import differences
from wheelguard.checks.repository.gaps import Gaps
from wheelguard.errors import IncompleteError
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import WheelFile
from wheelguard.model.repository import RepositoryAccess, RepositoryMatch
from wheelguard.provenance.sidecar_files import evidence_files
from wheelguard.repository.blobs import files_of
from wheelguard.repository.clone import CachedClone, Clone, open_clone
from wheelguard.repository.git import GitError
from wheelguard.repository.history import commits_between, locate
from wheelguard.repository.naming import is_same_repository, named_repository
from wheelguard.repository.tree import Tree
from wheelguard.support.credentials import without_credentials
from wheelguard.support.inert import encodable
from wheelguard.support.wording import counted

_FORGES = {"GitHub": "https://github.com", "GitLab": "https://gitlab.com"}
_FETCH_FIRST = "Make sure that the clone is up to date."
_NAME_ONE = "set the package's repository.url"


def _vouched_places(case: Case) -> Iterator[str | None]:
    """The new release is the attacker's to write and to sign, so nothing of it has a say.

    The metadata comes first, because some projects sign their builds in a repository apart from the source.
    """
    job, baseline = case.job, case.baseline
    if baseline and job.baseline:
        yield named_repository(baseline.facts.metadata)
        if files := evidence_files(job.baseline, baseline.facts.sha256):
            from wheelguard.provenance.verifier import verify_evidence

            proof = verify_evidence(files, job.baseline.filename, baseline.facts.sha256, job.trust_root)
            yield from (each.repository for each in proof.signers if "://" in (each.repository or ""))
    for pin in job.policy.provenance.publishers:
        if pin.kind in _FORGES:
            yield f"{_FORGES[pin.kind]}/{pin.repository}"


def _uploaded(file: WheelFile | None) -> datetime | None:
    return file.release.uploaded if file and file.release else None


def _built_after(file: WheelFile, moment: datetime) -> bool:
    """By the oldest date in a wheel, which has no time zone. A false one can only make the run incomplete."""
    with contextlib.suppress(ValueError, zipfile.BadZipFile), zipfile.ZipFile(file.path) as archive:
        built = datetime(*min(each.date_time for each in archive.infolist()), tzinfo=UTC)
        return moment + timedelta(days=1) < built < datetime.now(UTC) + timedelta(days=1)
    return False


def _require_recent(clone: Clone, file: WheelFile) -> None:
    """Raises IncompleteError if the release's commit may exist although the clone lacks it."""
    if clone.is_shallow:
        cause = f"The clone {clone.shown} is shallow, so it may lack this release's tag or commit."
        raise IncompleteError(cause, "Run `git fetch --unshallow --tags` there.")
    if clone.is_narrow:
        cause = f"The clone {clone.shown} follows only some branches, so it may lack this release."
        raise IncompleteError(cause, "Run `git remote set-branches origin '*'` and `git fetch --tags` there.")
    if clone.is_current:
        return
    is_cached = isinstance(clone, CachedClone)
    if uploaded := _uploaded(file):
        is_older = clone.as_of < uploaded
    else:
        is_older = is_cached or (bool(clone.fetch_times) and _built_after(file, clone.as_of))
    if is_older:
        raise IncompleteError(
            f"The clone of {clone.shown} dates from {clone.as_of:%Y-%m-%d %H:%M} UTC, "
            "so it may lack this release's tag or commit.",
            "Run without --offline." if is_cached else "Run `git fetch --tags` there.",
        )


def _on_the_release(case: Case, access: RepositoryAccess, old: Tree | None, new: Tree) -> Iterator[Finding]:
    facts = case.release.facts
    if old and old.tag and not new.tag:
        message = f"The baseline is tagged {old.tag}, and no tag has the version {facts.version}."
        yield rules.TAG_MISSING.finding(facts.name, message)
    if case.baseline and not access.place:
        before, now = (named_repository(each.metadata) for each in (case.baseline.facts, facts))
        if before and now and not is_same_repository(before, now):
            message = "Its metadata names another repository, which was not contacted."
            yield rules.CHANGED.finding(facts.name, message, expected=before, observed=now)


def _compare_with(clone: Clone, case: Case, access: RepositoryAccess) -> Outcome[None]:
    job, release, baseline = case.job, case.release, case.baseline
    new = locate(clone, release.facts, files_of(release, clone.algorithm), _uploaded(job.wheel))
    old = new if baseline is release else None
    if baseline and not old:
        old = locate(clone, baseline.facts, files_of(baseline, clone.algorithm), _uploaded(job.baseline))
    if old and not (old.tag or old.held):
        if not (access.place or new.tag or new.held):
            return Outcome(Check("skipped", f"{clone.shown} holds no file of the baseline; {_NAME_ONE}"))
        old = None
    precedent = None if rules.DIFFERS.name in job.unvouched_rules else old
    advice = None if new.tag or clone.is_current else f"{_FETCH_FIRST} {rules.DIFFERS.advice}"
    findings = list(differences(Gaps(case, clone, precedent, new), advice))
    if not new.tag and (any(each.level != "note" for each in findings) or (old and old.tag)):
        _require_recent(clone, job.wheel)
    match = RepositoryMatch(
        url=encodable(clone.shown),
        commit=new.commit,
        tag=new.tag and encodable(new.tag),
        files=len(new.files),
        unmatched=tuple(sorted(encodable(each.member.path) for each in new.lacked)),
        range=commits_between(clone, old, new) if old and old is not new else None,
    )
    held = f"{len(new.files) - len(new.lacked):,} of {counted(len(new.files), 'file')}"
    check = Check("ran", f"{held} are in {new.tag or new.commit[:12]}")
    return Outcome(check, [*findings, *_on_the_release(case, access, old, new)], repository=match)


def compare(case: Case, access: RepositoryAccess) -> Outcome[None]:
    place = access.place or next(filter(None, _vouched_places(case)), None)
    if not place:
        whose = "the baseline names none" if case.baseline else "no baseline names one"
        return Outcome(Check("skipped", f"no repository is known, since {whose}; {_NAME_ONE}"))
    try:
        return _compare_with(open_clone(place, access), case, access)
    except GitError as error:
        cause = f"Could not check against {without_credentials(place)}: {error.cause}."
        raise IncompleteError(cause, f"Check that git can read it from here, or {_NAME_ONE}.") from None
