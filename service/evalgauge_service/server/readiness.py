"""Watches whether the store answers and takes writes, and tells the readiness checks and Prometheus."""

import threading
import time
from collections.abc import Callable

import structlog
from prometheus_client import CollectorRegistry, Gauge

from ..store import Database

_INTERVAL_SECONDS = 1
_SLOWEST_ANSWER_SECONDS = 5

_log = structlog.get_logger()


class Readiness:
    """The probe has a thread of its own, so that a database that hangs counts as one that is away."""

    def __init__(self, database: Database, announce: Callable[[bool], None], registry: CollectorRegistry) -> None:
        self._database = database
        self._announce = announce
        self._gauge = Gauge("evalgauge_store_up", "1 while the store answers and is not read-only.", registry=registry)
        self._stopping = threading.Event()
        self._answered = time.monotonic()
        self._failure: str | None = None
        self._up = True

    def is_ready(self) -> bool:
        return self._up and not self._stopping.is_set()

    def start(self) -> None:
        self._gauge.set(1)
        self._announce(True)
        for step in (self._probe, self._judge):
            threading.Thread(target=self._repeat, args=(step,), name="evalgauge-readiness", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._stopping.wait(_INTERVAL_SECONDS):
            step()

    def _probe(self) -> None:
        try:
            self._database.probe()
        except Exception as error:
            self._failure = str(error)
        else:
            self._answered, self._failure = time.monotonic(), None

    def _judge(self) -> None:
        late = time.monotonic() - self._answered > _SLOWEST_ANSWER_SECONDS
        cause = self._failure or ("it does not answer" if late else None)
        up = cause is None
        if up == self._up:
            return
        self._up = up
        self._gauge.set(up)
        self._announce(up)
        if up:
            _log.info("the store is back")
        else:
            _log.error("the store is away", cause=cause)
