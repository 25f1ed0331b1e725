"""An audit of a mirror: the lines of its JSON Lines file, and its totals."""

from typing import Literal

from msgspec import Struct

from wheelguard.model.findings import Verdict
from wheelguard.model.report import EXIT_CODES, PolicyIdentity, Result, Tool


class AuditHeader(Struct, frozen=True, kw_only=True, tag_field="type", tag="audit"):
    """The first line. An audit resumes only if all of this is unchanged."""

    schema_version: Literal[1] = 1
    tool: Tool
    policy: PolicyIdentity
    sources: tuple[str, ...]
    # A digest of whatever else decides a result, such as the approvals and the trust root.
    settings: str


class AuditResult(Result, frozen=True, kw_only=True, tag_field="type", tag="result"):
    """One wheel, as in the JSON report, and where it was found."""

    source: str
    # Changes when the file does: its size and times, or its digest on an index.
    stamp: str


class AuditSummary(Struct, frozen=True, kw_only=True, tag_field="type", tag="summary"):
    """The last line. A file that lacks it holds an interrupted audit."""

    verdict: Verdict
    wheels: dict[Verdict, int]
    # How many of them an earlier, interrupted run had checked.
    resumed: int
    # For each rule, the number of wheels in which it is an error that stands.
    errors: dict[str, int]
    # The first few folders or projects that could not be listed, and how many there were.
    problems: tuple[str, ...]
    problem_count: int

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]
