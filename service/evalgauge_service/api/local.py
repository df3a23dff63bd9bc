"""The service in the caller's process, behind `Client.local()`."""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message

from evalgauge import errors
from evalgauge.columns import Batch as ClientBatch

from ..core.columns.batch import Batch, Column
from .methods import Handlers

if TYPE_CHECKING:
    from ..monitor import Monitor


class LocalService:
    """The store is opened on first use, so evaluating touches no disk."""

    def __init__(self, data_dir: str | os.PathLike[str] | None, clock: Callable[[], float] = time.time) -> None:
        self._data_dir, self._clock = data_dir, clock
        self._lock = threading.Lock()
        self._opened: tuple[int, Monitor, Callable[[], Any]] | None = None

    def call(self, method: str, request: Message, batch: ClientBatch | None = None) -> Any:
        return Handlers(self.monitor).call(method, request, None if batch is None else service_batch(batch))

    def monitor(self) -> Monitor:
        if self._opened is None:
            with self._lock:
                self._opened = self._opened or self._open()
        if self._opened[0] != os.getpid():
            raise errors.Error("a local client's store cannot be used after a fork; run `evalgauge serve` to share one")
        return self._opened[1]

    def close(self) -> None:
        if self._opened is not None:
            self._opened[2]()

    def _open(self) -> tuple[int, Monitor, Callable[[], Any]]:
        from ..monitor import Monitor
        from ..store.sqlite import SqliteDatabase

        scratch = Path(tempfile.mkdtemp(prefix="evalgauge-")) if self._data_dir is None else None
        monitor = Monitor(SqliteDatabase(scratch or Path(self._data_dir or ".").expanduser()), self._clock)
        monitor.maintenance.start()
        return os.getpid(), monitor, weakref.finalize(self, _close, os.getpid(), monitor, scratch)


def service_batch(batch: ClientBatch) -> Batch:
    """The same arrays, uncopied."""
    return Batch(*({name: Column(*column) for name, column in side.items()} for side in batch))


def _close(owner: int, monitor: Monitor, scratch: Path | None) -> None:
    if owner == os.getpid():
        monitor.close()
        if scratch is not None:
            shutil.rmtree(scratch, ignore_errors=True)
