"""Lets quick calls go first: long work pauses between its steps while one of them is at work.

A quick call gives up the GIL about a hundred times, in NumPy and the store. Beside a thread that computes, it waits
each time to get it back, and takes ten times as long. Long work never pauses for longer than it has worked.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

# This is also the most that a quick call can lose, when it needs a lock that the paused work holds.
_LONGEST_PAUSE = 0.01


@dataclass
class _LongWork:
    resumed_at: float = field(default_factory=time.monotonic)
    may_pause_for: float = _LONGEST_PAUSE


_long_work: ContextVar[_LongWork | None] = ContextVar("long_work", default=None)
_quick_threads: set[int] = set()
_quick_call_ended = threading.Condition(threading.Lock())


@contextmanager
def quick_call() -> Iterator[None]:
    _quick_threads.add(threading.get_ident())
    try:
        yield
    finally:
        with _quick_call_ended:
            _quick_threads.discard(threading.get_ident())
            if not _quick_threads:
                _quick_call_ended.notify_all()


@contextmanager
def long_work() -> Iterator[None]:
    """Within the block, `give_way` pauses this thread."""
    token = _long_work.set(_LongWork())
    try:
        yield
    finally:
        _long_work.reset(token)


def give_way() -> None:
    if not _quick_threads or (work := _long_work.get()) is None:
        return
    paused_at = time.monotonic()
    allowed = min(work.may_pause_for + paused_at - work.resumed_at, _LONGEST_PAUSE)
    with _quick_call_ended:
        _quick_call_ended.wait_for(lambda: not _quick_threads, allowed)
    work.resumed_at = time.monotonic()
    work.may_pause_for = allowed - (work.resumed_at - paused_at)
