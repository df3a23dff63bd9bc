"""Group commit: the writes that wait at one time use one transaction, its statements and its fsync."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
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
    def __init__(self, transaction: Callable[[], AbstractContextManager[Cursor]]) -> None:
        self._transaction = transaction
        self._condition = threading.Condition(threading.Lock())
        self._waiting: list[_Write] = []
        self._is_busy = False

    def write(self, work: Work[Item], item: Item) -> None:
        """Returns once the item is committed.

        The thread that finds no commit under way commits all that are waiting.
        """
        write, writes = _Write(work, item), []
        try:
            with self._condition:
                self._waiting.append(write)
                while self._is_busy and not write.is_over:
                    self._condition.wait()
                if not write.is_over:
                    writes, self._waiting, self._is_busy = self._waiting, [], True
            if writes:
                self._commit(writes)
        finally:
            if writes:
                with self._condition:
                    for each in writes:
                        each.is_over = True
                    self._is_busy = False
                    self._condition.notify_all()
        if not write.is_committed:
            raise write.error or StoreUnavailable("the thread that was writing was interrupted")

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
