"""Shows a native binary by its imports, libraries and hosts."""

import contextlib
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from wheelguard.compare.review.layout import Layout
from wheelguard.errors import IncompleteError
from wheelguard.exposure.native import NATIVE_KINDS, NativeFacts, facts_of
from wheelguard.exposure.native.gains import Binaries, gains_over
from wheelguard.model.changes import FileReview, Hunk, Row, Sign
from wheelguard.model.release import Release
from wheelguard.support.wording import counted, listed

_VIEW = "What it asks of the loader, and the hosts among its strings. Its code can change with none of these."
_MOST_ROWS_PER_LIST = 100
_OTHER_IMPORTS, _LINKS = "other imports", "hosts of links"


def _lists(facts: NativeFacts | None) -> dict[str, Collection[str]]:
    if facts is None:
        return {}
    classified = {symbol for symbols in facts.abilities.values() for symbol in symbols}
    return {
        **facts.abilities,
        "libraries": facts.libraries,
        "search paths": facts.search_paths,
        "hosts": facts.hosts,
        _LINKS: facts.named.difference(facts.hosts),
        _OTHER_IMPORTS: facts.imports - classified,
    }


def _summary(old: NativeFacts | None, new: NativeFacts) -> str:
    gained = listed([value for _, value, _ in gains_over(new, [old] if old else [])], 3)
    if not new.imports:
        imports = "it imports nothing, so its calls cannot be seen"
    elif old is None:
        imports = counted(len(new.imports), "import")
    elif old.imports == new.imports:
        imports = "the same imports"
    else:
        imports = f"imports +{len(new.imports - old.imports):,} -{len(old.imports - new.imports):,}"
    if gained:
        return f"{imports}; {'gains' if old else 'has'} {gained}"
    return f"{imports}; no new class, library or host" if old else imports


class BinaryViews:
    def __init__(self, old: Release | None, new: Release, layout: Layout) -> None:
        self._old, self._new, self._layout = old, new, layout
        self._binaries = Binaries(old, new)

    def _predecessor(self, file: FileReview) -> NativeFacts | None:
        candidates = self._binaries.predecessors(file.member)
        old = file.old if file.old and file.old.kind in NATIVE_KINDS else next(iter(candidates), None)
        with contextlib.suppress(IncompleteError):
            return facts_of(self._old, old) if self._old and old else None
        return None

    def _rows(self, heading: str, old: Collection[str], new: Collection[str]) -> Iterator[Row]:
        """What stayed is listed too, where it says what the binary can do."""
        before, after = set(old), set(new)
        kept = set() if heading in (_LINKS, _OTHER_IMPORTS) else before & after
        parts: dict[Sign, set[str]] = {"+": after - before, "-": before - after, " ": kept}
        return (self._layout.item(sign, name) for sign, names in parts.items() for name in sorted(names))

    def view(self, file: FileReview) -> FileReview:
        try:
            new = facts_of(self._new, file.member)
        except IncompleteError as error:
            return replace(file, summary=error.cause)
        if new.format == "static archive":
            return file
        old = self._predecessor(file)
        before, after = _lists(old), _lists(new)
        hunks, room, left_out = [], self._layout.room, 0
        for heading in after | before:
            rows = list(self._rows(heading, before.get(heading, ()), after.get(heading, ())))
            shown = rows if self._layout.uncut else rows[: min(room, _MOST_ROWS_PER_LIST)]
            room, left_out = room - len(shown), left_out + len(rows) - len(shown)
            hunks += [Hunk(heading, tuple(shown))] if shown else []
        cut = f"{counted(left_out, 'name')} not shown" if left_out else None
        return replace(file, view=_VIEW, summary=_summary(old, new), hunks=tuple(hunks), cut=cut)
