"""The charts of a report's curves. A function whose name begins with `_draw` runs only when a page is rendered."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evalgauge._results.classes import ClassReport, Outcomes
from evalgauge._results.classes_layout import weakest_first
from evalgauge._results.metrics import Curve
from evalgauge._results.report_data import ReportData
from evalgauge._results.shared_layout import value_of
from evalgauge.display.blocks import GREY_PEN, PENS, Chart, Hint, Note, Only, Pen, Section
from evalgauge.display.numbers import number
from evalgauge.tasks import task_class

if TYPE_CHECKING:
    from evalgauge.display.plot import Plot

_MOST_GREY_CURVES = 24
# From this many points, a curve is smooth enough to be read between them.
_SMOOTH_POINTS = 100
_HISTOGRAM_BINS = 30
# Both charts order the classes by this metric, so that a class has one colour.
_CLASS_ORDER = "average_precision"


class _Sweep(NamedTuple):
    """A curve that is traced by sweeping the threshold. `area` is the metric that is the area under it."""

    name: str
    area: str
    titles: tuple[str, str, str]


_ROC = _Sweep("roc", "roc_auc", ("ROC curve", "false positive rate", "recall"))
_PRECISION_RECALL = _Sweep("precision_recall", "average_precision", ("Precision and recall", "recall", "precision"))
_SWEEPS = (_ROC, _PRECISION_RECALL)


def curves_section(report: ReportData) -> Section:
    title = task_class(report.task).curves_title
    if not report.rows:
        return Section("", [])
    charts = []
    for sweep in _SWEEPS:
        if sweep.name in report.curves:
            charts.append(Chart(*sweep.titles, partial(_draw_report, report, sweep)))
        elif sweep.name in report.class_curve_names:
            note = f"Each class against the rest, with its {sweep.area}."
            charts.append(Chart(*sweep.titles, partial(_draw_classes, report, sweep), note))
    for name, curve in report.curves.items():
        if name == "calibration":
            charts.append(_calibration_chart(report, curve))
        elif name == "residuals":
            charts += _residual_charts(curve)
        elif name not in (_ROC.name, _PRECISION_RECALL.name):  # It comes from a newer server.
            charts.append(Chart(name, "x", "y", partial(_draw_plain, curve)))
    if title and not charts:
        return Section(title, [Only("page", [_how_to_get_curves(report)])])
    return Section(title or "Curves", charts)


def curve_hints(report: ReportData) -> list[Hint]:
    """Text has no charts, so it says where the curves' points are."""
    only_by_class = sorted(report.class_curve_names - set(report.curves))
    sources = {"report.curves": list(report.curves), "report.classes[name].curves": only_by_class}
    return [Hint(f"In {source}: {', '.join(names)}") for source, names in sources.items() if names]


def compared_curves(reports: Mapping[str, ReportData]) -> Section:
    """Draws the candidates' curves together. `reports` must come best first, because only the first few are named."""
    charts = []
    for sweep in _SWEEPS:
        draw = partial(_draw_many, reports.items(), sweep, "weaker candidates")
        charts.append(Chart(*sweep.titles, draw, f"Each candidate, with its {sweep.area}."))
    return Section("Curves", charts)


def _how_to_get_curves(report: ReportData) -> Note:
    area = report.metrics.get(_PRECISION_RECALL.area)
    if area and area.value is None:
        return Note(f"These rows give no curves: {area.reason}. Curves need scores, and curves=True.")
    return Note("This report was made without curves. To draw them, pass curves=True to evaluate or query.")


def _draw_report(report: ReportData, sweep: _Sweep, plot: "Plot") -> None:
    label = f"{sweep.area} {number(value_of(report.metrics, sweep.area))}"
    _draw_sweep(report.curves[sweep.name], sweep, PENS[0], label, plot)
    plot.square()
    if not task_class(report.task).has_positive_class:
        return
    positive, choice = list(report.classes.values())[1], report.threshold
    plot.guide("chance", y=None if sweep is _ROC else positive.support / report.weight)

    def mark(at: Outcomes, name: str, threshold: float | None, *, is_best: bool) -> None:
        recall = at.tp / (at.tp + at.fn)
        label = name if threshold is None else f"{name}, {threshold:.4g}"
        if sweep is _ROC:
            plot.point(at.fp / (at.fp + at.tn), recall, label, is_best=is_best)
        elif at.tp + at.fp:
            plot.point(recall, at.tp / (at.tp + at.fp), label, is_best=is_best)

    if positive.outcomes:
        mark(positive.outcomes, "threshold in use", report.threshold_in_use, is_best=False)
    if choice and choice.outcomes:
        mark(choice.outcomes, "best threshold", choice.threshold, is_best=True)


