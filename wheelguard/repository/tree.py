"""One commit's files, and which of them stands for each file of a release."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence

from wheelguard.repository.blobs import File
from wheelguard.repository.clone import Clone
from wheelguard.repository.git import GitError

# A few small trees can stand for billions of files.
_MOST_FILES = 2_000_000


class Tree:
    """What a commit holds of a release. Content decides, so the layout of the repository does not matter."""

    def __init__(self, clone: Clone, commit: str, files: Sequence[File], tag: str | None = None) -> None:
        self.commit, self.tag, self.files = commit, tag, files
        self._blobs: dict[str, str] = {}
        # The last names of the submodules' folders.
        self.submodules: set[str] = set()
        self._links: set[str] = set()
        for count, row in enumerate(clone.git.rows("ls-tree", "-r", "-z", "--full-tree", commit, end=b"\0")):
            if count > _MOST_FILES:
                raise GitError(f"the commit {commit} has more than {_MOST_FILES:,} files")
            facts, _, path = row.partition("\t")
            mode, kind, blob = facts.split()
            if kind == "commit":
                self.submodules.add(posixpath.basename(path))
            elif mode == "120000":
                self._links.add(posixpath.basename(path))
            else:
                self._blobs[path] = blob
        self._paths: dict[str, list[str]] = defaultdict(list)
        self._endings: dict[str, list[str]] = defaultdict(list)
        wanted = {file.path for file in files}
        for path, blob in self._blobs.items():
            self._paths[blob].append(path)
            parts = path.split("/")
            for ending in wanted.intersection("/".join(parts[at:]) for at in range(len(parts))):
                self._endings[ending].append(path)
        self._folders = self._map_folders()
        self.lacked = [file for file in files if not self._holds(file)]

    def _map_folders(self) -> dict[str, str]:
        """Each folder of the release, and the repository's folder that most of its files come from."""
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for file in self.files:
            folder, name = posixpath.split(file.path)
            paths = [self._paths[blob] for blob in file.blobs if blob in self._paths]
            if len(paths) == 1 and len(paths[0]) == 1 and posixpath.basename(paths[0][0]) == name:
                votes[folder][posixpath.dirname(paths[0][0])] += 1
        return {folder: each.most_common(1)[0][0] for folder, each in votes.items()}

    def counterpart(self, file: File) -> str | None:
        """The blob that the commit has in the file's place."""
        folder, name = posixpath.split(file.path)
        path = posixpath.join(self._folders[folder], name) if folder in self._folders else ""
        if path not in self._blobs:
            path = min(self._endings.get(file.path, ()), key=len, default="")
        return self._blobs.get(path)

    def _holds(self, file: File) -> bool:
        """Another file of the commit, such as a release script, may not replace a module or become one."""
        if not any(blob in self._paths for blob in file.blobs):
            return False
        if file.member.kind not in ("python", "script"):
            return True
        if own := self.counterpart(file):
            return own in file.blobs
        return (
            not file.member.size or self.holds_by_name(file) or posixpath.basename(file.path) in self._links
        )

    def holds_by_name(self, file: File) -> bool:
        """Whether the commit has that content under that name, as a hook needs to be what it was meant as."""
        paths = (path for blob in file.blobs for path in self._paths.get(blob, ()))
        return posixpath.basename(file.path) in map(posixpath.basename, paths)

    @property
    def held(self) -> int:
        """How many of the files it holds, empty ones aside."""
        return sum(bool(each.member.size) for each in self.files) - sum(
            bool(each.member.size) for each in self.lacked
        )
