"""What a rule found, and whether a check ran."""

from typing import Literal, get_args

from msgspec import UNSET, Struct, UnsetType

Level = Literal["error", "warning", "note"]
Verdict = Literal["pass", "fail", "incomplete"]
Trust = Literal["lock-hash", "baseline", "approval", "publisher"]

LEVELS: tuple[Level, ...] = get_args(Level)


class Place(Struct, frozen=True):
    """A further place that bears on a finding: a step in a chain of calls, or another occurrence."""

    path: str
    line: int | None
    text: str


class Evidence(Struct, frozen=True):
    """Where a finding stands. `path` is a member's name in the archive, or a file of the user's."""

    path: str | None = None
    line: int | None = None
    expected: str | None = None
    observed: str | None = None
    places: tuple[Place, ...] = ()


class Finding(Struct, frozen=True):
    """One thing that a rule found. `waived` holds the reason when a waiver or an approval covers it."""

    rule: str
    level: Level
    subject: str
    message: str
    evidence: Evidence
    advice: str
    waived: str | None = None
    # Only where a signed approval covers it: the reviewer's name in the policy.
    approved_by: str | UnsetType = UNSET
    # Only on an error that the repository cannot accept by itself: what it takes from the floor's owners.
    needs_base: Literal["approval", "waiver"] | UnsetType = UNSET

    @property
    def blocks(self) -> bool:
        return self.level == "error" and self.waived is None


class Check(Struct, frozen=True):
    """Whether a family of rules ran, had no input (skipped) or could not finish (failed)."""

    status: Literal["ran", "skipped", "failed"]
    detail: str
