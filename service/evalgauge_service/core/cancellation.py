"""Lets long work stop once nobody wants its result. The work calls `check` between its steps, and while it waits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from . import priority

_is_wanted: ContextVar[Callable[[], bool] | None] = ContextVar("is_wanted", default=None)


class Abandoned(Exception):
    """The caller has gone, its deadline has passed, or the server is stopping."""


@contextmanager
def while_wanted(is_wanted: Callable[[], bool]) -> Iterator[None]:
    """Within the block, `check` raises in this thread once `is_wanted` returns False."""
    token = _is_wanted.set(is_wanted)
    try:
        yield
    finally:
        _is_wanted.reset(token)


def check() -> None:
    """Marks a point between two steps, where the work may stop, or pause for quick calls."""
    priority.give_way()
    if (is_wanted := _is_wanted.get()) is not None and not is_wanted():
        raise Abandoned
