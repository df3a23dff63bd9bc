"""Keeps the embedded store's files close to the size of what is in them, without holding up reads or writes."""

import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from ..core import cancellation
from ..core.cancellation import Abandoned
from .sqlite_files import log_of

_INCREMENTAL = 2
_PAGES_PER_STEP, _LOG_BYTES_PER_STEP = 64, 16 * 2**20
_CHECKPOINT_EVERY = 0.2
_RESTARTED_LOG, _USUAL_LOG, _LARGEST_LOG = 24 * 2**20, 48 * 2**20, 128 * 2**20
_SECONDS_PER_CALL = 0.5
# Free pages that stay in the file, so that steady churn does not shrink it and grow it again.
_SLACK_WHILE_BUSY, _SLACK_WHILE_PAUSED = 16 * 2**20, 2**20
_SHORTEST_HOLD, _LONGEST_HOLD = 0.05, 5.0


class OpenReads:
    """Counts the open read transactions, and can hold new ones back until there are none."""

    def __init__(self) -> None:
        self._condition = threading.Condition(threading.Lock())
        self._count = 0
        self._is_held = False

    def __enter__(self) -> None:
        with self._condition:
            while self._is_held:
                self._condition.wait()
            self._count += 1

    def __exit__(self, *_: object) -> None:
        with self._condition:
            self._count -= 1
            if self._is_held and not self._count:
                self._condition.notify_all()

    @contextmanager
    def held_back(self, timeout: float) -> Iterator[bool]:
        """Yields whether the open reads ended in time."""
        try:
            with self._condition:
                self._is_held = True
                have_ended = self._condition.wait_for(lambda: not self._count, timeout)
            yield have_ended
        finally:
            with self._condition:
                self._is_held = False
                self._condition.notify_all()


class DiskSpace:
    """It has a connection of its own, so that most of a checkpoint runs beside the writer."""

    def __init__(
        self,
        path: Path,
        connection: sqlite3.Connection,
        writers_turn: Callable[[], AbstractContextManager[object]],
        reads: OpenReads,
    ) -> None:
        self._log, self._connection, self._writers_turn, self._reads = log_of(path), connection, writers_turn, reads
        self._page_size = self._pragma("page_size")
        self._failed_restarts, self._next_checkpoint = 0, 0.0
        connection.executescript("PRAGMA busy_timeout = 10; PRAGMA wal_autocheckpoint = 0")

    def tidy(self, writes_have_paused: bool) -> None:
        until = time.monotonic() + _SECONDS_PER_CALL
        if self._log_size() > _LARGEST_LOG:
            self._restart_long_log()
        self._shrink_log(0 if writes_have_paused else _USUAL_LOG, until)
        if self._return_free_pages(writes_have_paused, until) and writes_have_paused:
            self._shrink_log(0, until)

    def keep_log_short(self) -> None:
        """Copies the log into the file beside the writer, a few times a second, and restarts it once it is long."""
        if time.monotonic() >= self._next_checkpoint:
            if self._checkpoint()[0] * self._page_size > _RESTARTED_LOG:
                with suppress(Abandoned):  # The caller's own write is done.
                    self._restart_log(cut=False)
            self._next_checkpoint = time.monotonic() + _CHECKPOINT_EVERY

    def enable_auto_vacuum(self) -> None:
        """Rewrites a file that was made without auto_vacuum. All of it passes through the log."""
        if self._pragma("auto_vacuum") != _INCREMENTAL:
            try:
                with self._writers_turn():
                    self._connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
            finally:
                self._shrink_log(0, math.inf)

    def close(self) -> None:
        self._connection.close()

    def _return_free_pages(self, writes_have_paused: bool, until: float) -> bool:
        """Returns whether there were any."""
        if self._pragma("auto_vacuum") != _INCREMENTAL:
            return False
        slack = _SLACK_WHILE_PAUSED // self._page_size
        if not writes_have_paused:
            pages_in_use = self._pragma("page_count") - self._pragma("freelist_count")
            slack = max(_SLACK_WHILE_BUSY // self._page_size, pages_in_use // 10)
        steps = 0
        while time.monotonic() < until and (excess := self._pragma("freelist_count") - slack) > 0:
            cancellation.check()
            with self._writers_turn():
                self._connection.executescript(f"PRAGMA incremental_vacuum({min(excess, _PAGES_PER_STEP)})")
            steps += 1
            # Otherwise the next write would have to copy the moved pages out of the log.
            if steps % 16 == 0:
                self._checkpoint()
        if steps:
            self._checkpoint()  # which is when the file shrinks
        return steps > 0

    def _restart_long_log(self) -> None:
        """Reads that overlap without a break keep the log from restarting, so it would grow for ever.

        New reads wait for the open ones, and writes go on. After a failure the log may grow, and the next wait doubles.
        """
        in_use = self._checkpoint()[0] * self._page_size
        if 0 <= in_use <= _LARGEST_LOG:
            self._failed_restarts = 0
        if in_use > _LARGEST_LOG * (1 + self._failed_restarts):
            with self._reads.held_back(min(_SHORTEST_HOLD * 2**self._failed_restarts, _LONGEST_HOLD)) as have_ended:
                has_restarted = have_ended and self._restart_log()
            self._failed_restarts = 0 if has_restarted else self._failed_restarts + 1

    def _shrink_log(self, size: int, until: float) -> None:
        while self._log_size() > size and time.monotonic() < until and self._restart_log():
            cancellation.check()

    def _restart_log(self, cut: bool = True) -> bool:
        """Restarts the log, and may cut a piece off its file. Returns False if a read still needs it."""
        # The second checkpoint copies what was written during the first, which leaves little for the writer's turn.
        self._checkpoint()
        logged, copied = self._checkpoint()
        if not 0 <= logged == copied:
            return False
        with self._writers_turn():
            if not cut:
                # Now that nothing is being written this copies all, and the next write starts the log again.
                logged, copied = self._checkpoint()
                return 0 <= logged == copied
            if (rest := self._log_size() - _LOG_BYTES_PER_STEP) <= 0:
                return not self._pragma("wal_checkpoint(TRUNCATE)")
            if self._pragma("wal_checkpoint(RESTART)"):
                return False
            # Truncating all of a large file is slow. The first write after a restart cuts it to this limit.
            self._connection.executescript(f"PRAGMA journal_size_limit = {rest}; PRAGMA user_version = 0")
            return True

    def _checkpoint(self) -> tuple[int, int]:
        """Copies the log into the file, as far as open reads allow.

        Returns the pages in the log and the pages copied, or -1 for both while the writer is doing the same.
        """
        _, logged, copied = self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()[0]
        return logged, copied

    def _log_size(self) -> int:
        return self._log.stat().st_size if self._log.exists() else 0

    def _pragma(self, name: str) -> int:
        return int(self._connection.execute(f"PRAGMA {name}").fetchall()[0][0])
