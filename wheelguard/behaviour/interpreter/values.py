"""What is known about a value, whose text may be known only in part."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.behaviour.budget import Budget
from wheelguard.behaviour.tables.patterns import CREDENTIAL_FILE, NOTABLE_HINT, STARTUP_FILE

# Each unknown piece of a text is one character from planes that Unicode leaves unassigned. `HOLE` is any
# text. A symbol is one particular unknown, such as a parameter, so equal symbols mean equal text.
HOLE = "\U00040000"
# Before a path: whatever that file holds.
CONTENT = "\U00040001"
_FIRST_SYMBOL = 0x40002
_SYMBOLS = 0xE0000 - _FIRST_SYMBOL
_UNKNOWN = re.compile("[\U00040000-\U000dffff]")
unknowns_in = _UNKNOWN.findall

# The texts that a value may be. Empty when nothing is known.
Texts = tuple[str, ...]

# Taint has four bits for each origin of data and for each parameter. The low two say what is possible:
# it holds all of that data, or it comes from that data. The high two say what is sure: the data is
# somewhere in it, or every part of it comes from the data. Picking out a key or an attribute keeps only
# the second of each pair.
GROUP_BITS = 4
WHOLE = int("0001" * (Budget.TAINT_BITS // GROUP_BITS), 2)
HELD = WHOLE << 2
PURE = WHOLE << 3
DERIVED = WHOLE << 1 | PURE
SURE = HELD | PURE
# One variable of the environment is not the environment, but a piece of a download is downloaded.
ENVIRONMENT = 0b0101
CREDENTIALS = 0b0101 << 4
DECODED = 0b1110 << 8
DOWNLOADED = 0b1110 << 12
SUSPECT = 0b1110 << 16
# The reply itself, where DOWNLOADED may be no more than a name or a number in it.
REPLY = 1 << 12
SOURCED = ENVIRONMENT | CREDENTIALS | DECODED | DOWNLOADED
FIRST_PARAMETER_BIT = 20
ORIGINS = (1 << FIRST_PARAMETER_BIT) - 1
_NOT_PURE, _NOT_SURE = ~PURE, ~SURE
_IN_ANY_PART = ~HELD | ENVIRONMENT | CREDENTIALS
_HELD_IN_TEXT = ~_IN_ANY_PART


def is_sure(taint: int, origin: int) -> bool:
    return bool(int.__and__(taint, origin) & SURE)


def doubted(taint: int) -> int:
    """The taint of something that the data may or may not have reached."""
    return taint & _NOT_SURE


def held(taint: int) -> int:
    """The taint of an object or a collection that has the data in it, perhaps beside other things."""
    pure = int.__and__(taint, PURE)
    return taint & _NOT_PURE | pure >> 1 if pure else taint


def of_a_part(taint: int) -> int:
    """The taint of some part of a value, when it is not known which."""
    return taint & _IN_ANY_PART


def blended(taint: int) -> int:
    """The taint of one text that is made of all that a value holds."""
    return taint | (taint & _HELD_IN_TEXT) << 1


def numbered_symbol(number: int) -> str:
    return chr(_FIRST_SYMBOL + number % _SYMBOLS)


def is_constant(text: str) -> bool:
    return text.isascii() or (text < HOLE and _UNKNOWN.search(text) is None)


def fill(text: str, filler: str) -> str:
    """The text with `filler` for each unknown piece."""
    return text if text.isascii() else _UNKNOWN.sub(filler, text)


def as_path(text: str) -> str:
    return text[: Budget.TEXT_LENGTH].replace("\\", "/")


def basename(text: str) -> str:
    return as_path(text).rstrip("/").rpartition("/")[2]


def file_path(text: str) -> str:
    """The text as a path. Empty if it reads as a command or a sentence."""
    return "" if text.count(" ") > 4 or "\n" in text or "&&" in text else as_path(text)


def is_notable(text: str) -> bool:
    """Whether it names a credential file or a start-up file."""
    return len(text) > 3 and NOTABLE_HINT.search(text[-200:]) is not None and _is_notable(text[-200:])


@functools.lru_cache(maxsize=1 << 14)
def _is_notable(text: str) -> bool:
    path = file_path(text)
    return CREDENTIAL_FILE.search(path) is not None or STARTUP_FILE.search(path) is not None


def alternatives(texts: Iterable[str]) -> Texts:
    """The distinct texts. When there are too many, the notable paths are the ones kept."""
    distinct = tuple(dict.fromkeys(texts))
    if len(distinct) <= Budget.TEXTS:
        return distinct
    ranked = sorted((text for text in distinct if text != HOLE), key=lambda text: not is_notable(text))
    return (*ranked[: Budget.TEXTS - 1], HOLE)


def clipped(text: str) -> str:
    return text if len(text) <= Budget.TEXT_LENGTH else text[: Budget.TEXT_LENGTH - 257] + HOLE + text[-256:]


def concatenate(parts: Sequence[Texts], separator: str = "") -> Texts:
    built = (parts[0] if parts else ("",)) or (HOLE,)
    for part in parts[1:]:
        if len(built) == 1 and len(part) <= 1:
            built = (clipped(built[0] + separator + (part[0] if part else HOLE)),)
        else:
            built = alternatives(
                clipped(left + separator + right) for left in built for right in part or (HOLE,)
            )
    return built


class Value(Struct, frozen=True, cache_hash=True):
    """What a value may refer to, what text it may be, and where its data came from."""

    # Dotted names outside the wheel, and the wheel's own modules, functions, classes and instances.
    refs: tuple[object, ...] = ()
    texts: Texts = ()
    taint: int = 0
    # What a collection holds. With `keys` it is a mapping, and when `ordered` the positions are exact.
    items: "tuple[Value, ...] | None" = None
    keys: "tuple[Value, ...] | None" = None
    ordered: bool = False
    number: int | None = None
    # How many values it is made of, which is kept small.
    weight: int = 1

    @property
    def constant(self) -> str | None:
        """The one text that it is, if that is fully known."""
        return self.texts[0] if len(self.texts) == 1 and is_constant(self.texts[0]) else None

    def tainted(self, taint: int) -> "Value":
        if not taint:
            return self
        both = self.taint | taint if self.taint else taint
        return self if both == self.taint else replace(self, taint=both)

    def with_texts(self, texts: Texts) -> "Value":
        return Value(self.refs, texts, self.taint)

    def with_refs(self, refs: tuple[object, ...]) -> "Value":
        """Something else that carries the same data, as a bound method does its object's."""
        return Value(refs, (), self.taint, self.items, self.keys, self.ordered, None, self.weight)


