"""Runs the background jobs in one thread, in short turns, so that no model's backlog holds up another's.

A model that has had a batch is attended to within about a second. A sweep visits each model that has changed every 30
seconds, and every model every 5 minutes.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from ...background import Background
from ...core import cancellation
from ...core.cancellation import Abandoned
from ...core.errors import NotFound
from ...store import Database, ModelGone, StoreUnavailable, Superseded, inbox, index_runs, models, progress
from ..ingest.batch_writer import BatchWriter
from ..join import Joiner, index_writer
from ..log import log
from ..models.catalog import Catalog
from .chunk_merging import merge_chunks, number_chunks
from .job import Job
from .purging import purge
from .retention import expire, kept_from
from .rollups import roll_up
from .sealing import seal
from .segment_merging import merge_small_segments, number_segments, sort_overlapping_segments

_TURN, _PAUSE = 0.05, 0.05
_KEEP_UP_EVERY, _SWEEP_EVERY, _SWEEPS_PER_FULL_SWEEP = 1.0, 30.0, 10
# A flood is attended to at once, so that few segments wait and their pages are soon used again. Past the second
# size, its senders do that work themselves.
_FLOOD_BYTES, _MOST_UNNUMBERED = 8 * 2**20, 128 * 2**20
# Models move to wider buckets up to this much apart, so that they do not all do so on the hour.
_STAGGER = 600
# Someone else got there first, and nothing was changed.
_OVERTAKEN = (NotFound, ModelGone, Superseded)

_Steps: TypeAlias = Callable[[Job], Iterator[None]]


class _Running(NamedTuple):
    model: str
    name: str
    steps: Iterator[None]


class Maintenance(Background):
    def __init__(
        self,
        database: Database,
        catalog: Catalog,
        batch_writer: BatchWriter,
        joiner: Joiner,
        clock: Callable[[], float],
    ) -> None:
        super().__init__("maintenance")
        self._database, self._catalog, self._joiner, self._clock = database, catalog, joiner, clock
        self._unnumbered = batch_writer.unnumbered
        self._queue: deque[_Running] = deque()
        self._swept_at: dict[int, int] = {}  # by model: its sequence number when it was last swept
        self._sweeps = 0

    def run_all(self) -> None:
        """Does all the work that is due, at once, and raises whatever goes wrong."""
        for name in self._catalog.names():
            for steps in (self._keep_up, self._compact_index, self._sweep_fully, self._compact_index):
                with suppress(*_OVERTAKEN):
                    deque(self._steps(name, steps), maxlen=0)
        deque(self._erase_deleted_models(), maxlen=0)

    def make_room(self, name: str) -> None:
        """Slows a sender that outruns the background work, by having it do that work for its own model."""
        model = self._catalog.last_seen(name)
        with suppress(*_OVERTAKEN):
            self._joiner.make_room(model)
            if self._unnumbered[name] > _MOST_UNNUMBERED:
                with self._database.lock(f"upkeep {name}"):
                    if self._unnumbered[name] > _MOST_UNNUMBERED:
                        deque(self._number_new(Job(self._database, self._catalog, model, self._clock), True), maxlen=0)

    def _run(self) -> None:
        next_keep_up = next_sweep = time.monotonic()
        while not self._stopping.is_set():
            try:
                is_due = time.monotonic() >= next_keep_up
                self._attend_to_batches(_FLOOD_BYTES * (not is_due))
                if is_due:
                    next_keep_up = time.monotonic() + _KEEP_UP_EVERY
                    self._database.tidy()
                if time.monotonic() >= next_sweep:
                    self._start_sweep()
                    next_sweep = time.monotonic() + _SWEEP_EVERY
                until = time.monotonic() + _PAUSE
                if not sum(self._take_turn() for _ in range(len(self._queue))):
                    self._stopping.wait(until - time.monotonic())
            except Abandoned:
                return
            except StoreUnavailable as error:
                log().warning("maintenance is waiting for the store", cause=str(error))
                self._stopping.wait(2 * _KEEP_UP_EVERY)
            except Exception:
                log().exception("maintenance failed")
                self._stopping.wait(_KEEP_UP_EVERY)

    def _attend_to_batches(self, fewest_bytes: int) -> None:
        for name, size in dict(self._unnumbered).items():
            if size >= fewest_bytes:
                self._start(name, self._keep_up)

    def _start_sweep(self) -> None:
        for number, name in enumerate(self._catalog.names()):
            if not self._sweeps:
                self._start(name, self._retry_set_aside)
            is_full = (self._sweeps + number) % _SWEEPS_PER_FULL_SWEEP == 0 or not self._sweeps
            self._start(name, self._sweep_fully if is_full else self._sweep_if_changed, "sweep")
        if not any(running.name == "erase" for running in self._queue):
            self._queue.append(_Running("", "erase", self._erase_deleted_models()))
        self._sweeps += 1

    def _start(self, model: str, steps: _Steps, name: str = "") -> None:
        """Queues a job, unless the model has one of its name under way."""
        name = name or steps.__name__
        if not any(running.name == name and running.model == model for running in self._queue):
            self._queue.append(_Running(model, name, self._steps(model, steps)))

    def _steps(self, name: str, steps: _Steps) -> Iterator[None]:
        try:
            job = Job(self._database, self._catalog, self._catalog.get(name), self._clock)
        except NotFound:
            self._unnumbered.pop(name, None)
        else:
            yield from steps(job)

    def _take_turn(self) -> bool:
        """Advances the next job for a short time, unless another replica is at work on its model. Says if it did."""
        running, until = self._queue.popleft(), time.monotonic() + _TURN
        try:
            with self._database.lock(f"upkeep {running.model}", wait=False) as taken:
                for _ in running.steps if taken else ():
                    cancellation.check()
                    if time.monotonic() >= until:
                        break
                else:
                    if taken:
                        return True
            self._queue.append(running)
            return taken
        except _OVERTAKEN:
            pass
        except (Abandoned, StoreUnavailable):
            raise
        except Exception:
            log().exception("maintenance failed", model=running.model)
        return True

    def _keep_up(self, job: Job) -> Iterator[None]:
        yield from self._number_new(job, thorough=False)
        yield from self._joiner.rounds(job.model, wait=False)
        yield from merge_small_segments(job)
        self._start(job.model.name, self._compact_index)

    def _number_new(self, job: Job, thorough: bool) -> Iterator[None]:
        name = job.model.name
        size = self._unnumbered.get(name, 0)
        yield from number_segments(job, thorough)
        yield from number_chunks(job)
        if (left := self._unnumbered.pop(name, 0) - size) > 0:
            self._unnumbered[name] += left

    def _compact_index(self, job: Job) -> Iterator[None]:
        return index_writer.compact(self._database, self._joiner.index, job.model.id, self._clock())

    def _sweep_if_changed(self, job: Job) -> Iterator[None]:
        yield from self._number_new(job, thorough=True)
        yield from self._joiner.rounds(job.model, wait=False)
        with self._database.read() as cursor:
            seq = progress.of_model(cursor, job.model.id).seq
        if self._swept_at.get(job.model.id) != seq:
            yield from self._sweep(job)

    def _sweep_fully(self, job: Job) -> Iterator[None]:
        yield from self._number_new(job, thorough=True)
        yield from self._joiner.rounds(job.model, wait=False)
        self._expire_ids(job)
        yield from expire(job)
        self._start(job.model.name, self._compact_index)
        yield from self._sweep(job)

    def _sweep(self, job: Job) -> Iterator[None]:
        with job.contents() as contents:
            seq = contents.progress.seq
            is_settled = all(job.is_settled(it) for of_kind in contents.all_segments.values() for it in of_kind)
        now = self._clock()
        for steps in (
            purge(job),
            seal(job),
            merge_small_segments(job),
            sort_overlapping_segments(job),
            merge_chunks(job, now - job.model.id % _STAGGER if self._sweeps else now),
            roll_up(job, kept_from(self._catalog.limits.retention, now)),
        ):
            try:
                yield from steps
            except Superseded:
                is_settled = False  # Another job changed the same values. The next sweep does what is left.
        if is_settled:
            self._swept_at[job.model.id] = seq

    def _expire_ids(self, job: Job) -> None:
        with job.contents() as contents:
            deadlines = [run.deadline for run in index_runs.of_model(contents.cursor, job.model.id)]
            deadlines += [it.deadline for of_kind in contents.all_segments.values() for it in of_kind]
        if any(contents.progress.expired_until < deadline <= self._clock() for deadline in deadlines):
            self._joiner.expire(job.model)

    def _retry_set_aside(self, job: Job) -> Iterator[None]:
        """Has the join try again what it set aside, since this may be a release that can join it."""
        with self._database.read() as cursor:
            has_any = inbox.rows_set_aside(cursor, job.model.id)
        if has_any:
            self._database.write(lambda cursor: inbox.put_back(cursor, job.model.id))
            yield from self._joiner.rounds(job.model, wait=False)

    def _erase_deleted_models(self) -> Iterator[None]:
        with self._database.read() as cursor:
            deleted = models.deleted(cursor)
        for model_id in deleted:
            yield from self._catalog.erase(model_id)
