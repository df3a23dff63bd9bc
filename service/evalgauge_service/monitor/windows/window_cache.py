"""Caches listings and merges from one refresh of the gauges to the next, so that a refresh reads only what changed.

A window's summary is merged from three pieces: a large core that is rebuilt a few times an hour, the few ended buckets
on either side of the core, and the buckets that are still filling.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary
from zlib import crc32

from ...core.summary.summary import SLICE_POINTS, Summary, compress, merge
from ...store import Cursor
from ...store.chunks import BucketState, Chunk, bucket_states
from ..chunks.buckets import HOUR, MINUTE, floor
from ..chunks.chunk_writer import points_for
from ..models.model import Model
from ..models.references import References
from ..query.snapshot import ChunkFilter, Snapshot, Subject, SummaryKey, grouped, rows_in

# A bucket with less than this share of a window's rows gets a small sketch, since its error counts for as little.
_SMALL_SHARE = 0.05
# A window of up to this many buckets needs no core.
_LOOSE_BUCKETS = 16
# Each refresh spends this long on rebuilding cores that are due but still usable. The others wait for a later refresh.
_REBUILDING_SECONDS = 0.3
# A bucket counts as ended this long after its end. The delay differs by subject, which spreads the work over time.
_SETTLING_SECONDS = range(15, 45)
_QUARTER_HOUR = 15 * MINUTE


class _Content(NamedTuple):
    """Identifies the rows in some chunks of one subject: equal values mean the same rows.

    Compaction leaves it the same. Rows that have no segment are only ever added, so their number is enough. Other
    chunks are known by their ids.
    """

    start: int
    end: int
    rows: int
    arrived: int
    ids: frozenset[int]

    @classmethod
    def of(cls, chunks: Sequence[Chunk]) -> "_Content":
        return cls(
            min([chunk.start for chunk in chunks]),
            max([chunk.start + chunk.width for chunk in chunks]),
            rows_in(chunks),
            max([chunk.arrived for chunk in chunks]),
            frozenset([chunk.id for chunk in chunks if chunk.segment or not chunk.row_count]),
        )


@dataclass(eq=False)
class _Merge:
    """The summary of some chunks. That of a window's ended buckets also keeps the pieces that it was made from."""

    content: _Content
    summary: Summary
    core: "_Merge | None" = None
    buckets: Sequence["_Merge"] = ()
    chunks: Sequence[Chunk] = ()  # as last selected; comparing them is quicker than working out their content

    @property
    def is_due(self) -> bool:
        """Whether so many buckets have ended since the core was built that a new core would pay."""
        if self.core is None:
            return False
        return sum(bucket.content.start >= self.core.content.end for bucket in self.buckets) > _LOOSE_BUCKETS // 2


class _ContentKey(NamedTuple):
    subject: Subject
    content: _Content


class _BucketKey(NamedTuple):
    subject: Subject
    content: _Content
    points: int  # the size that its sketches were compressed to


class _ListingKey(NamedTuple):
    wanted: ChunkFilter
    start: int


class _Listing(NamedTuple):
    """The chunks of one bucket, and the bucket's state when they were listed."""

    state: BucketState
    chunks: list[Chunk]


class _Answer(NamedTuple):
    chunks: Sequence[Chunk]
    summary: Summary


@dataclass
class WindowCache:
    """What one refresh of a model's gauges keeps for the next."""

    listings: dict[_ListingKey, _Listing] = field(default_factory=dict)
    ended: dict[SummaryKey, _Merge] = field(default_factory=dict)
    filling: list[_Merge] = field(default_factory=list)
    # A bucket serves several windows. It stays for as long as `ended` or `filling` refers to it.
    buckets: WeakValueDictionary[_BucketKey, _Merge] = field(default_factory=WeakValueDictionary)


class RebuildBudget:
    """The time that is left for work that can wait. All the models of one refresh draw on the same budget."""

    def __init__(self) -> None:
        self.seconds = _REBUILDING_SECONDS


