"""What `watch` remembers between runs: what it has told already. No verdict is ever taken from it."""

import os
from datetime import date, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from packaging.version import Version

from wheelguard.errors import IncompleteError, UsageError, describe
from wheelguard.support.atomic import write_atomically
from wheelguard.support.user_files import read_user_text

_FORMAT = 1
_START_AGAIN = "Check the path. To start again, delete the file."

# These reach the cache's paths and the commands that a reviewer pastes.
_Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
_Word = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+!-]{0,249}\Z")]


class Judged(Struct, kw_only=True, omit_defaults=True):
    """A release that was reported. One that could not be checked has no such record."""

    verdict: Literal["pass", "fail"]
    since: date
    # Each examined file's sha256. None where the index's answer was itself the error.
    files: dict[_Word, _Sha256 | None]
    baseline: _Word | None = None
    errors: tuple[str, ...] = ()
    # The digest of the policy that it failed, and when time alone may change the answer.
    policy: str = ""
    retry_at: Annotated[datetime, Meta(tz=True)] | None = None
    waits: bool = False


class PinFiles(Struct, kw_only=True, omit_defaults=True):
    """The files of a pinned version, each with the digest that it was first listed with, if any."""

    first: dict[_Word, str]
    added: dict[_Word, str] = {}


class Told(Struct, frozen=True, kw_only=True):
    """A finding on a release in use, which was reported and still holds."""

    version: _Word | None
    rule: _Word
    blocks: bool
    since: date


class Memory(Struct, kw_only=True, omit_defaults=True):
    """All that is remembered of one project."""

    # Where its baselines come from. None until an index has listed it.
    baselines: Literal["pin", "approval", "passed"] | None = None
    # With `passed`: the newest release that is older than the watch.
    start: _Word | None = None
    judged: dict[_Word, Judged] = {}
    left_out: list[_Word] = []
    pins: dict[_Word, PinFiles] = {}
    told: dict[str, Told] = {}

    def __post_init__(self) -> None:
        for each in filter(None, (*self.judged, *(each.version for each in self.told.values()))):
            Version(each)


class _Header(Struct):
    wheelguard_watch: int


class _State(_Header):
    projects: dict[str, Memory]


def load_state(path: str) -> dict[str, Memory]:
    """Empty if the file is missing or blank. Any other file is a UsageError, so as not to replace it."""
    text = read_user_text(path, "state file") if os.path.exists(path) else ""
    if not text.strip():
        return {}
    try:
        if (version := msgspec.json.decode(text, type=_Header).wheelguard_watch) != _FORMAT:
            raise UsageError(
                f"The state file {path} has format {version}, and this wheelguard reads format {_FORMAT}.",
                "Upgrade wheelguard, or name another file.",
            )
        return msgspec.json.decode(text, type=_State).projects
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged, or is no state of `watch`: {error}.", _START_AGAIN) from None


def save_state(path: str, projects: dict[str, Memory]) -> None:
    """The same knowledge gives the same bytes, so a state that is kept in git changes only with news."""
    data = msgspec.json.format(
        msgspec.json.encode(_State(_FORMAT, projects), order="deterministic"), indent=1
    )
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        write_atomically(path, data + b"\n")
    except OSError as error:
        raise IncompleteError(
            f"The state could not be saved, so the next run will report the same. {describe(error)}",
            "Free space, or choose another path.",
        ) from None
