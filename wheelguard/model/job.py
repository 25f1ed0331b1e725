"""One wheel's work, as plain data that any process or machine can take."""

from datetime import datetime

from msgspec import Struct

from wheelguard.model.approval import Approval
from wheelguard.model.findings import Check, Finding
from wheelguard.model.installed import Installed
from wheelguard.model.lock import Pin
from wheelguard.model.policy import PackagePolicy
from wheelguard.model.provenance import IndexEvidence


class IndexFacts(Struct, frozen=True, kw_only=True):
    """What an index says about a file."""

    # The index's URL, with no credentials.
    index: str
    uploaded: datetime | None = None
    yanked: bool = False
    yank_reason: str | None = None
    project_status: str | None = None
    status_reason: str | None = None
    # When the index said so, if the answer comes from the cache.
    as_of: datetime | None = None
    # Set when no index told these facts about the file: the check's outcome, and why.
    unknown: Check | None = None


class WheelFile(Struct, frozen=True, kw_only=True):
    """A file on local disk, and what is known of it from elsewhere."""

    path: str
    filename: str
    # The digest that the bytes had when they were chosen or cached. The worker hashes them again.
    sha256: str | None = None
    # The path that the user gave, beside which signed evidence may lie. None for a download.
    beside: str | None = None
    pin: Pin | None = None
    release: IndexFacts | None = None
    evidence: IndexEvidence | None = None


class Job(Struct, frozen=True, kw_only=True):
    """A file to examine, its baseline, and the settings that apply to it."""

    wheel: WheelFile
    policy: PackagePolicy
    now: datetime
    # The project and version of an sdist, whose bytes are checked and whose content is not.
    sdist_of: tuple[str, str | None] | None = None
    # The wheel itself, when a lock upgrade leaves the package as it was.
    baseline: WheelFile | None = None
    # Why there is no baseline (skipped or failed). With one, how it was chosen, if that needs saying.
    baseline_check: Check = Check("skipped", "no baseline given")
    # Whether the package is new to a lock, so that everything in it is new.
    enters_lock: bool = False
    baseline_lock_names: frozenset[str] = frozenset()
    # This package's approvals.
    approvals: tuple[Approval, ...] = ()
    # What planning found about this package.
    findings: tuple[Finding, ...] = ()
    # With --env, the installed copy to hold against the wheel.
    installed: Installed | None = None
    trust_root: str | None = None
    all_code: bool = False
    review: bool = False
    patch: bool = False
    threads: int = 1
