"""The parts that a selection covers in a view, and their summaries."""

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import NamedTuple

from ...core.summary.summary import Summary, merge
from ...core.tasks.outputs import outputs_of
from ...store.chunks import Chunk
from ..chunks import kinds
from ..models.model import NO_VERSION
from .selection import ByVersion, Selection, Span, choose, grouped, labelled_kinds, labelled_span, rows_in, span_of
from .snapshot import Snapshot


class OfVersion(NamedTuple):
    """With what is asked of the parts again and again, since the gauges choose very many."""

    labelled: list[Chunk]
    predicted: list[Chunk]  # of kinds.PREDICTED; none for a slice
    labelled_rows: int
    predicted_rows: int
    has_halves: bool  # without them, the two clocks choose the same parts

    @classmethod
    def of(cls, labelled: list[Chunk], predicted: list[Chunk]) -> "OfVersion":
        if labelled == predicted:  # only complete rows are both
            return cls(labelled, predicted, rows := rows_in(labelled), rows, False)
        return cls(labelled, predicted, rows_in(labelled), rows_in(predicted), True)


class Chosen(NamedTuple):
    versions: dict[str, OfVersion]  # in order of name. Skipped labels are under NO_VERSION
    span: Span

    @classmethod
    def of(cls, labelled: ByVersion, predicted: ByVersion, span: Span) -> "Chosen":
        names = sorted(labelled | predicted)
        return cls({name: OfVersion.of(labelled.get(name, []), predicted.get(name, [])) for name in names}, span)

    @property
    def labelled(self) -> list[Chunk]:
        return list(chain(*(own.labelled for own in self.versions.values())))

    @property
    def predicted(self) -> list[Chunk]:
        return list(chain(*(own.predicted for own in self.versions.values())))

    @property
    def labelled_rows(self) -> int:
        return sum(own.labelled_rows for own in self.versions.values())

    @property
    def predicted_rows(self) -> int:
        return sum(own.predicted_rows for own in self.versions.values())

    @property
    def named(self) -> dict[str, OfVersion]:
        return {name: own for name, own in self.versions.items() if name != NO_VERSION}

    def only(self, version: str) -> "Chosen":
        return Chosen({it: self.versions[it] for it in (NO_VERSION, version) if it in self.versions}, self.span)


def select(view: Snapshot, selection: Selection) -> Chosen:
    if selection.slice:
        return select_slices(view, selection, selection.slice[0], selection.slice[1:])
    labelled, span = _labelled(view, selection, "", None)
    # Outputs need no label, so they are not held back.
    recent = span_of(selection, view.now)
    return Chosen.of(labelled, choose(view.listed("", recent), recent, selection.version, kinds.PREDICTED)[0], span)


def select_slices(view: Snapshot, selection: Selection, column: str, values: Sequence[str] | None = None) -> Chosen:
    view.model.check_slice_column(column)
    labelled, span = _labelled(view, selection, column, values)
    return Chosen.of(labelled, {}, span)


def slice_summaries(view: Snapshot, chosen: Chosen, key: Hashable = None) -> dict[str, Summary]:
    """By value."""
    summaries = {
        value: view.summary(own, chosen.span, (key, own[0].slice_column, value))
        for value, own in grouped(chosen.labelled, lambda part: part.slice_value).items()
    }
    return {value: summary for value, summary in summaries.items() if summary}


def version_summaries(
    view: Snapshot, chosen: Chosen, version: str, key: Hashable = None, with_outputs: bool = True
) -> tuple[Summary, Summary]:
    """Of one version's labelled rows, and of its outputs."""
    own = chosen.versions[version]
    by_kind = (
        grouped(own.labelled, lambda part: part.kind == kinds.COMPLETE) if own.has_halves else {True: own.labelled}
    )
    complete, joined = (
        view.summary(by_kind.get(is_complete, []), chosen.span, (key, version, is_complete))
        for is_complete in (True, False)
    )
    outputs: list[Summary] = []
    if with_outputs and own.predicted:
        sent_apart = [part for part in own.predicted if part.kind == kinds.OUTPUTS]
        outputs = [outputs_of(view.model.task_of(version), complete), view.summary(sent_apart, key=(key, version))]
    return merge([part for part in (complete, joined) if part]), merge([part for part in outputs if part])


def all_summaries(
    view: Snapshot, chosen: Chosen, key: Hashable = None, with_outputs: bool = True
) -> tuple[Summary, Summary]:
    """The same of all the versions together."""
    pairs = [version_summaries(view, chosen, version, key, with_outputs) for version in chosen.named]
    return merge([pair[0] for pair in pairs]), merge([pair[1] for pair in pairs])


def _labelled(
    view: Snapshot, selection: Selection, column: str, values: Sequence[str] | None
) -> tuple[ByVersion, Span]:
    span = labelled_span(view.model, selection, view.now, column)
    return choose(view.listed(column, span, values), span, selection.version, labelled_kinds(view.model, selection))
