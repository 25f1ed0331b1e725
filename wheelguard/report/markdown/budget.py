"""Fits a document into a size by leaving out what matters least, and saying so."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from wheelguard.support.wording import counted


def size(text: str) -> int:
    """In bytes, which are never fewer than the characters however a service counts those."""
    return len(text.encode("utf-8")) + 1


@dataclass
class Part:
    """A run of items that may be cut short. A part with a lower rank matters more."""

    rank: int
    noun: str
    items: Iterable[str]
    count: int
    head: str = ""
    tail: str = ""
    kept: list[str] = field(default_factory=list)

    def text(self) -> str:
        return "\n".join(filter(None, [self.head, *self.kept, self.tail])) if self.kept else ""


def part(rank: int, noun: str, items: Sequence[str], head: str = "", tail: str = "") -> Part:
    """A part whose items are all at hand."""
    return Part(rank, noun, items, len(items), head, tail)


def fit(parts: Sequence[Part], room: int) -> list[str]:
    """Fills in what each part keeps, and gives a phrase for each kind of item that was lost."""
    ranked = sorted(parts, key=lambda each: each.rank)
    for each in ranked:
        room -= size(each.head + each.tail) + 3 if each.count else 0
        for item in each.items if room > 0 else ():
            if (room := room - size(item)) < 0:
                break
            each.kept.append(item)
    lost: Counter[str] = Counter()
    for each in ranked:
        lost[each.noun] += each.count - len(each.kept)
    return [counted(count, noun) for noun, count in lost.items() if count]
