"""Runs each model's rounds, one at a time across all replicas, and compacts the segments and the index after them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from ...store import Cursor, Database, ModelGone, Superseded, join_tables
from ...store.join_tables import Segment
from ..chunks.buckets import EVER, HOUR, PROMOTIONS, bucket_of
from ..chunks.size_tiers import smallest_to_merge
from ..models.catalog import Catalog
from ..models.model import Model
from . import index, segment_writer
from .inbox import WORK_BATCH_BYTES, read_work_batch
from .rounds import Round
from .segment_writer import SegmentWriter, free_segments
from .tables import concat

_WORK_BATCH_RECORDS = 20_000
_INBOX_BYTES = 2 * WORK_BATCH_BYTES
_CHUNKS_IN_MEMORY = 2 * WORK_BATCH_BYTES


class _Update(NamedTuple):
    """One change to a model's index and segments, made under its join lock."""

    writer: SegmentWriter
    number: int
    expired_until: float
    # The records' ids and sizes. They are read together with the model, so that it knows their layouts and classes.
    inbox: list[tuple[int, int]]

    def commit(self, work: Callable[[Cursor], object] = lambda cursor: None, expired_until: float = 0) -> None:
        def write(cursor: Cursor) -> None:
            join_tables.end_round(cursor, self.writer.model.id, self.number, max(self.expired_until, expired_until))
            work(cursor)

        self.writer.commit(write)


class Joiner:
    def __init__(self, database: Database, catalog: Catalog, clock: Callable[[], float]) -> None:
        self._database, self._catalog, self._clock = database, catalog, clock
        self._posted: Counter[int] = Counter()

    def count_posted(self, model: Model, size: int) -> None:
        """Counts the bytes that a batch has added to the inbox."""
        if size:
            self._posted[model.id] += size

    def make_room(self, model: Model) -> None:
        """Bounds the inbox: senders that outrun the join do its work before they add more."""
        if self._posted[model.id] > _INBOX_BYTES:
            self.drain(model)

    def drain(self, model: Model) -> None:
        """Joins at least what is in the inbox now."""
        with self._database.read() as cursor:
            pending = {record_id for record_id, _ in join_tables.inbox(cursor, model.id)}
        while pending:
            with self._update(model) as update:
                pending = self._round(update, pending)
        self._posted.pop(model.id, None)

    def compact(self, model: Model, thorough: bool) -> Iterator[None]:
        """Empties the inbox, drops expired rows, and merges segments and index runs. It yields between transactions."""
        now = self._clock()
        self.drain(model)
        if thorough:
            self._free_unused_segments(model)
        with self._database.read() as cursor:
            if not join_tables.last_round(cursor, model.id)[0]:
                return
            found = join_tables.segments(cursor, model.id, -EVER if thorough else int(now) - HOUR)
            abandoned = join_tables.abandoned_runs(cursor, model.id) if thorough else []
            has_expired = thorough and any(run.deadline <= now for run in join_tables.runs(cursor, model.id))
        sealed = {it.id for it in found if it.deadline <= now and it.last_time < now - _cuttable_age(model)}
        if thorough and (sealed or has_expired):
            with self._update(model) as update:
                update.writer.seal(list(sealed))
                update.commit(partial(join_tables.pool_expired, model_id=model.id, now=now), expired_until=now)
        for group in _groups([segment for segment in found if segment.id not in sealed], now):
            # A correction may have replaced one of them since, which must not keep the index from being merged.
            with suppress(Superseded), self._update(model) as update:
                update.writer.rewrite(group)
                update.commit()
            yield
        yield from index.free_pages(self._database, model.id, abandoned)
        yield from index.compact(self._database, model.id)

    def delete_before(self, model: Model, before: int) -> None:
        """Deletes the rows of the buckets that had ended by then, even if their ids have not expired."""
        with self._update(model) as update:
            with self._database.read() as cursor:
                found = join_tables.segments(cursor, model.id, end=before)
            if old := [it.id for it in found if it.start + it.width <= before]:
                update.writer.delete(old)
                update.commit()

    @contextmanager
    def _update(self, model: Model) -> Iterator[_Update]:
        with self._database.lock(f"join {model.id}"), SpooledTemporaryFile(_CHUNKS_IN_MEMORY) as spool:
            with self._database.read() as cursor:
                current, inbox = self._catalog.load(cursor, model.name), join_tables.inbox(cursor, model.id)
                number, expired_until = join_tables.last_round(cursor, model.id)
            if current.id != model.id:
                raise ModelGone
            writer = SegmentWriter(self._database, current, self._clock(), spool)
            yield _Update(writer, number + 1, expired_until, inbox)

    def _round(self, update: _Update, pending: set[int]) -> set[int]:
        """Runs one round, and returns those of the pending records that are still to be joined."""
        model = update.writer.model
        if not (pending := pending.intersection(record_id for record_id, _ in update.inbox)):
            return pending
        sizes = [size for _, size in update.inbox[:_WORK_BATCH_RECORDS]]
        fitting = sum(total <= WORK_BATCH_BYTES for total in accumulate(sizes))
        ids = [record_id for record_id, _ in update.inbox[: max(fitting, 1)]]
        with self._database.read() as cursor:
            batch = read_work_batch(model, join_tables.inbox_entries(cursor, model.id, ids), update.expired_until)
        joined = Round(self._database, update.writer, update.number, batch)
        joined.run()
        new_runs = [
            index.new_run(name, update.number, concat(joined.entries.pop(name))) for name in list(joined.entries)
        ]

        def write(cursor: Cursor) -> None:
            join_tables.clear_inbox(cursor, model.id, ids[: batch.records])
            if batch.rest:
                join_tables.shorten(cursor, model.id, ids[batch.records], batch.rest)
            for run, pages in new_runs:
                join_tables.insert_run(cursor, model.id, run)
                pages.insert(cursor, model.id, run.id)
            join_tables.add_waiting(cursor, model.id, joined.waiting)

        update.commit(write, expired_until=batch.time)
        return pending.difference(ids[: batch.records])

    def _free_unused_segments(self, model: Model) -> None:
        """Deletes the segments of an update that was cut short.

        An empty update is committed first, so that the other can no longer commit and put them in use.
        """
        with self._database.read() as cursor:
            if not join_tables.unused_segments(cursor, model.id):
                return
        with self._update(model) as update:
            update.commit()
            with self._database.read() as cursor:
                unused = join_tables.unused_segments(cursor, model.id)
        free_segments(self._database, model.id, unused)


