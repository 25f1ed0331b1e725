"""A package's exposure as text."""

from collections.abc import Container, Iterator, Sequence
from itertools import accumulate

from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Place
from wheelguard.report import phrases
from wheelguard.report.exposure_words import NOUNS, ExposureRow, quotation, value_words
from wheelguard.report.phrases import location
from wheelguard.report.style import INDENT, Painter
from wheelguard.report.terminal.budget import Brevity
from wheelguard.report.terminal.findings import cut, heading
from wheelguard.support.grouping import grouped
from wheelguard.support.wording import counted, listed

# A host is never cut short: its domain is at its end.
_LONGEST_VALUE = 400
_MOST_PLACES = 3
# Past this many of one kind, the rest are only named.
_MOST_WARNINGS = 10
_MOST_BRIEF_WARNINGS = 4
_MOST_BRIEF_LISTED = 2
# The characters that the names of one kind may take. Hosts have no such limit.
_ROOM_FOR_NAMES = 1000
_BRIEF_ROOM_FOR_NAMES = 165
_MOST_HOSTS = 1000
_LEAST_QUOTE = 40


class ExposureText:
    """Lays out the rows of one package."""

    def __init__(
        self,
        paint: Painter,
        brevity: Brevity,
        shown: Container[tuple[str | None, int | None]],
        advised: set[str],
    ) -> None:
        """`shown` holds the lines that the report shows elsewhere, and `advised` the advice that it gave."""
        self._paint, self._brevity, self._shown, self._advised = paint, brevity, shown, advised

    def lines(self, rows: Sequence[ExposureRow]) -> Iterator[str]:
        """What raised a finding, then what is only listed."""
        marked = ((row.finding.rule, row.finding.waived, row) for row in rows if row.finding)
        for group in grouped(((rule, waived), row) for rule, waived, row in marked).values():
            yield from self._marked(group)
        listing = (self._listed(kind) for kind in self._by_kind(rows))
        label = "Reaches"
        for line in (line for lines in listing for line in lines):
            yield from self._paint.labelled(label, [line])
            label = ""

    @staticmethod
    def _by_kind(rows: Sequence[ExposureRow]) -> list[list[Exposure]]:
        return list(grouped((row.exposure.kind, row.exposure) for row in rows if not row.finding).values())

    def _marked(self, group: Sequence[ExposureRow]) -> Iterator[str]:
        finding, paint = group[0].finding, self._paint
        assert finding is not None
        is_brief = self._brevity >= Brevity.WARNINGS
        most = _MOST_BRIEF_WARNINGS if self._brevity >= Brevity.LISTED else _MOST_WARNINGS
        for row in group[:most]:
            exposure = row.exposure
            places = exposure.places[: 1 if is_brief else _MOST_PLACES]
            where = f"  {location(places[0])}{_more(exposure, len(places))}" if places else ""
            yield heading(finding, _value(exposure) + cut(where, _LONGEST_VALUE), paint)
            for place in places:
                if line := self._quoted(exposure, place, "" if place is places[0] else location(place)):
                    yield INDENT + paint(line, "dim")
        if rest := [row.exposure for row in group[most:]]:
            yield from paint.labelled("", [f"also {self._names(rest)}"])
        if finding.waived is not None:
            yield INDENT + paint(f"Accepted: {cut(phrases.acceptance(finding))}")
        elif not is_brief and finding.advice not in self._advised:
            self._advised.add(finding.advice)
            yield INDENT + paint(finding.advice)

    def _quoted(self, exposure: Exposure, place: Place, lead: str) -> str:
        """The lead, and as much of the place's text as the line has room for."""
        lead = cut(lead, _LONGEST_VALUE)
        room = self._paint.room - len(lead) - len("   ") * 2
        is_shown = (place.path, place.line) in self._shown
        quote = "" if is_shown or room < _LEAST_QUOTE else quotation(exposure, place, room)
        return f"{lead}  {quote}".strip()

    def _listed(self, kind: Sequence[Exposure]) -> Iterator[str]:
        noun = NOUNS[kind[0].kind]
        most = _MOST_WARNINGS if self._brevity < Brevity.PLACES else _MOST_BRIEF_LISTED
        most = 0 if self._brevity >= Brevity.LISTED and len(kind) > 1 else most
        for each in kind[:most]:
            lead = f"{noun} {_value(each)}"
            if each.places:
                lead = self._quoted(
                    each, each.places[0], f"{lead}  {location(each.places[0])}{_more(each, 1)}"
                )
            yield lead
        if rest := kind[most:]:
            yield f"{counted(len(rest), 'more ' * bool(most) + noun)}: {self._names(rest)}"

    def _names(self, same_kind: Sequence[Exposure]) -> str:
        names = [_value(each) for each in same_kind]
        if same_kind[0].kind == "host":
            return listed(names, _MOST_HOSTS)
        room = _ROOM_FOR_NAMES if self._brevity < Brevity.NAMES else _BRIEF_ROOM_FOR_NAMES
        widths = accumulate(len(name) + len(", ") for name in names)
        return listed(names, max(1, sum(width <= room for width in widths)))


def _value(exposure: Exposure) -> str:
    return cut(value_words(exposure), _LONGEST_VALUE)


def _more(exposure: Exposure, shown: int) -> str:
    return f" and {len(exposure.places) - shown:,} more" if len(exposure.places) > shown else ""
