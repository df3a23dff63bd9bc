"""A semaphore that serves threads in the order in which they ask, and whose waits end with their caller."""

import threading
from collections import deque

from . import cancellation

_CHECK_EVERY = 0.2


class FairSemaphore:
    """A plain lock or semaphore goes back to a thread that takes it in a loop, which starves the others."""

    def __init__(self, size: int = 1) -> None:
        self.size = size  # a holder may change it, with effect from its release
        self._guard = threading.Lock()
        self._holders = 0
        self._waiters: deque[threading.Lock] = deque()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def waiting(self) -> int:
        return len(self._waiters)

    def acquire(self, wait: bool = True) -> bool:
        """Returns whether it was taken. A wait raises `Abandoned` once its result is no longer wanted."""
        with self._guard:
            if self._holders < self.size and not self._waiters:
                self._holders += 1
                return True
            if not wait:
                return False
            turn = threading.Lock()
            turn.acquire()
            self._waiters.append(turn)
        try:
            while not turn.acquire(timeout=_CHECK_EVERY):
                cancellation.check()
        except BaseException:
            with self._guard:
                if still_waits := turn in self._waiters:
                    self._waiters.remove(turn)
            if not still_waits:
                self.release()
            raise
        return True

    def release(self) -> None:
        with self._guard:
            self._holders -= 1
            while self._waiters and self._holders < self.size:
                self._holders += 1
                self._waiters.popleft().release()
