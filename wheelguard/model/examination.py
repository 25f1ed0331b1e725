"""What is known about one package before the policy's levels, waivers and approvals apply."""

from typing import Any

from msgspec import Struct

from wheelguard.model.changes import Changes, Review
from wheelguard.model.findings import Check, Finding, Trust
from wheelguard.model.installed import Installed
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Location, PackageChange
from wheelguard.model.provenance import Signer
from wheelguard.model.release import Requirement
from wheelguard.model.report import BaselineIdentity, NotChecked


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
    footprint: Footprint | None = None
    baseline_footprint: Footprint | None = None
    # What each check kept for its own pass over the whole set. No other check is shown it.
    kept: dict[str, Any] = {}


class Remarks(Struct, frozen=True, kw_only=True):
    """What there is to say of a run as a whole. Remarks add up with `+`."""

    findings: tuple[Finding, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    # Each makes the run incomplete.
    problems: tuple[str, ...] = ()
    lock_changes: tuple[PackageChange, ...] | None = None

    def __add__(self, other: "Remarks") -> "Remarks":
        return Remarks(
            findings=self.findings + other.findings,
            not_checked=self.not_checked + other.not_checked,
            problems=self.problems + other.problems,
            lock_changes=self.lock_changes if other.lock_changes is None else other.lock_changes,
        )
