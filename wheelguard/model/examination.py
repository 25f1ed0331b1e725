"""What is known about one package before the policy's levels, waivers and approvals apply."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from wheelguard.model.advisories import AdvisoryChanges
from wheelguard.model.changes import Changes, Review
from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Check, Finding, Trust
from wheelguard.model.job import Installed, WheelFile
from wheelguard.model.lock import Location, PackageChange
from wheelguard.model.profile import Profile
from wheelguard.model.provenance import Signer
from wheelguard.model.release import Requirement
from wheelguard.model.report import BaselineIdentity, NotChecked
from wheelguard.model.repository import RepositoryMatch


class Footprint(Struct, frozen=True, kw_only=True):
    """The little of a wheel that rules over a whole set need."""

    requirements: tuple[Requirement, ...]
    # Each importable top-level name and each command, with the member that brings it.
    modules: dict[str, str]
    commands: dict[str, str]
    # The top-level names that are folders with no `__init__`, which packages may share.
    namespaces: frozenset[str]
    # The outermost regular packages and modules by dotted name, such as `google.protobuf`.
    roots: dict[str, str] = {}


# Why the checks of a git pin were skipped, which `diff` and `approve` put right.
COMMIT_UNREAD = "its commit is read only by `diff` and `approve`, or once the policy allows it"


class Examination(Struct, frozen=True, kw_only=True, eq=False):
    """What the checks found about one package. Each is equal only to itself, so it can be a key."""

    name: str
    version: str | None
    filename: str | None
    sha256: str | None = None
    file: WheelFile | None = None
    location: Location | None = None
    baseline: BaselineIdentity | None = None
    enters_lock: bool = False
    # With --env, the installed copy that it is held against.
    installed: Installed | None = None
    checks: dict[str, Check] = {}
    # Why each check that is not among them was skipped.
    why_skipped: str = "there is no wheel to read"
    findings: tuple[Finding, ...] = ()
    trust: tuple[Trust, ...] = ()
    changes: Changes | None = None
    review: Review | None = None
    signers: tuple[Signer, ...] = ()
    exposure: tuple[Exposure, ...] = ()
    profile: Profile | None = None
    repository: RepositoryMatch | None = None
    advisories: AdvisoryChanges | None = None
    footprint: Footprint | None = None
    baseline_footprint: Footprint | None = None
    # What each check kept for its own pass over the whole set. No other check is shown it.
    kept: dict[str, Any] = {}


class Remarks(Struct, frozen=True, kw_only=True):
    """What there is to say of a run as a whole."""

    findings: tuple[Finding, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    # Each makes the run incomplete.
    problems: tuple[str, ...] = ()
    lock_changes: tuple[PackageChange, ...] | None = None
    # How many wheels a lock upgrade brings that the target would not install.
    other_wheels: int = 0
    # Which Python the run is for and why, if that needs saying.
    target: str = ""

    @classmethod
    def of_all(cls, parts: Sequence["Remarks"]) -> "Remarks":
        """All that the parts say, in their order."""
        return cls(
            findings=tuple(each for part in parts for each in part.findings),
            not_checked=tuple(each for part in parts for each in part.not_checked),
            problems=tuple(each for part in parts for each in part.problems),
            lock_changes=next((part.lock_changes for part in parts if part.lock_changes is not None), None),
            other_wheels=sum(part.other_wheels for part in parts),
            target=next((part.target for part in parts if part.target), ""),
        )
