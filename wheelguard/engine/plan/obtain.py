"""Fetches a chosen file and makes the work for it, or the answer if there is nothing to examine."""

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.engine.checks.provenance import check_provenance
from wheelguard.engine.checks.release import check_release
from wheelguard.engine.plan.finder import RefusedError
from wheelguard.engine.plan.jobs import NO_BASELINE, Baseline, FindBaseline, JobMaker
from wheelguard.engine.plan.pins import Wanted
from wheelguard.engine.planned import Work
from wheelguard.errors import IncompleteError, describe
from wheelguard.index.address import is_local
from wheelguard.index.client import Session
from wheelguard.index.digests import sha256_of
from wheelguard.index.failures import OtherBytesError
from wheelguard.index.listing import identify
from wheelguard.model.examination import Examination
from wheelguard.model.findings import CHECK_NAMES, Check, Evidence, Finding
from wheelguard.model.job import Job, WheelFile
from wheelguard.model.lock import Location, Pin, strong
from wheelguard.rules import lock as lock_rules
from wheelguard.rules import release as release_rules
from wheelguard.support.names import is_wheel_name, matches


class Subject(Struct, frozen=True):
    """A package that the request or a lock names."""

    name: str
    version: str | None
    pin: Pin | None = None

    @property
    def location(self) -> Location | None:
        return self.pin.location if self.pin else None

    def examination(self, filename: str | None = None) -> Examination:
        identity = identify(filename) if filename else None
        return Examination(
            name=self.name,
            version=self.version or (str(identity[1]) if identity else None),
            filename=filename,
            location=self.location,
            checks=dict.fromkeys(CHECK_NAMES, Check("skipped", "there is no wheel to read")),
        )

    def unavailable(self, error: IncompleteError, filename: str | None = None) -> Examination:
        """The answer for a package whose file cannot be had, or must not be."""
        examination = self.examination(filename)
        if isinstance(error, RefusedError):
            finding = error.finding
        elif isinstance(error, OtherBytesError):
            finding = self._mismatch(error)
        else:
            examination.checks["archive"] = Check("failed", str(error))
            return examination
        examination.findings.append(finding)
        examination.checks["lock" if finding.rule.startswith("lock-") else "release"] = Check(
            "ran", finding.message
        )
        # Failed, not skipped: a waiver for the finding must not pass a file that nobody examined.
        examination.checks["archive"] = Check("failed", f"No file was examined, because of {finding.rule}.")
        return examination

    def _mismatch(self, error: OtherBytesError) -> Finding:
        if self.pin and not error.by_index:
            return lock_rules.hash_mismatch(self.pin, error.filename, error.observed)
        return release_rules.hash_mismatch(self.name, error.filename, error.expected, error.observed)


def job_with_baseline(
    maker: JobMaker, name: str, wheel: WheelFile, find: FindBaseline, findings: tuple[Finding, ...] = ()
) -> Job:
    """A baseline that cannot be had fails its own check, and the wheel is still examined."""
    try:
        baseline = find(wheel)
    except IncompleteError as error:
        baseline = Baseline(None, Check("failed", str(error)))
        # Under the wheel's own name, other bytes are lock-hash-changed.
        if isinstance(error, OtherBytesError) and error.filename != wheel.filename:
            mismatch = release_rules.hash_mismatch if error.by_index else lock_rules.old_hash_mismatch
            findings += (mismatch(name, error.filename, error.expected, error.observed),)
    return maker.job(name, wheel, baseline, findings)


def obtain(
    maker: JobMaker, client: Session, subject: Subject, wanted: Wanted, find: FindBaseline
) -> list[Work]:
    offer = wanted.offer
    findings: tuple[Finding, ...] = ()
    if offer.contested_by:
        findings = (lock_rules.ambiguous_source(subject.name, offer.contested_by, subject.location),)
    try:
        if not is_wheel_name(offer.filename):
            examination = _sdist(maker, client, subject, wanted)
            examination.findings += findings
            return [examination]
        # The worker holds every wheel to its pin, so one that is not to be cached need not be read twice.
        wheel = client.fetch(offer, () if is_local(offer.url) and not offer.digests else wanted.accepted)
    except IncompleteError as error:
        return [subject.unavailable(error, offer.filename)]
    return [job_with_baseline(maker, subject.name, replace(wheel, pin=subject.pin), find, findings)]


def _provenance(job: Job, examination: Examination) -> Check:
    try:
        return check_provenance(job, examination)
    except (IncompleteError, OSError) as error:
        return Check("failed", describe(error))


def _sdist(maker: JobMaker, client: Session, subject: Subject, wanted: Wanted) -> Examination:
    """It is fetched only if the policy names it, and then all is checked but its content."""
    offer, pin = wanted.offer, subject.pin
    policy = maker.context.policy.for_package(subject.name)
    examination = subject.examination(offer.filename)
    examination.checks["archive"] = Check("skipped", "it is an sdist, whose content is not checked")
    from_index = pin is None or pin.source == "index"
    if pin is None:
        unpinned = Pin(name=subject.name, version=subject.version, location=Location("", None))
        finding = lock_rules.sdist_only(unpinned, offer.filename, policy)
        examination.findings.append(replace(finding, evidence=Evidence(observed=offer.filename)))
    elif from_index:
        examination.findings.append(lock_rules.sdist_only(pin, offer.filename, policy))
    allowed = policy.dependencies.sdists if from_index else policy.dependencies.urls
    if matches(subject.name, allowed):
        file = client.fetch(offer, wanted.accepted)
        examination.sha256 = file.sha256 or sha256_of(file.path)
        examination.file = file = replace(file, pin=pin, sha256=examination.sha256)
        examination.checks["release"] = check_release(examination, file, policy.releases, maker.context.now)
        examination.checks["provenance"] = _provenance(
            maker.job(subject.name, file, NO_BASELINE), examination
        )
        if wanted.accepted:
            examination.checks["lock"] = Check("ran", "the hash matches the lock")
        if strong(wanted.accepted):
            examination.trust.append("lock-hash")
    return examination
