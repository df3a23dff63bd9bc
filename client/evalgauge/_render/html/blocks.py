"""What a page is made of. All text in these is plain text: the template escapes it."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

from markupsafe import Markup

from evalgauge._render.text.figures import interval

MOST_ROWS = 1_000


@dataclass
class Notice:
    """`tone` is a warning's severity, or "good"."""

    tone: str
    heading: str
    text: str


@dataclass
class Note:
    text: str


@dataclass
class Tile:
    name: str
    value: str
    detail: str = ""


@dataclass
class Words:
    """A cell that wraps, and is aligned left. A plain string is a figure, and is aligned right."""

    text: str
    tag: str = ""
    is_faint: bool = False


@dataclass
class Bar:
    """A cell that draws a value in its interval, beside a `guide`. All are percentages of the cell's width."""

    value: float
    low: float
    high: float
    guide: float | None


@dataclass
class Scale:
    """The range that a column's bars share."""

    start: float = 0
    stop: float = 1
    guide: float | None = None

    @classmethod
    def around(cls, values: Iterable[float | None], guide: float | None = None) -> Self:
        finite = [value for value in (*values, guide) if value is not None and math.isfinite(value)]
        return cls(min(finite, default=0), max(finite, default=1), guide)

    def heading(self, name: str) -> str:
        return f"{name}, on a scale of {interval(self.start, self.stop)}"

    def bar(self, value: float | None, low: float | None = None, high: float | None = None) -> "Cell":
        if value is None or not self.start <= value <= self.stop:
            return ""
        ends = (value if end is None else end for end in (low, high))
        guide = None if self.guide is None else self._place(self.guide)
        return Bar(self._place(value), self._place(next(ends)), self._place(next(ends)), guide)

    def _place(self, value: float) -> float:
        share = (value - self.start) / (self.stop - self.start) if self.stop > self.start else 0.5
        return round(100 * min(max(share, 0), 1), 1)


Cell: TypeAlias = str | Words | Bar


@dataclass
class Table:
    """Rows past `shown` are folded away. `total` counts the rows that there would be with no limit."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    note: str = ""
    shown: int = 25
    total: int = 0


@dataclass
class Square:
    """A cell of a confusion matrix. `share` is its part of the row."""

    amount: str
    share: float
    is_right: bool
    name: str = ""


@dataclass
class Matrix:
    labels: Sequence[str]
    predictions: Sequence[str]
    rows: Sequence[Sequence[Square]]
    note: str


@dataclass
class Key:
    """An entry of a legend: a line if it has `dashes` (even none), a `marker`, or else an area."""

    label: str
    colour: str
    dashes: Sequence[float] | None = None
    marker: str = ""
    opacity: float = 1


@dataclass
class Chart:
    """Only tick labels are in `svg`. Other words are HTML, where they wrap and any script has a font."""

    title: str
    x_title: str
    y_title: str
    svg: Markup
    legend: Sequence[Key]
    note: str
    shape: str


Block: TypeAlias = Notice | Note | Tile | Table | Matrix | Chart


@dataclass
class Section:
    """One with no blocks is left out. `is_apart` frames figures that were not measured against labels."""

    title: str
    blocks: Sequence[Block]
    note: str = ""
    is_apart: bool = False


@dataclass
class Page:
    title: str
    scope: str
    sections: list[Section] = field(default_factory=list)


@functools.singledispatch
def layout(result: object) -> Page:
    raise TypeError(f"there is no page for a {type(result).__name__}")
