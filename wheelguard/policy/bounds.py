"""For each key of a policy, what it means to lower it. A test fails when a key has no row."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from wheelguard.model.policy import Limits
from wheelguard.model.provenance import Publisher
from wheelguard.support.names import matches, normalise

# From the floor's value and the repository's: the value in force, and the part that was asked for in vain.
Combine = Callable[[Any, Any], tuple[Any, Any]]


def _at_least(floor: Any, own: Any) -> tuple[Any, Any]:
    return (own, None) if own >= floor else (floor, own)


def _at_most(floor: Any, own: Any) -> tuple[Any, Any]:
    return (own, None) if own <= floor else (floor, own)


def _exactly(floor: Any, own: Any) -> tuple[Any, Any]:
    return floor, None if own == floor else own


def _switched_on(floor: bool | None, own: bool) -> tuple[Any, Any]:
    """Where the floor does not say, a `url` of its own may ask for the comparison."""
    return (own, None) if own or floor is False else (floor, own)


def _adding_up(floor: list[Any], own: list[Any]) -> tuple[Any, Any]:
    return [*floor, *(each for each in own if each not in floor)], None


def _covers(pattern: str, other: str) -> bool:
    # A `?` would match the other's `*`, which stands for more.
    is_comparable = "?" not in pattern or "*" not in other
    return normalise(pattern) == normalise(other) or (is_comparable and matches(other, [pattern]))


def _fewer_names(floor: list[str], own: list[str]) -> tuple[Any, Any]:
    beyond = [each for each in own if not any(_covers(pattern, each) for pattern in floor)]
    return (floor, beyond) if beyond else (own, None)


def _fewer_publishers(floor: list[Any], own: list[Any]) -> tuple[Any, Any]:
    """A pin that repeats one of the floor's and adds keys is narrower. No pin at all lets anyone sign."""

    def claims(table: object) -> set[object]:
        pin = msgspec.convert(table, Publisher)
        return {pin.kind, *pin.claims.items()}

    beyond = [each for each in own if floor and not any(claims(pin) <= claims(each) for pin in floor)]
    return (floor, beyond) if beyond else (own or floor, None)


def _both_lists(floor: list[str] | None, own: list[str]) -> tuple[Any, Any]:
    """Kinds and globs have no intersection to write down, so the check holds each file against both."""
    return own, [each for each in own if floor is not None and each not in floor] or None


class Bound(Struct, frozen=True):
    """How the floor binds one key."""

    combine: Combine
    # Takes the place of `combine` where the floor binds the key only because it could silence a rule.
    when_implied: Combine | None = None
    # The families whose every rule it can silence. A single rule names the keys itself.
    silences: tuple[str, ...] = ()
    # Who may accept an error of its rules: an approval by the `repository`, one by the `base`, or `nobody`.
    approver: str = "base"
    # Whether an empty or false value asks for something, as an empty list of exceptions does.
    binds_when_empty: bool = False


BOUNDS: dict[str, Bound] = {
    "require": Bound(_adding_up),
    # It also makes a note of an entering package's native code, but not where a floor gives that a level.
    "dependencies.allow": Bound(_fewer_names, approver="repository", binds_when_empty=True),
    "dependencies.deny": Bound(_adding_up, approver="nobody"),
    "dependencies.extras": Bound(_adding_up),
    "dependencies.sdists": Bound(_fewer_names, binds_when_empty=True),
    "dependencies.urls": Bound(_fewer_names, binds_when_empty=True),
    "releases.minimum-age-days": Bound(_at_least),
    "releases.pre-releases": Bound(_at_most, binds_when_empty=True),
    "releases.excuse-fixes": Bound(_at_most, binds_when_empty=True),
    "advisories.maximum-age-days": Bound(_at_most),
    "advisories.private": Bound(_at_most, binds_when_empty=True),
    "files.deny": Bound(_adding_up, approver="nobody"),
    "files.allow": Bound(_both_lists, binds_when_empty=True),
    "provenance.require": Bound(_at_least),
    "provenance.publishers": Bound(_fewer_publishers),
    "repository.compare": Bound(_switched_on),
    # Any other repository could be made to hold the release.
    "repository.url": Bound(_exactly),
    **{f"limits.{name}": Bound(_at_most) for name in Limits.__struct_encode_fields__},
    # Raised, it lets more in. Lowered, it keeps code from being read.
    "limits.source-size": Bound(_exactly, when_implied=_at_least, silences=("code", "exposure")),
}
# What is not a setting of a package, and is dealt with by `Floor` itself.
HANDLED_APART = ("version", "extends", "packages", "rules", "waivers", "reviewers", "approvable")
