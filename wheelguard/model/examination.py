"""What is known about one package before the policy's levels, waivers and approvals apply."""

from msgspec import Struct

from wheelguard.model.changes import Changes, Review
from wheelguard.model.findings import Check, CheckName, Finding, Trust
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Location
from wheelguard.model.provenance import Signer
from wheelguard.model.release import Requirement
from wheelguard.model.report import BaselineIdentity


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


class Examination(Struct, kw_only=True):
    """Filled in by the checks, one after another."""

    name: str
    version: str | None
    filename: str | None
    sha256: str | None = None
    file: WheelFile | None = None
    location: Location | None = None
    baseline: BaselineIdentity | None = None
    enters_lock: bool = False
    # A check that is absent is reported as skipped.
    checks: dict[CheckName, Check] = {}
    findings: list[Finding] = []
    trust: list[Trust] = []
    changes: Changes | None = None
    review: Review | None = None
    signers: tuple[Signer, ...] = ()
    footprint: Footprint | None = None
    baseline_footprint: Footprint | None = None
    # What a check leaves for its own pass over the whole set.
    deferred: dict[CheckName, object] = {}
