"""Draws a chart as inline SVG.

Matplotlib draws the lines and the marks, but no text. The template writes that, so that the browser's fonts are used
and every script can be read. Matplotlib's settings belong to the host program: none is changed here, so each one that
matters is passed as an argument.
"""

# mypy: allow-untyped-calls

import io
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib import dates, ticker
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from evalgauge.display.blocks import PENS, Chart, Estimate, Pen
from evalgauge.display.text import display_width, escaped

_GUIDE_PEN = Pen("#6b7480", (3, 3), 1)
_LINE_ENDS = {"solid_capstyle": "butt", "dash_capstyle": "butt", "solid_joinstyle": "round", "dash_joinstyle": "round"}
_INK = "#1c2430"
_MOST_DOTS = 60
_LONGEST_STEP = 14
# Lengths are in the SVG's pixels.
_DIGIT_WIDTH = 7.7
_TOP_MARGIN, _BOTTOM_MARGIN = 8, 22
_SIZES = {"third": (330, 290), "half": (500, 220), "full": (760, 300)}
_POINTS_PER_INCH = 72


class LegendEntry(NamedTuple):
    """A label and its symbol: a line if `dashes` is set (empty means solid), a `marker`, or else an area."""

    label: str
    colour: str
    dashes: Sequence[float] | None = None
    marker: str = ""
    opacity: float = 1


class DrawnAxis(NamedTuple):
    """An axis in the SVG's pixels. It runs from `start` to `end`, and `ticks` has each label by its position."""

    title: str
    start: float
    end: float
    ticks: dict[float, str]


class Drawing(NamedTuple):
    """A finished chart. `marks` holds the SVG elements that Matplotlib drew."""

    chart: Chart
    size: tuple[int, int]
    x: DrawnAxis
    y: DrawnAxis
    marks: Markup
    legend: list[LegendEntry]


