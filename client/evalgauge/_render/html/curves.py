"""The charts of a report's curves."""

from collections.abc import Mapping, Sequence

import numpy as np

from evalgauge._render.html.blocks import Block, Chart, Note, Section
from evalgauge._render.html.plot import CROWD, PENS, Pen, Plot
from evalgauge._render.text.figures import number
from evalgauge._render.text.wording import weakest_first
from evalgauge._results.classes import Outcomes
from evalgauge._results.metrics import Curve
from evalgauge._results.report import Report

_MOST_GREY_CURVES = 24
# From this many points, a curve is smooth enough to be read between them.
_SMOOTH_POINTS = 100
_BINS = 30
# The metric that is the area under each, and its titles.
_KINDS = {
    "roc": ("roc_auc", "ROC curve", "false positive rate", "recall"),
    "precision_recall": ("average_precision", "Precision and recall", "recall", "precision"),
}
# One order for both charts, so that a class has one colour.
_WEAKNESS = "average_precision"


def section(report: Report) -> Section:
    title = "Residuals" if report.task == "regression" else "Curves"
    if not report.rows or report.task == "ranking":
        return Section(title, [])
    charts: list[Block] = [*_ranking_charts(report)]
    if "calibration" in report.curves:
        charts.append(_calibration(report))
    if "residuals" in report.curves:
        charts += _residuals(report.curves["residuals"])
    return Section(title, charts or [_how_to_get_curves(report)])


def _how_to_get_curves(report: Report) -> Note:
    if _WEAKNESS in report.metrics and report[_WEAKNESS].value is None:
        return Note(f"These rows give no curves: {report[_WEAKNESS].reason}. Curves need scores, and curves=True.")
    return Note("This report was made without curves. To draw them, pass curves=True to evaluate or query.")


def compared(reports: Mapping[str, Report]) -> Section:
    """Binary candidates' curves together. They come best first, and only the first few are named."""
    charts = []
    for kind, (area, *titles) in _KINDS.items():
        plot = Plot(*titles)
        having = {name: report for name, report in reports.items() if report.task == "binary" and kind in report.curves}
        _family(
            plot,
            kind,
            [(f"{name}: {number(each[area].value)}", each.curves[kind]) for name, each in having.items()],
            "weaker candidates",
        )
        if plot.has_data:
            plot.unit_square()
            charts.append(plot.chart(f"Each candidate, with its {area}."))
    return Section("Curves", charts)


def _ranking_charts(report: Report) -> list[Chart]:
    draw = _binary if report.task == "binary" else _classes
    charts = []
    for kind, (area, *titles) in _KINDS.items():
        plot = Plot(*titles)
        draw(plot, report, kind, area)
        if plot.has_data:
            plot.unit_square()
            charts.append(plot.chart("" if draw is _binary else f"Each class against the rest, with its {area}."))
    return charts


def _binary(plot: Plot, report: Report, kind: str, area: str) -> None:
    if kind not in report.curves:
        return
    _curve(plot, report.curves[kind], kind, PENS[0], f"{area} {number(report[area].value)}")
    positive, choice = list(report.classes.values())[1], report.threshold
    plot.guide("chance", y=None if kind == "roc" else positive.support / report.weight)
    if positive.outcomes:
        _mark(plot, kind, positive.outcomes, "threshold in use", report.threshold_in_use, is_best=False)
    if choice and choice.outcomes:
        _mark(plot, kind, choice.outcomes, "best threshold", choice.threshold, is_best=True)


def _mark(plot: Plot, kind: str, at: Outcomes, name: str, threshold: float | None, *, is_best: bool) -> None:
    recall = at.tp / (at.tp + at.fn)
    label = name if threshold is None else f"{name}, {threshold:.4g}"
    if kind == "roc":
        plot.point(at.fp / (at.fp + at.tn), recall, label, is_best=is_best)
    elif at.tp + at.fp:
        plot.point(recall, at.tp / (at.tp + at.fp), label, is_best=is_best)


def _classes(plot: Plot, report: Report, kind: str, area: str) -> None:
    classes = weakest_first((each for each in report.classes.values() if kind in each.curves), _WEAKNESS)
    _family(
        plot,
        kind,
        [(f"{each.name}: {number(each[area].value)}", each.curves[kind]) for each in classes],
        "stronger classes",
    )


def _family(plot: Plot, kind: str, curves: Sequence[tuple[str, Curve]], others: str) -> None:
    """Names the first few curves, and draws a sample of the others in grey."""
    named = len(PENS) if len(curves) <= len(PENS) else 3
    for (label, curve), pen in zip(curves[:named], PENS, strict=False):
        _curve(plot, curve, kind, pen, label)
    rest = [curve for _, curve in curves[named:]]
    sample = np.linspace(0, len(rest) - 1, min(len(rest), _MOST_GREY_CURVES)).round().astype(int)
    count = f"{len(sample)} of the {len(rest):,}" if len(sample) < len(rest) else len(rest)
    for at in sample:
        _curve(plot, rest[at], kind, CROWD, "" if at else f"{count} {others}")
    if kind == "roc":
        plot.guide("chance")


def _curve(plot: Plot, curve: Curve, kind: str, pen: Pen, label: str) -> None:
    x, y = curve.x, curve.y
    is_stepped = kind == "precision_recall"
    if is_stepped:
        # A straight line between two precisions would promise what no threshold gives.
        x, y = np.append(0, x), np.append(y[0], y)
    style = "steps-pre" if is_stepped and len(x) < _SMOOTH_POINTS else "default"
    plot.line(x, y, pen, label, drawstyle=style, zorder=2 if pen is CROWD else 3)


def _calibration(report: Report) -> Chart:
    curve, is_binary = report.curves["calibration"], report.task == "binary"
    titles = ("mean probability", "share positive") if is_binary else ("top class's mean probability", "share right")
    plot = Plot("Calibration", *titles)
    plot.line(curve.x, curve.y, PENS[0], f"calibration_error {number(report['calibration_error'].value)}", dots=True)
    plot.guide("perfect")
    # A rare event's points would all crowd into one corner of the unit square.
    low, high = min(curve.x.min(), curve.y.min()), max(curve.x.max(), curve.y.max())
    if 0 < high - low < 0.5:
        limits = low - (high - low) / 10, high + (high - low) / 10
        plot.set(xlim=limits, ylim=limits)
    else:
        plot.unit_square()
    return plot.chart()


def _residuals(curve: Curve) -> list[Chart]:
    charts = []
    x_title = "prediction minus label"
    # Far outliers would squeeze all other rows into one column.
    low, high = np.interp([0.005, 0.995], curve.y, curve.x)
    if len(curve.x) >= _SMOOTH_POINTS and low < high:
        plot = Plot("How the errors are spread", x_title, "share of rows", shape="half")
        edges = np.linspace(low, high, _BINS + 1)
        shares = np.append(0.005, np.interp(edges[1:], curve.x, curve.y))
        plot.columns(edges, np.diff(shares), PENS[0])
        plot.guide("no error", x=0)
        charts.append(plot.chart("The middle 99% of the rows.", percent=True))
    plot = Plot("Errors, cumulative", x_title, "share of rows at or below", shape="half")
    style = "default" if len(curve.x) >= _SMOOTH_POINTS else "steps-post"
    plot.line(np.append(curve.x[0], curve.x), np.append(0, curve.y), PENS[0], drawstyle=style)
    plot.guide("no error", x=0)
    return [*charts, plot.chart("Above 0, the prediction was too high.", percent=True)]
