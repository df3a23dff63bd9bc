"""Charts, drawn by Matplotlib as inline SVG.

Matplotlib's settings belong to the host program. None is changed here, so each one that matters is passed by hand.
"""

import io
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib import dates, ticker
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike, NDArray

from evalgauge._visual.blocks import Chart, Key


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


class _Renderer(RendererSVG):
    def draw_text(self, gc: Any, x: float, y: float, s: str, prop: Any, *_: Any, mtext: Any = None, **__: Any) -> None:  # type: ignore[override]
        """Writes text as text, anchored so that it stays in place in the browser's font."""
        x, y = mtext.get_transform().transform(mtext.get_position())
        is_beside = mtext.get_horizontalalignment() == "right"
        drop = _FONT_SIZE * (0.35 if is_beside else 1)
        place = {"x": f"{x:.1f}", "y": f"{self.height - y + drop:.1f}", "text-anchor": "end" if is_beside else "middle"}
        self.writer.element("text", s, attrib=place)

    def open_group(self, s: str, gid: str | None = None) -> None:
        """Without an id, which would be the same in every chart of a page."""
        self.writer.start("g", attrib={"class": gid} if gid else {})


class Plot:
    def __init__(self, title: str, x_title: str, y_title: str = "", *, is_wide: bool = False) -> None:
        self._titles = title, x_title, y_title
        self._is_wide = is_wide
        self._size = (500, 220) if is_wide else (330, 290)
        self._figure = Figure((self._size[0] / 72, self._size[1] / 72), dpi=72, frameon=False, layout="none")
        self._axes = self._figure.add_axes((0, 0, 1, 1), frameon=False, xmargin=0.03, ymargin=0.06)
        self._legend: list[Key] = []
        self._x_ticks: tuple[Sequence[float], Sequence[str]] | None = None

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen, label: str = "", *, dots: bool = False, **style: Any) -> None:
        """A value that is None or infinite leaves a gap."""
        y = _finite(y)
        if dots:
            # A value between two gaps has no line to show it.
            gaps = np.pad(np.isnan(y), 1, constant_values=True)
            marked = np.flatnonzero((gaps[:-2] & gaps[2:]) | (len(y) <= _MOST_DOTS))
            style |= {"marker": "o", "markersize": 5, "markeredgewidth": 0, "markevery": marked.tolist()}
        self._axes.plot(_finite(x), y, gid="series", **(_stroke(pen) | style))
        self._explain(Key(label, pen.colour, pen.dashes))

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, pen: Pen, label: str = "") -> None:
        x, low, high = _finite(x), _finite(low), _finite(high)
        if np.isnan(low + high).all():
            return
        self._axes.fill_between(x, low, high, color=pen.colour, alpha=0.18, linewidth=1, gid="band")
        self._explain(Key(label, pen.colour, opacity=0.18))

    def columns(self, edges: ArrayLike, heights: ArrayLike, pen: Pen, label: str = "") -> None:
        self._axes.stairs(heights, edges, fill=True, facecolor=pen.colour, alpha=0.55, linewidth=0, gid="series")
        self._explain(Key(label, pen.colour, opacity=0.55))

    def point(self, x: float, y: float, label: str, *, is_best: bool = False) -> None:
        colour, marker = (PENS[1].colour, "D") if is_best else (_INK, "o")
        face: dict[str, Any] = {"markerfacecolor": colour, "markeredgecolor": "white", "markeredgewidth": 1.2}
        self._axes.plot(
            [x], [y], marker=marker, linestyle="", markersize=10, gid="point", zorder=4, clip_on=False, **face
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
        locator = dates.AutoDateLocator(UTC, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        days = locator.tick_values(start, end)  # type: ignore[no-untyped-call]
        formatter = dates.ConciseDateFormatter(locator, UTC, usetex=False)  # type: ignore[no-untyped-call]
        seconds = [moment.timestamp() for moment in dates.num2date(days, UTC)]  # type: ignore[no-untyped-call]
        self._x_ticks = seconds, formatter.format_ticks(days)  # type: ignore[no-untyped-call]

    def chart(self, note: str = "", *, percent: bool = False, whole: str = "") -> Chart:
        """`whole` names the axes, "x" or "y", whose ticks are whole numbers. `percent` is for the y axis."""
        width, height = self._size
        self._axes.minorticks_off()
        left = 12 + _set_ticks(self._axes.yaxis, *_ticks(self._axes.yaxis, "y" in whole, percent))
        x_ticks = self._x_ticks or _ticks(self._axes.xaxis, "x" in whole)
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
        return Chart(*self._titles, self._svg(), self._legend, note, self._is_wide)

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


def _stroke(pen: Pen) -> dict[str, Any]:
    dashes = (0, [length / pen.width for length in pen.dashes]) if pen.dashes else "-"
    return {"color": pen.colour, "linewidth": pen.width, "linestyle": dashes, "solid_capstyle": "butt", "marker": ""}


def _finite(values: ArrayLike) -> NDArray[np.float64]:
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
    widest = _DIGIT_WIDTH * max((len(label) for _, label in inside), default=0)
    kept = dict(inside[:: 1 + int(widest * len(inside) / room)])
    axis.set_ticks(list(kept), list(kept.values()))
    return widest
