"""What an index's listing says against a release that is in use. No file is downloaded for it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from packaging.version import Version

from wheelguard.checks import release as rules
from wheelguard.checks.lock.rules import hash_mismatch
from wheelguard.engine.planning.obtain import Subject
from wheelguard.engine.watch.state import PinFiles
from wheelguard.index.choice import Chooser, best_offer, candidates_in
from wheelguard.index.digests import agreement
from wheelguard.index.listing import Candidate, Listing
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Finding
from wheelguard.model.lock import Pin
from wheelguard.support.names import is_wheel_name
from wheelguard.support.wording import counted, listed


def _digest(candidate: Candidate) -> str:
    return next(iter(candidate.file.digests), "")


def as_digests(digest: str) -> tuple[str, ...]:
    return (digest,) if digest else ()


def gone(name: str, what: str, listings: Sequence[Listing]) -> Finding:
    sources = listed([each.source for each in listings])
    return rules.DELETED.finding(name, f"{sources} no longer lists {what}.", observed=what)


def in_use(name: str, version: str | None, pin: Pin | None, findings: Sequence[Finding] = ()) -> Examination:
    """A release that the checks over a whole set, such as that of advisories, know by name alone."""
    unread = Subject(name, version, pin).unexamined(findings=tuple(findings))
    return replace(unread, why_skipped="only its listing was read")


class ListedPin:
    """A pin's version as the indexes list it now, beside what they listed when it was first seen."""

    def __init__(
        self,
        pin: Pin,
        version: Version,
        listings: Sequence[Listing],
        chooser: Chooser,
        known: PinFiles | None,
    ) -> None:
        self._pin, self._listings, self._chooser = pin, listings, chooser
        self.files = candidates_in(listings, version)
        now = {each.filename: _digest(each) for each in reversed(self.files)}
        first, added = (known.first, known.added) if known and known.first else (now, {})
        self.known = PinFiles(
            first=first, added={name: now[name] for name in now.keys() - first.keys()} | added
        )
        self._taken = chooser.files(self.files, pin.hashes)
        # Once the lock has the hash of an added file, the review of that lock has seen it.
        self.added = [
            each
            for each in self.files
            if each.filename in self.known.added and not agreement(each.file.digests, pin.hashes)
        ]
        self._replaced = list(self._replacements())

    def examination(self, about_project: Sequence[Finding], *, is_hidden: bool) -> Examination:
        """`is_hidden` says that the index withholds all files, so that a missing one is no deletion."""
        pin = self._pin
        own = () if is_hidden and not self.files else self._findings()
        examination = in_use(pin.name, pin.version, pin, (*about_project, *own))
        if not self._taken:
            return examination
        # Waivers and approvals may name the bytes.
        kind, _, digest = _digest(self._taken[0]).partition(":")
        sha256 = digest if kind == "sha256" and not self._replaced else None
        return replace(examination, filename=self._taken[0].filename, sha256=sha256)

    def _findings(self) -> Iterator[Finding]:
        pin = self._pin
        yield from self._replaced
        yield from self._deletions()
        for each in self._taken:
            if (facts := best_offer(each, self._listings).release) and facts.yanked:
                yield rules.yanked(pin.name, each.filename, facts)
                break
        if names := sorted({each.filename for each in self.added}):
            message = (
                f"Version {pin.version} has gained {counted(len(names), 'file')} since it was first seen."
            )
            yield rules.FILE_ADDED.finding(pin.name, message, observed=listed(names, 3))

    def _replacements(self) -> Iterator[Finding]:
        pin, named = self._pin, {each.filename for each in self._pin.files}
        for each in self.files:
            name, digests = each.filename, each.file.digests
            was = as_digests(self.known.first.get(name) or self.known.added.get(name, ""))
            has_changed = agreement(digests, was) is False
            is_taken = any(each is one for one in self._taken) and not pin.files and name in self.known.first
            is_locked = name in named or is_taken or (has_changed and agreement(was, pin.hashes))
            if is_locked and agreement(digests, pin.hashes_of(name)) is False:
                yield hash_mismatch(pin, name, digests[0])
            elif has_changed and not agreement(digests, pin.hashes):
                message = f"{name} is listed with another hash than when it was first seen."
                yield rules.HASH_MISMATCH.finding(pin.name, message, expected=was[0], observed=digests[0])

    def _deletions(self) -> Iterator[Finding]:
        pin, present = self._pin, {each.filename for each in self.files}
        if not (self.known.first or pin.origin) and pin.files and all(each.url for each in pin.files):
            # The lock names its files by URL alone, and no index has ever been seen to list them.
            return
        if not present:
            yield gone(pin.name, f"version {pin.version}", self._listings)
            return
        first = self.known.first.items()
        locked = {name for name, digest in first if agreement(as_digests(digest), pin.hashes) is not False}
        # Mirrors often hold only the files that somebody asked for, so the lock's others prove nothing.
        locked |= set(filter(self._is_needed, {each.filename for each in pin.files} - present))
        if missing := sorted(locked - present):
            finding = gone(pin.name, listed(missing, 3), self._listings)
            yield finding if any(map(self._is_needed, missing)) else replace(finding, level="warning")

    def _is_needed(self, filename: str) -> bool:
        """Whether the target would take it before any file that is left."""
        left = [each.filename for each in self._taken if is_wheel_name(each.filename)]
        if not (is_wheel_name(filename) and (target := self._chooser.target)):
            return is_wheel_name(filename) or not left
        rank = target.rank(filename)
        return rank is not None and all(rank < (target.rank(each) or 0) for each in left)
