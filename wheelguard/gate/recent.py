"""A mapping that forgets what was used longest ago."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Holds values up to a total weight, and always the newest one. Thread-safe."""

    def __init__(self, limit: int) -> None:
        self.forgotten = 0
        self._limit, self._weight = limit, 0
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: Value, weight: int = 1) -> Value:
        with self._lock:
            self._drop(key)
            self._entries[key] = value, weight
            self._weight += weight
            while self._weight > self._limit and len(self._entries) > 1:
                self._drop(next(iter(self._entries)))
                self.forgotten += 1
        return value

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._drop(key)

    def values(self) -> list[Value]:
        """The one that was used longest ago first."""
        with self._lock:
            return [value for value, _ in self._entries.values()]

    def _drop(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self._weight -= entry[1]
