"""What an installer needs in order to build verified sdists and commits."""

import gzip
import os
import posixpath
import shlex
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelguard.checks.opening_source import open_source
from wheelguard.handover.verified_files import Verified
from wheelguard.index.digests import sha256_of
from wheelguard.policy.loading import Policy
from wheelguard.support.wording import listed
from wheelguard.wheel.names import split_filename

BUILD_LOCK = "build-requirements.txt"


class BuildNeeds:
    """The projects that the sources' builds ask for in their settings."""

    def __init__(self, sources: Sequence[Verified], policy: Policy, python: str) -> None:
        self._needs = [(source.name, *need) for source in sources for need in _needs_of(source, policy)]
        self._python = python

    def lacking(self, verified: Sequence[Verified]) -> str | None:
        """Says which of them no verified wheel can supply."""
        at_hand = {each.name for each in verified if each.is_wheel}
        missing = {
            (source, name) for source, name, _, is_sure in self._needs if is_sure and name not in at_hand
        }
        if not missing:
            return None
        sources, names = (listed(sorted(set(each))) for each in zip(*missing, strict=True))
        return f"Building {sources} needs {names}, and a build gets only verified wheels."

    @property
    def how_to_lock(self) -> str:
        listing = ["printf", r"%s\n", *sorted({text for _, _, text, _ in self._needs})]
        compiling = ["uv", "pip", "compile", "-", "--generate-hashes", "--only-binary", ":all:"]
        compiling += ["--python", self._python, "-o", BUILD_LOCK]
        command = f"{shlex.join(listing)} | {shlex.join(compiling)}"
        return f"Lock the build requirements with `{command}`, and name that file with --build-requirements."


def _needs_of(source: Verified, policy: Policy) -> Iterator[tuple[str, str, bool]]:
    """Each name, its requirement, and whether every target needs it."""
    file, limits = source.file, policy.for_package(source.name).limits
    name = split_filename(file.filename)
    with open_source(file.path, limits, file.filename, name, file.subdirectory) as opened:
        build = opened.facts.build
    if build:
        yield from ((each.name, each.text, not each.marker) for each in build.requirements if not each.url)
        if build.backend.startswith("setuptools.") and not build.backend_files:
            # Older releases of setuptools ask for wheel once they run.
            yield from (("setuptools", "setuptools", True), ("wheel", "wheel", False))


def as_sdist(commit: Verified, staged: Path) -> tuple[Path, str]:
    """The archive of a commit in a form that every installer takes, and its sha256.

    It has no tags to tell a version by, so it gets the PKG-INFO that backends then fall back on.
    """
    stated = tarfile.TarInfo(posixpath.join(str(commit.file.commit), commit.file.subdirectory, "PKG-INFO"))
    with tarfile.open(staged, "r:") as archive:
        is_stated, stated.mtime = stated.name in archive.getnames(), archive.getmembers()[0].mtime
    # uv takes a long run of empty blocks for data after the end.
    os.truncate(staged, archive.offset + 2 * tarfile.BLOCKSIZE)
    # Its name must state no version, or uv holds the build to that.
    packed = staged.parent.with_name(f"{commit.sha256}.tar.gz")
    with gzip.open(packed, "xb", compresslevel=1) as output, staged.open("rb") as content:
        if commit.version and not is_stated:
            text = f"Metadata-Version: 2.1\nName: {commit.name}\nVersion: {commit.version}\n".encode()
            stated.size = len(text)
            output.write(stated.tobuf() + text + bytes(-len(text) % tarfile.BLOCKSIZE))
        shutil.copyfileobj(content, output)
    staged.unlink()
    return packed, sha256_of(str(packed))
