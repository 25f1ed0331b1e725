"""The answers to a request: a report, which every format reads alone, and the lines of an audit."""

from datetime import datetime
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from wheelguard.model.advisories import AdvisoryChanges, AdvisoryCopy
from wheelguard.model.changes import Changes, Review
from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Check, Finding, Level, Trust, Verdict
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Location, PackageChange
from wheelguard.model.profile import Profile
from wheelguard.model.provenance import Signer
from wheelguard.model.repository import RepositoryMatch

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "incomplete": 3}


class Tool(Struct, frozen=True):
    name: str
    version: str


class BasePolicyIdentity(Struct, frozen=True):
    """Which floor a policy stood on."""

    source: str
    sha256: str
    reviewers: tuple[str, ...] | UnsetType = UNSET


class PolicyIdentity(Struct, frozen=True):
    """Where the policy came from, and a digest of its meaning after `extends` is applied."""

    source: str
    sha256: str
    # Only under a base policy. `sha256` then covers both.
    base: BasePolicyIdentity | UnsetType = UNSET
    # Only where the policy, or its base, lists any.
    reviewers: tuple[str, ...] | UnsetType = UNSET


class BaselineIdentity(Struct, frozen=True):
    version: str
    filename: str
    sha256: str


class Result(Struct, frozen=True, kw_only=True):
    """The judgement of one wheel, or with `--env` of one installed distribution."""

    name: str
    version: str | None
    filename: str | None
    sha256: str | None
    verdict: Verdict
    trust: tuple[Trust, ...]
    baseline: BaselineIdentity | None
    checks: dict[str, Check]
    findings: tuple[Finding, ...]
    changes: Changes | None
    # The checks that failed, and those that were skipped although the policy requires them.
    unfinished: tuple[str, ...] = ()
    signers: tuple[Signer, ...] = ()
    location: Location | None = None
    # Only on a file that some installer would take in place of the one of this name, which is handed over.
    instead_of: str | UnsetType = UNSET
    # The gravest first. For a package that enters a lock, all that it can reach.
    exposure: tuple[Exposure, ...] = ()
    # Only on a package that enters a lock.
    profile: Profile | None = None
    # None where none was compared.
    repository: RepositoryMatch | None = None
    # Only where a record matches the release or its baseline.
    advisories: AdvisoryChanges | UnsetType = UNSET


class NotChecked(Struct, frozen=True):
    """A package that was left out on purpose."""

    name: str
    reason: str


class ReportDocument(Struct, frozen=True, kw_only=True):
    """The JSON report."""

    schema_version: Literal[1]
    tool: Tool
    verdict: Verdict
    policy: PolicyIdentity
    results: tuple[Result, ...]
    # Findings that concern no one wheel.
    findings: tuple[Finding, ...]
    not_checked: tuple[NotChecked, ...]
    # Why the run is incomplete, beyond what each result's checks say.
    problems: tuple[str, ...] = ()
    lock_changes: tuple[PackageChange, ...] | None = None
    next_command: str | None = None
    # Only where `next_command` cannot turn a failure into a pass: why no command may.
    no_remedy: str | UnsetType = UNSET
    # Which Python the run was for and why, where a file of the project had a say in that.
    target: str | UnsetType = UNSET
    # Only where the run had a copy of the advisories.
    advisories: AdvisoryCopy | UnsetType = UNSET


class Attachment(Struct, frozen=True):
    """What goes with a result but stays out of the JSON."""

    file: WheelFile | None = None
    review: Review | None = None


class Report(ReportDocument, frozen=True, kw_only=True):
    """The document, and one attachment for each result, in the same order."""

    attachments: tuple[Attachment, ...] = ()

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]


class RuleHistory(Struct, frozen=True):
    """The releases in which one rule found something at one level, waived findings aside."""

    rule: str
    level: Level
    findings: int
    versions: tuple[str, ...]
    subjects: tuple[str, ...]


class ReplayedCommit(Struct, frozen=True, kw_only=True):
    """What the policy would have said about one change of a lock."""

    commit: str
    date: datetime
    subject: str
    # The locks' paths in that commit.
    locks: tuple[str, ...]
    verdict: Verdict
    lock_changes: tuple[PackageChange, ...] = ()
    # The positions among the replay's results of the packages that changed, or that did not pass.
    results: tuple[int, ...] = ()
    findings: tuple[Finding, ...] = ()
    problems: tuple[str, ...] = ()


class Replay(Report, frozen=True, kw_only=True):
    """A report whose results run from the oldest release, or change of a lock, to the newest."""

    # For a lock, the `versions` of each are commits.
    by_rule: tuple[RuleHistory, ...] = ()
    commits: tuple[ReplayedCommit, ...] | UnsetType = UNSET


class AuditHeader(Struct, frozen=True, kw_only=True, tag_field="type", tag="audit"):
    """The first line. An audit resumes only if all of this is unchanged."""

    schema_version: Literal[1] = 1
    tool: Tool
    policy: PolicyIdentity
    sources: tuple[str, ...]
    # A digest of whatever else decides a result, such as the approvals and the trust root.
    settings: str


class AuditResult(Result, frozen=True, kw_only=True, tag_field="type", tag="result"):
    """One wheel, as in the JSON report, and where it was found."""

    source: str
    # Changes when the file does: its size and times, or its digest on an index.
    stamp: str


class AuditSummary(Struct, frozen=True, kw_only=True, tag_field="type", tag="summary"):
    """The last line. A file that lacks it holds an interrupted audit."""

    verdict: Verdict
    wheels: dict[Verdict, int]
    # How many of them an earlier, interrupted run had checked.
    resumed: int
    # For each rule, the number of wheels in which it is an error that stands.
    errors: dict[str, int]
    # The first few folders or projects that could not be listed, and how many there were.
    problems: tuple[str, ...]
    problem_count: int
    # The settings that did not apply.
    warnings: tuple[str, ...] = ()
    advisories: AdvisoryCopy | UnsetType = UNSET

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]
