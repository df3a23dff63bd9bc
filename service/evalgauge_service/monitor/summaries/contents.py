"""Lists and loads what one model has stored, as it stood at one instant."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from ...core import cancellation
from ...core.caching import cached_property
from ...store import Cursor, blobs, chunks, progress, rollups, segments
from ...store.chunks import Chunk
from ...store.rollups import Rollup
from ...store.segments import Segment
from .. import kinds
from ..buckets import DAY, EVER, HOUR, floor
from ..models.model import NO_VERSION, Model
from ..segments.segment_writer import read_segments, time_bounds, versions_in
from ..segments.tables import Table, table_bytes
from .groupings import Grouping

Stored = TypeVar("Stored", bound=Segment | Chunk)

# Summarising a work batch takes a few times as much memory.
WORK_BATCH_BYTES = 16 * 2**20
_MOST_AT_ONCE = 2_048
_KEPT_ROW_BYTES = 48 * 2**20


class Subject(NamedTuple):
    """Which rows a summary is about, apart from their times, and how it groups them."""

    kind: str
    grouping: Grouping[Any]
    version: str = ""  # "" for all versions


class _Listed(NamedTuple):
    start: int
    end: int
    after_seq: int
    chunks: list[Chunk]


class Contents:
    """It remembers what it has read, since one call asks about several ranges and subjects."""

    def __init__(self, cursor: Cursor, model: Model) -> None:
        self.cursor, self.model = cursor, model
        self.progress = progress.of_model(cursor, model.id)
        self._listed: dict[tuple[str, str], _Listed] = {}
        self._across: dict[tuple[str, str, int], list[Chunk]] = {}
        self._rollups: dict[Subject, list[Rollup]] = {}
        self._rows: dict[int, Table] = {}
        self._row_bytes = 0

    @cached_property
    def all_segments(self) -> dict[str, list[Segment]]:
        """By kind."""
        by_kind = defaultdict(list)
        for segment in segments.of_model(self.cursor, self.model.id):
            by_kind[segment.kind].append(segment)
        return by_kind

    @cached_property
    def chunk_kinds(self) -> list[str]:
        return chunks.kinds_in_use(self.cursor, self.model.id, kinds.OF_SUMMARIES)

    def has(self, kind: str) -> bool:
        """Whether anything is stored for a kind of summary."""
        return bool(self.all_segments.get(kinds.rows_behind(kind))) or kind in self.chunk_kinds

    def segments(self, subject: Subject, start: float, stop: float) -> list[Segment]:
        """Returns the segments that may have rows of the subject in the range."""
        column, found = kinds.time_column(subject.kind), []
        for segment in self.all_segments.get(kinds.rows_behind(subject.kind), ()):
            first, last = time_bounds(segment, column)
            if first < stop and last >= start:
                found.append(segment)
        return [it for it in found if subject.version in versions_in(self.model, it)] if subject.version else found

    def chunks(self, subject: Subject, start: int, stop: float, after_seq: int = -1) -> list[Chunk]:
        """Returns the subject's chunks that start in the range, and whose last sequence number is after that one."""
        if subject.kind not in self.chunk_kinds:
            return []
        series, wanted = (subject.kind, subject.grouping.slice_column), (start, int(stop) + 1, after_seq)
        listed = self._listed.get(series)
        if not (listed and listed.start <= start and stop < listed.end and listed.after_seq <= after_seq):
            found = chunks.starting_within(self.cursor, self.model.id, *series, *wanted)
            listed = self._listed[series] = _Listed(*wanted, found)
        first, last = (bisect_left(listed.chunks, time, key=attrgetter("start")) for time in (start, stop))
        return _of_version(
            [chunk for chunk in listed.chunks[first:last] if chunk.last_seq > after_seq], subject.version
        )

    def chunks_across(self, subject: Subject, time: int) -> list[Chunk]:
        """Returns the subject's chunks that start before this whole minute, and end after it."""
        key = subject.kind, subject.grouping.slice_column, time
        starts = [floor(time, width) for width in (HOUR, DAY) if time % width]
        if not starts or abs(time) == EVER or subject.kind not in self.chunk_kinds:
            return []
        if key not in self._across:
            self._across[key] = chunks.across(self.cursor, self.model.id, key[0], key[1], starts, time)
        return _of_version(self._across[key], subject.version)

    def rollups(self, subject: Subject) -> list[Rollup]:
        if subject not in self._rollups:
            stored_as = subject.kind, subject.grouping.name, subject.version
            self._rollups[subject] = rollups.of_subject(self.cursor, self.model.id, *stored_as)
        return self._rollups[subject]

    def read(self, stored: Sequence[Chunk | Rollup]) -> list[memoryview]:
        return blobs.read(self.cursor, self.model.id, [it.id for it in stored])

    def rows(self, wanted: Sequence[Segment]) -> list[Table]:
        """Returns each segment's rows, which must not be changed."""
        missing = [segment for segment in wanted if segment.id not in self._rows]
        loaded = dict(zip([it.id for it in missing], read_segments(self.cursor, self.model.id, missing), strict=True))
        for segment_id, table in loaded.items():
            if self._row_bytes < _KEPT_ROW_BYTES:
                self._rows[segment_id] = table
                self._row_bytes += table_bytes(table)
        return [loaded[it.id] if it.id in loaded else self._rows[it.id] for it in wanted]


def work_batches(stored: Sequence[Stored]) -> Iterator[list[Stored]]:
    """Cuts segments or chunks into lists that are small enough to work on at once. Each has one width class."""
    work_batch: list[Stored] = []
    size = 0
    for item in sorted(stored, key=_width_class):
        is_full = len(work_batch) == _MOST_AT_ONCE or size + item.size > WORK_BATCH_BYTES
        if work_batch and (is_full or _width_class(item) != _width_class(work_batch[0])):
            yield work_batch
            cancellation.check()
            work_batch, size = [], 0
        work_batch.append(item)
        size += item.size
    if work_batch:
        yield work_batch


def _width_class(stored: Segment | Chunk) -> int:
    return stored.width_class if isinstance(stored, Segment) else 0


def _of_version(found: list[Chunk], version: str) -> list[Chunk]:
    return [chunk for chunk in found if chunk.version in (version, NO_VERSION)] if version else found
