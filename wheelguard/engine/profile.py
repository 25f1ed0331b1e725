"""The profile of a package that enters a lock, from what the run has learnt anyway."""

from collections import Counter
from collections.abc import Sequence

from wheelguard.model.job import Job
from wheelguard.model.profile import Profile
from wheelguard.model.provenance import Signer
from wheelguard.model.release import KINDS, ReleaseFacts


def profile_of(job: Job, facts: ReleaseFacts, signers: Sequence[Signer]) -> Profile:
    """Less what requires it, which only the whole lock tells."""
    listed = job.wheel.release
    first, uploaded = (listed.first_uploaded, listed.uploaded) if listed else (None, None)
    kinds = Counter(member.kind for member in facts.members)
    return Profile(
        first_released=first.date() if first else None,
        age_days=max(0, (job.now - first).days) if first else None,
        released=uploaded.date() if uploaded else None,
        releases=listed.releases if listed else None,
        publisher=next((each.repository or each.identity for each in signers), None),
        size=sum(member.size for member in facts.members),
        kinds={kind: kinds[kind] for kind in KINDS if kind in kinds},
    )
