"""What an index knows about a wheel that the user has on disk."""

from msgspec.structs import replace

from wheelguard.engine.plan.finder import Finder, NotListedError, RefusedError, Scope
from wheelguard.engine.plan.pins import named_files
from wheelguard.errors import IncompleteError, describe
from wheelguard.index.digests import Promise, sha256_of
from wheelguard.index.failures import OtherBytesError
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import WheelFile
from wheelguard.model.release import Release
from wheelguard.rules.release import hash_mismatch


def look_up(finder: Finder, wheel: WheelFile) -> tuple[WheelFile, tuple[Finding, ...]]:
    """The wheel with the index's release facts and provenance, and what the lookup itself found."""

    def without_facts(check: Check, *findings: Finding) -> tuple[WheelFile, tuple[Finding, ...]]:
        return replace(wheel, release=Release(index="", unknown=check)), findings

    try:
        sha256 = sha256_of(wheel.path)
        accepted = (f"sha256:{sha256}",)
        (offer,) = finder.search(named_files({wheel.filename: accepted}), Scope(None, wheel.pin, accepted))
        if offer.digests != accepted:
            Promise(wheel.filename, offer.digests, ()).read(wheel.path).keep()
    except OtherBytesError as error:
        finding = hash_mismatch(finder.name, wheel.filename, error.expected, error.observed)
        return without_facts(Check("ran", "the index lists other bytes under this name"), finding)
    except RefusedError as error:
        return without_facts(Check("ran", "the index lists no file of this project"), error.finding)
    except NotListedError as error:
        return without_facts(Check("skipped", f"{error.sources} does not list this file"))
    except (IncompleteError, OSError) as error:
        return without_facts(Check("failed", describe(error)))
    evidence = finder.client.evidence(offer, sha256)
    return replace(wheel, sha256=sha256, release=offer.release, evidence=evidence), ()
