"""Runs the background jobs: joining, compaction, roll-ups and expiry.

A model that has had a batch is attended to within about a second. A sweep visits every model each 30 seconds.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...background import Background
from ...core.errors import NotFound
from ...store import Database, ModelGone, StoreUnavailable, Superseded, batches, chunks, imports
from ..chunks.buckets import DAY
from ..ingest.batch_writer import BATCH_ID_MEMORY, BatchWriter
from ..join import Joiner
from ..models.catalog import Catalog
from ..models.model import Model
from .compaction import compact_all, compact_recent
from .rollups import roll_up

_PAUSE = 1.0
# A flood is compacted several times in a pause, so that few chunks wait and their pages are soon used again.
_FLOOD_BYTES, _LOOKS_PER_PAUSE = 3 * 2**20, 20
_SWEEP_EVERY = 30.0
_SWEEPS_PER_ROLL_UP = 10
# Models move to wider buckets up to this much apart, so that they do not all do so on the hour.
_STAGGER = 600


def _log() -> Any:
    # Importing structlog can take a tenth of the time of `evalgauge evaluate`, which never logs.
    import structlog

    return structlog.get_logger()


class Maintenance(Background):
    def __init__(
        self,
        database: Database,
        catalog: Catalog,
        batch_writer: BatchWriter,
        joiner: Joiner,
        clock: Callable[[], float],
        retention: float | None,
    ) -> None:
        super().__init__("maintenance")
        self._database, self._catalog, self._batch_writer, self._joiner = database, catalog, batch_writer, joiner
        self._clock, self._retention = clock, retention

    def run_all(self) -> None:
        """Does all the work that is due, at once, and raises whatever goes wrong."""
        for name in self._catalog.names():
            self._run_locked(name, partial(self._sweep, stagger=False, with_rollups=True), wait=True)

    def _run(self) -> None:
        sweeps, unswept, next_sweep = 0, list[str](), 0.0
        while not self._stopping.is_set():
            try:
                if not self._pause():
                    return
                if not unswept and time.monotonic() >= next_sweep:
                    sweeps, unswept, next_sweep = sweeps + 1, self._catalog.names(), time.monotonic() + _SWEEP_EVERY
                written, self._batch_writer.written = self._batch_writer.written, Counter()
                for name in list(written):
                    self._attempt(name, self._keep_up)
                until = time.monotonic() + _PAUSE / 2
                while unswept and time.monotonic() < until:
                    name = unswept.pop()
                    with_rollups = (sweeps + len(unswept)) % _SWEEPS_PER_ROLL_UP == 0
                    self._attempt(name, partial(self._sweep, stagger=True, with_rollups=with_rollups))
                self._database.tidy()
            except StoreUnavailable as error:
                _log().warning("maintenance is waiting for the store", cause=str(error))
                self._stopping.wait(2 * _PAUSE)
            except Exception:
                _log().exception("maintenance failed")

    def _pause(self) -> bool:
        """Waits, and meanwhile compacts any model that is flooded with rows. Returns False if it is time to stop."""
        until = time.monotonic() + _PAUSE
        while time.monotonic() < until and not self._stopping.wait(_PAUSE / _LOOKS_PER_PAUSE):
            written = self._batch_writer.written
            for name in [name for name, size in dict(written).items() if size > _FLOOD_BYTES]:
                written[name] = 0
                self._attempt(name, self._compact_recent)
        return not self._stopping.is_set()

    def _attempt(self, name: str, steps: Callable[[Model], Iterator[None]]) -> None:
        """Runs a job unless another replica is at work on the model.

        A failure is logged, so that other models go on.
        """
        try:
            self._run_locked(name, steps, wait=False)
        except StoreUnavailable:
            raise
        except Exception:
            _log().exception("maintenance failed", model=name)

    def _run_locked(self, name: str, steps: Callable[[Model], Iterator[None]], wait: bool) -> None:
        try:
            model = self._catalog.get(name)
            # Replicas that run other releases take the lock by this name too.
            with self._database.lock(f"upkeep {model.id}", wait) as taken:
                for _ in steps(model) if taken and not self._stopping.is_set() else ():
                    if self._stopping.is_set():
                        return
        except (NotFound, ModelGone, Superseded):
            pass  # someone else got there first, and nothing was changed

    def _compact_recent(self, model: Model) -> Iterator[None]:
        return compact_recent(self._database, model, self._clock())

    def _keep_up(self, model: Model) -> Iterator[None]:
        yield from self._compact_recent(model)
        yield from self._joiner.compact(model, thorough=False)

    def _sweep(self, model: Model, stagger: bool, with_rollups: bool) -> Iterator[None]:
        yield from self._joiner.compact(model, thorough=True)
        now = self._clock()
        yield from compact_all(self._database, model, now - model.id % _STAGGER if stagger else now)
        if with_rollups:
            yield from self._expire(model, int(now))
            yield from roll_up(self._database, model, now)

    def _expire(self, model: Model, now: int) -> Iterator[None]:
        """Deletes the rows that are past their retention, and the batch ids that have expired."""
        if self._retention is not None:
            before = int(now - self._retention)
            self._joiner.delete_before(model, before)
            self._database.write(lambda cursor: chunks.delete_before(cursor, model.id, before))
            # Rows go with their bucket, which is at most a day wide.
            self._database.write(lambda cursor: imports.delete_before(cursor, model.id, before - DAY, now))
            expires = now + BATCH_ID_MEMORY
            self._database.write(lambda cursor: batches.expire_backfills(cursor, model.id, before, expires))
        while self._database.write(lambda cursor: batches.purge(cursor, model.id, now)):
            yield
