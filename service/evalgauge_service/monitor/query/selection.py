"""Finds the chunks that a selection covers in a snapshot, and merges them by version or by slice."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from ...core.errors import InvalidInput
from ...core.summary.summary import Summary, merge
from ...store.chunks import Chunk
from ..chunks import kinds
from ..chunks.buckets import DAY, EVER, Span, bucket_of, ceiling, floor, width_at
from ..chunks.chunk_writer import finest_width
from ..models.model import NO_VERSION, Model
from .snapshot import ByVersion, Snapshot, Subject, SummaryKey, grouped, rows_in


@dataclass(frozen=True)
class Selection:
    """The rows that a caller asks about."""

    version: str = ""  # "" for all versions
    window: float | None = None
    start: float | None = None
    end: float | None = None
    slice: tuple[str, str] | None = None
    clock: kinds.Clock = "prediction"
    provisional: bool = False

    def __post_init__(self) -> None:
        if self.window is not None and (self.start is not None or self.end is not None):
            raise InvalidInput("give either a window, or start and end")
        if self.window is not None and self.window <= 0:
            raise InvalidInput("the window must be longer than 0")
        if self.start is not None and self.end is not None and self.start >= self.end:
            raise InvalidInput("start must be before end")

    @property
    def column(self) -> str:
        return self.slice[0] if self.slice else ""


class VersionChunks(NamedTuple):
    """The selected chunks of one version. Their totals are kept, since the gauges ask for them again and again."""

    labelled: list[Chunk]
    predicted: list[Chunk]  # of kinds.PREDICTED; none for a slice
    labelled_rows: int
    predicted_rows: int
    is_sent_apart: bool  # whether any labels and outputs came apart. If not, both clocks select the same chunks

    @classmethod
    def of(cls, labelled: list[Chunk], predicted: list[Chunk]) -> "VersionChunks":
        if labelled == predicted:  # only complete rows are both
            return cls(labelled, predicted, rows := rows_in(labelled), rows, False)
        return cls(labelled, predicted, rows_in(labelled), rows_in(predicted), True)


class Selected(NamedTuple):
    """The chunks that a selection covers, and the span that they cover."""

    versions: dict[str, VersionChunks]  # in order of name. Skipped labels are under NO_VERSION
    span: Span

    @classmethod
    def of(cls, labelled: ByVersion, predicted: ByVersion, span: Span) -> "Selected":
        names = sorted(labelled | predicted)
        return cls({name: VersionChunks.of(labelled.get(name, []), predicted.get(name, [])) for name in names}, span)

    @property
    def labelled(self) -> list[Chunk]:
        return list(chain(*(chunks.labelled for chunks in self.versions.values())))

    @property
    def predicted(self) -> list[Chunk]:
        return list(chain(*(chunks.predicted for chunks in self.versions.values())))

    @property
    def labelled_rows(self) -> int:
        return sum(chunks.labelled_rows for chunks in self.versions.values())

    @property
    def predicted_rows(self) -> int:
        return sum(chunks.predicted_rows for chunks in self.versions.values())

    @property
    def named(self) -> dict[str, VersionChunks]:
        """The versions other than NO_VERSION."""
        return {name: chunks for name, chunks in self.versions.items() if name != NO_VERSION}

    def only(self, version: str) -> "Selected":
        return Selected({it: self.versions[it] for it in (NO_VERSION, version) if it in self.versions}, self.span)


def select(snapshot: Snapshot, selection: Selection) -> Selected:
    if selection.slice:
        return select_slices(snapshot, selection, selection.slice[0], selection.slice[1:])
    labelled, span = _labelled(snapshot, selection, "", None)
    # Outputs need no label, so the default label's delay does not apply to them.
    recent = span_of(selection, snapshot.now)
    predicted, _ = chunks_in_span(snapshot.listed("", recent), recent, selection.version, kinds.PREDICTED)
    return Selected.of(labelled, predicted, span)


def select_slices(
    snapshot: Snapshot, selection: Selection, column: str, values: Sequence[str] | None = None
) -> Selected:
    snapshot.model.check_slice_column(column)
    labelled, span = _labelled(snapshot, selection, column, values)
    return Selected.of(labelled, {}, span)


def slice_summaries(snapshot: Snapshot, selected: Selected, window: str = "") -> dict[str, Summary]:
    """Returns the summary of each slice value that has rows."""
    summaries = {}
    for value, chunks in grouped(selected.labelled, lambda chunk: chunk.slice_value).items():
        key = SummaryKey(window, Subject("labelled", slice_column=chunks[0].slice_column, slice_value=value))
        if summary := snapshot.summary(chunks, selected.span, key):
            summaries[value] = summary
    return summaries


def version_summaries(
    snapshot: Snapshot, selected: Selected, version: str, window: str = "", with_outputs: bool = True
) -> tuple[Summary, Summary]:
    """Returns the summary of one version's labelled rows, and the summary of its outputs."""
    chunks = selected.versions[version]
    complete_chunks, joined_chunks = chunks.labelled, []
    if chunks.is_sent_apart:
        complete_chunks = [chunk for chunk in chunks.labelled if chunk.kind == kinds.COMPLETE]
        joined_chunks = [chunk for chunk in chunks.labelled if chunk.kind != kinds.COMPLETE]
    complete = snapshot.summary(complete_chunks, selected.span, SummaryKey(window, Subject("complete", version)))
    joined = snapshot.summary(joined_chunks, selected.span, SummaryKey(window, Subject("joined", version)))
    outputs: list[Summary] = []
    if with_outputs and chunks.predicted:
        output_chunks = [chunk for chunk in chunks.predicted if chunk.kind == kinds.OUTPUTS]
        outputs = [
            snapshot.model.task_of(version).outputs_of(complete),
            snapshot.summary(output_chunks, key=SummaryKey(window, Subject("outputs", version))),
        ]
    return merge(list(filter(None, [complete, joined]))), merge(list(filter(None, outputs)))


