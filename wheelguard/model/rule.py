"""A rule's one declaration, from which findings, `explain` and the reference all come."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from wheelguard.model.findings import Evidence, Finding, Level, Place
from wheelguard.model.release import Fault
from wheelguard.support.credentials import redact
from wheelguard.support.inert import encodable


def _clean(text: str) -> str:
    return redact(encodable(text))


def _clean_optional(text: str | None) -> str | None:
    return None if text is None else _clean(text)


class Rule(Struct, frozen=True, kw_only=True):
    name: str
    level: Level
    # One sentence on what it finds.
    summary: str
    # Why that matters, and the cases that get a lower level.
    explanation: str
    # What to do next.
    advice: str

    @property
    def family(self) -> str:
        return self.name.partition("-")[0]

    def finding(
        self,
        subject: str,
        message: str,
        *,
        path: str | None = None,
        line: int | None = None,
        expected: str | None = None,
        observed: str | None = None,
        places: Iterable[Place] = (),
        level: Level | None = None,
        advice: str | None = None,
    ) -> Finding:
        evidence = Evidence(
            _clean_optional(path),
            line,
            _clean_optional(expected),
            _clean_optional(observed),
            tuple(Place(_clean(place.path), place.line, _clean(place.text)) for place in places),
        )
        advice = _clean(advice or self.advice)
        return Finding(self.name, level or self.level, _clean(subject), _clean(message), evidence, advice)


def findings_for(faults: Iterable[Fault], rules: Iterable[Rule], wheel: str) -> Iterator[Finding]:
    """Each fault as a finding of the rule that its kind names. One with no path concerns the whole wheel."""
    by_kind = {rule.name.partition("-")[2]: rule for rule in rules}
    for fault in faults:
        seen = fault.evidence
        yield by_kind[fault.kind].finding(
            seen.path or wheel,
            fault.message,
            path=seen.path,
            line=seen.line,
            expected=seen.expected,
            observed=seen.observed,
            places=seen.places,
        )
