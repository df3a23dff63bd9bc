"""A snapshot: one model's stored state at one instant. It lists the model's chunks and merges them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from ...core.caching import cached_property
from ...core.recorded import Reference
from ...core.summary.summary import Summary, merge
from ...store import Cursor, chunks, join_tables
from ...store.chunks import Chunk, Rollup
from ..chunks.buckets import DAY, EVER, HOUR, MONTH, Span, ceiling, floor
from ..chunks.merging import cover, merge_stored
from ..join.cutting import Cutter
from ..models.model import NO_VERSION, Model
from ..models.references import References

_Key = TypeVar("_Key")
# Each version's chunks, in order of start. The counts of skipped labels are under NO_VERSION.
ByVersion: TypeAlias = dict[str, list[Chunk]]


class ChunkFilter(NamedTuple):
    """Which of a model's chunks to list."""

    slice_column: str  # "" for the chunks of all rows
    slice_values: tuple[str, ...] | None  # None for every value


class Subject(NamedTuple):
    """Which rows a summary is about, apart from their times."""

    rows: Literal["labelled", "complete", "joined", "outputs"]  # labelled rows are the complete and the joined ones
    version: str = NO_VERSION
    slice_column: str = ""
    slice_value: str = ""


class SummaryKey(NamedTuple):
    """Names a summary that the gauges ask for at every refresh, so that it can be cached."""

    window: str
    subject: Subject


class _Listed(NamedTuple):
    start: int
    end: int
    chunks: ByVersion


class _Rollups(NamedTuple):
    start: int
    by_first_member: dict[int, list[Rollup]]


class Snapshot:
    def __init__(self, cursor: Cursor, model: Model, now: float, references: References) -> None:
        self.cursor, self.model, self.now = cursor, model, now
        self._references = references
        self._listed: dict[ChunkFilter, _Listed] = {}
        self._rollups: dict[str, _Rollups] = {}  # by slice column

    def listed(self, column: str, span: Span, values: Sequence[str] | None = None) -> ByVersion:
        """Lists at least the chunks of the days that the span touches. No bucket is wider than a day."""
        wanted = ChunkFilter(column, None if values is None else tuple(sorted(values)))
        start, end = floor(span.start, DAY), ceiling(span.end, DAY)
        if known := self._listed.get(wanted):
            start, end = min(start, known.start), max(end, known.end)
        if known is None or (known.start, known.end) != (start, end):
            known = self._listed[wanted] = _Listed(start, end, by_version(self._list(wanted, start, end)))
        return known.chunks

    def summary(self, selected: Sequence[Chunk], span: Span | None = None, key: SummaryKey | None = None) -> Summary:
        """Merges chunks that share a slice column. If the span has a cutoff, rows outside the span are left out."""
        extras: list[Summary] = []
        if span and span.cutoff is not None:
            selected, extras = self._cutter.between(selected, span.start, span.cutoff)
        return merge([self._merged(selected, key), *extras]) if selected else merge(extras)

    def reference(self, version: str) -> Reference | None:
        """Returns the summaries of the labelled rows and of the outputs in a version's reference, if it has one."""
        return self._references.of(self.cursor, self.model, version)

    def backlog(self, version: str) -> tuple[int, int, int, int]:
        """Counts the waiting predictions, the unmatched labels, the expired predictions and the expired labels."""
        counts = self._waiting
        predictions = [counts[name] for name in counts if name != NO_VERSION and version in ("", name)]
        unmatched, expired_labels = counts.get(NO_VERSION, (0, 0))
        return sum(count for count, _ in predictions), unmatched, sum(count for _, count in predictions), expired_labels

    def _list(self, wanted: ChunkFilter, start: int, end: int) -> Iterable[Chunk]:
        """Lists chunks in order of start. `CachingSnapshot` overrides this method and the next."""
        found = chunks.starting_within(self.cursor, self.model.id, wanted.slice_column, start, end, wanted.slice_values)
        return sorted(found, key=attrgetter("start"))

    def _merged(self, selected: Sequence[Chunk], key: SummaryKey | None) -> Summary:
        return self._read(selected)

    def _read(self, selected: Sequence[Chunk]) -> Summary:
        """Merges the chunks from the store, through roll-ups where there are any."""
        column = selected[0].slice_column
        may_be_rolled_up = len(selected) > 1 and min(chunk.start for chunk in selected) < floor(self.now, HOUR)
        rollups = self._rollups_of(column, selected) if may_be_rolled_up else []
        return merge_stored(self.cursor, self.model.id, column, cover(selected, rollups))

    def _rollups_of(self, column: str, selected: Sequence[Chunk]) -> list[Rollup]:
        start = min(chunk.start for chunk in selected) - MONTH
        if column not in self._rollups or start < self._rollups[column].start:
            by_member = defaultdict(list)
            for rollup in chunks.rollups_within(self.cursor, self.model.id, column, start, EVER):
                by_member[min(rollup.members)].append(rollup)
            self._rollups[column] = _Rollups(start, by_member)
        by_first_member = self._rollups[column].by_first_member
        return [rollup for chunk in selected for rollup in by_first_member.get(chunk.id, ())]

    @cached_property
    def _cutter(self) -> Cutter:
        return Cutter(self.cursor, self.model)

    @cached_property
    def _waiting(self) -> dict[str, tuple[int, int]]:
        """The counts of waiting and of expired entries, by version. Those of labels are under NO_VERSION."""
        _, expired_until = join_tables.last_round(self.cursor, self.model.id)
        counts = join_tables.waiting_and_expired(self.cursor, self.model.id, max(self.now, expired_until))
        if default := self.model.settings.default_label:
            cutoff = self.now - default.after
            young = self._cutter.rows_from(chain(*self.listed("", Span(int(cutoff), EVER)).values()), cutoff)
            counts |= {version: (rows, 0) for version, rows in young.items()}
        return counts


def grouped(selected: Iterable[Chunk], key: Callable[[Chunk], _Key]) -> dict[_Key, list[Chunk]]:
    groups = defaultdict(list)
    for chunk in selected:
        groups[key(chunk)].append(chunk)
    return dict(groups)


def by_version(selected: Iterable[Chunk]) -> ByVersion:
    return grouped(selected, attrgetter("version"))


def rows_in(selected: Iterable[Chunk]) -> int:
    return sum([chunk.row_count for chunk in selected])
