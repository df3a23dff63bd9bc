"""Runs each model's rounds, one at a time across all replicas."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ...core.cancellation import Abandoned
from ...core.numeric.arrays import Array
from ...store import (
    Cursor,
    Database,
    ModelGone,
    StoreError,
    StoreUnavailable,
    Superseded,
    inbox,
    models,
    progress,
    waiting,
)
from ...store.inbox import Record
from ...store.progress import Progress
from ..log import log
from ..models.catalog import Catalog
from ..models.model import Model
from ..segments.tables import Table, concat
from ..summaries.change import Change
from .inbox import WORK_BATCH_BYTES, read_work_batch, records_that_fit
from .index import Index
from .index_writer import RunWriter
from .rounds import Round

_INBOX_BYTES = 2 * WORK_BATCH_BYTES
# None of these says anything against the records of a round.
_PASSING = (Abandoned, MemoryError, ModelGone, StoreError, StoreUnavailable, Superseded)


class Joiner:
    def __init__(self, database: Database, catalog: Catalog, clock: Callable[[], float]) -> None:
        self._database, self._catalog, self._clock = database, catalog, clock
        self.index = Index()
        self._posted: Counter[int] = Counter()

    def count_posted(self, model: Model, records: Sequence[Record]) -> None:
        """Counts the bytes that a batch has added to the inbox."""
        for record in records:
            self._posted[model.id] += record.row_count * record.row_bytes

    def make_room(self, model: Model) -> None:
        """Bounds the inbox: senders that outrun the join do its work before they add more."""
        if self._posted[model.id] > _INBOX_BYTES:
            self.drain(model)

    def drain(self, model: Model) -> None:
        """Joins at least what is in the inbox now."""
        for _ in self.rounds(model, wait=True):
            pass

    def rounds(self, model: Model, wait: bool) -> Iterator[None]:
        """Joins what is in the inbox now, and yields after each round.

        Without `wait`, it leaves the work to anyone else who is at it.
        """
        with self._database.read() as cursor:
            due = {record.id for record in inbox.pending(cursor, model.id)}
        most_records = None
        while due:
            with self._database.lock(f"join {model.id}", wait) as taken:
                if not taken:
                    return
                with self._database.read() as cursor:
                    # The model is read with the records, so that it knows their layouts and classes.
                    current, pending = self._load(cursor, model), inbox.pending(cursor, model.id)
                    state = progress.of_model(cursor, model.id)
                self._posted[model.id] = sum([(it.row_count - it.rows_taken) * it.row_bytes for it in pending])
                if not (due := due.intersection(record.id for record in pending)):
                    return
                chosen = records_that_fit(current, pending[:most_records], state.expired_until)
                try:
                    due -= self._round(current, chosen, state)
                    self._posted[model.id] -= sum([rows * record.row_bytes for record, rows in chosen])
                except _PASSING:
                    raise
                except Exception:
                    # Halving the work batch finds the record that is at fault.
                    most_records = len(chosen) // 2 or None
                    if most_records is None:
                        self._set_aside(current, chosen[0][0])
            yield

    def expire(self, model: Model) -> None:
        """Makes it final that the ids whose deadline has passed are gone. Until then a clock can step back."""
        now = self._clock()
        with self._database.lock(f"join {model.id}", wait=False) as taken:
            with self._database.read() as cursor:
                state, pending = progress.of_model(cursor, model.id), inbox.pending(cursor, model.id)
            # A batch that is still in the inbox finds the ids that were held when it arrived.
            until = max(min([now, *(record.arrived for record in pending)]), state.expired_until)

            def write(cursor: Cursor) -> None:
                progress.end_round(cursor, model.id, state.round + 1, until, state.last_arrival)
                waiting.pool_expired(cursor, model.id, until)

            if taken:
                self._database.write(write)

    def _round(self, model: Model, chosen: Sequence[tuple[Record, int]], state: Progress) -> set[int]:
        """Runs one round, and returns the records that it has finished."""
        try:
            with self._database.read() as cursor:
                batch = read_work_batch(cursor, model, chosen, state)
        except StoreError as error:
            raise ValueError("a record of the inbox is damaged") from error
        number, now, write = state.round + 1, self._clock(), self._database.write
        change = Change(write, model, now)
        joined = Round(change, number, batch, partial(self._find_stored, model, batch.time))
        joined.run()
        runs = [
            RunWriter.of(write, model.id, it, number, concat(joined.entries.pop(it)), now)
            for it in list(joined.entries)
        ]
        finished = [record.id for record in batch.records if record.rows_taken == record.row_count]

        def commit(cursor: Cursor) -> None:
            if (models.find(cursor, model.name) or [0])[0] != model.id:
                raise ModelGone
            progress.end_round(cursor, model.id, number, batch.time, batch.last_arrival)
            change.commit(cursor)
            inbox.delete(cursor, model.id, finished)
            for record in batch.records[len(finished) :]:
                inbox.note_taken(cursor, model.id, record.id, record.rows_taken)
            for run in runs:
                run.commit(cursor)
            waiting.add(cursor, model.id, joined.outcome.waiting)

        write(commit)
        return set(finished)

    def _find_stored(
        self, model: Model, time: float, lists: Sequence[str], keys: Array, most_bytes: float
    ) -> list[Table] | None:
        with self._database.read() as cursor:
            return self.index.find(cursor, model.id, lists, keys, time, most_bytes)

    def _load(self, cursor: Cursor, model: Model) -> Model:
        if (current := self._catalog.load(cursor, model.name)).id != model.id:
            raise ModelGone
        return current

    def _set_aside(self, model: Model, record: Record) -> None:
        """Keeps a record that cannot be joined from holding up the rest. Call it while handling the exception."""
        log().exception("rows were set aside", model=model.name, rows=record.row_count - record.rows_taken)
        self._database.write(lambda cursor: inbox.set_aside(cursor, model.id, record.id))
