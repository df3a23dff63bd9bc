"""Runs the handlers in the caller's process, for `Client.local()`."""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from google.protobuf.message import Message

from evalgauge import errors
from evalgauge.columns import Batch

from .errors import public_error
from .methods import RPCS

if TYPE_CHECKING:
    from ..monitor import Monitor


class _OpenStore(NamedTuple):
    process_id: int
    monitor: Monitor
    close: Callable[[], object]


class LocalService:
    """The service without a server. Its store is opened on first use, so evaluating touches no disk."""

    def __init__(self, data_dir: str | os.PathLike[str] | None, clock: Callable[[], float] = time.time) -> None:
        self._data_dir, self._clock = data_dir, clock
        self._lock = threading.Lock()
        self._store: _OpenStore | None = None

    def call(self, method: str, request: Message, batch: Batch | None = None) -> Message:
        try:
            return RPCS[method].run(request, batch or Batch({}, {}), self.monitor)
        except Exception as error:
            raise public_error(error) from None

    def monitor(self) -> Monitor:
        if self._store is None:
            with self._lock:
                self._store = self._store or self._open()
        if self._store.process_id != os.getpid():
            raise errors.Error("a local client's store cannot be used after a fork; run `evalgauge serve` to share one")
        return self._store.monitor

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def _open(self) -> _OpenStore:
        from ..monitor import Monitor
        from ..store.sqlite import SqliteDatabase

        scratch = Path(tempfile.mkdtemp(prefix="evalgauge-")) if self._data_dir is None else None
        monitor = Monitor(SqliteDatabase(scratch or Path(self._data_dir or ".").expanduser()), self._clock)
        monitor.maintenance.start()
        return _OpenStore(os.getpid(), monitor, weakref.finalize(self, _close, os.getpid(), monitor, scratch))


def _close(owner: int, monitor: Monitor, scratch: Path | None) -> None:
    """Closes the store and deletes its scratch folder, except in a forked child, which does not own them."""
    if owner == os.getpid():
        monitor.close()
        if scratch is not None:
            shutil.rmtree(scratch, ignore_errors=True)
