"""Cuts parts at exact times, by summarising again the rows of the segments that lie across them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ...core.summary.summary import Summary
from ...store import Cursor, join_tables
from ...store.chunks import Chunk
from ...store.join_tables import Segment
from ..chunks import kinds
from ..chunks.buckets import EVER
from ..chunks.chunk_writer import predictions_in
from ..models.model import Model
from .segments import read_segments, summarise_segment
from .tables import take


class Cutter:
    def __init__(self, cursor: Cursor, model: Model) -> None:
        self._cursor, self._model = cursor, model
        self._segments: dict[int, Segment] = {}
        self._summaries: dict[tuple[int, str, float, float], dict[tuple[str, str], Summary]] = {}

    def between(self, chosen: Sequence[Chunk], start: float, end: float) -> tuple[list[Chunk], list[Summary]]:
        """The parts whose rows are all in the range, and summaries of the others' rows that are.

        A part whose rows are no longer kept is taken whole.
        """
        whole, cut = [], []
        for part in chosen:
            if part.start >= end:
                continue
            if not part.segment or start <= part.start <= end - part.width:
                whole.append(part)
                continue
            segment = self._segment_of(part)
            if start <= segment.first_time and segment.last_time < end:
                whole.append(part)
            elif start <= segment.last_time and segment.first_time < end:
                cut.append(self._cut(part, segment, max(start, segment.first_time), end))
        return whole, cut

    def rows_from(self, listed: Iterable[Chunk], cutoff: float) -> dict[str, int]:
        """By version, how many of the rows are not earlier than the cutoff."""
        counts: Counter[str] = Counter()
        for part in listed:
            if part.kind == kinds.BY_PREDICTION and part.start + part.width > cutoff:
                whole, cut = self.between([part], -EVER, cutoff)
                counts[part.version] += 0 if whole else part.row_count - sum(map(predictions_in, cut))
        return counts

    def _segment_of(self, part: Chunk) -> Segment:
        if part.segment not in self._segments:
            found = join_tables.segments(self._cursor, self._model.id, part.start, part.start + part.width)
            self._segments |= {segment.id: segment for segment in found}
        return self._segments[part.segment]

    def _cut(self, part: Chunk, segment: Segment, start: float, end: float) -> Summary:
        key = segment.id, part.slice_column, start, end
        if key not in self._summaries:
            rows = read_segments(self._cursor, self._model, [segment])
            rows = take(rows, (rows["time"] >= start) & (rows["time"] < end))
            self._summaries[key] = (
                summarise_segment(self._model, segment.kind, rows, [part.slice_column]) if rows else {}
            )
        return self._summaries[key].get((part.slice_column, part.slice_value), {})
