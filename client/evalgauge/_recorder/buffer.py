"""The bounded buffer between the threads that add and the one that sends, and the count of every row's fate."""

import math
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from evalgauge._recorder.entries import Entry
from evalgauge._recorder.log import Log

BATCH_ENTRIES = 4096
"""The most entries in a batch: few enough that making a batch never holds the GIL for long."""


@dataclass(frozen=True)
class Counts:
    """What became of the rows added in this process. Each is in exactly one count."""

    sent: int
    """Stored by the service."""
    dropped: int
    """Given up, because the buffer was full or the recorder closed."""
    rejected: int
    """Left out as invalid, by the client or the service."""
    pending: int
    """In the buffer or on their way."""


class Buffer:
    """Holds entries until the sender has finished with them. Its capacity is in slots, of which most rows take one.

    The lock is held only for arithmetic, and is re-entrant so that a signal handler may add a row.
    """

    def __init__(self, capacity: int, log: Log, start_sender: Callable[[], None]) -> None:
        self.is_closed = False
        self.is_abandoned = False
        self._capacity = capacity
        self._batch_slots = min(BATCH_ENTRIES, capacity / 2)
        self._log = log
        self._start_sender = start_sender
        self._lock = threading.RLock()
        self._progress = threading.Condition(self._lock)
        self._alarm: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._entries: list[Entry] = []
        self._has_sender = False
        self._wake_at: float = 0  # `put` wakes the sender once this many slots are in use.
        # Slots and rows are running totals, and the sender finishes them in the order that they came.
        self._slots = self._slots_freed = 0
        self._rows = self._rows_finished = 0
        self._sent = self._dropped = self._rejected = self._settled = 0

    def put(self, entry: Entry, rows: int, slots: int) -> None:
        with self._lock:
            slots_used = self._slots + slots - self._slots_freed
            if slots_used > self._capacity:
                cause = "the recorder is closed" if self.is_closed else "the buffer is full; see max_rows"
                self._log.note("dropped", rows, cause)
                self._dropped += rows
            else:
                self._entries.append(entry)
                self._slots += slots
                self._rows += rows
            if slots_used < self._wake_at:
                return
        self._wake()

    def reject(self, rows: int, cause: str) -> None:
        """Counts rows that never entered the buffer."""
        with self._lock:
            self._log.note("rejected by add", rows, cause)
            self._rejected += rows
        if not self._has_sender:
            self._wake()

    def counts(self) -> Counts:
        with self._lock:
            return Counts(self._sent, self._dropped, self._rejected, self._rows - self._settled)

    def flush(self, timeout: float | None) -> bool:
        with self._lock:
            target = self._rows
        if self._rows_finished < target:
            self._wake()
            self._alarm.put(None)
        timeout = None if timeout is None else min(timeout, threading.TIMEOUT_MAX)
        with self._lock:
            finished = self._progress.wait_for(lambda: self._rows_finished >= target or self.is_abandoned, timeout)
            return finished and not self._dropped and not self._rejected

    def close(self) -> None:
        """Takes no more rows, and has the rest sent at once."""
        with self._lock:
            self.is_closed, self._capacity = True, 0
        self._alarm.put(None)

    def abandon(self) -> None:
        """Gives up the rows that are still pending."""
        with self._lock:
            if pending := self._rows - self._settled:
                self._log.note("dropped at close", pending, "the server did not confirm them in time")
                self.settle(dropped=pending)
            self.is_abandoned = True
            self._entries = []
            self._progress.notify_all()
        self._alarm.put(None)

    def sleep(self, seconds: float) -> None:
        """Makes the sender wait. It ends early when a batch's worth has been added, or somebody flushes."""
        with suppress(queue.Empty):
            self._alarm.get(timeout=seconds)
            while True:
                self._alarm.get_nowait()

    def take(self) -> tuple[list[Entry], tuple[int, int]]:
        """Removes and returns every entry, with a value to pass to `finish`.

        The entries count against the capacity until then.
        """
        with self._lock:
            entries, self._entries = self._entries, []
            self._wake_at = math.inf
            return entries, (self._slots, self._rows)

    def settle(self, *, sent: int = 0, rejected: int = 0, dropped: int = 0) -> None:
        """Moves rows from `pending` to their final count."""
        with self._lock:
            if not self.is_abandoned:
                self._sent += sent
                self._rejected += rejected
                self._dropped += dropped
                self._settled += sent + rejected + dropped

    def finish(self, mark: tuple[int, int]) -> None:
        """Frees the slots of the entries that `take` returned, and wakes those who wait in `flush`."""
        with self._lock:
            self._slots_freed, self._rows_finished = mark
            self._wake_at = self._batch_slots
            if self._entries and self._slots - self._slots_freed >= self._wake_at:
                self._alarm.put(None)
            self._progress.notify_all()

    def retire_sender(self) -> bool:
        """Returns whether the sender may end. If so, the next row starts another."""
        with self._lock:
            if self._entries or self._log.has_unwritten:
                return False
            self._has_sender, self._wake_at = False, 0
            return True

    def _wake(self) -> None:
        with self._lock:
            had_sender, self._has_sender = self._has_sender, True
            self._wake_at = math.inf if had_sender else self._batch_slots
        if had_sender:
            self._alarm.put(None)
            return
        try:
            self._start_sender()
        except RuntimeError:  # No thread can be had now. The rows stay, and the next one tries again.
            self._has_sender, self._wake_at = False, 0
