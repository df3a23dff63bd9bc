"""A view that remembers merges from one refresh of the gauges to the next.

A window is three layers: a large core that is made again a few times an hour, the few ended buckets on either side
of it, and the bucket that is still filling.
"""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakValueDictionary
from zlib import crc32

from ...core.summary.summary import SLICE_POINTS, Summary, compress, merge
from ...store import Cursor
from ...store.chunks import Chunk
from ..chunks.buckets import HOUR, MINUTE, floor
from ..chunks.chunk_writer import points_for
from ..models.model import Model
from ..models.references import References
from ..query.listing import RememberingLister
from ..query.selection import grouped, rows_in
from ..query.snapshot import Snapshot

# A bucket with less than this share of a window's rows gets a small sketch, since its error counts for as little.
_SMALL_SHARE = 0.05
_LOOSE_BUCKETS = 16
# Cores that are due, yet still usable, are made again for this long in each refresh. The others wait their turn.
_RENEWING_SECONDS = 0.3
# A bucket that has ended gets a place among the others after this long, which differs so that the work is spread.
_SETTLING_SECONDS = range(15, 45)
_QUARTER = 15 * MINUTE


class _Content(NamedTuple):
    """What some parts of one question hold. Compaction leaves it the same, and any other change does not.

    Rows of no segment are only ever added, so their number tells. Other parts are known by their ids.
    """

    start: int
    end: int
    rows: int
    arrived: int
    ids: frozenset[int]

    @classmethod
    def of(cls, parts: Sequence[Chunk]) -> "_Content":
        return cls(
            min([part.start for part in parts]),
            max([part.start + part.width for part in parts]),
            rows_in(parts),
            max([part.arrived for part in parts]),
            frozenset([part.id for part in parts if part.segment or not part.row_count]),
        )


@dataclass(eq=False)
class _Layer:
    content: _Content
    summary: Summary
    core: "_Layer | None" = None
    buckets: Sequence["_Layer"] = ()
    parts: Sequence[Chunk] = ()  # as last chosen, which is quicker to compare than their content

    @property
    def is_due(self) -> bool:
        """Whether a new core would pay."""
        if self.core is None:
            return False
        return sum(bucket.content.start >= self.core.content.end for bucket in self.buckets) > _LOOSE_BUCKETS // 2


@dataclass
class Layers:
    """Of one model."""

    ended: dict[Any, _Layer] = field(default_factory=dict)  # by question
    # A bucket serves several windows, and is kept while one of them holds it.
    buckets: WeakValueDictionary[Hashable, _Layer] = field(default_factory=WeakValueDictionary)
    filling: list[_Layer] = field(default_factory=list)
    lister: RememberingLister = field(default_factory=RememberingLister)


class Allowance:
    """Time for work that can wait, shared by all the models of one refresh."""

    def __init__(self) -> None:
        self.seconds = _RENEWING_SECONDS


