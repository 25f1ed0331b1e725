"""What a policy would have said about a project's past releases."""

from msgspec import Struct

from wheelguard.model.findings import Level
from wheelguard.model.report import Report


class RuleHistory(Struct, frozen=True):
    """The releases in which one rule found something at one level, waived findings aside."""

    rule: str
    level: Level
    findings: int
    versions: tuple[str, ...]
    subjects: tuple[str, ...]


class Replay(Report, frozen=True, kw_only=True):
    """A report whose results run from the oldest release to the newest."""

    by_rule: tuple[RuleHistory, ...] = ()
