"""A repository on local disk: the user's own clone, or a small one that is kept in the cache."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path

from wheelguard.errors import IncompleteError
from wheelguard.index.cache import CLONES, Cache
from wheelguard.model.repository import RepositoryAccess
from wheelguard.repository.git import NO_NETWORK, Git, GitError
from wheelguard.support.credentials import without_credentials
from wheelguard.support.folders import one_writer_at_a_time
from wheelguard.support.git_places import remote_url
from wheelguard.support.grouping import grouped

# Written once a fetch is whole. It holds the default branch, and its time is the clone's.
_STAMP = "fetched"
_TAGS, _HEADS, _REMOTES = "refs/tags/", "refs/heads/", "refs/remotes/"
# Where bots and CI services keep copies of the proposals that anybody can make.
_PROPOSAL = re.compile(
    r"(?i)(?:pr|mr|pulls?|(?:pull|merge)-requests?|changes)[/-]\d+(?:/|$)|gh-readonly-queue/"
)
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap=")


class Clone:
    """A clone as it is. It is only read, and git may contact nobody for it."""

    # Whether it was brought up to date just now.
    is_current = False

    def __init__(self, folder: str, shown: str) -> None:
        self.git, self.shown = Git(folder, NO_NETWORK), shown

    @functools.cached_property
    def _refs(self) -> dict[str, str]:
        """Each tag and branch that leads to a commit. `refs/pull/` is never listed."""
        names = self.git.lines("for-each-ref", "--format=%(objectname) %(refname)", _TAGS, _HEADS, _REMOTES)
        commits = self.git.lines(
            "cat-file", "--batch-check", given=(f"{row.partition(' ')[0]}^{{commit}}" for row in names)
        )
        pairs = zip(names, map(str.split, commits), strict=True)
        return {row.partition(" ")[2]: answer[0] for row, answer in pairs if answer[1] == "commit"}

    def _below(self, prefix: str) -> dict[str, str]:
        return {name[len(prefix) :]: each for name, each in self._refs.items() if name.startswith(prefix)}

    @functools.cached_property
    def tags(self) -> dict[str, str]:
        return self._below(_TAGS)

    @functools.cached_property
    def _refspecs(self) -> dict[str, list[tuple[str, str]]]:
        """By remote, which of its refs are fetched and where they are put."""
        rows = self.git.rows("config", "--null", "--list", end=b"\0")
        found = filter(None, (re.fullmatch(r"remote\.(.+)\.fetch\n\+?(.+):(.+)", row) for row in rows))
        return grouped((each[1], (each[2], each[3])) for each in found)

    @functools.cached_property
    def _remote_name(self) -> str | None:
        """The remote that a working clone follows: origin, or the only one. None in a mirror."""
        names = [name for name, specs in self._refspecs.items() if any(_REMOTES in to for _, to in specs)]
        if len(names) > 1 and "origin" not in names:
            raise GitError("it has several remotes, and none is named origin")
        return "origin" if "origin" in names else next(iter(names), None)

    @functools.cached_property
    def branches(self) -> dict[str, str]:
        """In a working clone only the remote's count, since a local branch may be somebody's pull request."""
        prefix = f"{_REMOTES}{self._remote_name}/" if self._remote_name else _HEADS
        specs = (spec for each in self._refspecs.values() for spec in each)
        strange = [to for source, to in specs if not source.startswith(_HEADS) and source != to]
        return {
            name: commit
            for name, commit in self._below(prefix).items()
            if not (_PROPOSAL.match(name) or any(fnmatchcase(prefix + name, each) for each in strange))
        }

    @property
    def is_narrow(self) -> bool:
        """Whether it follows only some of its remote's branches, as after `--single-branch`."""
        sources = [source for source, _ in self._refspecs.get(self._remote_name or "", ())]
        return bool(sources) and f"{_HEADS}*" not in sources

    @functools.cached_property
    def head(self) -> str:
        """The tip of the default branch."""
        tips = self.branches or self.tags
        if not tips:
            raise GitError("it has no branch and no tag")
        names = ("HEAD", self._default_branch(), "main", "master", *tips)
        return next(tips[name] for name in names if name in tips)

    def _default_branch(self) -> str:
        with contextlib.suppress(GitError):
            return self.git.lines("symbolic-ref", "HEAD")[0].removeprefix(_HEADS)
        return ""

    @functools.cached_property
    def algorithm(self) -> str:
        """The hash that names its objects."""
        return "sha256" if len(self.head) == 64 else "sha1"

    @property
    def is_shallow(self) -> bool:
        return self.git.lines("rev-parse", "--is-shallow-repository") == ["true"]

    @property
    def fetch_times(self) -> list[float]:
        """When it was cloned, and when all its branches were fetched, as far as its files tell."""
        # Cloning writes the remote's HEAD, and nothing packs that. `git gc` writes packed-refs again.
        cloned = f"{_REMOTES}{self._remote_name}/HEAD" if self._remote_name else "packed-refs"
        files = [Path(self.git.folder, name) for name in (_STAMP, cloned)]
        fetched = Path(self.git.folder, "FETCH_HEAD")
        # A fetch of a pull request, or from a fork, lists no tip of the default branch.
        if fetched.is_file() and self.head.encode() in fetched.read_bytes():
            files.append(fetched)
        return [each.stat().st_mtime for each in files if each.is_file()]

    @functools.cached_property
    def as_of(self) -> datetime:
        """The last time at which it is known to have been up to date."""
        times, tips = self.fetch_times, [*self.branches.values(), *self.tags.values()]
        newest = ("rev-list", "--max-count=1", "--timestamp", "--stdin")
        times += (int(row.split()[0]) for row in self.git.lines(*newest, given=tips))
        return datetime.fromtimestamp(min(max(times), datetime.now(UTC).timestamp()), UTC)

    def _obtain(self, blobs: Collection[str]) -> None:
        """Makes sure of these blobs, where that is possible."""

    def read(self, blobs: Collection[str], limit: int) -> dict[str, bytes]:
        """The content of each of the blobs that has at most `limit` bytes."""
        if not blobs:
            return {}
        self._obtain(blobs)
        try:
            rows = [row.split() for row in self.git.lines("cat-file", "--batch-check", given=blobs)]
        except GitError:
            rows = []
        if len(rows) != len(blobs) or any(len(row) != 3 for row in rows):
            raise GitError("the clone lacks the content of the files that differ")
        sizes = {blob: int(size) for blob, _, size in rows if int(size) <= limit}
        answer, at, contents = b"".join(self.git.pieces("cat-file", "--batch", given=sizes)), 0, {}
        for blob, size in sizes.items():
            at = answer.index(b"\n", at) + 1
            contents[blob], at = answer[at : at + size], at + size + 1
        return contents


