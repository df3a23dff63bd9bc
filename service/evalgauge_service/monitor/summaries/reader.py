"""Summarises a range of time, from the roll-ups that fit in it and from whatever those lack.

A roll-up has a range's rows as of one sequence number. So it never needs to be told of a late label or a correction:
the reader adds the rows that have later numbers, and subtracts the removals that have. The result is kept in memory
as one more roll-up, and the same question then costs only as much as has changed.
"""

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from ...core.numeric.arrays import Array
from ...store.chunks import Chunk
from ...store.progress import UNNUMBERED
from ...store.rollups import Rollup
from ...store.segments import Segment
from .. import kinds
from ..buckets import Span
from ..memory_cache import MemoryCache
from ..segments.payloads import layout_at
from ..segments.removals import Removals
from ..segments.segment_writer import of_version, time_bounds
from ..segments.tables import Table, concat, take, without
from .contents import Contents, Subject, work_batches
from .groupings import COUNTING
from .merger import Merger

# Past these, a roll-up is made afresh. Each compression adds error, and each subtraction can lose precision.
MOST_UPDATES, _MOST_LOST_BITS = 4, 20
_GROWTH_BEFORE_COMPRESSING = 1.5
_REMEMBERED_BYTES = 16 * 2**20
_NOTHING = -1  # the sequence number as of which a range without a roll-up is known


