"""Where a project's files stand under the terms in force, as far as can be told without a download."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from wheelguard.checks.advisory import COPY_OLD, HIT, MALICIOUS, why_unusable
from wheelguard.checks.lock import rules as lock_rules
from wheelguard.checks.release import YOUNG, came_with_its_release, is_young
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.plan import Context
from wheelguard.gate.baselines import BaselineChooser, Choice
from wheelguard.gate.engine import Terms
from wheelguard.gate.project import Project
from wheelguard.gate.verdicts import Judgement
from wheelguard.index.listing import Candidate, Offer
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Finding
from wheelguard.model.lock import Location, Pin
from wheelguard.policy.excuses import Excuses
from wheelguard.policy.loading import digest_of
from wheelguard.policy.reviews import Entry
from wheelguard.support.grouping import grouped
from wheelguard.support.names import is_wheel_name
from wheelguard.version import __version__

Note = TypeVar("Note")


class Question(Struct, frozen=True):
    """One file, with all that its verdict depends on."""

    project: Project
    file: Candidate
    offer: Offer
    baselines: tuple[Choice, ...]
    # What is wrong with it before it is opened.
    findings: tuple[Finding, ...]
    context: Context
    key: str


class Hold(Struct, frozen=True):
    """Why a file is withheld."""

    rule: str
    reason: str


def _ordered(entry: Entry) -> object:
    """A digest needs an order, which a set of findings lacks."""
    approval = entry.approval
    return replace(entry, approval=replace(approval, findings=frozenset())), sorted(
        map(repr, approval.findings)
    )


class Standing:
    """Made for one request. What it works out is noted on the project, for as long as it stays true."""

    def __init__(self, project: Project, terms: Terms, judgements: Mapping[str, Judgement]) -> None:
        self.project, self._terms, self._judgements = project, terms, judgements
        self._context = terms.at_present()
        self._policy = self._context.policy_for(project.name)
        self._flawed = {name: each for name, each in judgements.items() if each.is_flawed}
        now, copy = self._context.now, self._context.advisories
        self._why_unusable = why_unusable(copy, self._policy, now) if copy else None
        self._circumstances = (
            terms,
            now.date(),
            self._why_unusable,
            project.young_files(self._policy.releases.minimum_age_days, now),
            # Passes matter only as exceptions within a release that is flawed.
            {(each.key, each.verdict) for each in judgements.values()} if self._flawed else None,
        )

    def noted(self, subject: object, work_out: Callable[[], Note]) -> Note:
        note = self.project.notes.get(subject)
        if note is None or note[0] != self._circumstances:
            note = self.project.notes[subject] = self._circumstances, work_out()
        value: Note = note[1]
        return value

    def question(self, file: Candidate) -> Question:
        return self.noted(("question", file.filename), lambda: self._question(file))

    def judgement(self, file: Candidate) -> Judgement | None:
        """The one that still holds, if there is one."""
        known = self._judgements.get(file.filename)
        return known if known and known.key == self.question(file).key else None

    def holds(self) -> dict[str, Hold]:
        """By file name, what an unpinned install is to pass over."""
        return self.noted("holds", self._holds)

    def holds_for_poetry(self) -> dict[str, Hold]:
        """It locks no yanked file, and reads no sdist that has a wheel beside it and a listed hash."""
        holds = self.holds()

        def is_only_locked(file: Candidate) -> bool:
            wheels = (each for each in self._wheels_of(file.version) if not each.file.is_yanked)
            has_hash = any(each.startswith("sha256:") for each in file.file.digests)
            return has_hash and any(each.filename not in holds for each in wheels)

        return {
            filename: hold
            for filename, hold in holds.items()
            if not (hold.rule == lock_rules.SDIST_ONLY.name and is_only_locked(self.project.files[filename]))
        }

    def _question(self, file: Candidate) -> Question:
        project, context, criteria = self.project, self._context, self._context.criteria
        offer = project.offer(file)
        pins = self._terms.pins.get(project.name, ())
        baselines = BaselineChooser(project, context, pins, self._is_bad).choose(file)
        findings = tuple(self._on_its_kind(file))
        if offer.contested_by:
            findings += (lock_rules.ambiguous_source(project.name, offer.contested_by),)
        release = offer.release and replace(offer.release, as_of=None)
        key = digest_of(
            [
                __version__,
                (file.filename, offer.digests, offer.size, bool(offer.provenance_url), offer.contested_by),
                (
                    release,
                    is_young(release.uploaded if release else None, self._policy.releases, context.now),
                ),
                [each.identity for each in baselines],
                criteria.policy.identity.sha256,
                [each.expires < context.now.date() for each in criteria.policy.waivers],
                [_ordered(each) for each in criteria.reviews.of(project.name)],
                (self._terms.trust_root_sha256, context.request.all_code, context.request.repositories),
                self._on_record(file.version),
            ]
        )
        return Question(project, file, offer, baselines, findings, context, key)

    def _on_record(self, version: Version) -> object:
        """A new copy of the advisories reopens only the verdicts that it bears on."""
        if not (copy := self._context.advisories):
            return None
        is_about_all = any(self._policy.rules.get(each.name) == "error" for each in (HIT, COPY_OLD))
        whole = (copy.identity, self._context.now.date()) if is_about_all else None
        release = self.project.name, str(version)
        return copy.matching(*release), copy.fixed_by(*release), self._why_unusable, whole

    def _malware(self) -> dict[Version, list[Finding]]:
        """A record for the whole name leaves nothing to take instead, and may mean a public namesake."""

        def work_out() -> dict[Version, list[Finding]]:
            copy, name = self._context.advisories, self.project.name
            if not (copy and copy.tells_of_malware(name)):
                return {}
            return grouped(
                (
                    version,
                    MALICIOUS.finding(each.id, f"{each.id} calls it malware.", observed=", ".join(each.ids)),
                )
                for version in self.project.releases
                for each in copy.matching(name, str(version))
                if each.malicious and not each.whole_project
            )

        return self.noted("malware", work_out)

    def _is_bad(self, file: Candidate) -> bool:
        """Whether its release is known to fail. Another platform's wheel most likely carries the same."""
        if file.version in self._malware():
            return True
        if not self._flawed or self._is_approved(file):
            return False
        if known := self._judgements.get(file.filename):
            return known.is_flawed
        return any(each.filename in self._flawed for each in self._wheels_of(file.version))

    def _wheels_of(self, version: Version) -> Iterator[Candidate]:
        return (each for each in self.project.releases[version] if is_wheel_name(each.filename))

    def _sha256_of(self, file: Candidate) -> str | None:
        """For an index that lists none, the one that it most likely has. Only a verdict lets a file out."""
        if listed := next((each[7:] for each in file.file.digests if each.startswith("sha256:")), None):
            return listed
        if known := self._judgements.get(file.filename):
            return known.sha256
        approvals = self._context.criteria.approvals_of(self.project.name)
        return next((each.sha256 for each in approvals if each.filename == file.filename), None)

    def _is_approved(self, file: Candidate) -> bool:
        approvals = self._context.criteria.approvals_of(self.project.name)
        return any(each.sha256 == self._sha256_of(file) for each in approvals)

    def _on_its_kind(self, file: Candidate) -> Iterator[Finding]:
        if not is_wheel_name(file.filename):
            pin = Pin(name=self.project.name, version=str(file.version), location=Location("", None))
            found = lock_rules.sdist_only(pin, file.filename, self._policy, "It is an sdist")
            yield replace(found, evidence=replace(found.evidence, path=None, observed=file.filename))

    def _is_excused_fix(self, file: Candidate) -> bool:
        """As its verdict will have it, against each of its baselines."""
        context, name = self._context, self.project.name
        if not (self._policy.releases.excuse_fixes and context.fixes(name, file.filename, None)):
            return False
        question = self.question(file)
        is_a_fix = all(context.fixes(name, file.filename, each.filename) for each in question.baselines)
        return bool(is_a_fix and question.offer.release and came_with_its_release(question.offer.release))

    def _on_its_age(self, file: Candidate) -> Iterator[Finding]:
        policy, uploaded = self._policy.releases, file.file.uploaded
        if uploaded and is_young(uploaded, policy, self._context.now) and not self._is_excused_fix(file):
            message = f"It was uploaded on {uploaded:%Y-%m-%d}, and the minimum age in days is "
            yield YOUNG.finding(self.project.name, f"{message}{policy.minimum_age_days:g}.")

    def _holds(self) -> dict[str, Hold]:
        excuses, holds = Excuses(self._context.criteria, self._context.now.date()), {}
        any_young = self.project.young_files(self._policy.releases.minimum_age_days, self._context.now)
        malware = self._malware()
        for file in self.project.files.values():
            age = self._on_its_age(file) if any_young else ()
            for finding in (*malware.get(file.version, ()), *self._on_its_kind(file), *age):
                seen = Examination(
                    name=self.project.name,
                    version=str(file.version),
                    filename=file.filename,
                    sha256=self._sha256_of(file),
                )
                settled = excuses.settle(finding, CATALOGUE.rule_of(finding), seen)
                if settled and settled.blocks:
                    holds[file.filename] = Hold(finding.rule, finding.message)
                    break
        failures = dict(self._failures())
        left = self.project.files.keys() - holds.keys() - failures.keys()
        if any(not self.project.files[each].file.is_yanked for each in left):
            return self._told_by_wheels(failures | holds)
        # With nothing to take instead, pip and Poetry tell the reason only if they go on to ask for a file.
        has_wheels = any(map(is_wheel_name, self.project.files))
        kept = (YOUNG.name, lock_rules.SDIST_ONLY.name) if has_wheels else (YOUNG.name,)
        return self._told_by_wheels({name: each for name, each in holds.items() if each.rule in kept})

    def _told_by_wheels(self, holds: dict[str, Hold]) -> dict[str, Hold]:
        """uv gives an sdist's reason for its whole release, where the wheels' is the one to act on."""
        for filename, hold in holds.items():
            if hold.rule == lock_rules.SDIST_ONLY.name:
                wheels = [
                    holds.get(each.filename) for each in self._wheels_of(self.project.files[filename].version)
                ]
                holds[filename] = (all(wheels) and next(iter(wheels), None)) or hold
        return holds

    def _failures(self) -> Iterator[tuple[str, Hold]]:
        for filename in self._flawed:
            file = self.project.files.get(filename)
            if not (file and (known := self.judgement(file))):
                continue
            hold = Hold(known.rules[0], known.reason)
            yield filename, hold
            # Poetry passes over a release only if all of its files are withheld.
            for each in self.project.releases[file.version] if is_wheel_name(filename) else ():
                other = self.judgement(each)
                if not (self._is_approved(each) or (other and other.verdict == "pass")):
                    yield each.filename, hold
