"""What the gate has decided: as log lines, for its page, and as a report."""

import sys
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.gate.recent import Recent
from wheelguard.gate.verdicts import Judgement
from wheelguard.model.report import Attachment, NotChecked, Report

Log = Callable[[Mapping[str, object]], None]

_MOST_PASSED_BYTES = 64 << 20
_MOST_REFUSED_BYTES = 16 << 20
_MOST_WITHHELD = 10_000
_MOST_PROBLEMS = 100


class Refused(Struct, frozen=True):
    judgement: Judgement
    last: datetime
    times: int


class Withheld(Struct, frozen=True):
    """A release that unpinned installs pass over. `filename` is the file that stands for it."""

    name: str
    version: str
    filename: str
    rule: str
    reason: str
    command: str | None


class Journal:
    """Thread-safe, and bounded: it forgets what happened longest ago."""

    def __init__(self, log: Log | None) -> None:
        self._log = log
        self._passed: Recent[Judgement] = Recent(_MOST_PASSED_BYTES)
        self._refused: Recent[Refused] = Recent(_MOST_REFUSED_BYTES)
        self._withheld: Recent[Sequence[Withheld]] = Recent(_MOST_WITHHELD)
        self._problems: Recent[str] = Recent(_MOST_PROBLEMS)

    def log(self, event: str, **fields: object) -> None:
        if self._log:
            time = datetime.now(UTC).isoformat(timespec="milliseconds")
            self._log({"time": time, "event": event} | {k: v for k, v in fields.items() if v is not None})

    def log_judgement(self, event: str, judgement: Judgement, **more: object) -> None:
        self.log(
            event,
            name=judgement.name,
            version=judgement.version,
            filename=judgement.filename,
            sha256=judgement.sha256,
            baseline=judgement.baseline,
            verdict=judgement.verdict,
            rules=judgement.rules or None,
            reason=judgement.reason or None,
            **more,
        )

    def decided(self, judgement: Judgement, **more: object) -> None:
        """A client asked for the file, and gets it if it passed."""
        filename, weight = judgement.filename, sys.getsizeof(judgement.document) + 1024
        self._problems.drop(filename)
        if judgement.verdict == "pass":
            self._refused.drop(filename)
            self._passed.put(filename, judgement, weight)
        else:
            before = self._refused.get(filename)
            self._passed.drop(filename)
            times = before.times + 1 if before else 1
            self._refused.put(filename, Refused(judgement, datetime.now(UTC), times), weight)
        self.log_judgement("served" if judgement.verdict == "pass" else "refused", judgement, **more)

    def listed(self, name: str, withheld: Sequence[Withheld]) -> None:
        """A client got the project's page, without these."""
        self._problems.drop(name)
        before = self._withheld.get(name) or ()
        if withheld is before:
            return
        for each in withheld:
            if each not in before:
                self.log("withheld", name=name, version=each.version, rules=[each.rule], reason=each.reason)
        if withheld:
            self._withheld.put(name, withheld, len(withheld))
        else:
            self._withheld.drop(name)

    def unanswered(self, subject: str, problem: str) -> None:
        """A client asked for a project or a file, and got no verdict. It stands until one does."""
        self._problems.put(subject, problem)

    def answered(self, subject: str) -> None:
        self._problems.drop(subject)

    def refused(self) -> list[Refused]:
        """The latest first."""
        return sorted(self._refused.values(), key=lambda each: each.last, reverse=True)

    def withheld(self) -> list[Withheld]:
        return [
            each
            for project in sorted(self._withheld.values(), key=lambda all: all[0].name)
            for each in project
        ]

    def report(self, empty: Report) -> Report:
        """That report, with a result for each file that was asked for."""
        refused = [each.judgement for each in self.refused()]
        asked = sorted((*self._passed.values(), *refused), key=lambda each: (each.name, each.filename))
        documents = [each.report for each in asked]
        problems = {*self._problems.values(), *(problem for each in documents for problem in each.problems)}
        if self._passed.forgotten or self._refused.forgotten:
            problems.add("More files were asked for than a report holds, and the earliest are left out.")
        verdicts = {each.verdict for each in asked} | ({"incomplete"} if problems else set())
        judged = {(each.name, each.version) for each in refused}
        general = (finding for each in documents for finding in each.findings)
        return replace(
            empty,
            verdict="fail" if "fail" in verdicts else "incomplete" if "incomplete" in verdicts else "pass",
            results=tuple(each.results[0] for each in documents),
            findings=tuple(dict.fromkeys((*empty.findings, *general))),
            not_checked=tuple(
                NotChecked(each.name, f"{each.version} was withheld for {each.rule}")
                for each in self.withheld()
                if (each.name, each.version) not in judged
            ),
            problems=tuple(sorted(problems)),
            next_command=next((each.command for each in refused if each.command), None),
            attachments=(Attachment(),) * len(documents),
        )
