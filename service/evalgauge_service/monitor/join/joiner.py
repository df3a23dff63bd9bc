"""Runs the rounds of each model, one at a time across all replicas, and tidies up after them."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import accumulate

from ...core.arrays import Array
from ...store import Cursor, Database, ModelGone, Superseded, held
from ...store.held import Segment
from ..buckets import EVER, HOUR, bucket_of
from ..catalog import Catalog
from ..model import Model
from ..tiers import smallest_to_merge
from . import index, segments
from .inbox import LOT_BYTES, read_lot
from .rounds import Round
from .tables import Table

_LOT_RECORDS = 20_000
# An id can bring up many held entries, one for each version and each item of a group. The lot then shrinks.
_FOUND_BYTES = 3 * LOT_BYTES
_FEWEST_ROWS = 1_000
_INBOX_BYTES = 2 * LOT_BYTES


class Joiner:
    def __init__(self, database: Database, catalog: Catalog, clock: Callable[[], float]) -> None:
        self._database, self._catalog, self._clock = database, catalog, clock
        self._posted: Counter[int] = Counter()

    def posted(self, model: Model, size: int) -> None:
        if size:
            self._posted[model.id] += size

    def make_room(self, model: Model) -> None:
        """Bounds the inbox: senders that outrun the join do its work before they add more."""
        if self._posted[model.id] > _INBOX_BYTES:
            self.drain(model)

    def drain(self, model: Model) -> None:
        """Joins at least what is in the inbox now."""
        with self._database.read() as cursor:
            pending = {record_id for record_id, _ in held.inbox(cursor, model.id)}
        most_rows = sys.maxsize
        while pending:
            with self._joining(model):
                pending, most_rows = self._round(model, pending, most_rows)
        self._posted.pop(model.id, None)

    def tidy(self, model: Model, thorough: bool) -> Iterator[None]:
        """Yields between transactions."""
        now = self._clock()
        self.drain(model)
        with self._database.read() as cursor:
            if not held.last_round(cursor, model.id)[0]:
                return
            found = held.segments(cursor, model.id, -EVER if thorough else int(now) - HOUR)
            abandoned = held.abandoned_runs(cursor, model.id) if thorough else []
            has_expired = thorough and any(run.deadline <= now for run in held.runs(cursor, model.id))
        default = model.settings.default_label
        # Rows are needed until their ids have expired, and until they are older than the default label's delay.
        mature = now - (default.after if default else 0)
        sealed = {it.id for it in found if it.deadline <= now and it.last_time < mature}
        if thorough and (sealed or has_expired):
            self._change(model, lambda cursor, _: _expire(cursor, model.id, list(sealed), now), expired_until=now)
        for group in _groups([segment for segment in found if segment.id not in sealed], now):
            # A correction may have replaced one of them since, which must not keep the index from being merged.
            with suppress(Superseded):
                self._change(model, partial(segments.rewrite, segments=group, now=now))
            yield
        yield from index.free_pages(self._database, model.id, abandoned)
        yield from index.tidy(self._database, model.id)

    def forget(self, model: Model, before: int) -> None:
        """Deletes the rows of the buckets that had ended by then, even if their ids are still held."""

        def old(cursor: Cursor) -> list[int]:
            return [it.id for it in held.segments(cursor, model.id, end=before) if it.start + it.width <= before]

        with self._database.read() as cursor:
            is_due = bool(old(cursor))
        if is_due:
            self._change(model, lambda cursor, _: held.delete_segments(cursor, model.id, old(cursor)))

    def _joining(self, model: Model) -> AbstractContextManager[bool]:
        return self._database.lock(f"join {model.id}")

    def _current(self, cursor: Cursor, model: Model) -> Model:
        """Entries can name layouts and classes that are newer than `model`."""
        current = self._catalog.load(cursor, model.name)
        if current.id != model.id:
            raise ModelGone
        return current

    def _change(self, model: Model, work: Callable[[Cursor, Model], None], expired_until: float = 0) -> None:
        with self._joining(model):
            with self._database.read() as cursor:
                model, (number, time) = self._current(cursor, model), held.last_round(cursor, model.id)

            def write(cursor: Cursor) -> None:
                held.end_round(cursor, model.id, number + 1, max(time, expired_until))
                work(cursor, model)

            self._database.write(write)

    def _round(self, model: Model, pending: set[int], most_rows: int) -> tuple[set[int], int]:
        """Returns those of the pending records that are still to be joined, and `most_rows` for the next round."""
        with self._database.read() as cursor:
            model, records = self._current(cursor, model), held.inbox(cursor, model.id)
            if not (pending := pending.intersection(record_id for record_id, _ in records)):
                return pending, most_rows
            fitting = sum(total <= LOT_BYTES for total in accumulate(size for _, size in records[:_LOT_RECORDS]))
            ids = [record_id for record_id, _ in records[: max(fitting, 1)]]
            number, expired_until = held.last_round(cursor, model.id)
            lot = read_lot(model, held.inbox_entries(cursor, model.id, ids), expired_until, most_rows)
            number, runs = number + 1, held.runs(cursor, model.id)

            def find(list_name: str, keys: Array) -> Table:
                room = _FOUND_BYTES if lot.rows > _FEWEST_ROWS else math.inf
                return index.find(cursor, model.id, [it for it in runs if it.list == list_name], keys, lot.time, room)

            try:
                changes = Round(model, number, lot.deadline, find).run(lot.entries)
            except index.TooManyFound:
                return pending, max(lot.rows // 4, _FEWEST_ROWS)
        lot.entries.clear()
        new_runs = [index.new_run(name, number, changes.entries.pop(name)) for name in list(changes.entries)]
        now = self._clock()

        def write(cursor: Cursor) -> None:
            held.end_round(cursor, model.id, number, lot.time)
            held.clear_inbox(cursor, model.id, ids[: lot.records])
            if lot.rest:
                held.shorten(cursor, model.id, ids[lot.records], lot.rest)
            for run, pages in new_runs:
                held.insert_run(cursor, model.id, run)
                pages.insert(cursor, model.id, run.id)
            for change, tables in ((segments.remove, changes.removed), (segments.add, changes.added)):
                for kind, rows in tables.items():
                    change(cursor, model, kind, rows, now)
            held.add_waiting(cursor, model.id, changes.waiting)

        self._database.write(write)
        return pending.difference(ids[: lot.records]), most_rows


def _expire(cursor: Cursor, model_id: int, sealed: Sequence[int], now: float) -> None:
    held.delete_segments(cursor, model_id, sealed, keep_parts=True)
    held.pool_expired(cursor, model_id, now)


def _groups(found: Sequence[Segment], now: float) -> Iterator[list[Segment]]:
    """Segments to rewrite together: small ones that share a bucket, and those whose bucket has widened."""
    by_bucket = defaultdict(list)
    for segment in found:
        by_bucket[segment.version, segment.kind, *bucket_of(segment.start, now)].append(segment)
    for (*_, width), members in by_bucket.items():
        small = sorted((it for it in members if it.size < segments.SEGMENT_BYTES // 2), key=lambda it: it.size)
        narrow = [segment for segment in members if segment.width < width]
        settled = bool(narrow) or now - max(segment.arrived for segment in members) >= width
        chosen = {*small[: smallest_to_merge([it.size for it in small], settled, free=2**16)], *narrow}
        groups: list[list[Segment]] = []
        for segment in sorted(chosen, key=lambda it: (it.first_time, it.first_round)):
            if not groups or sum(it.size for it in groups[-1]) + segment.size > segments.SEGMENT_BYTES:
                groups.append([])
            groups[-1].append(segment)
        yield from (group for group in groups if len(group) > 1 or group[0].width < width)