class CachedClone(Clone):
    """Commits and trees, and only the few blobs that were asked for. It holds neither URL nor password."""

    def __init__(self, url: str, access: RepositoryAccess) -> None:
        shown = without_credentials(url)
        name = hashlib.sha256(os.fsencode(shown)).hexdigest()
        cache = Cache(access.cache_dir)
        super().__init__(os.path.join(cache.folder, CLONES, name), shown)
        self._url, self._stamp = url, Path(self.git.folder, _STAMP)
        cache.note_use(str(self._stamp))
        self._remote = Git(
            self.git.folder,
            # Git then refuses what it allows only of a URL that the user typed, such as a local path.
            {} if access.place else {"GIT_PROTOCOL_FROM_USER": "0"},
            {
                "remote.origin.url": url,
                "http.lowSpeedLimit": "1",
                "http.lowSpeedTime": "120",
            },
        )
        if not access.offline or url.startswith("file:"):
            self._update()
        elif not self._stamp.exists():
            raise IncompleteError(f"The cache has no clone of {shown}.", "Run once without --offline.")

    @contextlib.contextmanager
    def _fetching(self) -> Iterator[None]:
        os.makedirs(self.git.folder, exist_ok=True)
        with one_writer_at_a_time(self.git.folder):
            # Nobody else is writing, so a killed git left these.
            for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
                for left in Path(self.git.folder).glob(pattern):
                    left.unlink()
            try:
                yield
            except GitError as error:
                raise GitError(error.cause.replace(self._url, self.shown)) from None

    def _update(self) -> None:
        with self._fetching():
            rows = [row.split() for row in self._remote.lines("ls-remote", "--symref", "origin", "HEAD")]
            if not self._stamp.exists():
                algorithm = "sha256" if any(len(row[0]) == 64 for row in rows) else "sha1"
                self.git.lines("init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}")
            own = (f"+{prefix}*:{prefix}*" for prefix in (_HEADS, _TAGS))
            self._remote.lines(*_FETCH, "--prune", "--update-shallow", "--filter=blob:none", "origin", *own)
            self._stamp.write_bytes(os.fsencode(next((row[1] for row in rows if row[0] == "ref:"), _HEADS)))
        self.is_current = True

    def _default_branch(self) -> str:
        return os.fsdecode(self._stamp.read_bytes()).removeprefix(_HEADS)

    def _obtain(self, blobs: Collection[str]) -> None:
        if self.is_current:
            quietly = ("-c", "fetch.negotiationAlgorithm=noop")
            with self._fetching():
                self._remote.lines(*quietly, *_FETCH, "--filter=blob:none", "--stdin", "origin", given=blobs)


def open_clone(place: str, access: RepositoryAccess) -> Clone:
    """The clone at that path, or the cache's clone of that URL, brought up to date unless offline."""
    if url := remote_url(place):
        return CachedClone(url, access)
    inner = os.path.join(place, ".git")
    return Clone(inner if os.path.exists(inner) else place, place)
