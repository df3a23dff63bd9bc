"""A cache with a limit in bytes."""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

_Value = TypeVar("_Value")

# A value that was used this recently is not pushed out. Otherwise a cycle through more values than fit, such as a
# refresh of all gauges, would push each one out just before its next use.
_IN_USE_SECONDS = 20
_KEPT_SECONDS = 300


class _Entry(NamedTuple, Generic[_Value]):
    value: _Value
    size: int
    used: float


class MemoryCache(Generic[_Value]):
    """It is safe to use from many threads."""

    def __init__(self, most_bytes: int) -> None:
        self._free = most_bytes
        self._entries: OrderedDict[Hashable, _Entry[_Value]] = OrderedDict()  # the least recently used first
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> _Value | None:
        with self._lock:
            if (entry := self._entries.pop(key, None)) is None:
                return None
            self._entries[key] = _Entry(entry.value, entry.size, time.monotonic())
            return entry.value

    def put(self, key: Hashable, value: _Value, size: int) -> None:
        """Replaces the key's value, or only drops it if the new one does not fit."""
        with self._lock:
            self._drop(key)
            if self._make_room(size):
                self._entries[key] = _Entry(value, size, time.monotonic())
                self._free -= size

    def has_room(self, size: int) -> bool:
        with self._lock:
            return self._make_room(size)

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self._free += entry.size

    def _make_room(self, size: int) -> bool:
        while self._entries:
            key, oldest = next(iter(self._entries.items()))
            if time.monotonic() - oldest.used < (_IN_USE_SECONDS if size > self._free else _KEPT_SECONDS):
                break
            self._drop(key)
        return size <= self._free
