"""A report as plain text. The visual report shares its wording, and its choice of what to show first."""

import heapq
import itertools
import math
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from evalgauge._parts import ClassReport, Confusion, Metric, OperatingPoint, ThresholdChoice, WeakSlice

if TYPE_CHECKING:
    from evalgauge._report import Report

_PAGE_WIDTH = 100
_NAME_WIDTH = 32
_ROWS_SHOWN = 20
_CONFUSION_CLASSES = 10
_MISTAKES_SHOWN = 5
HEADLINE_METRICS = {
    "binary": ("balanced_accuracy", "f1", "roc_auc", "average_precision"),
    "multiclass": ("accuracy", "f1", "roc_auc", "log_loss"),
    "multilabel": ("hamming_loss", "f1", "f1_micro", "roc_auc"),
    "regression": ("mae", "rmse", "r2", "bias"),
    "ranking": ("ndcg", "map", "mrr"),
}
AVERAGES = "With no suffix, precision, recall, f1, roc_auc and average_precision are means over classes."
POINT_COLUMNS = ("", "threshold", "precision", "recall", "false pos.", "false neg.", "objective")
WEAK_COLUMNS = ("weak slice", "metric", "value", "the rest", "rows", "p-value")


def render(report: "Report") -> str:
    measured = (_metrics, _confusion, _classes, _threshold, _slices, _weak_slices, _curves)
    sections = (_heading, _warnings, *measured, _labelling, _drift, _estimated)
    return "\n\n".join("\n".join(lines) for section in sections if (lines := section(report)))


def headline_metrics(report: "Report") -> list[str]:
    """The few that stand for the rest, where they have a value."""
    names = HEADLINE_METRICS.get(report.task, ())
    return [name for name in names if name in report.metrics and report[name].value is not None]


def scope(report: "Report") -> str:
    parts = [counted(report.rows, "row")]
    if report.weight != report.rows:
        parts.append(f"weight {amount(report.weight)}")
    if report.start and report.end and report.start < report.end:
        parts.append(period(report.start, report.end))
    return ", ".join(parts)


def period(start: datetime, end: datetime) -> str:
    return f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _heading(report: "Report") -> list[str]:
    return [f"{report.task.capitalize()} report: {scope(report)}"]


def _warnings(report: "Report") -> list[str]:
    return [line for each in report.warnings for line in _wrapped(f"[{each.severity}] {each.code}: {each.message}")]


def _metrics(report: "Report") -> list[str]:
    is_averaged = report.rows and "f1_micro" in report.metrics
    return _metric_table("metric", report.metrics, report.confidence) + (_wrapped(AVERAGES) if is_averaged else [])


def _estimated(report: "Report") -> list[str]:
    if not report.estimated:
        return []
    table = _metric_table("estimate", report.estimated, report.confidence)
    return ["Estimated from the scores and the reference, not measured against labels:", *table]


def _drift(report: "Report") -> list[str]:
    return _metric_table("drift measure", report.drift, report.confidence) if report.drift else []


def _labelling(report: "Report") -> list[str]:
    rows = labelling_rows(report)
    return _table(("labelling", ""), rows) if rows else []


def labelling_rows(report: "Report") -> list[tuple[str, str]]:
    state = report.labelling
    if state is None:
        return []
    counts = {
        "rows with the default label": state.defaulted_rows,
        "rows skipped as invalid": state.skipped_rows,
        "predictions waiting now": state.waiting_predictions,
        "labels unmatched now": state.unmatched_labels,
        "predictions expired": state.expired_predictions,
        "labels expired": state.expired_labels,
    }
    delays = {"median delay": state.delay_median_seconds, "90th percentile delay": state.delay_p90_seconds}
    rows = [(name, str(timedelta(seconds=round(delay)))) for name, delay in delays.items() if delay is not None]
    rows += [(name, f"{count:,}") for name, count in counts.items() if count]
    if not rows and state.predictions == report.rows:
        return []  # Every row came with its label.
    coverage = "undefined" if state.coverage is None else f"{state.coverage:.1%}"
    return [("predictions", f"{state.predictions:,}"), ("coverage", coverage), *rows]


def common_reason(metrics: Mapping[str, Metric]) -> str | None:
    """Why they are undefined, if all of them are, and for one reason."""
    reasons = {metric.reason if metric.value is None else None for metric in metrics.values()}
    return reasons.pop() if len(reasons) == 1 else None


def interval_heading(confidence: float) -> str:
    return f"{100 * confidence:g}% interval"


def _metric_table(noun: str, metrics: Mapping[str, Metric], confidence: float) -> list[str]:
    if reason := common_reason(metrics):
        return _wrapped(f"Every {noun} is undefined: {reason}")
    rows = [(name, number(metric.value), _escaped(trust(metric))) for name, metric in metrics.items()]
    has_intervals = any(metric.low is not None for metric in metrics.values())
    return _table((noun, "value", interval_heading(confidence) if has_intervals else ""), rows, "<><")


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{number(low)} to {number(high)}"


def trust(metric: Metric) -> str:
    notes = [] if metric.low is None else [interval(metric.low, metric.high)]
    if metric.error_bound:
        notes.append(f"(sketch error at most {metric.error_bound:.2g})")
    if metric.reason:
        notes.append(f"({metric.reason})")
    return "  ".join(notes)


def commonest_mistakes(confusion: Confusion, count: int) -> list[tuple[str, str, float]]:
    mistakes = ((*cell, weight) for cell, weight in confusion.cells.items() if cell[0] != cell[1])
    return heapq.nlargest(count, mistakes, key=lambda mistake: mistake[2])