class CachingSnapshot(Snapshot):
    """A snapshot that takes what it can from a `WindowCache`, and adds what it had to read."""

    def __init__(
        self,
        cursor: Cursor,
        model: Model,
        now: float,
        references: References,
        cache: WindowCache,
        budget: RebuildBudget,
    ) -> None:
        super().__init__(cursor, model, now, references)
        self._cache, self._budget = cache, budget
        self._used_listings: set[_ListingKey] = set()
        self._answers: dict[SummaryKey, _Answer] = {}
        self._filling: list[_Merge] = []
        # The last bucket that was read, uncompressed, since the next window may want it with more points.
        self._last_bucket: dict[_ContentKey, Summary] = {}
        # This hour's quarters, for the last subject that needed a core.
        self._quarters: dict[Subject, dict[_Content, Summary]] = {}

    def evict_unused(self) -> None:
        """Drops from the cache whatever this snapshot was not asked for."""
        self._cache.listings = {key: self._cache.listings[key] for key in self._used_listings}
        self._cache.ended = {key: ended for key, ended in self._cache.ended.items() if key in self._answers}
        self._cache.filling = self._filling

    def _list(self, wanted: ChunkFilter, start: int, end: int) -> Iterator[Chunk]:
        """Lists again only the buckets whose state has changed."""
        listings = self._cache.listings
        for bucket_start, state in bucket_states(self.cursor, self.model.id, wanted.slice_column, start, end).items():
            key = _ListingKey(wanted, bucket_start)
            if key not in listings or listings[key].state != state:
                listings[key] = _Listing(state, list(super()._list(wanted, bucket_start, bucket_start + 1)))
            self._used_listings.add(key)
            yield from listings[key].chunks

    def _merged(self, selected: Sequence[Chunk], key: SummaryKey | None) -> Summary:
        if key is None:
            return self._read(selected)
        if (answer := self._answers.get(key)) and answer.chunks == selected:
            return answer.summary
        settled = self.now - _SETTLING_SECONDS[crc32(repr(key.subject).encode()) % len(_SETTLING_SECONDS)]
        ended, filling = list[Chunk](), list[Chunk]()
        for chunk in selected:
            (ended if chunk.start + chunk.width <= settled else filling).append(chunk)
        pieces = [self._ended(ended, key)] if ended else []
        window_rows = rows_in(filling) + sum(piece.content.rows for piece in pieces)
        buckets = self._buckets(filling, key.subject, window_rows)
        self._filling += buckets
        summary = merge([piece.summary for piece in pieces + buckets])
        self._answers[key] = _Answer(selected, summary)
        return summary

    def _ended(self, chunks: list[Chunk], key: SummaryKey) -> _Merge:
        """Merges a window's ended buckets, and reuses the last merge or its core where they still hold."""
        earlier = self._cache.ended.get(key)
        content = earlier.content if earlier and earlier.chunks == chunks else _Content.of(chunks)
        is_due = earlier is not None and earlier.is_due and self._budget.seconds > 0
        if earlier is not None and earlier.content == content and not is_due:
            earlier.chunks = chunks
            return earlier
        core = earlier and earlier.core
        if core is None or is_due or not _is_current(core, chunks):
            started = time.monotonic()
            core = self._core(chunks, key.subject)
            self._budget.seconds -= time.monotonic() - started
        loose = [chunk for chunk in chunks if core is None or not core.content.start <= chunk.start < core.content.end]
        buckets = self._buckets(loose, key.subject, content.rows)
        summary = merge([piece.summary for piece in (core, *buckets) if piece])
        ended = _Merge(content, compress(summary, points_for(key.subject.slice_column)), core, buckets, chunks)
        self._cache.ended[key] = ended
        return ended

    def _core(self, chunks: list[Chunk], subject: Subject) -> _Merge | None:
        if len({chunk.start for chunk in chunks}) <= _LOOSE_BUCKETS:
            return None
        # The oldest buckets are about to leave the window, and would take the core with them.
        first = min(chunks, key=lambda chunk: chunk.start)
        leaving = first.start + (_LOOSE_BUCKETS - 1) * MINUTE if first.width == MINUTE else first.start + first.width
        staying = [chunk for chunk in chunks if chunk.start >= leaving]
        if not staying:
            return None
        # This hour's minutes have no roll-up yet, and every window has them, so they are merged a quarter at a time.
        hour = floor(self.now, HOUR)
        quarters = grouped(staying, lambda chunk: floor(chunk.start, _QUARTER_HOUR) if chunk.start >= hour else None)
        summaries = [self._read(quarters.pop(None))] if None in quarters else []
        summaries += [self._quarter(quarter, subject) for quarter in quarters.values()]
        return _Merge(_Content.of(staying), compress(merge(summaries), points_for(subject.slice_column)))

    def _quarter(self, chunks: list[Chunk], subject: Subject) -> Summary:
        known, content = self._quarters.get(subject, {}), _Content.of(chunks)
        self._quarters = {subject: known}
        if content not in known:
            known[content] = compress(self._read(chunks), points_for(subject.slice_column))
        return known[content]

    def _buckets(self, chunks: list[Chunk], subject: Subject, window_rows: int) -> list[_Merge]:
        by_start = grouped(chunks, lambda chunk: chunk.start)
        return [self._bucket(bucket, subject, window_rows) for bucket in by_start.values()]

    def _bucket(self, chunks: list[Chunk], subject: Subject, window_rows: int) -> _Merge:
        content = _Content.of(chunks)
        points = SLICE_POINTS if content.rows < _SMALL_SHARE * window_rows else points_for(subject.slice_column)
        key = _BucketKey(subject, content, points)
        if (bucket := self._cache.buckets.get(key)) is None:
            content_key = _ContentKey(subject, content)
            if content_key not in self._last_bucket:
                self._last_bucket = {content_key: self._read(chunks)}
            bucket = self._cache.buckets[key] = _Merge(content, compress(self._last_bucket[content_key], points))
        return bucket


def _is_current(core: _Merge, chunks: Sequence[Chunk]) -> bool:
    """Whether the chunks in the core's range of time still hold the rows that it was built from."""
    within = [chunk for chunk in chunks if core.content.start <= chunk.start < core.content.end]
    return bool(within) and _Content.of(within) == core.content
