"""Keeps forks and calls apart: gRPC can abort in a child that was forked while another thread was inside a call."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

# A stalled server must not hold up a fork for long. A fork that goes ahead during a call nearly always works.
_LONGEST_WAIT = 5.0


class _Calls:
    """A context manager that every call runs inside. A fork waits for running calls, and new calls wait for it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._running = self._forks = 0

    def __enter__(self) -> None:
        with self._changed:
            while self._forks:
                self._changed.wait()
            self._running += 1

    def __exit__(self, *exception: object) -> None:
        with self._changed:
            self._running -= 1
            if self._forks:
                self._changed.notify_all()

    def until_done(self, begin: Callable[..., Any], *arguments: Any) -> Any:
        """Begins a call that returns a future, and counts it as running until the future is done.

        gRPC's thread ends it, since a fork may be holding up the caller's.
        """
        with ExitStack() as call:
            call.enter_context(self)
            future, running = begin(*arguments), call.pop_all()
        future.add_done_callback(lambda _: running.close())
        return future

    def pause(self) -> None:
        with self._changed:
            self._forks += 1
            self._changed.wait_for(lambda: not self._running, _LONGEST_WAIT)

    def resume(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()


between_forks = _Calls()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=between_forks.pause, after_in_parent=between_forks.resume, after_in_child=between_forks.reset
    )
