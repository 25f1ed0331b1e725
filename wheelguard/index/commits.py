"""Fetches a pinned git commit as a tar archive, which is then read like an sdist.

The archive is written here from git's objects, so its digest is the same on every machine. Nothing is
checked out, so no hook, filter or attribute of the repository takes effect.
"""

import contextlib
import hashlib
import subprocess
import tarfile
from collections.abc import Iterator
from typing import IO, NamedTuple

from wheelguard.index.address import is_local, public
from wheelguard.index.client import Session
from wheelguard.index.failures import UnavailableError, too_large
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Pin
from wheelguard.model.policy import Limits
from wheelguard.support.commit_names import SUBMODULE_MARK, commit_archive_name
from wheelguard.support.folders import scratch_folder
from wheelguard.support.git import GIT, complaint, environment_apart

_FETCH_SECONDS = 600
_PIECE = 1 << 20
_LONGEST_PATH = 4096
_LINK, _SUBMODULE = 0o120000, 0o160000
# A ZIP, and so a wheel that is built from these files, has no date before 1980.
_DATE = 946684800
# So that a ZIP among the last files is too far from the end to make the archive one too.
_END = bytes(130 * tarfile.BLOCKSIZE)


class _File(NamedTuple):
    mode: int
    id: bytes
    size: int
    path: str


class _Clone:
    """An empty repository, into which one commit is fetched."""

    def __init__(self, folder: str, address: str, commit: str) -> None:
        self._command, self._address, self.commit = [*GIT, f"--git-dir={folder}"], address, commit
        self._environment = environment_apart()
        self._environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}

    def failure(self, why: str) -> UnavailableError:
        cause = f"Cannot get the commit {self.commit} from {public(self._address)}: {why}."
        return UnavailableError(cause, "Check that `git fetch` can get it from here.")

    def _run(self, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[bytes]:
        try:
            done = subprocess.run(
                [*self._command, *arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_FETCH_SECONDS,
            )
        except OSError as error:
            raise self.failure(f"git cannot be run ({error.strerror})") from None
        except subprocess.TimeoutExpired:
            raise self.failure(f"git took more than {_FETCH_SECONDS} s") from None
        if check and done.returncode:
            raise self.failure(complaint(done).replace(self._address, public(self._address)))
        return done

    def _start(self, *arguments: str) -> subprocess.Popen[bytes]:
        pipe, command = subprocess.PIPE, [*self._command, *arguments]
        return subprocess.Popen(
            command, env=self._environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )

    def fetch(self) -> None:
        self._run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
        if self._run("ls-remote", "--", self._address, self.commit).stdout:
            raise self.failure("a branch or a tag has that id for its name, and pip would take that")
        fetch = ("-c", "gc.auto=0", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
        if self._run(*fetch, "--depth=1", "--", self._address, self.commit, check=False).returncode:
            # Some servers give out only whole branches.
            self._run(*fetch, "--", self._address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        if self._run("rev-parse", "--verify", "--quiet", f"{self.commit}^{{commit}}", check=False).returncode:
            raise self.failure("the repository has no such commit")

    def files(self, limits: Limits) -> list[_File]:
        """It is read as it comes, since a few small trees can stand for billions of files."""
        files, rest, size = [], b"", 0
        with self._start("ls-tree", "-r", "-z", "--long", self.commit) as git:
            while git.stdout and (piece := git.stdout.read(_PIECE)):
                *rows, rest = (rest + piece).split(b"\0")
                for facts, _, path in (row.partition(b"\t") for row in rows):
                    mode, _, blob, length = facts.split()
                    name = path.decode("utf-8", "surrogateescape")
                    files.append(_File(int(mode, 8), blob, int(length) if length.isdigit() else 0, name))
                    size += files[-1].size
                if len(files) > limits.members:
                    raise self.failure(f"it has more files than limits.members, {limits.members:,}")
                if max(map(len, (rest, *rows))) > _LONGEST_PATH:
                    raise self.failure(f"a path in it is longer than {_LONGEST_PATH:,} bytes")
                if size > limits.inflated_size:
                    raise too_large(f"The commit {self.commit}", limits.inflated_size, "inflated-size")
        if git.returncode:
            raise self.failure("git cannot list its files")
        return files

    def archive(self, limits: Limits, subdirectory: str) -> Iterator[bytes]:
        """The digest covers the commit's id, which names the top folder, and which folder is the project."""
        yield tarfile.TarInfo.create_pax_global_header({"comment": f"{self.commit} {subdirectory}"})
        files = self.files(limits)
        with self._start("cat-file", "--batch") as git:
            assert git.stdin
            assert git.stdout
            for file in files:
                header = tarfile.TarInfo(f"{self.commit}/{file.path}")
                header.mtime, header.mode, header.size = (
                    _DATE,
                    0o755 if file.mode & 0o100 else 0o644,
                    file.size,
                )
                content = self._content(file, git.stdin, git.stdout)
                if file.mode == _SUBMODULE:
                    header.name += f"/{SUBMODULE_MARK}"
                    header.size, content = len(file.id), iter([file.id])
                elif file.mode == _LINK and file.size <= _LONGEST_PATH:
                    header.type, header.size = tarfile.SYMTYPE, 0
                    header.linkname = b"".join(content).decode("utf-8", "surrogateescape")
                yield header.tobuf(tarfile.PAX_FORMAT, "utf-8")
                yield from content
                yield bytes(-header.size % tarfile.BLOCKSIZE)
        yield _END

    def _content(self, file: _File, ask: IO[bytes], answer: IO[bytes]) -> Iterator[bytes]:
        ask.write(file.id + b"\n")
        ask.flush()
        if answer.readline().split() != [file.id, b"blob", b"%d" % file.size]:
            raise self.failure(f"git cannot read {file.path}")
        yield from (answer.read(min(_PIECE, file.size - at)) for at in range(0, file.size, _PIECE))
        if answer.read(1) != b"\n":
            raise self.failure(f"git cannot read {file.path}")


def fetch_commit(pin: Pin, client: Session, limits: Limits, approved: tuple[str, ...]) -> WheelFile | None:
    """The archive of the pin's commit. None if the run is offline and the cache lacks it.

    The cache cannot prove what a commit holds. So it answers only offline, or for an `approved` digest.
    """
    assert pin.commit
    # Some locks keep the branch that was asked for before the commit.
    site, _, path = (pin.origin or "").rpartition("@")[0].partition("://")
    host, slash, path = path.partition("/")
    address = f"{site}://{host}{slash}{path.partition('@')[0]}" if slash else site
    cache, filename = client.cache, commit_archive_name(pin.name, pin.version, pin.commit)
    key = (filename, pin.subdirectory)
    is_offline = client.offline and not is_local(address)
    noted = (f"sha256:{(cache.load('commits', key) or b'').decode(errors='replace')}",)
    found = cache.find(pin.name, filename, (), noted) if is_offline or noted[0] in approved else None
    if not (found or is_offline):
        with contextlib.ExitStack() as stack:
            clone = _Clone(stack.enter_context(scratch_folder()), address, pin.commit)
            clone.fetch()
            scratch, digest = stack.enter_context(cache.scratch()), hashlib.sha256()
            for piece in clone.archive(limits, pin.subdirectory):
                digest.update(piece)
                scratch.write(piece)
            found = cache.path_for(pin.name, digest.hexdigest(), filename), digest.hexdigest()
            scratch.publish(found[0])
        cache.save("commits", key, found[1].encode())
    return WheelFile(path=found[0], filename=filename, sha256=found[1], commit=pin.commit) if found else None
