"""Reads the code objects of CPython 3.11 and later as plain data.

`marshal.loads` would be quicker, but it is not safe on hostile input and reads only its own version's code.
"""

import struct

_INT = struct.Struct("<i")
_REMEMBER = 0x80
_CONSTANTS = frozenset(b"NFTS.")
_FIXED_SIZES = {ord("i"): 4, ord("g"): 8, ord("y"): 16}
_SHORT_TEXT = frozenset(b"zZ")
_LONG_TEXT = frozenset(b"aAtu")
_BYTES, _LONG, _REFERENCE, _CODE, _TUPLE, _SHORT_TUPLE, _FROZENSET, _SLICE = b"slrc()>:"

Value = tuple[object, ...]


class MalformedError(ValueError):
    """The bytes are nothing that a compiler writes."""


class Values:
    """Numbers each distinct value, so that shared parts cost no more to compare than they did to read.

    Two modules get one number if they differ only in their file name and in how marshal shared their parts.
    Without `positions`, they may also differ in the lines and columns that a traceback would show.
    """

    def __init__(self, *, positions: bool = True) -> None:
        self._positions = positions
        self._numbers: dict[Value, int] = {}
        self._values: list[Value] = []
        self._name_lists: set[int] = set()
        self._data = b""
        self._at = 0
        self._remembered: list[int | None] = []

    def read(self, data: bytes) -> int:
        self._data, self._at, self._remembered = data, 0, []
        try:
            number = self._read()
        except (IndexError, struct.error, RecursionError):
            raise MalformedError from None
        if self._at != len(data) or self._values[number][0] != _CODE:
            raise MalformedError
        return number

    def names(self) -> set[bytes]:
        """The globals, attributes and imports that any code read so far refers to."""
        numbers = {each for listing in self._name_lists for each in self._values[listing][1:]}
        values = (self._values[number] for number in numbers if isinstance(number, int))
        return {value[1] for value in values if value[0] == "text" and isinstance(value[1], bytes)}

    def _read(self) -> int:
        tag = self._data[self._at]
        self._at += 1
        kind = tag & ~_REMEMBER
        if kind == _REFERENCE:
            known = self._remembered[self._size()]
            if known is None:
                raise MalformedError
            return known
        slot = len(self._remembered)
        if tag & _REMEMBER:
            self._remembered.append(None)
        value = self._value(kind)
        number = self._numbers.setdefault(value, len(self._values))
        if number == len(self._values):
            self._values.append(value)
        if tag & _REMEMBER:
            self._remembered[slot] = number
        return number

    def _value(self, kind: int) -> Value:
        if kind in _SHORT_TEXT:
            return "text", self._take(self._take(1)[0])
        if kind == _BYTES:
            return kind, self._take(self._size())
        if kind == _SHORT_TUPLE:
            return _TUPLE, *self._several(self._take(1)[0])
        if kind == _CODE:
            return self._code()
        if kind in _CONSTANTS:
            return (kind,)
        if kind in _LONG_TEXT:
            text = self._take(self._size())
            # The ASCII forms are read as Latin-1, so other bytes would mean one thing here and another there.
            return ("text" if text.isascii() or kind in b"tu" else "latin-1"), text
        return self._rare_value(kind)

    def _rare_value(self, kind: int) -> Value:
        if kind in _FIXED_SIZES:
            return kind, self._take(_FIXED_SIZES[kind])
        if kind == _LONG:
            (digits,) = _INT.unpack(self._take(4))
            return kind, digits < 0, self._take(2 * abs(digits))
        if kind == _TUPLE:
            return kind, *self._several(self._size())
        if kind == _FROZENSET:
            return kind, *sorted(self._several(self._size()))
        if kind == _SLICE:
            return kind, *self._several(3)
        raise MalformedError

    def _code(self) -> Value:
        counts_and_flags = self._take(20)
        instructions, constants, names, local_names, local_kinds, _filename, name, qualname = self._several(8)
        self._name_lists.add(names)
        first_line = self._take(4)
        lines, handlers = self._several(2)
        lines = lines if self._positions else -1
        parts = (instructions, constants, names, local_names, local_kinds, name, qualname, lines, handlers)
        return _CODE, counts_and_flags, first_line, *parts

    def _several(self, count: int) -> list[int]:
        return [self._read() for _ in range(count)]

    def _size(self) -> int:
        size: int = _INT.unpack_from(self._data, self._at)[0]
        self._at += 4
        if size < 0:
            raise MalformedError
        return size

    def _take(self, size: int) -> bytes:
        start = self._at
        self._at += size
        if self._at > len(self._data):
            raise MalformedError
        return self._data[start : self._at]
