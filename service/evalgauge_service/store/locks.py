"""Locks by name within one process. They are fair, and a wait for one ends when its result is no longer wanted."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from ..core.fair_semaphore import FairSemaphore


class NamedLocks:
    """A lock exists only while someone has it or waits for it."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._locks: WeakValueDictionary[str, FairSemaphore] = WeakValueDictionary()

    @contextmanager
    def hold(self, name: str, wait: bool) -> Iterator[bool]:
        with self._guard:
            lock = self._locks.setdefault(name, FairSemaphore())
        taken = lock.acquire(wait)
        try:
            yield taken
        finally:
            if taken:
                lock.release()
