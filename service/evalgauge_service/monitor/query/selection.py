"""Turns a selection into spans of whole buckets, and summarises its rows by version or by slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import InvalidInput
from ...core.summary.breakdown import Breakdown
from ...core.summary.summary import Summary, merge
from .. import kinds
from ..buckets import EVER, Span, bucket_of, ceiling, width_at
from ..models.model import NO_VERSION, Model, slice_list
from ..summaries.contents import Subject
from ..summaries.groupings import BY_VERSION, COUNTING, BySlice, Counts, VersionSummaries, predictions_in, sliced_by
from .snapshot import Snapshot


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


class Spans(NamedTuple):
    """The range of a selection's labelled rows, and that of its predictions. They differ only with a default label."""

    labelled: Span
    predicted: Span


class Selected(NamedTuple):
    """The summaries of a selection's rows, by version. Skipped labels are counted under NO_VERSION."""

    spans: Spans
    complete: VersionSummaries
    joined: VersionSummaries
    outputs: VersionSummaries  # of the rows that are not complete, if they were asked for
    sent_alone: Counts  # the predictions that are not in complete rows

    @property
    def versions(self) -> list[str]:
        """Those that have any rows, in order of name."""
        return sorted({*self.complete, *self.joined, *self.sent_alone} - {NO_VERSION})

    @property
    def labelled_rows(self) -> int:
        return sum(map(predictions_in, (*self.complete.values(), *self.joined.values())))

    @property
    def predicted_rows(self) -> int:
        return sum(map(predictions_in, self.complete.values())) + sum(self.sent_alone.values())

    def only(self, version: str) -> "Selected":
        kept = ({name: it[name] for name in (NO_VERSION, version) if name in it} for it in self[1:4])
        counts = {version: self.sent_alone[version]} if version in self.sent_alone else {}
        return Selected(self.spans, next(kept), next(kept), next(kept), counts)

    def labelled_of(self, version: str) -> Summary:
        return merge([by_version[version] for by_version in (self.complete, self.joined) if version in by_version])

    def outputs_of(self, model: Model, version: str) -> Summary:
        of_complete = model.task_of(version).outputs_of(self.complete.get(version, Summary()))
        return merge(list(filter(None, [of_complete, self.outputs.get(version)])))


def select(snapshot: Snapshot, selection: Selection, spans: Spans, with_outputs: bool = False) -> Selected:
    """Summarises a selection that is not a slice. Outputs are summarised if drift needs them, or `with_outputs`."""
    version, model = selection.version, snapshot.model
    complete, joined = (
        snapshot.read(Subject(kind, BY_VERSION, version), spans.labelled) for kind in labelled_kinds(model, selection)
    )
    if with_outputs or model.reference_ids:
        outputs = snapshot.read(Subject(kinds.OUTPUTS, BY_VERSION, version), spans.predicted)
        counts = {name: predictions_in(summary) for name, summary in outputs.items()}
    else:
        outputs, counts = {}, snapshot.counts(kinds.OUTPUTS, spans.predicted)
    selected = Selected(spans, complete, joined, outputs, counts)
    return selected.only(version) if version else selected


def slice_subjects(model: Model, selection: Selection, grouping: BySlice) -> list[Subject]:
    return [Subject(kind, grouping, selection.version) for kind in labelled_kinds(model, selection)]


def breakdown_of(snapshot: Snapshot, selection: Selection, grouping: BySlice, span: Span) -> Breakdown:
    return grouping.merge([snapshot.read(it, span) for it in slice_subjects(snapshot.model, selection, grouping)])


def one_slice(model: Model, column: str, value: str) -> BySlice:
    """Returns the grouping that has only this value. An unknown value gets a code that no row has."""
    model.check_slice_column(column)
    codes = model.codes(slice_list(column))
    return BySlice(column, codes.get(value, len(codes)))


def labelled_kinds(model: Model, selection: Selection) -> tuple[str, str]:
    return kinds.COMPLETE, kinds.JOINED_ON["prediction" if model.settings.default_label else selection.clock]


def spans_of(snapshot: Snapshot, selection: Selection, columns: Sequence[str] = ()) -> Spans:
    """Returns spans that cut through no chunk, of all rows or of these slice columns."""
    model, version = snapshot.model, selection.version
    labelled = [Subject(kind, it, version) for kind in labelled_kinds(model, selection) for it in sliced_by(columns)]
    # Outputs need no label, so the default label's delay does not apply to them.
    predicted = [Subject(kinds.OUTPUTS, COUNTING, version)]
    recent, default = span_of(selection, snapshot.now), model.settings.default_label
    if default and not selection.provisional:
        of_age = span_of(selection, snapshot.now, default.after)
        return Spans(widened(snapshot, of_age, labelled), widened(snapshot, recent, predicted))
    span = widened(snapshot, recent, labelled + predicted)
    return Spans(span, span)


def span_of(selection: Selection, now: float, delay: float | None = None) -> Span:
    """Returns the span of a selection. With a `delay`, only rows at least that old count, and a window ends there."""
    cutoff = None if delay is None else now - delay
    start, as_of = selection.start, now
    if selection.window is not None:
        # The window starts where it would have started back then. By now that time may lie in a day's bucket, which
        # would make all the shorter windows the same.
        as_of = now - (delay or 0)
        start = as_of - selection.window
    first = -EVER if start is None or start < -EVER else bucket_of(start, as_of)[0]
    if cutoff is not None and (selection.end is None or selection.end > cutoff):
        return Span(first, ceiling(cutoff, width_at(cutoff, now)), cutoff)
    if selection.end is None:
        return Span(first, EVER)
    end = ceiling(selection.end, width_at(selection.end - 1e-3, now))
    return Span(first, end, cutoff if cutoff is not None and end > cutoff else None)


def widened(snapshot: Snapshot, span: Span, subjects: Sequence[Subject]) -> Span:
    """Widens a span to the edges of the chunks that lie across its ends, as they can after a clock has stepped back.

    With a cutoff, a chunk that only counts skipped rows does not move the start.
    """
    start, end, cutoff = span
    for subject in subjects:
        across = snapshot.contents.chunks_across(subject, span.start)
        start = min([start, *(chunk.start for chunk in across if cutoff is None or chunk.row_count)])
        end = max([end, *(chunk.start + chunk.width for chunk in snapshot.contents.chunks_across(subject, span.end))])
    return span if (start, end) == span[:2] else widened(snapshot, Span(start, end, cutoff), subjects)
