"""A package's exposure as text."""

from collections.abc import Container, Iterator, Sequence

from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Place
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
_MOST_NAMED = 40
_MOST_HOSTS = 1000
_LEAST_QUOTE = 40


class ExposureText:
    """Lays out the rows of one package."""

    def __init__(self, paint: Painter, brevity: Brevity, shown: Container[tuple[str, int | None]]) -> None:
        """`shown` holds the lines that the report shows in a hunk, which need no quotation."""
        self._paint, self._brevity, self._shown = paint, brevity, shown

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
            yield from paint.labelled("", [f"also {_names(rest)}"])
        if finding.waived is not None:
            yield INDENT + paint(f"Accepted: {cut(finding.waived)}")

    def _quoted(self, exposure: Exposure, place: Place, lead: str) -> str:
        """The lead, and as much of the place's text as the line has room for."""
        lead = cut(lead, _LONGEST_VALUE)
        room = self._paint.room - len(lead) - len("   ") * 2
        is_shown = (place.path, place.line) in self._shown
        quote = "" if is_shown or room < _LEAST_QUOTE else quotation(exposure, place, room)
        return f"{lead}  {quote}".strip()

    def _listed(self, kind: Sequence[Exposure]) -> Iterator[str]:
        noun = NOUNS[kind[0].kind]
        most = 0 if self._brevity >= Brevity.LISTED and len(kind) > 1 else _MOST_WARNINGS
        for each in kind[:most]:
            lead = f"{noun} {_value(each)}"
            if each.places:
                lead = self._quoted(
                    each, each.places[0], f"{lead}  {location(each.places[0])}{_more(each, 1)}"
                )
            yield lead
        if rest := kind[most:]:
            yield f"{counted(len(rest), 'more ' * bool(most) + noun)}: {_names(rest)}"


def _value(exposure: Exposure) -> str:
    return cut(value_words(exposure), _LONGEST_VALUE)


def _more(exposure: Exposure, shown: int) -> str:
    return f" and {len(exposure.places) - shown:,} more" if len(exposure.places) > shown else ""


def _names(same_kind: Sequence[Exposure]) -> str:
    most = _MOST_HOSTS if same_kind[0].kind == "host" else _MOST_NAMED
    return listed([_value(each) for each in same_kind], most)