def _confusion(report: "Report") -> list[str]:
    confusion = report.confusion
    if confusion is None or not report.rows:
        return []
    if len(confusion.classes) > _CONFUSION_CLASSES:
        mistakes = commonest_mistakes(confusion, _MISTAKES_SHOWN)
        worst = [(_name(label), _name(prediction), amount(weight)) for label, prediction, weight in mistakes]
        return ["Commonest mistakes:", *_table(("label", "predicted", "count"), worst, "<<")] if worst else []
    names = [_name(name) for name in confusion.classes]
    rows = [(name, *map(amount, row)) for name, row in zip(names, confusion.matrix.tolist(), strict=True)]
    return _table(("label \\ predicted", *names), rows)


def weakest_first(classes: Iterable[ClassReport], metric: str = "f1") -> list[ClassReport]:
    def rank(each: ClassReport) -> float:
        value = each[metric].value if metric in each.metrics else None
        return math.inf if value is None else value

    return sorted(classes, key=rank)


def class_metrics(classes: Sequence[ClassReport]) -> list[str]:
    return [name for name in classes[0].metrics if any(each[name].value is not None for each in classes)]


def _classes(report: "Report") -> list[str]:
    if report.task == "binary" or not report.classes or not report.rows:
        return []
    shown, heading = list(report.classes.values()), "class"
    if len(shown) > _ROWS_SHOWN:
        shown, heading = weakest_first(shown)[:_ROWS_SHOWN], "class (lowest f1 first)"
    names = class_metrics(shown)
    rows = [(_name(each.name), amount(each.support), *(number(each[n].value) for n in names)) for each in shown]
    return _table((heading, "support", *names), rows) + _rest(len(report.classes), "report.classes")


def _threshold(report: "Report") -> list[str]:
    choice = report.threshold
    if choice is None:
        return []
    if choice.outcomes is None:
        return _wrapped(f"No threshold chosen: {choice.reason}")
    lines = _table(POINT_COLUMNS, point_rows(choice))
    return lines if choice.gain is None else [*lines, *_wrapped(gain(choice))]


def gain(choice: ThresholdChoice) -> str:
    meaning = "The objective is the goal's cost, recall, precision or F-beta."
    return meaning if choice.gain is None else f"{meaning} Gain over the present: {amount(choice.gain)}"


def point_rows(choice: ThresholdChoice) -> list[tuple[str, ...]]:
    return [_point(name, point) for name, point in (("best", choice), ("present", choice.present)) if point]


def _point(name: str, point: OperatingPoint) -> tuple[str, ...]:
    # In full, because a rounded threshold makes other decisions.
    threshold = "-" if point.threshold is None else repr(point.threshold)
    mistakes = (amount(point.outcomes.fp), amount(point.outcomes.fn)) if point.outcomes else ("-", "-")
    return name, threshold, number(point.precision), number(point.recall), *mistakes, amount(point.objective)


def _slices(report: "Report") -> list[str]:
    names = headline_metrics(report)
    lines: list[str] = []
    for column, reports in report.slices.items():
        rows = [
            (_name(value), f"{each.rows:,}", *(number(each[n].value) if n in each.metrics else "-" for n in names))
            for value, each in itertools.islice(reports.items(), _ROWS_SHOWN)
        ]
        lines += ["", *_table((_name(column), "rows", *names), rows), *_rest(len(reports), "report.slices")]
    return lines[1:]


def weak_figures(weak: WeakSlice) -> tuple[str, ...]:
    return number(weak.slice_value), number(weak.rest_value), f"{weak.rows:,}", p_value(weak.p_value)


def _weak_slices(report: "Report") -> list[str]:
    if not report.weak_slices:
        return []
    shown = report.weak_slices[:_ROWS_SHOWN]
    rows = [(f"{_name(weak.column)} = {_name(weak.value)}", weak.metric, *weak_figures(weak)) for weak in shown]
    table = _table(WEAK_COLUMNS, rows, "<<")
    return table + _rest(len(report.weak_slices), "report.weak_slices")


def _curves(report: "Report") -> list[str]:
    of_classes = {kind for each in report.classes.values() for kind in each.curves} - set(report.curves)
    places = {"report.curves": list(report.curves), "report.classes[name].curves": sorted(of_classes)}
    return [f"In {place}: {', '.join(kinds)}" for place, kinds in places.items() if kinds]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], alignment: str = "<") -> list[str]:
    """Columns past those in `alignment` are aligned right."""
    table = [header, *rows]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    sides = alignment.ljust(len(header), ">")
    return ["  ".join(map(_padded, row, widths, sides)).rstrip() for row in table]


def _padded(text: str, width: int, side: str) -> str:
    padding = " " * (width - _width(text))
    return text + padding if side == "<" else padding + text


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _rest(total: int, where: str) -> list[str]:
    return [f"... and {total - _ROWS_SHOWN:,} more in {where}"] if total > _ROWS_SHOWN else []


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(_escaped(text), _PAGE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def _name(name: str) -> str:
    text = _escaped(name) or '""'
    half = (_NAME_WIDTH - 3) // 2
    return text if len(text) <= _NAME_WIDTH else f"{text[:half]}...{text[-half:]}"


def _escaped(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3e}"
    if value and abs(value) < 1e-3:
        return f"{value:.6f}"
    return f"{value:.4f}" if abs(value) < 1000 else f"{value:,.1f}"


def amount(value: float | None) -> str:
    return f"{value:,.0f}" if value is not None and value.is_integer() and abs(value) < 1e15 else number(value)


def p_value(value: float | None) -> str:
    return "undefined" if value is None else "<0.0001" if value < 1e-4 else f"{value:.2g}"
