"""What a caller asks for, and how it hears of progress."""

import os
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

StrPath = str | os.PathLike[str]
StrPaths = StrPath | Iterable[StrPath]


def as_strings(given: StrPaths) -> tuple[str, ...]:
    """One string or path, or several, as a tuple. A lone string is not read letter by letter."""
    if isinstance(given, str | os.PathLike):
        return (os.fspath(given),)
    return tuple(os.fspath(each) for each in given)


class _Options(Struct, frozen=True):
    """Takes a path for a string, and a list or a lone value for a tuple. Every field needs a default."""

    def __post_init__(self) -> None:
        for name, default in zip(self.__struct_fields__, self.__struct_defaults__, strict=True):
            given = getattr(self, name)
            if isinstance(default, tuple):
                force_setattr(self, name, () if given is None else as_strings(given))
            elif isinstance(given, os.PathLike):
                force_setattr(self, name, os.fspath(given))


class IndexOptions(_Options, frozen=True, kw_only=True):
    """Where wheels come from. What is unset comes from the lock, then from pip's or uv's settings."""

    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    offline: bool = False
    cache_dir: str | None = None
    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None
    timeout: float | None = None
    retries: int | None = None


class TargetOptions(_Options, frozen=True, kw_only=True):
    """The interpreter and platform to choose wheels for. The default is this interpreter."""

    python: str | None = None
    platforms: tuple[str, ...] = ()
    python_version: str | None = None
    all_platforms: bool = False

    @property
    def interpreter(self) -> str | None:
        """The one that is named, or that a pipeline puts in the running one's place. None for that one."""
        return self.python or os.environ.get("WHEELGUARD_DEFAULT_PYTHON") or None


class LockSelection(_Options, frozen=True, kw_only=True):
    """The dependency groups and extras to take from a lock."""

    groups: tuple[str, ...] = ()
    no_groups: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    all_groups: bool = False
    all_extras: bool = False


# The fields of a request that name a file, a folder or a commit.
NAMING_FIELDS = (
    "env",
    "baseline",
    "since",
    "at",
    "policy",
    "policy_ref",
    "approvals",
    "trust_root",
    "advisories",
)


class Request(_Options, frozen=True, kw_only=True):
    """One run of the verifier."""

    targets: tuple[str, ...] = ()
    locks: tuple[str, ...] = ()
    env: str | None = None
    baseline: str | None = None
    since: str | None = None
    # The commit to read the locks from, in place of the working tree.
    at: str | None = None
    policy: str | None = None
    policy_ref: str | None = None
    approvals: str | None = None
    # An organisation's floor. WHEELGUARD_BASE_POLICY gives it too.
    base_policy: str | None = None
    shared_approvals: tuple[str, ...] = ()
    trust_root: str | None = None
    # OSV records, as a zip or a folder. The default is the copy that `advisories refresh` keeps.
    advisories: str | None = None
    # Git repositories to compare with, each as `[NAME=]PLACE`: a URL or a local clone.
    repositories: tuple[str, ...] = ()
    index: IndexOptions = IndexOptions()
    target: TargetOptions = TargetOptions()
    selection: LockSelection = LockSelection()
    # Analyse all the code of a wheel that has no baseline, not only its start-up hooks.
    all_code: bool = False
    # Lay the changes out for a reviewer, as `diff` does.
    review: bool = False
    # With `review`: leave no change out of the hunks, and shorten no line.
    uncut: bool = False
    # Keep the complete, unfolded patch as well.
    patch: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    # After `fetch` and `install` no installer is left to choose anything. `approve` reads any pinned commit.
    purpose: Literal["verify", "approve", "fetch", "install"] = "verify"


class Progress:
    """Shows nothing. Subclass it to draw a bar; any thread may call it."""

    def expect(self, wheels: int) -> None:
        """That many more wheels are to be checked."""

    def advance(self) -> None:
        """One wheel is done."""

    def downloaded(self, size: int) -> None:
        """That many more bytes have arrived."""
