"""What an index knows about a wheel that the user has on disk."""

from msgspec.structs import replace

from wheelguard.engine.plan.finder import Finder, RefusedError, Scope
from wheelguard.engine.plan.pins import named_files
from wheelguard.errors import IncompleteError
from wheelguard.index.digests import Promise, sha256_of
from wheelguard.index.failures import OtherBytesError
from wheelguard.model.findings import Check, Finding
from wheelguard.model.job import IndexFacts, WheelFile
from wheelguard.rules.release import hash_mismatch


def look_up(finder: Finder, wheel: WheelFile) -> tuple[WheelFile, tuple[Finding, ...]]:
    """The wheel with the index's release facts and provenance, and what the lookup itself found."""

    def refuted(finding: Finding) -> tuple[WheelFile, tuple[Finding, ...]]:
        return replace(wheel, release=IndexFacts(index="", unknown=Check("ran", finding.message))), (finding,)

    try:
        sha256 = sha256_of(wheel.path)
        accepted = (f"sha256:{sha256}",)
        (offer,) = finder.search(named_files({wheel.filename: accepted}), Scope(None, wheel.pin, accepted))
        if offer.digests != accepted:
            Promise(wheel.filename, offer.digests, ()).read(wheel.path).keep()
    except OtherBytesError as error:
        return refuted(hash_mismatch(finder.name, wheel.filename, error.expected, error.observed))
    except RefusedError as error:
        return refuted(error.finding)
    except IncompleteError as error:
        return replace(wheel, release=finder.without_facts(error)), ()
    except OSError:
        # The worker cannot read the file either, and says so.
        return wheel, ()
    evidence = finder.client.evidence(offer, sha256)
    return replace(wheel, sha256=sha256, release=offer.release, evidence=evidence), ()