class Plot:
    """What a chart's `draw` function draws on. Whatever is given a label is listed in the legend."""

    def __init__(self, chart: Chart) -> None:
        self.has_data = False
        self._chart = chart
        width, height = self._size = _SIZES[chart.width]
        inches = width / _POINTS_PER_INCH, height / _POINTS_PER_INCH
        self._figure = Figure(inches, dpi=_POINTS_PER_INCH, frameon=False, layout="none")  # type: ignore[arg-type]
        self._axes = self._figure.add_axes((0, 0, 1, 1), xmargin=0.03, ymargin=0.06)
        self._axes.set_axis_off()
        self._legend: list[LegendEntry] = []
        self._x_format = "number"
        self._x_ticks: dict[float, str] = {}

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen, label: str = "", *, dots: bool = False, **style: Any) -> None:
        """Draws a line. A value that is None or infinite leaves a gap."""
        y = _finite(y)
        self.has_data |= not np.isnan(y).all()
        if dots:
            # A value between two gaps has no line to show it, so it always gets a dot.
            gaps = np.pad(np.isnan(y), 1, constant_values=True)
            marked = np.flatnonzero((gaps[:-2] & gaps[2:]) | (len(y) <= _MOST_DOTS))
            style |= _dot(pen.colour) | {"markevery": marked.tolist()}
        self._axes.plot(_finite(x), y, gid="series", **(_stroke(pen) | style))
        self._legend.append(LegendEntry(label, pen.colour, pen.dashes))

    def estimates(self, x: ArrayLike, estimates: Sequence[Estimate], pen: Pen, label: str = "", band: str = "") -> None:
        """Draws a line through the values, inside a band for their intervals. `band` is the band's label."""
        order = np.argsort(x)
        x = _finite(x)[order]
        value, low, high = _finite(estimates)[order].T
        self.line(x, value, pen, label, dots=True)
        if not np.isnan(low + high).all():
            self._axes.fill_between(x, low, high, color=pen.colour, alpha=0.18, linewidth=1, gid="band")
            self._legend.append(LegendEntry(band, pen.colour, opacity=0.18))

    def dots(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        self._axes.plot(x, _finite(y), linestyle="", gid="series", **_dot(pen.colour))

    def histogram(self, edges: ArrayLike, heights: ArrayLike, pen: Pen) -> None:
        self.has_data = True
        self._axes.stairs(heights, edges, fill=True, facecolor=pen.colour, alpha=0.55, linewidth=0, gid="series")

    def point(self, x: float, y: float, label: str, *, is_best: bool = False) -> None:
        """Marks one point with a large dot, or the best one with a diamond."""
        colour, marker = (PENS[1].colour, "D") if is_best else (_INK, "o")
        style = _dot(colour)
        style.update(marker=marker, markersize=10, markeredgecolor="white", markeredgewidth=1.2)
        self._axes.plot([x], [y], linestyle="", gid="point", zorder=5 if is_best else 4, clip_on=False, **style)
        self._legend.append(LegendEntry(label, colour, marker=marker))

    def guide(self, label: str, *, x: float | None = None, y: float | None = None) -> None:
        """Draws a line to judge by: vertical at `x`, horizontal at `y`, or else the diagonal."""
        if x is not None:
            self._axes.axvline(x, **_stroke(_GUIDE_PEN))
        elif y is not None:
            self._axes.axhline(y, **_stroke(_GUIDE_PEN))
        else:
            self._axes.plot([0, 1], [0, 1], **_stroke(_GUIDE_PEN))
        self._legend.append(LegendEntry(label, _GUIDE_PEN.colour, _GUIDE_PEN.dashes))

    def square(self, low: float = -0.02, high: float = 1.02) -> None:
        """Gives both axes the same limits, by default those of the unit square."""
        self._axes.set(xlim=(low, high), ylim=(low, high))

    def y_from_zero(self, highest: float) -> None:
        self._axes.set_ylim(0, 1.06 * highest)

    def log_y_if_needed(self, values: Sequence[float]) -> None:
        """Makes the y axis logarithmic if the largest of these values would flatten the others."""
        if _spans_decades(values):
            self._axes.set(yscale="log", ylim=(min(values) / 10, max(values) * 2))

    def over_time(self, start: datetime, end: datetime) -> None:
        """Makes the x axis one of time, on which values are seconds since 1970."""
        self._axes.set_xlim(start.timestamp(), end.timestamp())
        locator = dates.AutoDateLocator(UTC, minticks=3, maxticks=7)
        days = locator.tick_values(start, end)
        labels = dates.ConciseDateFormatter(locator, UTC, usetex=False).format_ticks(days)
        seconds = [moment.timestamp() for moment in dates.num2date(days, UTC)]
        self._x_ticks = dict(zip(seconds, labels, strict=True))

    def over_steps(self, steps: Sequence[Any]) -> list[float]:
        """Puts the steps on the x axis, and returns the x of each: its value if all are numbers, or else its index."""
        if all(isinstance(step, Real) and not isinstance(step, bool) and math.isfinite(step) for step in steps):
            values = [float(step) for step in steps]
            self._x_format = "whole" if all(value.is_integer() for value in values) else "number"
            if _spans_decades(values):
                self._axes.set_xscale("log")
            return values
        for index, step in enumerate(steps):
            name = escaped(str(step))
            self._x_ticks[index] = name if len(name) <= _LONGEST_STEP else f"{name[: _LONGEST_STEP - 1]}…"
        return list(self._x_ticks)

    def finish(self) -> Drawing:
        """Chooses the ticks, leaves room for their labels, and renders the marks."""
        (width, height), axes, chart = self._size, self._axes, self._chart
        y_ticks = _in_view(axes.yaxis, _ticks(axes.yaxis, chart.y_ticks))
        x_ticks = _in_view(axes.xaxis, self._x_ticks or _ticks(axes.xaxis, self._x_format))
        left = 12 + _widest(y_ticks)
        overhang = _widest(x_ticks) / 2
        # Only as many labels are kept as fit side by side.
        stride = 1 + int(_widest(x_ticks) * len(x_ticks) / (width - 2 * left))
        x_ticks = dict(list(x_ticks.items())[::stride])
        left, right, bottom = max(left, overhang, 36), width - max(overhang, 12), height - _BOTTOM_MARGIN
        axes.set_position(
            (left / width, _BOTTOM_MARGIN / height, (right - left) / width, (bottom - _TOP_MARGIN) / height)
        )
        x = _drawn_axis(axes.xaxis, chart.x_title, left, right, x_ticks)
        y = _drawn_axis(axes.yaxis, chart.y_title, bottom, _TOP_MARGIN, y_ticks)
        return Drawing(chart, self._size, x, y, self._marks(), [key for key in self._legend if key.label])

    def _marks(self) -> Markup:
        for artist in self._axes.get_children():
            artist.set_path_effects([])
            artist.set_sketch_params(None)
        output = io.StringIO()
        FigureCanvasSVG(self._figure).print_svg(output)
        # The file's head is left out. Its style sheet has a rule for every element, which would reach a notebook's too.
        svg = output.getvalue()
        marks = svg[svg.index("<g ") : svg.rindex("</svg>")]
        # The groups' ids would be the same in every chart of a page. Those given here become classes, and the rest go.
        marks = re.sub(r'<g id="(series|band|point)"', r'<g class="\1"', marks)
        marks = re.sub(r'<g id="[^"]*"', "<g", marks)
        return Markup(re.sub(r"\s+", " ", marks))


def _spans_decades(values: Sequence[float]) -> bool:
    """Says whether the values read better on a logarithmic axis."""
    return len(values) > 2 and min(values) > 0 and max(values) > 30 * min(values)


def _stroke(pen: Pen) -> dict[str, Any]:
    dashes = (0, [length / pen.width for length in pen.dashes]) if pen.dashes else "-"
    return {"color": pen.colour, "linewidth": pen.width, "linestyle": dashes, "marker": "", **_LINE_ENDS}


def _dot(colour: str) -> dict[str, Any]:
    return {"marker": "o", "markersize": 5, "markeredgewidth": 0, "markerfacecolor": colour, "fillstyle": "full"}


def _finite(values: Any) -> NDArray[np.float64]:
    """Returns the values as an array, with NaN for None and for infinities."""
    numbers = np.array(values, np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _ticks(axis: Axis, tick_format: str) -> dict[float, str]:
    """Returns labels by their value. Some may be outside the view."""
    start, stop = axis.get_view_interval()
    if axis.get_scale() == "log":
        values = ticker.LogLocator(subs=(1,) if stop > 100 * start else (1, 2, 5), numticks=8).tick_values(start, stop)
    else:
        is_whole = tick_format == "whole"
        locator = ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=1 if is_whole else 2)
        values = [0 if abs(value) < 1e-9 * (stop - start) else value for value in locator.tick_values(start, stop)]
    return {value: f"{100 * value:g}%" if tick_format == "percent" else f"{value:,.9g}" for value in values}


def _in_view(axis: Axis, ticks: dict[float, str]) -> dict[float, str]:
    start, stop = axis.get_view_interval()
    return {value: label for value, label in ticks.items() if start <= value <= stop}


def _widest(ticks: dict[float, str]) -> float:
    """Guesses the width of the widest label, since the browser's font is not known."""
    return _DIGIT_WIDTH * max(map(display_width, ticks.values()), default=0)


def _drawn_axis(axis: Axis, title: str, start: float, end: float, ticks: dict[float, str]) -> DrawnAxis:
    scaled = axis.get_transform().transform
    positions = np.interp(scaled(np.array(list(ticks), float)), scaled(axis.get_view_interval()), (start, end))
    title = f"{title} (logarithmic)" if axis.get_scale() == "log" else title
    return DrawnAxis(title, start, end, dict(zip(positions.round(1).tolist(), ticks.values(), strict=True)))
