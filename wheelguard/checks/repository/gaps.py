"""Each file that a commit lacks, with what the commit and the baseline have in its place."""

import functools
import posixpath
from collections.abc import Iterator

from wheelguard.behaviour.module_map import ModuleMap, is_command
from wheelguard.checks.family import Case
from wheelguard.repository.blobs import File, folded
from wheelguard.repository.clone import Clone
from wheelguard.repository.tree import Tree
from wheelguard.support.grouping import grouped


def lines_of(content: bytes) -> list[bytes]:
    return [line.rstrip() for line in content.splitlines()]


def _is_filled_in(line: bytes, was: bytes, version: bytes) -> bool:
    """Whether the version has taken the place of a part of the line."""
    before, found, after = line.partition(version)
    return bool(found) and was.startswith(before) and was.endswith(after)


def _folders(path: str) -> Iterator[str]:
    """The folders that a file lies in, the outermost first."""
    parts = path.split("/")
    return ("/".join(parts[:count]) for count in range(1, len(parts)))


def _foreign_folders(old: Tree) -> set[str]:
    """The baseline's folders of which its commit had nothing: built, vendored or in a submodule."""
    strange = {each.path for each in old.lacked if not old.counterpart(each)}
    files = (each for each in old.files if each.member.size)
    folders = grouped((folder, each.path in strange) for each in files for folder in _folders(each.path))
    return {folder for folder, are_strange in folders.items() if all(are_strange)}


class Gaps:
    """A release against its commit `new`, given the baseline's commit `old`."""

    def __init__(self, case: Case, clone: Clone, old: Tree | None, new: Tree) -> None:
        self.case, self.old, self.new = case, old, new
        self.limit = case.job.policy.limits.source_size
        self.python = {each.path for each in ModuleMap(case.release.facts, case.job.python).sources}
        self.foreign_folders = _foreign_folders(old) if old else set()
        self.earlier = {each.member.install_path: each for each in old.files} if old else {}
        self.lacked_earlier = {each.member.install_path for each in old.lacked} if old else set()
        self.by_path = {each.member.path: Gap(self, each) for each in new.lacked}
        wanted = (blob for gap in self.by_path.values() if gap.is_text for blob in (gap.blob, gap.old_blob))
        self.blobs = clone.read(set(filter(None, wanted)), self.limit)


class Gap:
    """One file that the commit lacks. Its texts have their line endings folded."""

    def __init__(self, whole: Gaps, file: File) -> None:
        self._whole, self.file, self.member = whole, file, file.member
        self.is_python = file.member.path in whole.python
        # A shell runs a command that is plain text, also with no `#!`.
        is_script = file.member.kind == "script" or (file.member.kind == "text" and is_command(file.member))
        self.is_script = is_script and not self.is_python
        is_text = self.is_python or file.member.kind in ("python", "script", "text")
        self.is_text = is_text and file.member.size <= whole.limit
        self._earlier = whole.earlier.get(file.member.install_path)
        self.was_lacked = file.member.install_path in whole.lacked_earlier
        # What the commit has in its place, and what the baseline's had if the baseline differed from that.
        self.blob = whole.new.counterpart(file)
        self.old_blob = None
        if whole.old and self._earlier and self.was_lacked:
            self.old_blob = whole.old.counterpart(self._earlier)

    @property
    def is_foreign(self) -> bool:
        """Whether it lies in a folder that the build fills from elsewhere."""
        whole, folders = self._whole, list(_folders(self.file.path))
        in_submodule = not whole.new.submodules.isdisjoint(map(posixpath.basename, folders[1:]))
        return not self.blob and (in_submodule or not whole.foreign_folders.isdisjoint(folders))

    def content(self) -> bytes:
        return folded(self._whole.case.release.read(self.member, self._whole.limit)) if self.is_text else b""

    def committed(self) -> bytes:
        return folded(self._whole.blobs.get(self.blob or "", b""))

    def _in_baseline(self) -> bytes:
        baseline, limit = self._whole.case.baseline, self._whole.limit
        if baseline and self._earlier and self._earlier.member.size <= limit:
            return folded(baseline.read(self._earlier.member, limit))
        return b""

    def reference(self) -> bytes:
        """What it is held against: the commit's version, and with none the baseline's."""
        return self.committed() if self.blob else self._in_baseline()

    @property
    def is_filled_in(self) -> bool:
        """Whether it is a text that differs only by the release's version."""
        version = self._whole.case.release.facts.version.encode()
        new, old = (
            lines_of(self.content()),
            lines_of(self.reference() if self.blob or self.was_lacked else b""),
        )
        pairs = zip(new, old, strict=False)
        is_alike = all(line == was or _is_filled_in(line, was, version) for line, was in pairs)
        return self.is_text and len(new) == len(old) and is_alike

    @functools.cached_property
    def _patch(self) -> tuple[set[bytes], set[bytes]]:
        """The lines that the baseline's build added to its commit's version, and those that it took away."""
        if not (self.is_text and self.old_blob in self._whole.blobs and self.old_blob):
            return set(), set()
        built, committed = set(lines_of(self._in_baseline())), set(lines_of(self._whole.blobs[self.old_blob]))
        return built - committed, committed - built

    @property
    def added_before(self) -> set[bytes]:
        return self._patch[0]

    @functools.cached_property
    def patched_lines(self) -> set[int]:
        """The numbers of the lines that the baseline's build added too."""
        added = self.added_before
        return (
            {at for at, line in enumerate(lines_of(self.content()), 1) if line in added} if added else set()
        )

    @functools.cached_property
    def is_known(self) -> bool:
        """Whether the baseline differed from its commit in just this way."""
        if not (self._earlier and self.was_lacked):
            return False
        if self.file.blobs & self._earlier.blobs and self.blob == self.old_blob:
            return True
        if not (self.is_text and self.blob):
            return False
        added, removed = self._patch
        kept = [each for each in lines_of(self.content()) if each not in added]
        return kept == [each for each in lines_of(self.committed()) if each not in removed]