class Summarised(NamedTuple):
    """A roll-up, in memory or still in the store. `Rollup` describes the fields."""

    start: int
    stop: float
    as_of: int
    updates: int
    lost_bits: float
    size: int  # when it was last compressed
    value: Any = None
    stored: Rollup | None = None

    @classmethod
    def of(cls, it: Rollup) -> "Summarised":
        return cls(it.start, it.start + it.width, it.as_of, it.updates, it.lost_bits, it.size, stored=it)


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
        known = self._cache.get(key) if self._cache else None
        result = self.numbered(subject, span.start, span.stop, known)
        if self._cache and result is not known:
            self._cache.put(key, result, grouping.nbytes(result.value) + 1_000)
        # What Record wrote directly gets its number later, so no roll-up can have it yet.
        segments = [it for it in contents.segments(subject, span.start, span.stop) if it.last_seq == UNNUMBERED]
        chunks = contents.chunks(subject, span.start, span.stop, UNNUMBERED - 1)
        if not (segments or chunks):
            return result.value
        parts = self._parts(subject, _Cover(span.start, span.stop, []), segments, chunks, Removals({}))
        return grouping.merge([result.value, Merger(grouping).merged(parts)])

    def numbered(
        self, subject: Subject, start: int, stop: float, known: Summarised | None = None, afresh: bool = False
    ) -> Summarised:
        """Summarises the rows in a range that have sequence numbers. `known` is an earlier result with its start.

        With `afresh`, a stored roll-up of this very range is not used.
        """
        contents = self._contents
        if known and not (known.stop <= stop and known.as_of <= contents.progress.seq and known.updates < MOST_UPDATES):
            known = None
        if known and (known.stop, known.as_of) == (stop, contents.progress.seq):
            return known
        segments = [it for it in contents.segments(subject, start, stop) if it.last_seq != UNNUMBERED]
        if known and known.stop == stop:
            # Nothing older than the known result need be listed, as long as that is still of use.
            chunks = [it for it in contents.chunks(subject, start, stop, known.as_of) if it.last_seq != UNNUMBERED]
            if is_usable(known, subject.kind, segments, chunks):
                result = self._updated(subject, _Cover(start, stop, [known]), segments, chunks, known)
                if isinstance(result, Summarised):
                    return result
            known = None
        chunks = [it for it in contents.chunks(subject, start, stop) if it.last_seq != UNNUMBERED]
        stored = [Summarised.of(it) for it in contents.rollups(subject)] if segments or chunks else []
        candidates = [it for it in stored if not afresh or (it.start, it.stop) != (start, stop)]
        candidates += [known] if known else []
        while True:
            cover = _Cover(start, stop, largest_usable(candidates, start, stop, subject.kind, segments, chunks))
            whole = [it for it in cover.rollups if it is known or (it.start, it.stop) == (start, stop)]
            result = self._updated(subject, cover, segments, chunks, whole[0] if whole else None)
            if isinstance(result, Summarised):
                return result
            candidates = [it for it in candidates if not any(it is failed for failed in result)]

    def _updated(
        self, subject: Subject, cover: "_Cover", segments: list[Segment], chunks: list[Chunk], base: Summarised | None
    ) -> Summarised | list[Summarised]:
        """Brings roll-ups up to date and merges them. If removals cannot be subtracted, returns those they fall in."""
        contents, grouping, column = self._contents, subject.grouping, kinds.time_column(subject.kind)
        segments = [it for it in segments if it.row_count and it.last_seq > cover.earliest(*time_bounds(it, column))]
        chunks = [it for it in chunks if it.last_seq > cover.earliest(it.start, it.start)]
        if base and base.stored is None and len(cover.rollups) == 1 and not (segments or chunks):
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
        if unused := unused and take(unused, cover.as_of(unused[column]) != _NOTHING):
            value, bits = grouping.subtract(value, grouping.of_rows(self._model, unused))
            lost_bits += bits
            if (
                lost_bits > _MOST_LOST_BITS
                or unused.get("completed", unused["time"]).min() < contents.progress.deleted_before
            ):
                return [it for it in cover.rollups if ((unused[column] >= it.start) & (unused[column] < it.stop)).any()]

        updates, size = (base.updates + merger.has_compressed, base.size) if base else (0, 0)
        if grouping.nbytes(value) > max(self._exact_bytes, _GROWTH_BEFORE_COMPRESSING * size):
            value = grouping.compress(value)
            updates, size = updates + bool(base), grouping.nbytes(value)
        return Summarised(cover.start, cover.stop, contents.progress.seq, updates, lost_bits, size, value)

    def _parts(
        self, subject: Subject, cover: "_Cover", segments: list[Segment], chunks: list[Chunk], removals: Removals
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

    def _counts(self, subject: Subject, cover: "_Cover", segments: list[Segment], removals: Removals) -> Iterator[Any]:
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

    def _rows(self, subject: Subject, cover: "_Cover", segments: list[Segment]) -> Iterator[Table]:
        for work_batch in work_batches(segments):
            for segment, table in zip(work_batch, self._contents.rows(work_batch), strict=True):
                yield take(without(table, ["seq"]), self._wanted(subject, cover, segment, table, Removals({})))

    def _wanted(self, subject: Subject, cover: "_Cover", segment: Segment, rows: Table, removals: Removals) -> Array:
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


def is_usable(rollup: Summarised, kind: str, segments: Sequence[Segment], chunks: Sequence[Chunk]) -> bool:
    """Whether what came after a roll-up can still be told from what it has. Compaction may have mixed the two."""
    start, stop, as_of = rollup[:3]
    if any(it.first_seq <= as_of < it.last_seq and it.start < stop and it.start + it.width > start for it in chunks):
        return False
    mixed = (
        time_bounds(it, kinds.time_column(kind))
        for it in segments
        if not it.row_count and it.first_seq <= as_of < it.last_seq
    )
    return not any(first < stop and last >= start for first, last in mixed)


def largest_usable(
    candidates: Sequence[Summarised],
    start: int,
    stop: float,
    kind: str,
    segments: Sequence[Segment],
    chunks: Sequence[Chunk],
) -> list[Summarised]:
    """Chooses roll-ups that lie in a range and do not overlap, the largest first. Returns them in order of time."""
    chosen: list[Summarised] = []
    segments, chunks = [it for it in segments if not it.row_count], [it for it in chunks if it.first_seq < it.last_seq]
    for rollup in sorted(candidates, key=lambda it: (it.start - it.stop, -it.as_of)):
        if start <= rollup.start and rollup.stop <= stop:
            is_apart = all(it.stop <= rollup.start or rollup.stop <= it.start for it in chosen)
            if is_apart and is_usable(rollup, kind, segments, chunks):
                chosen.append(rollup)
    return sorted(chosen, key=lambda it: it.start)


class _Cover:
    """A range of time, and the sequence number as of which each part of it is known from a roll-up."""

    def __init__(self, start: int, stop: float, rollups: list[Summarised]) -> None:
        self.start, self.stop, self.rollups = start, stop, rollups
        self._starts: list[float] = [start]
        self._seqs = [_NOTHING]
        for rollup in rollups:
            if rollup.start == self._starts[-1]:
                del self._starts[-1], self._seqs[-1]
            self._starts += [rollup.start, rollup.stop]
            self._seqs += [rollup.as_of, _NOTHING]
        if rollups and rollups[-1].stop >= stop:
            del self._starts[-1], self._seqs[-1]

    def as_of(self, times: Array) -> Array:
        if len(self._seqs) == 1:
            return np.full(len(times), self._seqs[0])
        return np.array(self._seqs).take(np.searchsorted(self._starts, times, "right") - 1)

    def earliest(self, first: float, last: float) -> int:
        """Returns the lowest of the sequence numbers from one time to another."""
        return min(self._seqs_within(first, last))

    def lacks_all(self, segment: Segment, column: str) -> bool:
        first, last = time_bounds(segment, column)
        return self.start <= first and last < self.stop and segment.first_seq > max(self._seqs_within(first, last))

    def _seqs_within(self, first: float, last: float) -> list[int]:
        return self._seqs[max(bisect_right(self._starts, first) - 1, 0) : max(bisect_right(self._starts, last), 1)]