def _draw_classes(report: ReportData, sweep: _Sweep, plot: "Plot") -> None:
    classes = weakest_first(report.classes.values(), _CLASS_ORDER)
    _draw_many([(each.name, each) for each in classes], sweep, "stronger classes", plot)


def _draw_many(
    reports: Iterable[tuple[str, ReportData | ClassReport]], sweep: _Sweep, others: str, plot: "Plot"
) -> None:
    """Names the first few curves, and draws a sample of the rest in grey. The legend calls those `others`."""
    reports = [(name, report) for name, report in reports if sweep.name in report.curves]
    named = len(PENS) if len(reports) <= len(PENS) else 3
    for (name, report), pen in zip(reports[:named], PENS, strict=False):
        label = f"{name}: {number(value_of(report.metrics, sweep.area))}"
        _draw_sweep(report.curves[sweep.name], sweep, pen, label, plot)
    rest = [report for _, report in reports[named:]]
    sample = np.linspace(0, len(rest) - 1, min(len(rest), _MOST_GREY_CURVES)).round().astype(int)
    count = f"{len(sample)} of the {len(rest):,}" if len(sample) < len(rest) else len(rest)
    for index in sample:
        _draw_sweep(rest[index].curves[sweep.name], sweep, GREY_PEN, f"{count} {others}" if index == 0 else "", plot)
    if sweep is _ROC:
        plot.guide("chance")
    plot.square()


def _draw_sweep(curve: Curve, sweep: _Sweep, pen: Pen, label: str, plot: "Plot") -> None:
    x, y, style = curve.x, curve.y, "default"
    if sweep is _PRECISION_RECALL:
        # It is drawn in steps. A straight line between two precisions would promise what no threshold gives.
        x, y = np.append(0, x), np.append(y[0], y)
        style = "steps-pre" if len(x) < _SMOOTH_POINTS else "default"
    plot.line(x, y, pen, label, drawstyle=style, zorder=2 if pen is GREY_PEN else 3)


def _draw_plain(curve: Curve, plot: "Plot") -> None:
    plot.line(curve.x, curve.y, PENS[0])


def _calibration_chart(report: ReportData, curve: Curve) -> Chart:
    def draw(plot: "Plot") -> None:
        label = f"calibration_error {number(value_of(report.metrics, 'calibration_error'))}"
        plot.line(curve.x, curve.y, PENS[0], label, dots=True)
        plot.guide("perfect")
        # A rare event's points would all crowd into one corner of the unit square.
        low, high = min(curve.x.min(), curve.y.min()), max(curve.x.max(), curve.y.max())
        if 0 < high - low < 0.5:
            plot.square(low - (high - low) / 10, high + (high - low) / 10)
        else:
            plot.square()

    if task_class(report.task).has_positive_class:
        return Chart("Calibration", "mean probability", "share positive", draw)
    return Chart("Calibration", "top class's mean probability", "share right", draw)


def _residual_charts(curve: Curve) -> list[Chart]:
    is_smooth = len(curve.x) >= _SMOOTH_POINTS

    def histogram(plot: "Plot") -> None:
        # Far outliers would squeeze all other rows into one bin.
        low, high = np.interp([0.005, 0.995], curve.y, curve.x)
        if is_smooth and low < high:
            edges = np.linspace(low, high, _HISTOGRAM_BINS + 1)
            shares = np.append(0.005, np.interp(edges[1:], curve.x, curve.y))
            plot.histogram(edges, np.diff(shares), PENS[0])
            plot.guide("no error", x=0)

    def cumulative(plot: "Plot") -> None:
        style = "default" if is_smooth else "steps-post"
        plot.line(np.append(curve.x[0], curve.x), np.append(0, curve.y), PENS[0], drawstyle=style)
        plot.guide("no error", x=0)

    chart = partial(Chart, x_title="prediction minus label", width="half", y_ticks="percent")
    middle, sign = "The middle 99% of the rows.", "Above 0, the prediction was too high."
    return [
        chart("How the errors are spread", y_title="share of rows", draw=histogram, note=middle),
        chart("Errors, cumulative", y_title="share of rows at or below", draw=cumulative, note=sign),
    ]