class LayeredView(Snapshot):
    """A question's key is a tuple: the window's name, and then what is asked of it."""

    def __init__(
        self, cursor: Cursor, model: Model, now: float, references: References, layers: Layers, allowance: Allowance
    ) -> None:
        super().__init__(cursor, model, now, references, layers.lister)
        self._layers, self._allowance = layers, allowance
        self._unfolded: dict[Hashable, Summary] = {}  # the last bucket read, which another window may want finer
        self._quarters: dict[Hashable, dict[_Content, Summary]] = {}  # of the last question that needed a core
        self._filling: list[_Layer] = []
        self._whole: dict[Hashable, tuple[Sequence[Chunk], Summary]] = {}

    def forget(self) -> None:
        """Drops what this view was not asked for."""
        self._layers.ended = {key: it for key, it in self._layers.ended.items() if key in self._whole}
        self._layers.filling = self._filling
        self._layers.lister.forget()

    def _merged(self, chosen: Sequence[Chunk], key: Any) -> Summary:
        if key in self._whole and self._whole[key][0] == chosen:
            return self._whole[key][1]
        settled = self.now - _SETTLING_SECONDS[crc32(repr(key[1:]).encode()) % len(_SETTLING_SECONDS)]
        ended, filling = list[Chunk](), list[Chunk]()
        for part in chosen:
            (ended if part.start + part.width <= settled else filling).append(part)
        layers = [self._ended(ended, key)] if ended else []
        buckets = self._buckets(filling, key, rows_in(filling) + sum(layer.content.rows for layer in layers))
        self._filling += buckets
        self._whole[key] = chosen, merge([layer.summary for layer in layers + buckets])
        return self._whole[key][1]

    def _ended(self, chosen: list[Chunk], key: Any) -> _Layer:
        earlier = self._layers.ended.get(key)
        content = earlier.content if earlier and earlier.parts == chosen else _Content.of(chosen)
        is_due = earlier is not None and earlier.is_due and self._allowance.seconds > 0
        if earlier is not None and earlier.content == content and not is_due:
            earlier.parts = chosen
            return earlier
        core = earlier and earlier.core
        if core is None or is_due or not _holds(core, chosen):
            started = time.monotonic()
            core = self._core(chosen, key)
            self._allowance.seconds -= time.monotonic() - started
        loose = [part for part in chosen if core is None or not core.content.start <= part.start < core.content.end]
        buckets = self._buckets(loose, key, content.rows)
        summary = merge([layer.summary for layer in (core, *buckets) if layer])
        layer = _Layer(content, compress(summary, points_for(chosen[0].slice_column)), core, buckets, chosen)
        self._layers.ended[key] = layer
        return layer

    def _core(self, chosen: list[Chunk], key: Any) -> _Layer | None:
        if len({part.start for part in chosen}) <= _LOOSE_BUCKETS:
            return None
        # The oldest buckets are about to leave the window, and would take the core with them.
        first = min(chosen, key=lambda part: part.start)
        leaving = first.start + (_LOOSE_BUCKETS - 1) * MINUTE if first.width == MINUTE else first.start + first.width
        staying = [part for part in chosen if part.start >= leaving]
        if not staying:
            return None
        # This hour's minutes have no roll-up yet, and every window has them.
        hour = floor(self.now, HOUR)
        pieces = grouped(staying, lambda part: floor(part.start, _QUARTER) if part.start >= hour else None)
        summaries = [super()._merged(pieces.pop(None), None)] if None in pieces else []
        summaries += [self._quarter(own, key) for own in pieces.values()]
        return _Layer(_Content.of(staying), compress(merge(summaries), points_for(first.slice_column)))

    def _quarter(self, chosen: list[Chunk], key: Any) -> Summary:
        known, content = self._quarters.get(key[1:], {}), _Content.of(chosen)
        self._quarters = {key[1:]: known}
        if content not in known:
            known[content] = compress(super()._merged(chosen, None), points_for(chosen[0].slice_column))
        return known[content]

    def _buckets(self, chosen: list[Chunk], key: Any, window_rows: int) -> list[_Layer]:
        return [self._bucket(own, key, window_rows) for own in grouped(chosen, lambda part: part.start).values()]

    def _bucket(self, chosen: list[Chunk], key: Any, window_rows: int) -> _Layer:
        content = _Content.of(chosen)
        points = SLICE_POINTS if content.rows < _SMALL_SHARE * window_rows else points_for(chosen[0].slice_column)
        if (layer := self._layers.buckets.get((key[1:], content, points))) is None:
            if (key[1:], content) not in self._unfolded:
                self._unfolded = {(key[1:], content): super()._merged(chosen, None)}
            summary = compress(self._unfolded[key[1:], content], points)
            layer = self._layers.buckets[key[1:], content, points] = _Layer(content, summary)
        return layer


def _holds(core: _Layer, chosen: Sequence[Chunk]) -> bool:
    within = [part for part in chosen if core.content.start <= part.start < core.content.end]
    return bool(within) and _Content.of(within) == core.content