def all_summaries(
    snapshot: Snapshot, selected: Selected, window: str = "", with_outputs: bool = True
) -> tuple[Summary, Summary]:
    """Returns the two summaries of `version_summaries`, merged over all the selected versions."""
    pairs = [version_summaries(snapshot, selected, version, window, with_outputs) for version in selected.named]
    return merge([labelled for labelled, _ in pairs]), merge([outputs for _, outputs in pairs])


def _labelled(
    snapshot: Snapshot, selection: Selection, column: str, values: Sequence[str] | None
) -> tuple[ByVersion, Span]:
    span = labelled_span(snapshot.model, selection, snapshot.now, column)
    clock = "prediction" if snapshot.model.settings.default_label else selection.clock
    return chunks_in_span(snapshot.listed(column, span, values), span, selection.version, kinds.LABELLED[clock])


def span_of(selection: Selection, now: float, column: str = "", delay: float | None = None) -> Span:
    """Returns the span of a selection. With a `delay`, only rows at least that old count, and a window ends there."""
    cutoff = None if delay is None else now - delay
    start, as_of = selection.start, now
    if selection.window is not None:
        # The window starts where it would have started back then. By now that time may lie in a day's bucket, which
        # would make all the shorter windows the same.
        as_of = now - (delay or 0)
        start = as_of - selection.window
    finest = finest_width(column)
    first = -EVER if start is None or start < -EVER else bucket_of(start, as_of, finest)[0]
    if cutoff is not None and (selection.end is None or selection.end > cutoff):
        return Span(first, ceiling(cutoff, width_at(cutoff, now, finest)), cutoff)
    if selection.end is None:
        return Span(first, EVER)
    end = ceiling(selection.end, width_at(selection.end - 1e-3, now, finest))
    return Span(first, end, cutoff if cutoff is not None and end > cutoff else None)


def labelled_span(model: Model, selection: Selection, now: float, column: str = "") -> Span:
    """Returns the span of the labelled rows. With a default label, rows that are too young to have it are left out."""
    default = model.settings.default_label
    return span_of(selection, now, column, default.after if default and not selection.provisional else None)


def chunks_in_span(listed: ByVersion, span: Span, version: str, wanted: Collection[str]) -> tuple[ByVersion, Span]:
    """Returns the chunks in the span, and the span that they cover.

    That is wider than the given span if a chunk lies across one of its ends and cannot be cut.
    """
    first, last, cutoff = span
    selected, across = {}, []
    for name in (NO_VERSION, version) if version else listed:
        chunks = listed.get(name, [])
        chunks = chunks[bisect_left(chunks, floor(first, DAY), key=lambda chunk: chunk.start) :]
        if chunks := [chunk for chunk in chunks if first - chunk.width < chunk.start < last and chunk.kind in wanted]:
            selected[name] = chunks
            across += [chunk for chunk in chunks if not first <= chunk.start <= last - chunk.width]
    uncut = [chunk for chunk in across if cutoff is None or (chunk.row_count and not chunk.segment)]
    start = min([first, *(chunk.start for chunk in uncut)])
    end = max([last, *(chunk.start + chunk.width for chunk in across)])
    if (start, end) == (first, last):
        return selected, span
    return chunks_in_span(listed, Span(start, end, cutoff), version, wanted)
