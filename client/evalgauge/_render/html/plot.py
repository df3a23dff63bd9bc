"""Charts, drawn by Matplotlib as inline SVG.

Matplotlib's settings belong to the host program. None is changed here, so each one that matters is passed by hand.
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
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike, NDArray

from evalgauge._render.html.blocks import Chart, Key
from evalgauge._render.text.layout import display_width, escaped
from evalgauge._results.metrics import Metric


class Pen(NamedTuple):
    colour: str
    dashes: tuple[float, ...] = ()
    width: float = 2


# Okabe and Ito's colours, with dashes that tell them apart in grey too.
PENS = (
    Pen("#0072b2"),
    Pen("#d55e00", (6, 3)),
    Pen("#009e73", (2, 2)),
    Pen("#cc79a7", (8, 2, 2, 2)),
    Pen("#e69f00", (12, 3)),
)
CROWD = Pen("#c3c9d0", width=1)
GUIDE = Pen("#6b7480", (3, 3), 1)
_INK = "#1c2430"
_GRID = "#e6e9ed"
_FONT_SIZE = 12
_DIGIT_WIDTH = 7.7
_MOST_DOTS = 60
_LONGEST_STEP = 14
# By the share of the page's width that a chart takes.
_SIZES = {"third": (330, 290), "half": (500, 220), "full": (760, 300)}


class _Renderer(RendererSVG):
    def draw_text(self, gc: Any, x: float, y: float, s: str, prop: Any, *_: Any, mtext: Any = None, **__: Any) -> None:
        """Writes text as text, anchored so that it stays in place in the browser's font."""
        x, y = mtext.get_transform().transform(mtext.get_position())
        is_beside = mtext.get_horizontalalignment() == "right"
        drop = _FONT_SIZE * (0.35 if is_beside else 1)
        place = {"x": f"{x:.1f}", "y": f"{self.height - y + drop:.1f}", "text-anchor": "end" if is_beside else "middle"}
        self.writer.element("text", s, attrib=place)

    def get_text_width_height_descent(self, s: str, *_: Any, **__: Any) -> tuple[float, float, float]:
        """A guess, since Matplotlib's fonts are not the browser's, and it warns of every letter that they lack."""
        return _DIGIT_WIDTH * len(s), _FONT_SIZE, 0

    def open_group(self, s: str, gid: str | None = None) -> None:
        """Without an id, which would be the same in every chart of a page."""
        self.writer.start("g", attrib={"class": gid} if gid else {})


