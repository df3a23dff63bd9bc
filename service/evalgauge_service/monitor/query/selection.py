"""Which stored parts a question is about."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple, TypeAlias, TypeVar

from ...core.errors import InvalidInput
from ...store.chunks import Chunk
from ..chunks import kinds
from ..chunks.buckets import DAY, EVER, bucket_of, ceiling, floor, width_at
from ..chunks.chunk_writer import finest_width
from ..models.model import NO_VERSION, Model

_Key = TypeVar("_Key")
# Each version's are in order of start. Skipped labels are under NO_VERSION.
ByVersion: TypeAlias = dict[str, list[Chunk]]


@dataclass(frozen=True)
class Selection:
    version: str = ""  # all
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


class Span(NamedTuple):
    """Whole buckets, but with a cutoff it may start inside one. -EVER and EVER are open ends."""

    start: int
    end: int
    cutoff: float | None = None  # rows from here on have had no time to get their labels, and are left out


def span_of(selection: Selection, now: float, column: str = "", delay: float | None = None) -> Span:
    """With a `delay`, only rows that old count, and a window ends there."""
    cutoff = None if delay is None else now - delay
    start, as_of = selection.start, now
    if selection.window is not None:
        # It starts where it would have then, since a day's bucket would make one of all the shorter windows.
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
    default = model.settings.default_label
    return span_of(selection, now, column, default.after if default and not selection.provisional else None)


def labelled_kinds(model: Model, selection: Selection) -> tuple[str, ...]:
    return kinds.LABELLED["prediction" if model.settings.default_label else selection.clock]


def choose(listed: ByVersion, span: Span, version: str, wanted: Collection[str]) -> tuple[ByVersion, Span]:
    """The parts in the span, and the span that they really cover: wider, if one across an end cannot be cut."""
    first, last, cutoff = span
    chosen, across = {}, []
    for name in (NO_VERSION, version) if version else listed:
        own = listed.get(name, [])
        own = own[bisect_left(own, floor(first, DAY), key=lambda part: part.start) :]
        if own := [part for part in own if first - part.width < part.start < last and part.kind in wanted]:
            chosen[name] = own
            across += [part for part in own if not first <= part.start <= last - part.width]
    start = min([first, *(part.start for part in across if cutoff is None or (part.row_count and not part.segment))])
    end = max([last, *(part.start + part.width for part in across)])
    if (start, end) == (first, last):
        return chosen, span
    return choose(listed, Span(start, end, cutoff), version, wanted)


def grouped(parts: Iterable[Chunk], key: Callable[[Chunk], _Key]) -> dict[_Key, list[Chunk]]:
    groups = defaultdict(list)
    for part in parts:
        groups[key(part)].append(part)
    return dict(groups)


def by_version(parts: Iterable[Chunk]) -> ByVersion:
    return grouped(parts, attrgetter("version"))


def rows_in(parts: Iterable[Chunk]) -> int:
    return sum([part.row_count for part in parts])
