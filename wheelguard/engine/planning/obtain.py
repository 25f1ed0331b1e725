"""Fetches a chosen file and makes the work for it, or the answer if there is nothing to examine."""

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.checks import release as release_rules
from wheelguard.checks.lock import rules as lock_rules
from wheelguard.checks.table import CATALOGUE
from wheelguard.engine.plan import Baseline, Context, FindBaseline, Work
from wheelguard.engine.planning.finder import IndexFindingError
from wheelguard.engine.planning.pins import Wanted
from wheelguard.errors import IncompleteError
from wheelguard.index.address import is_local
from wheelguard.index.client import Session
from wheelguard.index.failures import OtherBytesError
from wheelguard.index.listing import identify
from wheelguard.model.examination import COMMIT_UNREAD, Examination
from wheelguard.model.findings import Check, Evidence, Finding
from wheelguard.model.job import Job, WheelFile
from wheelguard.model.lock import Location, Pin
from wheelguard.support.commit_names import commit_in
from wheelguard.support.names import is_wheel_name, matches


class Subject(Struct, frozen=True):
    """A package that the request or a lock names."""

    name: str
    version: str | None
    pin: Pin | None = None

    @property
    def location(self) -> Location | None:
        return self.pin.location if self.pin else None

    def version_in(self, filename: str | None) -> str | None:
        """Its version, which for a pin to a URL only the file's name may tell."""
        identity = identify(filename) if filename else None
        return self.version or (str(identity[1]) if identity else None)

    def identified(self, file: WheelFile) -> WheelFile:
        """The file with what only a lock may know of a source archive."""
        if is_wheel_name(file.filename):
            return file
        version = self.version if file.commit else self.version_in(file.filename)
        return replace(
            file, source_of=(self.name, version), subdirectory=self.pin.subdirectory if self.pin else ""
        )

    def unexamined(
        self, filename: str | None = None, findings: tuple[Finding, ...] = (), **checks: Check
    ) -> Examination:
        """The answer for a package that gives a worker nothing to do."""
        return Examination(
            name=self.name,
            version=self.version_in(filename),
            filename=filename,
            location=self.location,
            checks=checks,
            findings=findings,
        )

    def unavailable(self, error: IncompleteError, filename: str | None = None) -> Examination:
        """The answer for a package whose file cannot be had, or must not be."""
        if isinstance(error, IndexFindingError):
            finding = error.finding
        elif isinstance(error, OtherBytesError) and self.pin and not error.by_index:
            finding = lock_rules.hash_mismatch(self.pin, error.filename, error.observed)
        elif isinstance(error, OtherBytesError):
            finding = release_rules.hash_mismatch(self.name, error.filename, error.expected, error.observed)
        else:
            return self.unexamined(filename, archive=Check("failed", str(error)))
        return self.unexamined(
            filename,
            (finding,),
            # Failed, not skipped: a waiver for the finding must not pass a file that nobody examined.
            archive=Check("failed", f"No file was examined, because of {finding.rule}."),
            **{CATALOGUE.rule_of(finding).family: Check("ran", finding.message)},
        )


def job_with_baseline(
    context: Context, name: str, wheel: WheelFile, find: FindBaseline, findings: tuple[Finding, ...] = ()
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
    return context.job(name, wheel, baseline, findings)


def obtain(
    context: Context, client: Session, subject: Subject, wanted: Wanted, find: FindBaseline
) -> list[Work]:
    """Downloads the file, and its baseline by way of `find`."""
    offer = wanted.offer
    findings: tuple[Finding, ...] = ()
    if offer.contested_by:
        findings = (lock_rules.ambiguous_source(subject.name, offer.contested_by, subject.location),)
    is_source = not is_wheel_name(offer.filename)
    if is_source and (subject.pin is None or subject.pin.source == "index"):
        findings += (_sdist_only(context, subject, wanted),)
    try:
        # The worker holds every wheel to its pin, so one that is not to be cached need not be read twice.
        wheel = client.fetch(offer, () if is_local(offer.url) and not offer.digests else wanted.accepted)
    except IncompleteError as error:
        unavailable = subject.unavailable(error, offer.filename)
        return [replace(unavailable, findings=findings * is_source + unavailable.findings)]
    wheel = replace(subject.identified(wheel), pin=subject.pin, instead_of=wanted.instead_of)
    return [job_with_baseline(context, subject.name, wheel, find, findings)]


def obtain_commit(context: Context, client: Session, pin: Pin, find: FindBaseline) -> list[Work]:
    """A lock alone does not get git started on a host: that takes the policy, an approval or a reviewer."""
    from wheelguard.index.commits import fetch_commit

    subject, policy = Subject(pin.name, pin.version, pin), context.policy_for(pin.name)
    approvals, request = context.criteria.approvals_of(pin.name), context.request
    is_allowed = matches(pin.name, policy.dependencies.urls) or any(
        commit_in(each.filename) == pin.commit for each in approvals
    )
    if not (is_allowed or request.review or request.purpose == "approve"):
        return [replace(subject.unexamined(), why_skipped=COMMIT_UNREAD)]
    try:
        file = fetch_commit(pin, client, policy.limits, tuple(f"sha256:{each.sha256}" for each in approvals))
    except IncompleteError as error:
        return [subject.unavailable(error)]
    if file is None:
        return [replace(subject.unexamined(), why_skipped="the run is offline, and its commit is not cached")]
    return [job_with_baseline(context, pin.name, replace(subject.identified(file), pin=pin), find)]


def _sdist_only(context: Context, subject: Subject, wanted: Wanted) -> Finding:
    filename = wanted.offer.filename
    pin = subject.pin or Pin(name=subject.name, version=subject.version, location=Location("", None))
    finding = lock_rules.sdist_only(pin, filename, context.policy_for(subject.name), wanted.why_built)
    return finding if subject.pin else replace(finding, evidence=Evidence(observed=filename))
