"""One wheel's work and its installed copy, as plain data that any process or machine can take."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from wheelguard.model.findings import Check, Finding
from wheelguard.model.lock import Pin
from wheelguard.model.policy import Approval, PackagePolicy
from wheelguard.model.provenance import IndexEvidence
from wheelguard.model.repository import RepositoryAccess
from wheelguard.support.versions import same_version


class Installed(Struct, frozen=True, kw_only=True):
    """A distribution in an environment."""

    name: str
    version: str | None
    # The absolute path of its .dist-info or .egg-info.
    info: str
    # The tags of the wheel that it came from.
    tags: frozenset[str] = frozenset()
    editable: bool = False

    def is_version(self, version: str | None) -> bool:
        """Whether it has a pin's version. A pin to a repository or a URL may state none."""
        return version is None or same_version(self.version or "", version)


class Shipped(Struct, frozen=True, gc=False):
    """A file of a wheel, by the folder that it installs to."""

    scheme: Literal["site", "scripts", "headers", "data"]
    path: str
    sha256: str
    # For a script whose `#!python` line the installer rewrites: the digest of the lines after it.
    body_sha256: str | None = None


class WheelContents(Struct, frozen=True, kw_only=True):
    """What installing a wheel should leave on disk."""

    files: tuple[Shipped, ...]
    # Each command that the installer generates, with its `module:function`.
    commands: dict[str, str]


class Claim(Struct, frozen=True):
    """A distribution, and the locked wheel that it should equal. With none, its RECORD has the last word."""

    installed: Installed
    wheel: WheelContents | None = None


class ReleaseShape(Struct, frozen=True, kw_only=True):
    """The kinds of file that an index lists for one version."""

    has_sdist: bool
    # Those with a wheel of their own, such as `Linux`.
    systems: tuple[str, ...]
    # Known only if every file has a date.
    first_upload: datetime | None = None
    last_upload: datetime | None = None


class IndexFacts(Struct, frozen=True, kw_only=True):
    """What an index says about a file."""

    # The index's URL, with no credentials.
    index: str
    uploaded: datetime | None = None
    yanked: bool = False
    yank_reason: str | None = None
    # The project's first upload and its number of versions. Worked out only for one that enters a lock.
    first_uploaded: datetime | None = None
    releases: int | None = None
    shape: ReleaseShape | None = None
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
    # Set on a file that some installer would take in place of the one of this name, which is handed over.
    instead_of: str | None = None
    # The project and version of a source archive, which one from a URL may not have in its name.
    source_of: tuple[str, str | None] | None = None
    # The folder of that archive which holds the project.
    subdirectory: str = ""
    # Set on an archive that wheelguard made of a git commit.
    commit: str | None = None


class Job(Struct, frozen=True, kw_only=True):
    """A file to examine, its baseline, and the settings that apply to it."""

    wheel: WheelFile
    policy: PackagePolicy
    # The base policy's own settings, for what cannot be merged into `policy`.
    floor: PackagePolicy | None = None
    now: datetime
    # The target's Python, as (3, 12). None when every platform is the target.
    python: tuple[int, int] | None = None
    # The wheel itself, when a lock upgrade leaves the package as it was.
    baseline: WheelFile | None = None
    # Why there is no baseline (skipped or failed). With one, how it was chosen, if that needs saying.
    baseline_check: Check = Check("skipped", "no baseline given")
    # The base policy's rules that the baseline cannot keep quiet, since only the repository approved it.
    unvouched_rules: tuple[str, ...] = ()
    # Whether the package is new to a lock, so that everything in it is new.
    enters_lock: bool = False
    baseline_lock_names: frozenset[str] = frozenset()
    # The packages that only the new lock holds. None unless this is a pin in a lock upgrade.
    entering_names: frozenset[str] | None = None
    # This package's approvals.
    approvals: tuple[Approval, ...] = ()
    # The advisories that name this release as their fix, and that its baseline has if there is one.
    fixes: tuple[str, ...] = ()
    # What planning found about this package.
    findings: tuple[Finding, ...] = ()
    # With --env, the installed copy to hold against the wheel.
    installed: Installed | None = None
    trust_root: str | None = None
    # None unless it is to be compared with its git repository.
    repository: RepositoryAccess | None = None
    all_code: bool = False
    review: bool = False
    uncut: bool = False
    patch: bool = False
    threads: int = 1
