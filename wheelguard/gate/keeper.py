"""Decides what a request gets. It knows nothing of HTTP."""

import functools
from collections.abc import Callable
from time import monotonic

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.errors import IncompleteError
from wheelguard.gate.advice import command_for, judgement_of
from wheelguard.gate.engine import GateEngine, Terms
from wheelguard.gate.errands import Errands, NotYetError, Wait
from wheelguard.gate.examining import examine
from wheelguard.gate.journal import Journal, Withheld
from wheelguard.gate.judged_files import JudgedFile, JudgedFiles
from wheelguard.gate.recent import Recent
from wheelguard.gate.standing import Question, Standing
from wheelguard.gate.state import State
from wheelguard.gate.upstreams import Upstreams
from wheelguard.gate.verdicts import Judgement, Verdicts
from wheelguard.index.client import Session
from wheelguard.index.listing import Candidate, identify
from wheelguard.model.job import WheelFile
from wheelguard.model.report import Report, Result
from wheelguard.report.formats import render
from wheelguard.support.names import is_wheel_name

# How old a listing may be: for a project's page, and for a file that it lists.
_PAGE_SECONDS, _FILE_SECONDS = 1.0, 60.0
# How long a check that could not finish stands, so that those who waited for it hear of it.
_SETBACK_SECONDS = 1.0
_MOST_WAITING = 1024
_MOST_REVIEW_BYTES = 64 << 20
_MOST_WITHHELD_RELEASES = 10
# The terms, the listing or the cache may change while a request waits, but not again and again.
_ROUNDS = 4


class Answer(Struct, frozen=True):
    """The verdict on a file, and its bytes if it passed."""

    judgement: Judgement
    file: JudgedFile | None = None


