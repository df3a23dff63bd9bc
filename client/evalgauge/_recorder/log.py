"""The recorder's log. The request path only notes a problem, because a handler may block; the sender writes it."""

import contextlib
import logging
import math
import threading
import time

_QUIET_SECONDS = 60.0
_logger = logging.getLogger("evalgauge.recorder")


class Log:
    """Writes each kind of problem at once, and then at most once a minute with the rows since."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._lock = threading.RLock()
        self._unwritten: dict[str, tuple[int, str]] = {}
        self._written_at: dict[str, float] = {}

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    def note(self, kind: str, rows: int, cause: str) -> None:
        """Counts rows under a kind of problem, whose text follows "N rows" in the log.

        Only its latest cause is written.
        """
        with self._lock:
            self._unwritten[kind] = self._unwritten.get(kind, (0, ""))[0] + rows, cause

    def write(self, *, everything: bool = False) -> None:
        with self._lock:
            due = [kind for kind in list(self._unwritten) if self._take_turn(kind) or everything]
            lines = [(kind, *self._unwritten.pop(kind)) for kind in due]
        for line in lines:
            self._warn(*line)

    def write_state(self, kind: str, rows: int, cause: str) -> None:
        """Writes a state such as an outage. It is only true now, so it is neither added up nor written later."""
        if self._take_turn(kind):
            self._warn(kind, rows, cause)

    def _take_turn(self, kind: str) -> bool:
        now = time.monotonic()
        if now - self._written_at.get(kind, -math.inf) < _QUIET_SECONDS:
            return False
        self._written_at[kind] = now
        return True

    def _warn(self, kind: str, rows: int, cause: str) -> None:
        with contextlib.suppress(Exception):  # A faulty handler of the host's must not stop the sending.
            _logger.warning("Model %r: %s %s: %s", self._model, "1 row" if rows == 1 else f"{rows:,} rows", kind, cause)
