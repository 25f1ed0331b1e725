"""The last approved release as a baseline, which may lie in the cache."""

import contextlib
import os
from collections.abc import Sequence

from wheelguard.engine.plan import NO_BASELINE, Baseline
from wheelguard.engine.planning.local_baselines import closest_release, version_of
from wheelguard.index.cache import Cache
from wheelguard.index.digests import has_digest, sha256_of
from wheelguard.model.findings import Check
from wheelguard.model.job import WheelFile
from wheelguard.model.policy import Approval

LAST_APPROVED = "the last approved release"


def own_approval(wheel: WheelFile, approvals: Sequence[Approval]) -> Baseline | None:
    """Approved bytes are their own baseline: nothing in them is new to the reviewer."""
    with contextlib.suppress(OSError):
        sha256 = wheel.sha256 or sha256_of(wheel.path)
        if any(approval.sha256 == sha256 for approval in approvals):
            return Baseline(wheel, Check("ran", "these bytes are approved"), approved=sha256)
    return None


def last_approved(wheel: WheelFile, approvals: Sequence[Approval], *, only_lower: bool) -> Approval | None:
    own = version_of(wheel.filename)
    return closest_release(
        wheel.filename, [each for each in approvals if not only_lower or version_of(each.filename) < own]
    )


def approved_at_hand(approval: Approval, wheel: WheelFile, cache: Cache) -> WheelFile | None:
    """The approved bytes, if they lie beside the wheel or in the cache."""
    filename, accepted = os.path.basename(approval.filename), (f"sha256:{approval.sha256}",)
    if wheel.beside:
        path = os.path.join(os.path.dirname(wheel.beside), filename)
        if os.path.isfile(path) and has_digest(path, accepted):
            return WheelFile(path=path, filename=filename, sha256=approval.sha256, beside=path)
    if cached := cache.find(approval.package, filename, (), accepted):
        return WheelFile(
            path=cached[0], filename=filename, sha256=approval.sha256, subdirectory=wheel.subdirectory
        )
    return None


def approved_baseline(wheel: WheelFile, approvals: Sequence[Approval], cache_dir: str | None) -> Baseline:
    """For a run that may not use the network."""
    if itself := own_approval(wheel, approvals):
        return itself
    if not (approval := last_approved(wheel, approvals, only_lower=False)):
        return NO_BASELINE
    if file := approved_at_hand(approval, wheel, Cache(cache_dir)):
        return Baseline.found(file, LAST_APPROVED)
    cause = f"{LAST_APPROVED.capitalize()}, {approval.version}, is not on this machine."
    return Baseline(
        None, Check("failed", f"{cause} Name it with --baseline, or fetch it with --baseline previous.")
    )