class Keeper:
    """Thread-safe. A method raises what its `wait` does, or IncompleteError if upstream is down."""

    def __init__(
        self,
        engine: GateEngine,
        terms: Terms,
        state: State,
        journal: Journal,
        cache_size: int,
        connect: Callable[[], Session] | None = None,
    ) -> None:
        """`connect` gives sessions with other upstreams than the engine's."""
        self.terms, self.journal = terms, journal
        # For the policy or the advisories, why the last edit is not in force.
        self.broken_edits: dict[str, str] = {}
        self.upstreams = Upstreams(connect or (lambda: engine.session(self.terms)), state, journal)
        self.files = JudgedFiles(self.upstreams.session().cache, cache_size)
        self.has_grown = True
        self._engine, self._verdicts = engine, Verdicts(state)
        # Most of an errand's time can go into its downloads.
        self.errands = Errands(max(16, 2 * engine.cores), _MOST_WAITING)
        self._setbacks: Recent[tuple[Judgement, float]] = Recent(_MOST_WAITING)
        self._reviews: Recent[bytes] = Recent(_MOST_REVIEW_BYTES)

    def adopt(self, terms: Terms) -> None:
        self.terms = terms
        self.upstreams.renew_session()
        # They would keep the old terms in memory.
        for project in self.upstreams.projects():
            project.notes.clear()

    @property
    def broken_edit(self) -> str | None:
        return " ".join(self.broken_edits.copy().values()) or None

    def close(self) -> None:
        self.errands.close()
        self.upstreams.close()

    def page(self, name: str, wait: Wait) -> Standing:
        standing = self.standing(name, _PAGE_SECONDS, wait)
        self.journal.listed(name, standing.noted("withheld", lambda: _withheld(standing)))
        return standing

    def file(self, filename: str, is_at: Callable[[Candidate], bool], wait: Wait) -> Answer | None:
        """None if upstream lists no such file. The caller closes the answer's."""
        for _ in range(_ROUNDS):
            standing, file = self.find(filename, wait)
            if not (standing and file and is_at(file)):
                return None
            question, known = standing.question(file), standing.judgement(file)
            if known and known.verdict != "pass":
                return Answer(known)
            if known and (opened := self.files.open(known.sha256 or "")):
                return Answer(known, opened)
            setback = self._setbacks.get(question.key)
            if setback and monotonic() - setback[1] < _SETBACK_SECONDS:
                return Answer(setback[0])
            settled = wait(self.errands.share(question.key, functools.partial(self._settle, question)), None)
            if settled.verdict == "incomplete":
                return Answer(settled)
        raise NotYetError

    def review(self, filename: str, wait: Wait) -> bytes | None:
        """The HTML review of a file that was refused or withheld. No request can ask for another's."""
        refused = {each.judgement.filename for each in self.journal.refused()}
        if filename not in refused | {each.filename for each in self.journal.withheld()}:
            return None
        standing, file = self.find(filename, wait)
        if not (standing and file):
            return None
        question = standing.question(file)
        work = functools.partial(self._review, question)
        page: bytes = self._reviews.get(question.key) or wait(
            self.errands.share(("review", question.key), work), None
        )
        return page

    def standing(self, name: str, seconds: float, wait: Wait) -> Standing:
        return Standing(self.upstreams.project(name, seconds, wait), self.terms, self._verdicts.of(name))

    def find(self, filename: str, wait: Wait) -> tuple[Standing | None, Candidate | None]:
        if identity := identify(filename):
            for seconds in (_FILE_SECONDS, _PAGE_SECONDS):
                standing = self.standing(identity[0], seconds, wait)
                if file := standing.project.files.get(filename):
                    return standing, file
        return None, None

    def _examine(self, question: Question, *, review: bool = False) -> Report:
        held: list[WheelFile] = []
        hold = functools.partial(self.files.hold, held)
        try:
            return examine(self._engine, self.upstreams.session(), question, review=review, hold=hold)
        finally:
            self.files.release(held)
            self.has_grown = True

    def _settle(self, question: Question) -> Judgement:
        """Reaches a verdict, and has the file ready if it passes."""
        known = self._verdicts.of(question.project.name).get(question.file.filename)
        if (
            known
            and known.key == question.key
            and (known.verdict != "pass" or self._restore(question, known))
        ):
            return known
        started, report = monotonic(), self._examine(question)
        judgement, file = judgement_of(question, report), report.attachments[0].file
        if judgement.verdict == "pass" and file:
            self.files.admit(file.path, judgement.sha256 or "")
        if _will_last(judgement, report.results[0]):
            self._verdicts.add(judgement)
        else:
            self._setbacks.put(question.key, (judgement, monotonic()))
            self.upstreams.renew_session()
        self.journal.log_judgement("judged", judgement, seconds=round(monotonic() - started, 3))
        return judgement

    def _restore(self, question: Question, known: Judgement) -> bool:
        """Whether the bytes that passed can be had: after a restart, or once the cache has lost them."""
        session, sha256 = self.upstreams.session(), known.sha256 or ""
        cached = session.cache.path_for(known.name, sha256, known.filename)
        if self.files.admit(cached, sha256):
            return True
        self.has_grown = True
        try:
            return self.files.admit(session.fetch(question.offer, (f"sha256:{sha256}",)).path, sha256)
        except IncompleteError:
            return False

    def _review(self, question: Question) -> bytes:
        report = self._examine(question, review=True)
        judgement = judgement_of(question, report)
        page = str(render(replace(report, next_command=judgement.command), "html")).encode()
        return self._reviews.put(question.key, page, len(page)) if judgement.sha256 else page


def _will_last(judgement: Judgement, result: Result) -> bool:
    """Not if another try may end otherwise: a check was cut short, or a file could not be had."""
    is_unreadable = any(each.blocks and each.rule.startswith("archive-") for each in result.findings)
    lacks_baseline = result.checks["baseline"].status == "failed" and not is_unreadable
    return bool(judgement.sha256) and judgement.verdict != "incomplete" and not lacks_baseline


def _withheld(standing: Standing) -> list[Withheld]:
    """The newest releases that have no file left. An old one that never had a wheel is no news."""
    holds, project = standing.holds(), standing.project
    found: list[Withheld] = []
    is_newest = True
    for version in sorted(project.releases, reverse=True) if holds else ():
        files = [each for each in project.releases[version] if not each.file.is_yanked]
        wheels = [each for each in files if is_wheel_name(each.filename)]
        if any(each.filename not in holds for each in files):
            is_newest = is_newest and version.is_prerelease
        elif (wheels or (files and is_newest)) and len(found) < _MOST_WITHHELD_RELEASES:
            file = max(
                wheels or files, key=lambda each: (bool(standing.judgement(each)), "-any." in each.filename)
            )
            hold, known = holds[file.filename], standing.judgement(file)
            command = known.command if known else command_for(standing.question(file), hold.rule)
            found.append(Withheld(project.name, str(version), file.filename, hold.rule, hold.reason, command))
    return found
