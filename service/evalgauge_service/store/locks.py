"""Locks within one process. They are fair, and a wait for one ends when its result is no longer wanted."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from ..core import cancellation

_CHECK_EVERY = 0.05


class FairLock:
    """Goes to threads in the order in which they ask. A plain lock goes back to a thread that takes it in a loop."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._queue: deque[threading.Lock] = deque()  # the first is the holder's; each other blocks its waiter

    @contextmanager
    def hold(self, wait: bool = True) -> Iterator[bool]:
        """Yields whether the lock was taken."""
        turn = threading.Lock()
        turn.acquire()
        try:
            with self._guard:
                taken = not self._queue
                if taken or wait:
                    self._queue.append(turn)
            while wait and not taken and not (taken := turn.acquire(timeout=_CHECK_EVERY)):
                cancellation.check()
            yield taken
        finally:
            with self._guard:
                if self._queue and self._queue[0] is turn:
                    self._queue.popleft()
                    if self._queue:
                        self._queue[0].release()
                elif turn in self._queue:
                    self._queue.remove(turn)


class NamedLocks:
    """Locks by name. A lock exists only while someone has it or waits for it."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._locks: WeakValueDictionary[str, FairLock] = WeakValueDictionary()

    @contextmanager
    def hold(self, name: str, wait: bool) -> Iterator[bool]:
        with self._guard:
            lock = self._locks.setdefault(name, FairLock())
        with lock.hold(wait) as taken:
            yield taken