def _cuttable_age(model: Model) -> float:
    """Returns the age up to which a segment's rows must be kept, so that `cutting.py` can summarise them again.

    With a default label, a window ends that label's delay before now, and may start inside a wide bucket.
    """
    delay = model.settings.default_label.after if model.settings.default_label else 0
    return delay + min(delay, PROMOTIONS[-1][-1])


def _groups(found: Sequence[Segment], now: float) -> Iterator[list[Segment]]:
    """Yields the segments to rewrite together: small ones that share a bucket, and those whose bucket has widened."""
    by_bucket = defaultdict(list)
    for segment in found:
        by_bucket[segment.version, segment.kind, *bucket_of(segment.start, now)].append(segment)
    for (*_, width), members in by_bucket.items():
        small = sorted((it for it in members if it.size < segment_writer.SEGMENT_BYTES // 2), key=lambda it: it.size)
        narrow = [segment for segment in members if segment.width < width]
        settled = bool(narrow) or now - max(segment.arrived for segment in members) >= width
        selected = {*small[: smallest_to_merge([it.size for it in small], settled, free=2**16)], *narrow}
        groups: list[list[Segment]] = []
        for segment in sorted(selected, key=lambda it: (it.first_time, it.first_round)):
            if not groups or sum(it.size for it in groups[-1]) + segment.size > segment_writer.SEGMENT_BYTES:
                groups.append([])
            groups[-1].append(segment)
        yield from (group for group in groups if len(group) > 1 or group[0].width < width)
