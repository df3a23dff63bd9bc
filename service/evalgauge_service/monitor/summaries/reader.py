"""Summarises a range of time, from the roll-ups that fit in it and from whatever those lack.

A roll-up has a range's rows as of one sequence number. So it never needs to be told of a late label or a correction:
the reader adds the rows that have later numbers, and subtracts the removals that have. The result is kept in memory
as one more roll-up, and the same question then costs only as much as has changed.
"""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import xxhash

from ...core.numeric.arrays import Array
from ...store.chunks import Chunk
from ...store.progress import UNNUMBERED
from ...store.segments import Segment
from .. import kinds
from ..buckets import Span
from ..memory_cache import MemoryCache
from ..segments.payloads import layout_at
from ..segments.removals import Removals
from ..segments.segment_writer import of_version, time_bounds
from ..segments.tables import Table, concat, take, without
from .contents import Contents, Subject, work_batches
from .cover import NOTHING, Cover, Mixing, Summarised, largest_within
from .groupings import COUNTING
from .merger import Merger

# Past these, a roll-up is made afresh. Each compression adds error, and each subtraction can lose precision.
MOST_UPDATES, _MOST_LOST_BITS = 4, 20
_GROWTH_BEFORE_COMPRESSING = 1.5
_REMEMBERED_BYTES = 16 * 2**20


class _CannotSubtract(Exception):
    """Removals could not be taken out of the roll-ups that they fall in."""

    def __init__(self, rollups: list[Summarised]) -> None:
        self.rollups = rollups


