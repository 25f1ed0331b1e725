"""What an environment holds, and what it should hold."""

from typing import Literal

from msgspec import Struct

from wheelguard.support.versions import same_version


class Installed(Struct, frozen=True, kw_only=True):
    """A distribution in an environment."""

    name: str
    version: str | None
    # The absolute path of its .dist-info or .egg-info.
    info: str
    # The tags of the wheel that it came from.
    tags: frozenset[str] = frozenset()
    editable: bool = False

    def is_version(self, version: str | None) -> bool:
        """Whether it has a pin's version. A pin to a repository or a URL may state none."""
        return version is None or same_version(self.version or "", version)


class Shipped(Struct, frozen=True, gc=False):
    """A file of a wheel, by the folder that it installs to."""

    scheme: Literal["site", "scripts", "headers", "data"]
    path: str
    sha256: str
    # For a script whose `#!python` line the installer rewrites: the digest of the lines after it.
    body_sha256: str | None = None


class WheelContents(Struct, frozen=True, kw_only=True):
    """What installing a wheel should leave on disk."""

    files: tuple[Shipped, ...]
    # Each command that the installer generates, with its `module:function`.
    commands: dict[str, str]


class Claim(Struct, frozen=True):
    """A distribution, and the locked wheel that it should equal. With none, its RECORD has the last word."""

    installed: Installed
    wheel: WheelContents | None = None
