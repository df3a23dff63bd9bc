"""Prepares a change to a model's segments step by step, and then commits it in one short transaction.

A row cannot be taken out of a summary, so a correction makes a segment and its chunks again. Many corrections take
long, and a transaction holds up every other model's writes on SQLite. But a segment is in use only while it has chunks,
so new segments can be stored beforehand, and old ones deleted afterwards.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import IO

import numpy as np

from ...core.numeric.arrays import Array, run_starts
from ...core.summary import codec
from ...core.summary.summary import Summary
from ...store import Cursor, Database, chunks, join_tables
from ...store.chunks import Series
from ...store.database import new_id
from ...store.join_tables import Segment
from ..chunks.buckets import DAY, bucket_codes, bucket_of
from ..chunks.chunk_writer import new_chunk
from ..models.model import Model
from .payloads import versions_of
from .segments import UNSLICED, read_segments, summarise_segment
from .tables import Table, concat, length, row_bytes, split, take

# A correction rewrites this much, and a query reads one chunk for this much until there is a roll-up.
SEGMENT_BYTES = 4 * 2**20
_BYTES_PER_WRITE = 8 * 2**20
_DELETED_AT_ONCE = 8


class SegmentWriter:
    def __init__(self, database: Database, model: Model, now: float, spool: IO[bytes]) -> None:
        """The caller has the model's join lock. New chunks wait in `spool`, since there can be any number of them."""
        self._database, self.model, self._now, self._spool = database, model, now, spool
        self._unstored: dict[Segment, bytes] = {}
        self._unstored_bytes = self._spooled = 0
        self._removed: dict[str, list[Table]] = defaultdict(list)  # by kind
        self._retired: list[int] = []
        self._sealed: list[int] = []

    def add(self, kind: str, rows: Table) -> None:
        rows = dict(rows)
        deadline = int(rows.pop("deadline").max())
        names, codes = versions_of(self.model, rows["layout"])
        for code, of_version in split(rows, codes):
            self._write_segments(names[code], kind, of_version, deadline, int(self._now))

    def remove(self, kind: str, rows: Table) -> None:
        """Notes rows to remove. They are all removed at the commit, so that no segment is rewritten twice."""
        self._removed[kind].append(
            {"key": _keys_with_rounds(rows)} | {name: rows[name] for name in ("round", "time", "layout")}
        )

    def rewrite(self, segments: Sequence[Segment]) -> None:
        """Merges segments of one version and kind, into the buckets that their rows now belong in."""
        self._replace(segments, self._read(segments))

    def delete(self, ids: Sequence[int]) -> None:
        self._retired += ids

    def seal(self, ids: Sequence[int]) -> None:
        """Drops the segments' rows and keeps their chunks, which become like the chunks of rows without ids."""
        self._sealed += ids

    def commit(self, beside: Callable[[Cursor], None]) -> None:
        """Commits the change. `beside` writes the rest of the transaction."""
        for kind in list(self._removed):
            self._take_out(kind, concat(self._removed.pop(kind)))

        def write(cursor: Cursor) -> None:
            beside(cursor)
            join_tables.retire_segments(cursor, self.model.id, self._retired)
            join_tables.retire_segments(cursor, self.model.id, self._sealed, keep_chunks=True)
            self._store(cursor)
            self._spool.seek(0)
            for _ in range(self._spooled):
                chunks.insert(cursor, self.model.id, pickle.load(self._spool))

        self._database.write(write)
        free_segments(self._database, self.model.id, self._retired + self._sealed)

    def _take_out(self, kind: str, rows: Table) -> None:
        """Rewrites segments without these rows. A row is in the segment whose version, times and rounds enclose it."""
        rows = take(rows, rows["time"].argsort())
        names, codes = versions_of(self.model, rows["layout"])
        times = rows["time"]
        with self._database.read() as cursor:
            near = join_tables.segments(cursor, self.model.id, int(times[0]) - DAY, int(times[-1]) + 1)
        for segment in near:
            if segment.kind != kind or segment.version not in names:
                continue
            within = slice(times.searchsorted(segment.first_time), times.searchsorted(segment.last_time, "right"))
            rounds = rows["round"][within]
            may_hold = (codes[within] == names.index(segment.version)) & (rounds >= segment.first_round)
            if (may_hold := may_hold & (rounds <= segment.last_round)).any():
                stored = self._read([segment])
                if (gone := _among(_keys_with_rounds(stored), rows["key"][within][may_hold])).any():
                    self._replace([segment], take(stored, ~gone))

    def _read(self, segments: Sequence[Segment]) -> Table:
        with self._database.read() as cursor:
            return read_segments(cursor, self.model, segments)

    def _replace(self, old: Sequence[Segment], rows: Table) -> None:
        self.delete([segment.id for segment in old])
        if rows:
            deadline, arrived = max(segment.deadline for segment in old), max(segment.arrived for segment in old)
            self._write_segments(old[0].version, old[0].kind, rows, deadline, arrived)

    def _write_segments(self, version: str, kind: str, rows: Table, deadline: int, arrived: int) -> None:
        for piece in _pieces(rows, self._now):
            if self._unstored_bytes >= _BYTES_PER_WRITE:
                self._database.write(self._store)
                self._unstored, self._unstored_bytes = {}, 0
            times, rounds, entries = piece["time"], piece["round"], codec.encode(piece)
            spans = float(times.min()), float(times.max()), int(rounds.min()), int(rounds.max())
            start, width = bucket_of(spans[0], self._now)
            segment = Segment(new_id(), version, kind, start, width, *spans, deadline, arrived, len(entries))
            self._unstored[segment] = entries
            self._unstored_bytes += len(entries)
            self._spool_chunks(segment, piece)

    def _spool_chunks(self, segment: Segment, rows: Table) -> None:
        summaries = summarise_segment(self.model, segment.kind, rows, ["", *self.model.slice_columns])
        summaries.setdefault(UNSLICED, Summary())  # so that a segment of weightless rows is in use too
        new = [
            new_chunk(Series(*key, segment.version, segment.kind), segment.first_time, summary, self._now, segment.id)
            for key, summary in summaries.items()
        ]
        pickle.dump([chunk._replace(arrived=segment.arrived) for chunk in new], self._spool)
        self._spooled += 1

    def _store(self, cursor: Cursor) -> None:
        join_tables.insert_segments(cursor, self.model.id, self._unstored)