class Reader:
    def __init__(self, contents: Contents, cache: MemoryCache[Summarised] | None = None, exact_bytes: int = 0) -> None:
        """A result of up to `exact_bytes` is not compressed."""
        self._contents, self._model, self._cache, self._exact_bytes = contents, contents.model, cache, exact_bytes
        # Summaries of some rows of some segments. Nested windows mostly lack the same new rows.
        self._remembered: dict[Hashable, Any] = {}
        self._remembered_bytes = 0

    def read(self, subject: Subject, span: Span) -> Any:
        """Returns the value of the subject's grouping, for all its rows in the span."""
        contents, grouping = self._contents, subject.grouping
        if not contents.has(subject.kind) or span.start >= span.stop:
            return grouping.merge([])
        # A span with a cutoff grows all the time, and its last summary then serves for its first part.
        key = self._model.id, subject, span.start, span.end if span.cutoff is None else None, self._exact_bytes
        cached = self._cache.get(key) if self._cache else None
        result = self.numbered(subject, span.start, span.stop, cached)
        if self._cache and result is not cached:
            self._cache.put(key, result, result.nbytes + 1_000)
        # What Record wrote directly gets its number later, so no roll-up can have it yet.
        segments = [it for it in contents.segments(subject, span.start, span.stop) if not it.is_numbered]
        chunks = contents.chunks(subject, span.start, span.stop, UNNUMBERED - 1)
        if not (segments or chunks):
            return result.value
        parts = self._parts(subject, Cover(span.start, span.stop, []), segments, chunks, Removals({}))
        return grouping.merge([result.value, Merger(grouping).merged(parts)])

    def numbered(
        self, subject: Subject, start: int, stop: float, cached: Summarised | None = None, afresh: bool = False
    ) -> Summarised:
        """Summarises the rows in a range that have sequence numbers. `cached` is an earlier result with its start.

        With `afresh`, a stored roll-up of this very range is not used.
        """
        contents = self._contents
        if cached and (cached.stop > stop or cached.as_of > contents.progress.seq or cached.updates >= MOST_UPDATES):
            cached = None
        if cached and (cached.stop, cached.as_of) == (stop, contents.progress.seq):
            return cached
        segments = [it for it in contents.segments(subject, start, stop) if it.is_numbered]
        if cached and cached.stop == stop:
            # If this works, no older chunk and no stored roll-up has to be listed.
            chunks = [it for it in contents.chunks(subject, start, stop, cached.as_of) if it.is_numbered]
            if Mixing(subject.kind, segments, chunks).spares(cached):
                with suppress(_CannotSubtract):
                    return self._updated(subject, Cover(start, stop, [cached]), segments, chunks)
            cached = None
        chunks = [it for it in contents.chunks(subject, start, stop) if it.is_numbered]
        stored = [Summarised.of(it) for it in contents.rollups(subject)] if segments or chunks else []
        candidates = [
            it for it in stored if start <= it.start and it.stop <= stop and not (afresh and it[:2] == (start, stop))
        ]
        candidates += [cached] if cached else []
        if candidates:
            mixing = Mixing(subject.kind, segments, chunks + contents.chunks_across(subject, start))
            candidates = list(filter(mixing.spares, candidates))
        while True:
            try:
                return self._updated(
                    subject, Cover(start, stop, largest_within(candidates, start, stop)), segments, chunks
                )
            except _CannotSubtract as error:
                candidates = [it for it in candidates if not any(it is failed for failed in error.rollups)]

    def _updated(self, subject: Subject, cover: Cover, segments: list[Segment], chunks: list[Chunk]) -> Summarised:
        """Merges the cover's roll-ups with whatever they lack."""
        # A result that is made from an earlier one goes on counting its compressions.
        base = next((it for it in cover.rollups if it.stored is None), None)
        contents, grouping, column = self._contents, subject.grouping, kinds.time_column(subject.kind)
        segments = [it for it in segments if not it.is_mark and it.last_seq > cover.earliest(*time_bounds(it, column))]
        chunks = [it for it in chunks if it.last_seq > cover.earliest(it.start, it.start)]
        if base and len(cover.rollups) == 1 and not (segments or chunks):
            return base._replace(stop=cover.stop, as_of=contents.progress.seq)
        removals = Removals(concat(list(self._rows(subject, cover, [it for it in segments if it.is_removal]))))
        merger = Merger(grouping)
        for rollup in cover.rollups:
            merger.add(grouping.decode(contents.read([rollup.stored])[0]) if rollup.stored else rollup.value)
        value = merger.merged(
            self._parts(subject, cover, [it for it in segments if not it.is_removal], chunks, removals)
        )

        # A removal that has found no row is for one in a roll-up, or else for one that retention has deleted.
        lost_bits, unused = max([it.lost_bits for it in cover.rollups], default=0), removals.unused()
        if unused := unused and take(unused, cover.as_of(unused[column]) != NOTHING):
            value, bits = grouping.subtract(value, grouping.of_rows(self._model, unused))
            lost_bits += bits
            if (
                lost_bits > _MOST_LOST_BITS
                or unused.get("completed", unused["time"]).min() < contents.progress.deleted_before
            ):
                times = unused[column]
                raise _CannotSubtract([it for it in cover.rollups if ((times >= it.start) & (times < it.stop)).any()])

        updates, size = (base.updates + merger.has_compressed, base.size) if base else (0, 0)
        if (nbytes := grouping.nbytes(value)) > max(self._exact_bytes, _GROWTH_BEFORE_COMPRESSING * size):
            value = grouping.compress(value)
            size = nbytes = grouping.nbytes(value)
            updates += bool(base)
        return Summarised(cover.start, cover.stop, contents.progress.seq, updates, lost_bits, size, value, nbytes)

    def _parts(
        self, subject: Subject, cover: Cover, segments: list[Segment], chunks: list[Chunk], removals: Removals
    ) -> Iterator[Any]:
        """Yields summaries of the chunks, and of the segments' rows that the cover lacks and no removal takes back."""
        grouping = subject.grouping
        for some_chunks in work_batches(chunks):
            yield grouping.of_chunks(some_chunks, self._contents.read)
        if grouping is COUNTING:
            yield from self._counts(subject, cover, segments, removals)
            return
        for work_batch in work_batches(segments):
            tables = self._contents.rows(work_batch)
            masks = [self._wanted(subject, cover, *pair, removals) for pair in zip(work_batch, tables, strict=True)]
            digest = xxhash.xxh3_128_digest(np.packbits(np.concatenate(masks)).data)
            key = subject, tuple([segment.id for segment in work_batch]), digest
            if (value := self._remembered.get(key)) is None:
                rows = concat([take(without(table, ["seq"]), mask) for table, mask in zip(tables, masks, strict=True)])
                value = grouping.of_rows(self._model, rows) if rows else grouping.merge([])
                if self._remembered_bytes < _REMEMBERED_BYTES:
                    self._remembered[key] = value
                    self._remembered_bytes += grouping.nbytes(value)
            yield value

    def _counts(self, subject: Subject, cover: Cover, segments: list[Segment], removals: Removals) -> Iterator[Any]:
        """Counts rows. A segment of one layout that is wanted whole need not be read."""
        column, to_read = kinds.time_column(subject.kind), []
        is_plain = not (self._model.settings.task.has_groups or removals.unused())
        for segment in segments:
            if is_plain and segment.layouts.isdigit() and cover.lacks_all(segment, column):
                yield {layout_at(self._model, int(segment.layouts)).version: segment.row_count}
            else:
                to_read.append(segment)
        for work_batch in work_batches(to_read):
            for segment, table in zip(work_batch, self._contents.rows(work_batch), strict=True):
                needed: Table = {name: table[name] for name in ("layout", "delay") if name in table}
                if rows := take(needed, self._wanted(subject, cover, segment, table, removals)):
                    yield COUNTING.of_rows(self._model, rows)

    def _rows(self, subject: Subject, cover: Cover, segments: list[Segment]) -> Iterator[Table]:
        for work_batch in work_batches(segments):
            for segment, table in zip(work_batch, self._contents.rows(work_batch), strict=True):
                yield take(without(table, ["seq"]), self._wanted(subject, cover, segment, table, Removals({})))

    def _wanted(self, subject: Subject, cover: Cover, segment: Segment, rows: Table, removals: Removals) -> Array:
        """Marks the segment's rows that are the subject's, that the cover lacks, and that no removal takes back."""
        column = kinds.time_column(subject.kind)
        if cover.lacks_all(segment, column):
            is_wanted = np.ones(segment.row_count, bool)
        else:
            times = rows[column]
            is_wanted = (times >= cover.start) & (times < cover.stop)
            if cover.rollups:
                is_wanted &= rows.get("seq", segment.last_seq) > cover.as_of(times)
        is_wanted &= of_version(self._model, segment, rows, subject.version)
        is_wanted[removals.cancel(rows, is_wanted)] = False
        return is_wanted
