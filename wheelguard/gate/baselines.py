"""Chooses a file's baseline from its project's listing, since no lock says what came before."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from msgspec import Struct

from wheelguard.engine.plan import Baseline, Context
from wheelguard.engine.planning.approved_baselines import LAST_APPROVED, approved_at_hand, own_approval
from wheelguard.engine.planning.local_baselines import can_follow, closest_release, version_of
from wheelguard.errors import IncompleteError
from wheelguard.gate.project import Project
from wheelguard.index.choice import without_prereleases
from wheelguard.index.client import Session
from wheelguard.index.digests import agreement
from wheelguard.index.listing import Candidate
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Pin
from wheelguard.model.policy import Approval
from wheelguard.support.versions import parse_version

# Enough releases to find one for the same platform.
_NEAREST_RELEASES = 12
# A release that nobody asked for may be bad, and would hide what its successor shares with it. So a file is
# also compared with one that had been public for this long, or where no date tells, this many releases back.
_SETTLED, _RELEASES_BACK = timedelta(days=30), 3
_UNREVIEWED = "an earlier release, which nobody reviewed"


class Choice(Struct, frozen=True):
    """A baseline that is yet to be fetched. With no file, the whole release is analysed."""

    how: str
    listed: Candidate | None = None
    accepted: tuple[str, ...] = ()
    approval: Approval | None = None

    @property
    def filename(self) -> str | None:
        file = self.listed or self.approval
        return file.filename if file else None

    @property
    def identity(self) -> object:
        file = self.listed.file if self.listed else None
        return self.how, self.filename, self.accepted, file and (file.digests, file.size, file.is_yanked)

    def fetch(self, project: Project, session: Session, context: Context, wheel: WheelFile) -> Baseline:
        """Raises IncompleteError."""
        if itself := own_approval(wheel, context.criteria.approvals_of(project.name)):
            return itself
        if self.listed:
            return Baseline.found(session.fetch(project.offer(self.listed), self.accepted), self.how)
        if not self.approval:
            return Baseline.skipped(self.how)
        if kept := approved_at_hand(self.approval, wheel, session.cache):
            return Baseline.found(kept, self.how)
        raise IncompleteError(
            f"No index lists {self.filename}, {LAST_APPROVED}.", "Approve a later one, or remove its entry."
        )


NOTHING_EARLIER = Choice("no earlier release is old enough, so all of its code is analysed")


class BaselineChooser:
    """`is_bad` tells the files that are known to fail, which are never taken."""

    def __init__(
        self, project: Project, context: Context, pins: Sequence[Pin], is_bad: Callable[[Candidate], bool]
    ) -> None:
        self._project, self._pins, self._is_bad = project, pins, is_bad
        self._approvals = context.criteria.approvals_of(project.name)
        self._policy = context.policy_for(project.name).releases

    def choose(self, file: Candidate) -> tuple[Choice, ...]:
        """The file must pass against each, and the first is the one to report."""
        if choice := self._approved(file) or self._pinned(file):
            return (choice,)
        age = timedelta(days=self._policy.minimum_age_days)
        nearest = self._earlier(file, age, file)
        settled = file.file.uploaded and self._earlier(file, max(age, _SETTLED), file)
        if nearest and settled:
            others = [nearest, settled]
        else:
            # A mirror may give every release the date of its import. Only a comparison shows what is new.
            lower = [file]
            while len(lower) <= _RELEASES_BACK and (found := self._earlier(file, None, lower[-1])):
                lower.append(found)
            others = [nearest or lower[1], lower[-1]] if lower[1:] else []
        choices = tuple(Choice(_UNREVIEWED, each) for each in {one.filename: one for one in others}.values())
        return choices if nearest else (NOTHING_EARLIER, *choices)

    def _approved(self, file: Candidate) -> Choice | None:
        lower = [each for each in self._approvals if version_of(each.filename) < file.version]
        while approval := closest_release(file.filename, lower):
            accepted, listed = (f"sha256:{approval.sha256}",), self._project.files.get(approval.filename)
            if not listed or agreement(listed.file.digests, accepted) is False:
                return Choice(LAST_APPROVED, None, accepted, approval)
            if not self._is_bad(listed):
                return Choice(LAST_APPROVED, listed, accepted, approval)
            lower.remove(approval)
        return None

    def _pinned(self, file: Candidate) -> Choice | None:
        hashes = {
            each.filename: (each, pin.hashes_of(each.filename))
            for pin in self._pins
            if pin.source == "index" and (version := parse_version(pin.version or ""))
            for each in self._project.releases.get(version, ())
        }
        locked = {
            filename: each
            for filename, (each, accepted) in hashes.items()
            if agreement(each.file.digests, accepted) is not False and not self._is_bad(each)
        }
        # With no hash, a pin does not say that anybody has seen these very bytes.
        if file.filename in locked and hashes[file.filename][1]:
            return Choice("unchanged in the lock", file, hashes[file.filename][1])
        lower = [each for each in locked.values() if each.version < file.version]
        found = closest_release(file.filename, lower)
        return Choice("the lock's pin", found, hashes[found.filename][1]) if found else None

    def _earlier(self, file: Candidate, age: timedelta | None, below: Candidate) -> Candidate | None:
        """Bad releases come in pairs, so one that came less than `age` before proves nothing.

        With no `age`, a yanked one will do: whoever can upload a release can yank all the others.
        """
        uploaded = file.file.uploaded

        def will_do(each: Candidate) -> bool:
            if (each.file.is_yanked and age is not None) or not can_follow(file.filename, each.filename):
                return False
            then = each.file.uploaded
            return not (age and uploaded and then and uploaded - then < age) and not self._is_bad(each)

        takes_any = self._policy.pre_releases or file.version.is_prerelease
        usable: list[Candidate] = []
        releases = 0
        for version in sorted(filter(below.version.__gt__, self._project.releases), reverse=True):
            files = list(filter(will_do, self._project.releases[version]))
            usable += files
            releases += bool(files) and (takes_any or not version.is_prerelease)
            if releases == _NEAREST_RELEASES:
                break
        return closest_release(file.filename, usable if takes_any else without_prereleases(usable))