def free_segments(database: Database, model_id: int, unused: Sequence[int]) -> None:
    for first in range(0, len(unused), _DELETED_AT_ONCE):
        database.write(
            partial(join_tables.delete_segments, model_id=model_id, ids=unused[first : first + _DELETED_AT_ONCE])
        )


def _pieces(rows: Table, now: float) -> Iterator[Table]:
    """Splits rows into segments. Each lies within one bucket, has a bounded size, and keeps ranking groups whole."""
    most = max(SEGMENT_BYTES // row_bytes(rows), 1)
    codes = bucket_codes(rows["time"], now)
    for _, bucket in [(0, rows)] if codes is None else split(rows, codes):
        size = length(bucket)
        if size <= most:
            yield bucket
            continue
        # In order of time and round, so that the pieces' ranges overlap little and a row is quickly found.
        order = np.lexsort([bucket[name] for name in ("group", "round", "time") if name in bucket])
        cuts = np.linspace(0, size, -(-size // most), endpoint=False).astype(np.intp)
        if "group" in bucket:
            starts = run_starts(bucket["group"].take(order))
            cuts = np.unique(starts.take(starts.searchsorted(cuts, "right") - 1))
        yield from (take(bucket, piece) for piece in np.split(order, cuts[1:]))


def _keys_with_rounds(rows: Table) -> Array:
    """Mixes each row's key with its round, to tell it from an earlier row whose id was the same and has expired."""
    marks: Array = rows["key"] + rows["round"].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return marks


def _among(values: Array, wanted: Array) -> Array:
    wanted = np.sort(wanted)
    among: Array = wanted.take(wanted.searchsorted(values), mode="clip") == values
    return among
