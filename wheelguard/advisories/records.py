"""One record as it bears on one project, and whether it covers a version."""

import functools
import re
from typing import Literal

from msgspec import Struct
from packaging.version import Version

from wheelguard.support.versions import parse_version

Event = Literal["introduced", "fixed", "last_affected", "limit"]
Range = tuple[tuple[Event, str], ...]
_ENDS = ("fixed", "last_affected")
_LOWEST = Version("0.dev0")
# At one version, a fix ends the span before it, and a last affected version the span that it starts.
_ORDER = {"fixed": 0, "introduced": 1, "last_affected": 2}


@functools.lru_cache(maxsize=1 << 14)
def _parsed(text: str) -> Version | None:
    return parse_version(text)


def placed(text: str) -> Version | None:
    """Where a version sorts. A local build sorts as its release, an odd one as its longest valid start."""
    text = text.strip().partition("+")[0][:100]
    ends = (len(text), *reversed([found.end() for found in re.finditer(r"\d+", text)]))
    return next(filter(None, (_parsed(text[:end]) for end in ends)), None)


def _pairs(events: Range) -> list[Range]:
    """Each start with the end after it, if written so. Sorted, spans that overlap would lose part."""
    pairs = [events[at : at + 2] for at in range(0, len(events), 2)]
    for (kind, start), *end in pairs:
        low, high = placed(start), placed(end[0][1] if end else start)
        if kind != "introduced" or (end and end[0][0] not in _ENDS) or not (low and high) or low > high:
            return [events]
    return pairs


def _covers(events: Range, version: Version) -> bool:
    """OSV's algorithm. A bound that cannot be placed is left out, so an unknown start is the very first."""
    bounds = [(_LOWEST if text == "0" else placed(text), kind) for kind, text in events]
    limits = [at for at, kind in bounds if kind == "limit"]
    if limits and all(at and at <= version for at in limits):
        return False
    is_covered = not any(at and kind == "introduced" for at, kind in bounds)
    for at, _, kind in sorted((at, _ORDER[kind], kind) for at, kind in bounds if at and kind != "limit"):
        if at < version or (at == version and kind != "last_affected"):
            is_covered = kind == "introduced"
    return is_covered


class Record(Struct, frozen=True, array_like=True, gc=False):
    """What is kept of a record that is not withdrawn."""

    id: str
    aliases: tuple[str, ...]
    summary: str
    severity: str | None
    # What calls it malware: its own id or CWE, the id of an alias, or only its text.
    malware: Literal["label", "alias", "text"] | None
    versions: tuple[str, ...]
    ranges: tuple[Range, ...]

    @property
    def fixes(self) -> list[str]:
        return [text for events in self.ranges for kind, text in events if kind == "fixed"]

    @property
    def has_no_start(self) -> bool:
        """Whether it reaches back to the first release, as records do when nobody looked for the start."""
        return any(("introduced", "0") in events for events in self.ranges)

    @property
    def is_for_whole_project(self) -> bool:
        return any(set(events) <= {("introduced", "0"), ("limit", "*")} for events in self.ranges)

    def lists(self, version: str) -> bool:
        wanted = {_parsed(version), _parsed(version.partition("+")[0])} - {None}
        return version in self.versions or any(_parsed(each) in wanted for each in self.versions)

    def spans(self, version: str) -> bool:
        """By its ranges alone. One with a bound that is no version gives way to a list of versions."""
        if (at := placed(version)) is None:
            return self.is_for_whole_project
        return any(
            _covers(span, at)
            for events in self.ranges
            if not self.versions or all(placed(text) for kind, text in events if kind != "limit")
            for span in _pairs(events)
        )

    def affects(self, version: str) -> bool:
        return self.spans(version) or self.lists(version)