class Plot:
    def __init__(self, title: str, x_title: str, y_title: str = "", *, shape: str = "third") -> None:
        self._titles = title, x_title, y_title
        self._shape = shape
        self._size = _SIZES[shape]
        self._figure = Figure((self._size[0] / 72, self._size[1] / 72), dpi=72, frameon=False, layout="none")  # type: ignore[arg-type]
        self._axes = self._figure.add_axes((0, 0, 1, 1), frameon=False, xmargin=0.03, ymargin=0.06)
        self._legend: list[Key] = []
        self.has_data = False
        self._has_whole_x = False
        self._x_ticks: tuple[Sequence[float], Sequence[str]] | None = None

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen, label: str = "", *, dots: bool = False, **style: Any) -> None:
        """A value that is None or infinite leaves a gap."""
        y = _finite(y)
        self.has_data |= not np.isnan(y).all()
        if dots:
            # A value between two gaps has no line to show it.
            gaps = np.pad(np.isnan(y), 1, constant_values=True)
            marked = np.flatnonzero((gaps[:-2] & gaps[2:]) | (len(y) <= _MOST_DOTS))
            style |= {"marker": "o", "markersize": 5, "markeredgewidth": 0, "markevery": marked.tolist()}
        self._axes.plot(_finite(x), y, gid="series", **(_stroke(pen) | style))
        self._explain(Key(label, pen.colour, pen.dashes))

    def estimates(
        self, x: ArrayLike, metrics: Sequence[Metric | None], pen: Pen, label: str = "", band: str = ""
    ) -> None:
        """A line through the values, in a band for their intervals."""
        order = np.argsort(x)
        x = _finite(x)[order]
        value, low, high = (
            _finite([getattr(metrics[at], end, None) for at in order]) for end in ("value", "low", "high")
        )
        self.line(x, value, pen, label, dots=True)
        if not np.isnan(low + high).all():
            self._axes.fill_between(x, low, high, color=pen.colour, alpha=0.18, linewidth=1, gid="band")
            self._explain(Key(band, pen.colour, opacity=0.18))

    def dots(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        self._axes.plot(x, _finite(y), "o", color=pen.colour, markersize=5, markeredgewidth=0, gid="series")

    def columns(self, edges: ArrayLike, heights: ArrayLike, pen: Pen, label: str = "") -> None:
        self._axes.stairs(heights, edges, fill=True, facecolor=pen.colour, alpha=0.55, linewidth=0, gid="series")
        self._explain(Key(label, pen.colour, opacity=0.55))

    def point(self, x: float, y: float, label: str, *, is_best: bool = False) -> None:
        colour, marker = (PENS[1].colour, "D") if is_best else (_INK, "o")
        face: dict[str, Any] = {"markerfacecolor": colour, "markeredgecolor": "white", "markeredgewidth": 1.2}
        self._axes.plot(
            [x], [y], marker=marker, linestyle="", markersize=10, gid="point", zorder=4 + is_best, clip_on=False, **face
        )
        self._explain(Key(label, colour, marker=marker))

    def guide(self, label: str, *, x: float | None = None, y: float | None = None) -> None:
        """A line to judge by: upright at `x`, level at `y`, or else the diagonal."""
        if x is not None:
            self._axes.axvline(x, **_stroke(GUIDE))
        elif y is not None:
            self._axes.axhline(y, **_stroke(GUIDE))
        else:
            self._axes.plot([0, 1], [0, 1], **_stroke(GUIDE))
        self._explain(Key(label, GUIDE.colour, GUIDE.dashes))

    def unit_square(self) -> None:
        self.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))

    def set(self, **properties: Any) -> None:
        """Limits and scales, by Matplotlib's names."""
        self._axes.set(**properties)

    def over_time(self, start: datetime, end: datetime) -> None:
        """The x values are seconds since 1970."""
        self._axes.set_xlim(start.timestamp(), end.timestamp())
        locator = dates.AutoDateLocator(UTC, minticks=3, maxticks=7)
        days = locator.tick_values(start, end)
        formatter = dates.ConciseDateFormatter(locator, UTC, usetex=False)
        seconds = [moment.timestamp() for moment in dates.num2date(days, UTC)]
        self._x_ticks = seconds, formatter.format_ticks(days)

    def over_steps(self, steps: Sequence[Any]) -> list[float]:
        """Returns the x of each: its value if all are numbers, and otherwise its place in the list."""
        if all(isinstance(step, Real) and not isinstance(step, bool) and math.isfinite(step) for step in steps):
            values = [float(step) for step in steps]
            self._has_whole_x = all(value.is_integer() for value in values)
            self.set(xscale="log" if spans_decades(values) else "linear")
            return values
        places = [float(at) for at in range(len(steps))]
        names = [escaped(str(step)) for step in steps]
        self._x_ticks = (
            places,
            [name if len(name) <= _LONGEST_STEP else f"{name[: _LONGEST_STEP - 1]}…" for name in names],
        )
        return places

    def chart(self, note: str = "", *, percent: bool = False, whole: bool = False) -> Chart:
        """`percent` and `whole` say how the y axis counts."""
        width, height = self._size
        self._axes.minorticks_off()
        left = 12 + _set_ticks(self._axes.yaxis, *_ticks(self._axes.yaxis, whole, percent))
        x_ticks = self._x_ticks or _ticks(self._axes.xaxis, self._has_whole_x)
        overhang = _set_ticks(self._axes.xaxis, *x_ticks, room=width - 2 * left) / 2
        left, right = max(left, overhang, 36), max(overhang, 12)
        self._axes.set_position((left / width, 22 / height, 1 - (left + right) / width, 1 - 30 / height))
        self._axes.tick_params(length=0, pad=5, labeltop=False, labelright=False, labelbottom=True, labelleft=True)
        self._axes.grid(True, color=_GRID, linewidth=1, linestyle="-", solid_capstyle="butt", alpha=1)
        self._axes.set_axisbelow(True)
        for text in self._figure.findobj(Text):
            text.set(usetex=False, parse_math=False, fontfamily="DejaVu Sans")
        for artist in self._figure.findobj():
            artist.set_path_effects([])
            artist.set_sketch_params(None)
        title, *axis_titles = self._titles
        x_title, y_title = (
            f"{text} (logarithmic)" if axis.get_scale() == "log" else text
            for text, axis in zip(axis_titles, (self._axes.xaxis, self._axes.yaxis), strict=True)
        )
        return Chart(title, x_title, y_title, self._svg(), self._legend, note, self._shape)

    def _svg(self) -> Markup:
        output = io.StringIO()
        renderer = _Renderer(*self._size, output, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        self._figure.draw(renderer)
        renderer.finalize()
        # Its style sheet has a rule for every element, which would reach the notebook's too.
        drawing = output.getvalue().partition("</defs>")[2]
        return Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">').format(
            *self._size, self._titles[0]
        ) + Markup(re.sub(r"\s+", " ", drawing))

    def _explain(self, key: Key) -> None:
        if key.label:
            self._legend.append(key)


def spans_decades(values: Sequence[float]) -> bool:
    """Whether they read better on a logarithmic axis."""
    return len(values) > 2 and min(values) > 0 and max(values) > 30 * min(values)


def _stroke(pen: Pen) -> dict[str, Any]:
    dashes = (0, [length / pen.width for length in pen.dashes]) if pen.dashes else "-"
    return {"color": pen.colour, "linewidth": pen.width, "linestyle": dashes, "solid_capstyle": "butt", "marker": ""}


def _finite(values: ArrayLike | Sequence[float | None]) -> NDArray[np.float64]:
    numbers = np.array(values, np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _ticks(axis: Axis, is_whole: bool, percent: bool = False) -> tuple[list[float], list[str]]:
    start, stop = axis.get_view_interval()
    if axis.get_scale() == "log":
        places = ticker.LogLocator(subs=(1,) if stop > 100 * start else (1, 2, 5), numticks=8).tick_values(start, stop)
    else:
        locator = ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=1 if is_whole else 2)
        places = [0 if abs(at) < 1e-9 * (stop - start) else at for at in locator.tick_values(start, stop)]
    return list(places), [f"{100 * at:g}%" if percent else f"{at:,.9g}" for at in places]


def _set_ticks(axis: Axis, places: Sequence[float], labels: Sequence[str], room: float = math.inf) -> float:
    """Sets as many as fit side by side in `room`, and returns the width of the widest."""
    start, stop = axis.get_view_interval()
    inside = [(at, label) for at, label in zip(places, labels, strict=True) if start <= at <= stop]
    widest = _DIGIT_WIDTH * max((display_width(label) for _, label in inside), default=0)
    kept = dict(inside[:: 1 + int(widest * len(inside) / room)])
    axis.set_ticks(list(kept), list(kept.values()))
    return widest
