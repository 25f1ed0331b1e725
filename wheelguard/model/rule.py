"""A rule's one declaration, from which findings, `explain` and the reference all come."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict, Unpack

from msgspec import Struct

from wheelguard.model.findings import Evidence, Finding, Level, Place
from wheelguard.model.lock import Pin
from wheelguard.support.inert import encodable


def _text(value: object) -> str | None:
    return None if value is None else encodable(str(value))


class Details(TypedDict, total=False):
    """The keywords of `Rule.finding` that do not say where the finding stands."""

    expected: object
    observed: object
    places: Iterable[Place]
    level: Level | None
    advice: str | None


class Rule(Struct, frozen=True, kw_only=True):
    """One kind of finding: its default level, its wording, and what may excuse it."""

    name: str
    level: Level = "error"
    # One sentence on what it finds.
    summary: str
    # Why that matters, and the cases that get a lower level.
    explanation: str
    # What to do next.
    advice: str
    # Why no approval covers it, if none does.
    beyond_review: str | None = None
    # An index or a record takes the release for malware, which reports tell before all else.
    means_malware: bool = False
    # The file is at odds with itself. A waiver must name its sha256, and no report suggests approving it.
    is_damage: bool = False
    # An approval records the line too. A release's lines last as long as its bytes, while a lock's move.
    approved_by_line: bool = False
    # The rules under whose names the same thing may have been approved.
    also_approved_as: tuple["Rule", ...] = ()
    # It is about a release and not its bytes, so an approval holds for the lock's wheels of other platforms.
    concerns_release: bool = False
    # There, the subjects in which this pattern is found stand for one another.
    platform_subjects: str | None = None
    # A waiver's `subject` is then compared as a project's name.
    subject_is_project: bool = False
    # The evidence's `observed` lists the subject's other names, and a waiver may give any of them.
    subject_has_aliases: bool = False
    # The policy's keys that it enforces. A floor that sets one holds it too, lest `off` undo that.
    enforces: tuple[str, ...] = ()
    # The keys that can silence it. A floor that holds the rule binds them at their defaults.
    silenced_by: tuple[str, ...] = ()
    # Why a floor holds it unasked: with it off, a repository could get round the floor's other rules.
    under_floor: Literal["attempt", "unread-code", "unread-source", "other-content"] | None = None
    # Installing the lock again puts it right.
    mended_by_install: bool = False
    # What the evidence quotes, which decides how a report shows it.
    quotes: Literal["code", "requirement", "digest"] | None = None
    # The evidence's path and line are the baseline's.
    cites_baseline: bool = False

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
        expected: object = None,
        observed: object = None,
        places: Iterable[Place] = (),
        level: Level | None = None,
        advice: str | None = None,
    ) -> Finding:
        """A finding of this rule. `level` and `advice` replace the defaults."""
        evidence = Evidence(
            _text(path),
            line,
            _text(expected),
            _text(observed),
            tuple(Place(encodable(place.path), place.line, encodable(place.text)) for place in places),
        )
        advice = encodable(advice or self.advice)
        return Finding(
            self.name, level or self.level, encodable(subject), encodable(message), evidence, advice
        )

    def found(
        self, message: str, path: str | None = None, *, line: int | None = None, **details: Unpack[Details]
    ) -> Finding:
        """A finding whose subject is the file at `path`. With none, `open_wheel` makes it the archive."""
        return self.finding(path or "", message, path=path, line=line, **details)

    def at_pin(self, pin: Pin, message: str, **details: Unpack[Details]) -> Finding:
        """A finding whose subject is a package, placed on its line of the lock."""
        return self.finding(pin.name, message, path=pin.location.path, line=pin.location.line, **details)


def rules_in(*namespaces: Mapping[str, object]) -> tuple[Rule, ...]:
    """The rules that modules declare, in order. Pass `globals()` or `vars(module)`."""
    return tuple(each for names in namespaces for each in names.values() if isinstance(each, Rule))


class Catalogue(Struct, frozen=True):
    """Every check's name, in the order of a report, and every rule by its name."""

    checks: tuple[str, ...]
    rules: dict[str, Rule]
    # The checks that a result lists only if its release is one to be built.
    for_sources: frozenset[str] = frozenset()

    def rule_of(self, finding: Finding) -> Rule:
        """The finding's rule. One that a caller made up gets a rule with no traits."""
        return self.rules.get(finding.rule) or Rule(
            name=finding.rule,
            level=finding.level,
            summary=finding.rule,
            explanation="",
            advice=finding.advice,
        )
