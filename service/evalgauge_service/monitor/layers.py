"""A view that remembers merges from one refresh of the gauges to the next.

A window is three layers: a large core that is made again a few times an hour, the few ended buckets on either side
of it, and the bucket that is still filling.
"""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from ..core.summary import SLICE_POINTS, Summary, fold, merge
from ..store import Cursor
from ..store.parts import Part
from .buckets import DAY, MINUTE, floor
from .filing import points_for
from .model import NO_VERSION, Model
from .references import References
from .reporting import grouped, rows_in
from .selection import Span
from .view import View

# A bucket with less than this share of a window's rows gets a small sketch, since its error counts for as little.
_SMALL_SHARE = 0.05
_LOOSE_BUCKETS = 16
# Cores that are due, yet still usable, are made again for this long in each refresh. The others wait their turn.
_RENEWING_SECONDS = 0.3
_SETTLING_SECONDS = 15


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
    def of(cls, parts: Sequence[Part]) -> "_Content":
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


class Allowance:
    """Time for work that can wait, shared by all the models of one refresh."""

    def __init__(self) -> None:
        self.seconds = _RENEWING_SECONDS


class LayeredView(View):
    """A question's key is a tuple: the window's name, and then what is asked of it."""

    def __init__(
        self, cursor: Cursor, model: Model, now: float, references: References, layers: Layers, allowance: Allowance
    ) -> None:
        super().__init__(cursor, model, now, references)
        self._layers, self._allowance = layers, allowance
        self.version = ""  # if set, other versions' parts are not listed
        self._by_version: tuple[list[Part], dict[str, list[Part]]] = [], {}
        self._unfolded: dict[Hashable, Summary] = {}  # the last bucket read, which another window may want finer
        self._filling: list[_Layer] = []
        self._whole: dict[Hashable, tuple[Sequence[Part], Summary]] = {}

    def listed(self, column: str, span: Span, values: Sequence[str] | None = None) -> list[Part]:
        found = super().listed(column, span, values)
        if self.version:
            if self._by_version[0] is not found:
                self._by_version = found, grouped(found, lambda part: part.version)
            found = self._by_version[1].get(self.version, []) + self._by_version[1].get(NO_VERSION, [])
        # The listing is the longest window's, and no bucket is wider than a day.
        first_day = floor(span.start, DAY)
        return [part for part in found if part.start >= first_day]

    def forget(self) -> None:
        """Drops the questions that this view was not asked."""
        self._layers.ended = {key: it for key, it in self._layers.ended.items() if key in self._whole}

    def _merged(self, chosen: Sequence[Part], key: Any) -> Summary:
        if key in self._whole and self._whole[key][0] == chosen:
            return self._whole[key][1]
        settled = self.now - _SETTLING_SECONDS
        ended = [part for part in chosen if part.start + part.width <= settled]
        layers = [self._ended(ended, key)] if ended else []
        if len(ended) < len(chosen):
            layers.append(
                self._bucket([part for part in chosen if part.start + part.width > settled], key, rows_in(chosen))
            )
            self._filling.append(layers[-1])
        self._whole[key] = chosen, merge([layer.summary for layer in layers])
        return self._whole[key][1]

    def _ended(self, chosen: list[Part], key: Any) -> _Layer:
        content, earlier = _Content.of(chosen), self._layers.ended.get(key)
        is_due = earlier is not None and earlier.is_due and self._allowance.seconds > 0
        if earlier is not None and earlier.content == content and not is_due:
            return earlier
        core = earlier and earlier.core
        if core is None or is_due or not _holds(core, chosen):
            started = time.monotonic()
            core = self._core(chosen)
            self._allowance.seconds -= time.monotonic() - started
        loose = [part for part in chosen if core is None or not core.content.start <= part.start < core.content.end]
        buckets = [self._bucket(own, key, content.rows) for own in grouped(loose, lambda part: part.start).values()]
        summary = merge([layer.summary for layer in (core, *buckets) if layer])
        layer = _Layer(content, fold(summary, points_for(chosen[0].slice_column)), core, buckets)
        self._layers.ended[key] = layer
        return layer

    def _core(self, chosen: list[Part]) -> _Layer | None:
        if len({part.start for part in chosen}) <= _LOOSE_BUCKETS:
            return None
        # The oldest buckets are about to leave the window, and would take the core with them.
        first = min(chosen, key=lambda part: part.start)
        leaving = first.start + (_LOOSE_BUCKETS - 1) * MINUTE if first.width == MINUTE else first.start + first.width
        staying = [part for part in chosen if part.start >= leaving]
        if not staying:
            return None
        summary = fold(super()._merged(staying, None), points_for(first.slice_column))
        return _Layer(_Content.of(staying), summary)

    def _bucket(self, chosen: list[Part], key: Any, window_rows: int) -> _Layer:
        content = _Content.of(chosen)
        points = SLICE_POINTS if content.rows < _SMALL_SHARE * window_rows else points_for(chosen[0].slice_column)
        if (layer := self._layers.buckets.get((key[1:], content, points))) is None:
            if (key[1:], content) not in self._unfolded:
                self._unfolded = {(key[1:], content): super()._merged(chosen, None)}
            summary = fold(self._unfolded[key[1:], content], points)
            layer = self._layers.buckets[key[1:], content, points] = _Layer(content, summary)
        return layer


def _holds(core: _Layer, chosen: Sequence[Part]) -> bool:
    within = [part for part in chosen if core.content.start <= part.start < core.content.end]
    return bool(within) and _Content.of(within) == core.content
