"""Group commit: the writes that wait at one time use one transaction, its statements and its fsync."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import Context
from dataclasses import dataclass
from typing import Any

from .database import Cursor, Item, StoreUnavailable, Work


@dataclass
class _Write:
    work: Work[Any]
    item: Any
    is_over: bool = False
    is_committed: bool = False
    error: Exception | None = None


class GroupCommit:
    def __init__(
        self,
        transaction: Callable[[], AbstractContextManager[Cursor]],
        writers_turn: AbstractContextManager[object] | None = None,
    ) -> None:
        self._transaction, self._writers_turn = transaction, writers_turn or nullcontext()
        self._condition = threading.Condition(threading.Lock())
        self._waiting: list[_Write] = []
        self._is_busy = False

    def write(self, work: Work[Item], item: Item) -> None:
        """Returns once the item is committed.

        The thread that finds no commit under way commits all that are waiting.
        """
        write = _Write(work, item)
        with self._condition:
            self._waiting.append(write)
            while self._is_busy and not write.is_over:
                self._condition.wait()
            if leads := not write.is_over:
                self._is_busy = True
        if leads:
            # In an empty context, so that this thread's cancellation does not reach the other threads' writes.
            Context().run(self._commit_waiting)
        if not write.is_committed:
            raise write.error or StoreUnavailable("the thread that was writing was interrupted")

    def _commit_waiting(self) -> None:
        writes: list[_Write] = []
        try:
            with self._writers_turn:
                with self._condition:
                    writes, self._waiting = self._waiting, []
                self._commit(writes)
        finally:
            with self._condition:
                for write in writes:
                    write.is_over = True
                self._is_busy = False
                self._condition.notify_all()

    def _commit(self, writes: list[_Write]) -> None:
        items = defaultdict(list)
        for write in writes:
            items[write.work].append(write.item)
        try:
            with self._transaction() as cursor:
                for work, work_items in items.items():
                    work(cursor, work_items)
        except Exception as error:
            if len(writes) == 1:
                writes[0].error = error
            else:
                # Failures are rare, so this is cheaper than a savepoint around each write.
                for write in writes:
                    self._commit([write])
        else:
            for write in writes:
                write.is_committed = True
