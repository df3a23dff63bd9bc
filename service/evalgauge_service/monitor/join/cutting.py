"""Cuts chunks at exact times, by summarising again the rows of the segments that lie across those times.

A default label counts only once its delay has passed, so a query on such a model ends inside a bucket.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.summary.summary import Summary
from ...store import Cursor, join_tables
from ...store.chunks import Chunk
from ...store.join_tables import Segment
from ..chunks import kinds
from ..chunks.buckets import EVER
from ..chunks.chunk_writer import predictions_in
from ..models.model import Model
from .segments import SliceKey, read_segments, summarise_segment
from .tables import take


class _Cut(NamedTuple):
    """The rows of one segment within a range of time, as they are summarised for one slice column."""

    segment_id: int
    slice_column: str
    start: float
    end: float


class Cutter:
    def __init__(self, cursor: Cursor, model: Model) -> None:
        self._cursor, self._model = cursor, model
        self._segments: dict[int, Segment] = {}
        self._summaries: dict[_Cut, dict[SliceKey, Summary]] = {}

    def between(self, selected: Sequence[Chunk], start: float, end: float) -> tuple[list[Chunk], list[Summary]]:
        """Returns the chunks whose rows are all in the range, and summaries of the other chunks' rows that are in it.

        A chunk whose rows are no longer kept is taken whole.
        """
        whole, cut = [], []
        for chunk in selected:
            if chunk.start >= end:
                continue
            if not chunk.segment or start <= chunk.start <= end - chunk.width:
                whole.append(chunk)
                continue
            segment = self._segment_of(chunk)
            if start <= segment.first_time and segment.last_time < end:
                whole.append(chunk)
            elif start <= segment.last_time and segment.first_time < end:
                cut.append(self._cut(chunk, segment, max(start, segment.first_time), end))
        return whole, cut

    def rows_from(self, listed: Iterable[Chunk], cutoff: float) -> dict[str, int]:
        """Counts, by version, the rows that are not earlier than the cutoff."""
        counts: Counter[str] = Counter()
        for chunk in listed:
            if chunk.kind == kinds.BY_PREDICTION and chunk.start + chunk.width > cutoff:
                whole, cut = self.between([chunk], -EVER, cutoff)
                counts[chunk.version] += 0 if whole else chunk.row_count - sum(map(predictions_in, cut))
        return counts

    def _segment_of(self, chunk: Chunk) -> Segment:
        if chunk.segment not in self._segments:
            found = join_tables.segments(self._cursor, self._model.id, chunk.start, chunk.start + chunk.width)
            self._segments |= {segment.id: segment for segment in found}
        return self._segments[chunk.segment]

    def _cut(self, chunk: Chunk, segment: Segment, start: float, end: float) -> Summary:
        key = _Cut(segment.id, chunk.slice_column, start, end)
        if key not in self._summaries:
            rows = read_segments(self._cursor, self._model, [segment])
            rows = take(rows, (rows["time"] >= start) & (rows["time"] < end))
            self._summaries[key] = (
                summarise_segment(self._model, segment.kind, rows, [chunk.slice_column]) if rows else {}
            )
        return self._summaries[key].get(SliceKey(chunk.slice_column, chunk.slice_value), Summary())
