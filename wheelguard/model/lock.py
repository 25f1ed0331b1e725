"""A lock file's content, whatever its format."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

# Collisions can be made for these, so a match proves too little.
_WEAK_ALGORITHMS = ("md5:", "sha1:")


def strong(hashes: Iterable[str]) -> tuple[str, ...]:
    return tuple(each for each in hashes if not each.startswith(_WEAK_ALGORITHMS))


class Location(Struct, frozen=True):
    """A line of the user's lock file."""

    path: str
    line: int | None


class LockedFile(Struct, frozen=True):
    """A file that a lock names. `url` may be a `file:` URL, and may hold credentials."""

    filename: str
    url: str | None
    hashes: tuple[str, ...]


class Pin(Struct, frozen=True, kw_only=True):
    """One package of a lock."""

    name: str
    version: str | None
    location: Location
    # `project` is the user's own editable or workspace entry.
    source: Literal["index", "url", "vcs", "path", "project"] = "index"
    # The index that the lock binds it to, or the URL, repository or path. It may hold credentials.
    origin: str | None = None
    # The full id of the git commit that it is pinned to, which then ends `origin` too.
    commit: str | None = None
    # The folder of a repository or an archive that holds the project.
    subdirectory: str = ""
    # Whether that index is a plain folder or page of files, as with --find-links.
    origin_is_flat: bool = False
    # Tells a package's forks apart. It may admit more platforms than install the pin.
    marker: str | None = None
    # By the standard the target does not install it. It is checked because some installer may.
    in_doubt: bool = False
    extras: tuple[str, ...] = ()
    # Every accepted digest, as `algorithm:hex` in lower case.
    hashes: tuple[str, ...] = ()
    files: tuple[LockedFile, ...] = ()
    # The packages that the lock says need it.
    required_by: tuple[str, ...] = ()
    # pylock.toml's `attestation-identities`, as written.
    attestation_identities: tuple[dict[str, str], ...] = ()

    @property
    def label(self) -> str:
        """Its name and version, for a message."""
        return f"{self.name} {self.version}" if self.version else self.name

    def hashes_of(self, filename: str | None) -> tuple[str, ...]:
        """The file's own digests if the lock names it, else all that the pin accepts."""
        return next((file.hashes for file in self.files if file.filename == filename), self.hashes)


def by_name(pins: Iterable[Pin]) -> dict[str, list[Pin]]:
    """Forks, several locks and extras that conflict can all pin one name twice."""
    grouped: dict[str, list[Pin]] = {}
    for pin in pins:
        grouped.setdefault(pin.name, []).append(pin)
    return grouped


class LeftOut(Struct, frozen=True):
    """A pin that the run does not check: another platform's, an unselected group's, or the project's own."""

    pin: Pin
    reason: str


class Staleness(Struct, frozen=True):
    """One way in which a lock no longer stands for its project."""

    # A package, a setting or the project file.
    subject: str
    message: str
    path: str
    # What locks the project again.
    command: str
    # The lock's tool then stops, or takes the same releases from a mirror.
    is_harmless: bool = False
    # What to do, where the command is not enough.
    advice: str | None = None


class Lock(Struct, frozen=True, kw_only=True):
    """The pins of one lock or of several, and the indexes that they name."""

    path: str
    format: str
    # What the target installs with the selected groups and extras. With no one target, a name may repeat.
    pins: tuple[Pin, ...]
    left_out: tuple[LeftOut, ...] = ()
    # What the lock offers for selection.
    groups: frozenset[str] = frozenset()
    extras: frozenset[str] = frozenset()
    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    # The packages that the lock tells pip to build from source, with --no-binary.
    built_from_source: frozenset[str] = frozenset()
    # Those that it tells pip never to build, with --only-binary.
    never_built: frozenset[str] = frozenset()
    # The Python that its tool makes the environment with, as `3.12`, where it names just one.
    python: str | None = None
    stale: tuple[Staleness, ...] = ()
    # The requirements files among them that lack hashes, so that an installer adds whatever else is required.
    open_ended: tuple[str, ...] = ()


class PackageChange(Struct, frozen=True):
    """A package that enters, leaves or changes in a lock, and what requires it."""

    name: str
    change: Literal["added", "removed", "upgraded", "downgraded", "changed"]
    old: str | None
    new: str | None
    required_by: tuple[str, ...] = ()
