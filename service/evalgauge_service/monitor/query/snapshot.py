"""One model in one snapshot of the store: summaries of the parts that a question selects."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain

from ...core.once import once
from ...core.summary.summary import Summary, merge
from ...store import Cursor, chunks, join_tables
from ...store.chunks import Chunk, Rollup
from ..chunks.buckets import DAY, EVER, HOUR, MONTH, ceiling, floor
from ..chunks.merging import cover, merge_stored
from ..join.cutting import Cutter
from ..models.model import NO_VERSION, Model
from ..models.references import References
from .listing import Lister, Listing
from .selection import ByVersion, Span, by_version


class Snapshot:
    def __init__(self, cursor: Cursor, model: Model, now: float, references: References, lister: Lister) -> None:
        self.cursor, self.model, self.now = cursor, model, now
        self._references, self._lister = references, lister
        self._listed: dict[Listing, tuple[int, int, ByVersion]] = {}
        self._rollups: dict[str, tuple[int, dict[int, list[Rollup]]]] = {}

    def listed(self, column: str, span: Span, values: Sequence[str] | None = None) -> ByVersion:
        """At least the parts of the days that the span touches, since no bucket is wider than a day."""
        listing = Listing(self.model.id, column, None if values is None else tuple(sorted(values)))
        start, end = floor(span.start, DAY), ceiling(span.end, DAY)
        if known := self._listed.get(listing):
            start, end = min(start, known[0]), max(end, known[1])
        if known is None or known[:2] != (start, end):
            found = self._lister.starting_within(self.cursor, listing, start, end)
            known = self._listed[listing] = start, end, by_version(found)
        return known[2]

    def summary(self, chosen: Sequence[Chunk], span: Span | None = None, key: Hashable = None) -> Summary:
        """Of parts of one slice column, or of none. `key` names the question, for views that remember."""
        extras: list[Summary] = []
        if span and span.cutoff is not None:
            chosen, extras = self._cutter.between(chosen, span.start, span.cutoff)
        return merge([self._merged(chosen, key), *extras]) if chosen else merge(extras)

    def reference(self, version: str) -> tuple[Summary, Summary] | None:
        """Its labelled rows and its outputs."""
        return self._references.of(self.cursor, self.model, version)

    def backlog(self, version: str) -> tuple[int, int, int, int]:
        """Waiting predictions, unmatched labels, expired predictions and expired labels."""
        counts = self._waiting
        own = [counts[name] for name in ([version] if version else counts) if name != NO_VERSION and name in counts]
        unmatched, expired_labels = counts.get(NO_VERSION, (0, 0))
        return sum(waiting for waiting, _ in own), unmatched, sum(expired for _, expired in own), expired_labels

    def _merged(self, chosen: Sequence[Chunk], key: Hashable) -> Summary:
        column = chosen[0].slice_column
        may_be_rolled_up = len(chosen) > 1 and min(part.start for part in chosen) < floor(self.now, HOUR)
        rollups = self._rollups_of(column, chosen) if may_be_rolled_up else []
        return merge_stored(self.cursor, self.model.id, column, cover(chosen, rollups))

    def _rollups_of(self, column: str, chosen: Sequence[Chunk]) -> list[Rollup]:
        start = min(part.start for part in chosen) - MONTH
        if column not in self._rollups or start < self._rollups[column][0]:
            by_member = defaultdict(list)
            for rollup in chunks.rollups_within(self.cursor, self.model.id, column, start, EVER):
                by_member[min(rollup.members)].append(rollup)
            self._rollups[column] = start, by_member
        return [rollup for part in chosen for rollup in self._rollups[column][1].get(part.id, ())]

    @once
    def _cutter(self) -> Cutter:
        return Cutter(self.cursor, self.model)

    @once
    def _waiting(self) -> dict[str, tuple[int, int]]:
        _, expired_until = join_tables.last_round(self.cursor, self.model.id)
        counts = join_tables.waiting_and_expired(self.cursor, self.model.id, max(self.now, expired_until))
        if default := self.model.settings.default_label:
            cutoff = self.now - default.after
            young = self._cutter.rows_from(chain(*self.listed("", Span(int(cutoff), EVER)).values()), cutoff)
            counts |= {version: (rows, 0) for version, rows in young.items()}
        return counts
