"""The ways to summarise stored rows. Each `Grouping` makes, merges and stores one type of value.

The reader, compaction and roll-ups are written once, for any grouping.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from ...core import cancellation
from ...core.columns.rows import Rows
from ...core.summary import codec
from ...core.summary.breakdown import Breakdown
from ...core.summary.keys import DEFAULTED_ROWS, LABEL_DELAY, ROWS, UNRETURNED_ROWS
from ...core.summary.sketch import Sketch
from ...core.summary.subtraction import subtract
from ...core.summary.summary import FULL_POINTS, SLICE_POINTS, Summary, Sums, compress, merge, nbytes
from ...core.tasks import Task
from ...core.tasks.slices import summarise_slices
from ...store.chunks import Chunk
from ..models.model import Model
from ..segments.payloads import UNRETURNED, PayloadLayout, layout_at, slice_codes, task_labels, versions_of
from ..segments.tables import Table, length, number_rows, split, take

Value = TypeVar("Value")
# The counts of skipped labels are under NO_VERSION.
VersionSummaries: TypeAlias = dict[str, Summary]
Counts: TypeAlias = dict[str, int]
ReadChunks: TypeAlias = Callable[[Sequence[Chunk]], list[memoryview]]

# Up to this many versions have sketches of full size. More share as many points, each by its part of the rows.
FULL_VERSIONS = 8
_FULL_SLICES = 100


class Grouping(ABC, Generic[Value]):
    slice_column = ""  # of the chunks that it reads

    @property
    @abstractmethod
    def name(self) -> str:
        """What its roll-ups are stored under."""

    @abstractmethod
    def of_rows(self, model: Model, rows: Table) -> Value:
        """Summarises rows, which must not be empty."""

    @abstractmethod
    def of_chunks(self, chunks: Sequence[Chunk], read: ReadChunks) -> Value: ...

    @abstractmethod
    def merge(self, values: Sequence[Value]) -> Value:
        """Adds no error. With nothing to merge, the result is false."""

    @abstractmethod
    def subtract(self, value: Value, removed: Value) -> tuple[Value, float]:
        """Also returns the bits of precision that were lost. If they are infinite, the value is of no use."""

    @abstractmethod
    def compress(self, value: Value) -> Value: ...

    @abstractmethod
    def nbytes(self, value: Value) -> int: ...

    @abstractmethod
    def encode(self, value: Value) -> bytes: ...

    @abstractmethod
    def decode(self, data: memoryview) -> Value: ...


@dataclass(frozen=True)
class ByVersion(Grouping[VersionSummaries]):
    name = "versions"

    def of_rows(self, model: Model, rows: Table) -> VersionSummaries:
        summaries = []
        for code, of_layout in split(rows, rows["layout"]):
            cancellation.check()
            layout = layout_at(model, code)
            task, unpacked = _unpacked(model, layout, of_layout)
            if "label" in rows:
                summaries.append({layout.version: task.summarise_recorded(unpacked) | _label_timing(of_layout)})
            else:
                summaries.append({layout.version: task.summarise_outputs(unpacked)})
        return self.merge(summaries)

    def of_chunks(self, chunks: Sequence[Chunk], read: ReadChunks) -> VersionSummaries:
        stored = zip(chunks, read(chunks), strict=True)
        return self.merge([{chunk.version: codec.decode_summary(data)} for chunk, data in stored])

    def merge(self, values: Sequence[VersionSummaries]) -> VersionSummaries:
        by_version = defaultdict(list)
        for value in values:
            for version, summary in value.items():
                by_version[version].append(summary)
        return {version: merge(summaries) for version, summaries in by_version.items()}

    def subtract(self, value: VersionSummaries, removed: VersionSummaries) -> tuple[VersionSummaries, float]:
        left, lost_bits = dict(value), 0.0
        for version, summary in removed.items():
            left[version], bits = subtract(value.get(version, Summary()), summary)
            lost_bits = max(lost_bits, bits)
        return {version: summary for version, summary in left.items() if summary}, lost_bits

    def compress(self, value: VersionSummaries) -> VersionSummaries:
        all_rows = max(sum(summary.count(ROWS) for summary in value.values()), 1)

        def points(summary: Summary) -> int:
            share = FULL_VERSIONS * summary.count(ROWS) / all_rows if len(value) > FULL_VERSIONS else 1
            return min(max(int(share * FULL_POINTS), SLICE_POINTS), FULL_POINTS)

        return {version: compress(summary, points(summary)) for version, summary in value.items()}

    def nbytes(self, value: VersionSummaries) -> int:
        return sum(map(nbytes, value.values()))

    def encode(self, value: VersionSummaries) -> bytes:
        return codec.encode({version: summary.tree for version, summary in value.items()})

    def decode(self, data: memoryview) -> VersionSummaries:
        return {version: Summary(tree) for version, tree in codec.decode(data).items()}


@dataclass(frozen=True)
class BySlice(Grouping[Breakdown]):
    """Its codes are the positions of the values in the model's list for the column."""

    slice_column: str = field()
    only_code: int | None = None

    @property
    def name(self) -> str:
        return f"slice:{self.slice_column}"

    def of_rows(self, model: Model, rows: Table) -> Breakdown:
        parts = []
        if self.only_code is not None:
            rows = take(rows, slice_codes(model, rows, self.slice_column) == self.only_code)
        for layout, alike in _by_form(model, rows) if rows else ():
            if self.slice_column in layout.slices:
                task, unpacked = _unpacked(model, layout, alike)
                parts.append(summarise_slices(task, unpacked, unpacked.slices[self.slice_column].codes))
        return Breakdown.merge(parts)

    def of_chunks(self, chunks: Sequence[Chunk], read: ReadChunks) -> Breakdown:
        return Breakdown.merge(list(map(self.decode, read(chunks))))

    def merge(self, values: Sequence[Breakdown]) -> Breakdown:
        filled = list(filter(None, values))
        return filled[0] if len(filled) == 1 else Breakdown.merge(filled)

    def subtract(self, value: Breakdown, removed: Breakdown) -> tuple[Breakdown, float]:
        return value.subtract(removed)

    def compress(self, value: Breakdown) -> Breakdown:
        return value.compressed(slice_points(len(value.codes)))

    def nbytes(self, value: Breakdown) -> int:
        return value.nbytes

    def encode(self, value: Breakdown) -> bytes:
        return codec.encode_breakdown(value)

    def decode(self, data: memoryview) -> Breakdown:
        breakdown = codec.decode_breakdown(data)
        return breakdown if self.only_code is None else breakdown.only(np.array([self.only_code]))