UNKNOWN = Value()


def opaque(taint: int) -> Value:
    """A value of which only the taint is known."""
    return Value((), (), taint) if taint else UNKNOWN


def taint_of(values: Iterable[Value]) -> int:
    taint = 0
    for value in values:
        if value.taint:
            taint = taint | value.taint if taint else value.taint
    return taint


def collection(items: Sequence[Value], *, ordered: bool = True, keys: Sequence[Value] | None = None) -> Value:
    """A list of the items, or with `keys` a mapping. One that is too large is merged into one item."""
    taint, weight = 0, 1
    for item in items if keys is None else (*items, *keys):
        if item.taint:
            taint = taint | item.taint if taint else item.taint
        weight += item.weight
    taint = taint and held(taint)
    if weight <= Budget.WEIGHT:
        kept_keys = None if keys is None else tuple(keys)
        return Value((), (), taint, tuple(items), kept_keys, ordered, None, weight)
    merged_keys = None if keys is None else (_flattened(keys),)
    return Value((), (), taint, (_flattened(items),), merged_keys, False, None, 3)


def _flattened(values: Iterable[Value]) -> Value:
    """One value for all that the values are or hold."""
    refs: list[object] = []
    texts: list[str] = []
    taint = 0
    pending = list(values)[::-1]
    while pending:
        value = pending.pop()
        refs += value.refs
        texts += value.texts
        taint |= value.taint
        pending += value.items or ()
    return Value(_distinct(refs), alternatives([*texts[: Budget.WEIGHT], HOLE]) if texts else (), held(taint))


def _distinct(refs: Iterable[object]) -> tuple[object, ...]:
    distinct = tuple(dict.fromkeys(refs))
    if len(distinct) <= Budget.REFS:
        return distinct
    # Library names come first, so that a crowd of functions cannot push a sink out.
    return tuple(sorted(distinct, key=lambda ref: not isinstance(ref, str))[: Budget.REFS])


def join(first: Value, second: Value) -> Value:
    """A value that may be either of the two."""
    if first is second:
        return first
    if not (first.refs or second.refs or first.texts or second.texts) and first.items is second.items is None:
        same = first.number == second.number
        return first.tainted(second.taint) if same else opaque(first.taint | second.taint)
    refs = first.refs or second.refs
    if first.refs and second.refs and first.refs != second.refs:
        refs = _distinct(first.refs + second.refs)
    texts = first.texts
    if texts != second.texts:
        texts = alternatives((texts or (HOLE,)) + (second.texts or (HOLE,)))
    taint = first.taint | second.taint
    if first.items is None and second.items is None:
        return Value(refs, texts, taint, number=first.number if first.number == second.number else None)
    both = _join_items(first, second)
    return Value(refs, texts, taint, both.items, both.keys, both.ordered, None, both.weight)


def _join_items(first: Value, second: Value) -> Value:
    if not first.items or not second.items:
        return first if first.items or second.items is None else second
    if first.keys is not None and second.keys is not None:
        pairs = dict.fromkeys(zip(first.keys + second.keys, first.items + second.items, strict=True))
        return collection([item for _, item in pairs], keys=[key for key, _ in pairs], ordered=False)
    # By position, so that the first word of a command stays first.
    short, long = sorted((first.items, second.items), key=len)
    merged = [*map(join, short, long), *long[len(short) :]]
    return collection(merged, ordered=first.ordered and second.ordered and len(short) == len(long))


def join_all(values: Iterable[Value]) -> Value:
    joined = None
    for value in values:
        joined = value if joined is None else join(joined, value)
    return joined or UNKNOWN


def contents(value: Value) -> Value:
    """Any one of the things that a collection holds."""
    if value.items is None:
        return opaque(value.taint)
    return join_all(value.items).tainted(value.taint)


def element(value: Value) -> Value:
    """What iterating over it yields."""
    if value.keys is not None:
        return join_all(value.keys).tainted(value.taint)
    return contents(value)


def words(value: Value) -> Texts:
    """Its text. A list is taken as the words of a command."""
    if not value.items or value.keys is not None:
        return value.texts
    joined = concatenate([words(item) for item in value.items], " ")
    return alternatives(joined + tuple(text for text in value.texts if text != HOLE))


def retainted(value: Value, change: Callable[[int], int]) -> Value:
    """The value, with its own taint changed and that of all that it holds."""
    items = value.items and tuple([retainted(item, change) for item in value.items])
    taint = change(value.taint)
    return replace(value, taint=taint, items=items) if items or taint is not value.taint else value


def shared(value: Value) -> Value:
    """The value as other functions see it: without the marks of this function's parameters."""
    if value.taint <= ORIGINS:
        return value
    items = value.items and tuple(map(shared, value.items))
    keys = value.keys and tuple(map(shared, value.keys))
    return replace(value, taint=value.taint & ORIGINS, items=items, keys=keys)
