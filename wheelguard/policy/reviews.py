"""Which approvals count, given where each was read and who signed it."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.model.policy import Approval, Reviewer
from wheelguard.support.grouping import grouped


class Entry(Struct, frozen=True, kw_only=True):
    """An approval, and its standing."""

    approval: Approval
    path: str
    # The trusted commit, if only the change holds the entry.
    absent_from: str | None = None
    # It speaks for the base policy's owners.
    is_of_base: bool = False
    # The listed name of whoever signed it.
    reviewer: str | None = None
    # Why it does not count.
    flaw: str | None = None


class Reviews:
    """A run's approvals. A signature is checked only once its package is asked for."""

    def __init__(
        self,
        entries: Iterable[Entry] = (),
        reviewers: Sequence[Reviewer] = (),
        base_reviewers: Sequence[Reviewer] = (),
    ) -> None:
        entries = tuple(entries)
        self._reviewers, self._base_keys = reviewers, {each.key for each in base_reviewers}
        self._by_package = grouped((each.approval.package, each) for each in entries)
        self._by_digest = grouped((each.approval.sha256, each) for each in entries)
        self._weighed: dict[str, tuple[Entry, ...]] = {}

    @property
    def packages(self) -> Iterable[str]:
        """Those that have an entry."""
        return self._by_package.keys()

    def of(self, package: str) -> tuple[Entry, ...]:
        """Its entries, whether they count or not."""
        if package not in self._weighed:
            self._weighed[package] = tuple(map(self.weigh, self._by_package.get(package, ())))
        return self._weighed[package]

    def standing(self, package: str) -> list[Entry]:
        return [each for each in self.of(package) if each.flaw is None]

    def all_standing(self) -> list[Entry]:
        return [each for package in self._by_package for each in self.standing(package)]

    def of_bytes(self, sha256: str) -> list[Entry]:
        """The entries with this digest, whichever package they name."""
        packages = dict.fromkeys(each.approval.package for each in self._by_digest.get(sha256, ()))
        return [each for package in packages for each in self.of(package) if each.approval.sha256 == sha256]

    def weigh(self, entry: Entry) -> Entry:
        """The entry with its reviewer or its flaw."""
        approval, ref = entry.approval, entry.absent_from
        if approval.signature is None:
            if approval.reviewer is not None:
                return replace(entry, flaw="it names a reviewer, and has no signature")
            return replace(entry, flaw=f"it is not signed, and {ref} does not hold it") if ref else entry
        from wheelguard.policy.signing import fits, signature_of
        from wheelguard.policy.sshsig import fingerprint

        signature = signature_of(approval)
        if signature is None:
            return replace(entry, flaw="its signature cannot be read")
        # The list comes first, so that no time goes into a key of a stranger's choosing.
        listed = [each for each in self._reviewers if each.key == signature.key]
        if not listed:
            policy = f"the policy at {ref}" if ref else "the policy"
            return replace(
                entry, flaw=f"{policy} lists no reviewer with its key, {fingerprint(signature.key)}"
            )
        if not fits(signature, approval):
            return replace(entry, flaw="its signature does not fit, so it was edited or copied after signing")
        if ref and any(each.retired for each in listed):
            return replace(entry, flaw=f"{listed[0].name} has retired, and {ref} does not hold it")
        # A repository cannot bring back the base's reviewer by listing the key, nor a retired one by a merge.
        is_of_base = signature.key in self._base_keys and (entry.is_of_base or not listed[0].retired)
        return replace(entry, reviewer=listed[0].name, is_of_base=is_of_base)
