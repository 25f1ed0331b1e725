"""Says why a reviewer need not read a change, when that can be proved."""

import posixpath
from collections.abc import Iterable

from wheelguard.compare.member_pairs import is_executable
from wheelguard.compare.review.metadata_order import in_order, same_requirements
from wheelguard.compare.review.substitutions import Substitutions, Swap
from wheelguard.model.changes import FileChange
from wheelguard.model.release import Member, ReleaseFacts

MOVED = "moved, with the same bytes"
RECORD = "compared by meaning: every hash was recomputed"


def _after(swaps: Iterable[Swap]) -> str:
    return "the same after " + ", ".join(f"{swap.old} → {swap.new}" for swap in swaps)


class FoldReasons:
    """Tells which changed files of one upgrade need no reading."""

    def __init__(self, old: ReleaseFacts, new: ReleaseFacts, changes: Iterable[FileChange]) -> None:
        self._old, self._new = old, new
        renames = (
            Swap(each.old_path, each.path) for each in changes if each.status == "renamed" and each.old_path
        )
        self._substitutions = Substitutions(Swap(old.version, new.version), renames)
        self._record_holds = not any(each.blocks for each in new.findings_of("record"))
        # In these a name is an instruction.
        self._never = {hook.path for hook in new.hooks} | {f"{new.dist_info}/entry_points.txt"}

    def reason(
        self, change: FileChange, old: Member, new: Member, texts: tuple[str, str] | None
    ) -> str | None:
        """Why the change needs no reading, or None. `texts` holds both contents, if they could be read."""
        if new.path in self._never or is_executable(old) != is_executable(new):
            return None
        if change.status == "renamed":
            return MOVED if old.sha256 == new.sha256 and _role(old) == _role(new) else None
        if new.path == f"{self._new.dist_info}/RECORD":
            return RECORD if self._record_holds else None
        if texts is None:
            return None
        if new.path == f"{self._new.dist_info}/METADATA":
            return self._metadata_reason(new, *texts)
        swaps = self._substitutions.explain(new, *texts)
        return _after(swaps) if swaps else None

    def _metadata_reason(self, member: Member, old_text: str, new_text: str) -> str | None:
        old, new = self._old.metadata, self._new.metadata
        if not (old and new and same_requirements(old, new)):
            return None
        before, after = in_order(old_text, old), in_order(new_text, new)
        if before is None or after is None:
            return None
        swaps = [] if before == after else self._substitutions.explain(member, before, after)
        if swaps is None:
            return None
        versions = Swap(*(side.headers.get("version", ("",))[0] for side in (old, new)))
        if versions.old != versions.new:
            swaps = sorted({*swaps, versions})
        return f"compared by meaning: {_after(swaps) if swaps else 'only order or spelling differs'}"


def _role(member: Member) -> tuple[str, bool]:
    """What decides whether a file runs: its suffix or a name such as `__init__.py`, and being importable."""
    name = posixpath.basename(member.path)
    return name if name.startswith("__") else posixpath.splitext(name)[1], member.site_path is None
