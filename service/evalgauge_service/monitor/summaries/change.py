"""Prepares a change to a model's segments and chunks step by step, so that one short transaction can commit it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core import cancellation
from ...core.numeric.arrays import Array
from ...core.summary import codec
from ...core.summary.breakdown import Breakdown
from ...core.summary.summary import Summary
from ...store import Cursor, chunks, progress, segments
from ...store.blobs import NewBlobs, Write
from ...store.chunks import Chunk
from ...store.progress import UNNUMBERED
from ...store.segments import Segment
from .. import kinds
from ..buckets import MINUTE, bucket_codes, floor, width_at
from ..models.model import Model
from ..segments.packing import packed_width, packing_of
from ..segments.payloads import versions_of
from ..segments.segment_writer import new_segments
from ..segments.tables import Table, length, number_rows, split, table_bytes, take
from . import sizes
from .groupings import Grouping, predictions_in

_ROWS_IN_A_SAMPLE = 1_000


class Origin(NamedTuple):
    """The writes that a chunk's rows came from. A commit replaces UNNUMBERED by the number that it takes."""

    first_seq: int = UNNUMBERED
    last_seq: int = UNNUMBERED
    written: int | None = None  # None for now

    @classmethod
    def of(cls, stored: Sequence[Segment | Chunk]) -> "Origin":
        first_seq, last_seq = min(it.first_seq for it in stored), max(it.last_seq for it in stored)
        return cls(first_seq, last_seq, max(it.written for it in stored))


NEW = Origin()


class Change:
    """Segments and chunks to add, and those that they replace."""

    def __init__(self, write: Write, model: Model, now: float) -> None:
        self.model, self.now = model, now
        self.blobs = NewBlobs(write, model.id, now)
        self.new_segments: list[Segment] = []
        self.new_chunks: list[Chunk] = []
        self._replaced: list[Segment | Chunk] = []

    @property
    def size(self) -> int:
        return sum([it.size for it in self.new_segments]) + sum([it.size for it in self.new_chunks])

    def replace(self, stored: Iterable[Segment | Chunk]) -> None:
        """The commit deletes them, and fails if one is already gone."""
        self._replaced += stored

    def add_rows(self, kind: str, rows: Table, **fields: Any) -> None:
        """Stores rows as segments, which have these `fields`."""
        made = new_segments(self.blobs, self.model, kind, rows, self.now)
        self.new_segments += [segment._replace(**fields) for segment in made] if fields else made

    def add_final_rows(self, kind: str, rows: Table) -> None:
        """Stores new rows that can never be corrected: as chunks where those are smaller, and else as segments."""
        is_dense = self._is_dense(kind, rows)
        if is_dense is None:
            return self.add_rows(kind, rows)
        for _ in self.summarise(kind, take(rows, is_dense)):
            cancellation.check()
        self.add_rows(kind, take(rows, ~is_dense))

    def summarise(
        self, kind: str, rows: Table, origin: Origin = NEW, summary_kinds: Sequence[str] = ()
    ) -> Iterator[None]:
        """Stores rows as chunks, by default on each of their clocks. It yields after each chunk."""
        if not rows:
            return
        versions, codes = versions_of(self.model, rows["layout"])
        for code, of_version in split(rows, codes):
            for summary_kind in summary_kinds or sizes.summary_kinds(self.model, kind):
                column = kinds.time_column(summary_kind)
                buckets = bucket_codes(of_version[column], self.now)
                for _, in_bucket in [(0, of_version)] if buckets is None else split(of_version, buckets):
                    for grouping in sizes.groupings_of(self.model, kind):
                        value = grouping.of_rows(self.model, in_bucket)
                        self.add_chunk(summary_kind, grouping, versions[code], in_bucket[column][0], value, origin)
                        yield

    def add_chunk(
        self,
        kind: str,
        grouping: Grouping[Any],
        version: str,
        time: float,
        value: Any,
        origin: Origin = NEW,
        least_width: int = MINUTE,
    ) -> None:
        """Stores a grouping's value for one version, in the bucket that `time` now falls in."""
        if not value:
            return
        value = grouping.compress(value)
        summary: Summary | Breakdown = value if grouping.slice_column else value[version]
        if isinstance(summary, Summary):
            data, rows = codec.encode_summary(summary), predictions_in(summary)
        else:
            data, rows = codec.encode_breakdown(summary), int(summary.rows.sum())
        # Rows that were summarised in a wide bucket stay in one, even if the clock has stepped back since.
        width = max(int(width_at(time, self.now)), least_width)
        start = floor(time, width)
        # A wide chunk may lie across roll-ups that had only some of its rows. A new number puts those out of use.
        seqs = origin.first_seq, origin.last_seq if width == MINUTE else UNNUMBERED
        series, written = (kind, grouping.slice_column, version), origin.written or int(self.now)
        self.new_chunks.append(Chunk(self.blobs.add(data), *series, start, width, *seqs, rows, len(data), written))

    def commit(self, cursor: Cursor) -> None:
        """Writes the change under the model's next sequence number."""
        model_id = self.model.id
        seq = progress.next_seq(cursor, model_id)
        segments.delete(cursor, model_id, [it.id for it in self._replaced if isinstance(it, Segment)])
        chunks.delete(cursor, model_id, [it.id for it in self._replaced if isinstance(it, Chunk)])
        self.commit_all(cursor, [self], seq)

    @staticmethod
    def commit_all(cursor: Cursor, changes: Sequence["Change"], seq: int = UNNUMBERED) -> None:
        """Writes what some changes to one model add. Record leaves it unnumbered, so replicas need not take turns."""
        model_id = changes[0].model.id
        NewBlobs.commit(cursor, [change.blobs for change in changes])
        segments.insert(cursor, model_id, [_numbered(it, seq) for change in changes for it in change.new_segments])
        chunks.insert(cursor, model_id, [_numbered(it, seq) for change in changes for it in change.new_chunks])

    def _is_dense(self, kind: str, rows: Table) -> Array | None:
        """Marks the rows whose version has enough in their bucket to be worth summarising. None stands for no row."""
        worth = sizes.bytes_worth_summarising(self.model, kind)
        if table_bytes(rows) < worth:
            return None
        sample = take(rows, slice(None, None, length(rows) // _ROWS_IN_A_SAMPLE + 1))
        fewest_rows = worth / max(packed_width(packing_of(sample)), 1)
        buckets, (versions, codes) = bucket_codes(rows["time"], self.now), versions_of(self.model, rows["layout"])
        if buckets is None and len(versions) == 1:
            return np.ones(length(rows), bool) if length(rows) >= fewest_rows else None
        cells = codes if buckets is None else number_rows(buckets * len(versions) + codes)
        return np.asarray(np.bincount(cells) >= fewest_rows).take(cells)


def _numbered(stored: Any, seq: int) -> Any:
    if seq == UNNUMBERED:
        return stored
    return stored._replace(first_seq=min(stored.first_seq, seq), last_seq=min(stored.last_seq, seq))