@dataclass(frozen=True)
class Counting(Grouping[Counts]):
    """Counts each version's predictions. That leaves out the ranking items that have only a label."""

    @property
    def name(self) -> str:
        return "counts"

    def of_rows(self, model: Model, rows: Table) -> Counts:
        names, codes = versions_of(model, rows["layout"])
        counts = np.bincount(codes, rows["delay"] != UNRETURNED if "delay" in rows else None)
        return dict(zip(names, map(int, counts), strict=True))

    def of_chunks(self, chunks: Sequence[Chunk], read: ReadChunks) -> Counts:
        return self.merge([{chunk.version: chunk.row_count} for chunk in chunks])

    def merge(self, values: Sequence[Counts]) -> Counts:
        counts: dict[str, int] = defaultdict(int)
        for value in values:
            for version, count in value.items():
                counts[version] += count
        return {version: count for version, count in counts.items() if count}

    def subtract(self, value: Counts, removed: Counts) -> tuple[Counts, float]:
        return self.merge([value, {version: -count for version, count in removed.items()}]), 0

    def compress(self, value: Counts) -> Counts:
        return value

    def nbytes(self, value: Counts) -> int:
        return 100 * len(value)

    def encode(self, value: Counts) -> bytes:
        return codec.encode(value)

    def decode(self, data: memoryview) -> Counts:
        return codec.decode(data)


@dataclass(frozen=True)
class CountingSlices(Counting):
    """Counts the rows of each value of a slice column, under the text of its code. It reads what BySlice stores."""

    slice_column: str = field()

    @property
    def name(self) -> str:
        return BySlice(self.slice_column).name

    def of_rows(self, model: Model, rows: Table) -> Counts:
        counts = np.bincount(slice_codes(model, rows, self.slice_column) + 1)[1:]
        return {str(code): int(counts[code]) for code in counts.nonzero()[0]}

    def of_chunks(self, chunks: Sequence[Chunk], read: ReadChunks) -> Counts:
        return self.merge(list(map(self.decode, read(chunks))))

    def decode(self, data: memoryview) -> Counts:
        breakdown = codec.decode_breakdown(data)
        return dict(zip(map(str, breakdown.codes), map(int, breakdown.rows), strict=True))


BY_VERSION, COUNTING = ByVersion(), Counting()


def slice_points(values: int) -> int:
    """Returns the size of each slice's sketches. In a column of many values they are smaller, down to half."""
    return SLICE_POINTS * _FULL_SLICES // min(max(values, _FULL_SLICES), 2 * _FULL_SLICES)


def sliced_by(columns: Sequence[str]) -> list[Grouping[Any]]:
    """Returns the groupings that chunks are stored in: by version, and by each of these slice columns."""
    return [BY_VERSION, *map(BySlice, columns)]


def predictions_in(summary: Summary) -> int:
    """Counts a summary's rows, less the ranking items that have only a label."""
    return int(summary.count(ROWS) - summary.count(UNRETURNED_ROWS))


def _by_form(model: Model, rows: Table) -> Iterator[tuple[PayloadLayout, Table]]:
    """Splits rows by their layouts, but keeps together those that differ only in version."""
    used = np.bincount(rows["layout"]).nonzero()[0].tolist()
    first_codes: dict[PayloadLayout, int] = {}
    table = np.zeros(used[-1] + 1, np.intp)
    table[used] = [first_codes.setdefault(layout_at(model, code)._replace(version=""), code) for code in used]
    forms = table.take(rows["layout"]) if len(first_codes) > 1 else table[used[:1]]
    return ((layout_at(model, code), alike) for code, alike in split(rows, forms))


def _unpacked(model: Model, layout: PayloadLayout, rows: Table) -> tuple[Task, Rows]:
    task = layout.task.among(model.settings.classes)
    labels = task_labels(model, task, rows["label"]) if "label" in rows else np.zeros(length(rows), bool)
    # Versions that answered the same request have the same group, and are scored apart.
    groups = number_rows(rows["group"] + rows["layout"].astype(np.uint64)) if "group" in rows else None
    return task, layout.unpack(model, rows["content"], labels, groups)


def _label_timing(rows: Table) -> Summary:
    """Summarises how late joined rows' labels were, and counts the rows that had no label or no prediction."""
    if "delay" not in rows:
        return Summary()
    timing = DEFAULTED_ROWS.of(Sums(int(rows["defaulted"].sum()))) if "defaulted" in rows else Summary()
    if unreturned := int(np.count_nonzero(rows["delay"] == UNRETURNED)):
        timing |= UNRETURNED_ROWS.of(Sums(unreturned))
    delays = rows["delay"].compress(rows["delay"] >= 0)
    return timing | LABEL_DELAY.of(Sketch.of(delays.astype(np.float64), None)) if len(delays) else timing
