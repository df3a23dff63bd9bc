"""A report as plain text."""

import itertools
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from evalgauge._parts import Metric, OperatingPoint

if TYPE_CHECKING:
    from evalgauge._report import Report

_PAGE_WIDTH = 100
_NAME_WIDTH = 32
_ROWS_SHOWN = 20
_CONFUSION_CLASSES = 10
_SLICE_METRICS = ("accuracy", "f1", "roc_auc", "rmse", "mae", "r2", "ndcg", "map", "mrr")


def render(report: "Report") -> str:
    measured = (_metrics, _confusion, _classes, _threshold, _slices, _weak_slices, _curves)
    sections = (_heading, _warnings, *measured, _labelling, _drift, _estimated)
    return "\n\n".join("\n".join(lines) for section in sections if (lines := section(report)))


def _heading(report: "Report") -> list[str]:
    parts = [f"{report.task.capitalize()} report: {report.rows:,} {'row' if report.rows == 1 else 'rows'}"]
    if report.weight != report.rows:
        parts.append(f"weight {_amount(report.weight)}")
    if report.start and report.end:
        parts.append(f"{report.start:%Y-%m-%d %H:%M} to {report.end:%Y-%m-%d %H:%M} UTC")
    return [", ".join(parts)]


def _warnings(report: "Report") -> list[str]:
    return [line for each in report.warnings for line in _wrapped(f"[{each.severity}] {each.code}: {each.message}")]


def _metrics(report: "Report") -> list[str]:
    return _metric_table("metric", report.metrics, report.confidence)


def _estimated(report: "Report") -> list[str]:
    if not report.estimated:
        return []
    table = _metric_table("estimate", report.estimated, report.confidence)
    return ["Estimated from the scores and the reference, not measured against labels:", *table]


def _drift(report: "Report") -> list[str]:
    return _metric_table("drift measure", report.drift, report.confidence) if report.drift else []


def _labelling(report: "Report") -> list[str]:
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
    return _table(("labelling", ""), [("predictions", f"{state.predictions:,}"), ("coverage", coverage), *rows])


def _metric_table(noun: str, metrics: Mapping[str, Metric], confidence: float) -> list[str]:
    reasons = {metric.reason if metric.value is None else None for metric in metrics.values()}
    if len(reasons) == 1 and (reason := reasons.pop()):
        return _wrapped(f"Every {noun} is undefined: {reason}")
    rows = [(name, _number(metric.value), _trust(metric)) for name, metric in metrics.items()]
    has_intervals = any(metric.low is not None for metric in metrics.values())
    return _table((noun, "value", f"{100 * confidence:g}% interval" if has_intervals else ""), rows, "<><")


def _trust(metric: Metric) -> str:
    notes = [] if metric.low is None else [f"{_number(metric.low)} to {_number(metric.high)}"]
    if metric.error_bound:
        notes.append(f"(sketch error at most {metric.error_bound:.2g})")
    if metric.reason:
        notes.append(f"({_escaped(metric.reason)})")
    return "  ".join(notes)


def _confusion(report: "Report") -> list[str]:
    confusion = report.confusion
    if confusion is None or not report.rows or len(confusion.classes) > _CONFUSION_CLASSES:
        return []
    names = [_name(name) for name in confusion.classes]
    rows = [(name, *map(_amount, row)) for name, row in zip(names, confusion.matrix.tolist(), strict=True)]
    return _table(("label \\ predicted", *names), rows)


def _classes(report: "Report") -> list[str]:
    if report.task == "binary" or not report.classes or not report.rows:
        return []
    shown = list(itertools.islice(report.classes.values(), _ROWS_SHOWN))
    names = [name for name in shown[0].metrics if any(each[name].value is not None for each in shown)]
    rows = [(_name(each.name), _amount(each.support), *(_number(each[n].value) for n in names)) for each in shown]
    return _table(("class", "support", *names), rows) + _rest(len(report.classes), "report.classes")


def _threshold(report: "Report") -> list[str]:
    choice = report.threshold
    if choice is None:
        return []
    if choice.outcomes is None:
        return _wrapped(f"No threshold chosen: {choice.reason}")
    rows = [_point(name, point) for name, point in (("best", choice), ("present", choice.present)) if point]
    lines = _table(("", "threshold", "precision", "recall", "false pos.", "false neg.", "objective"), rows)
    return lines if choice.gain is None else [*lines, f"Gain over the present decisions: {_amount(choice.gain)}"]


def _point(name: str, point: OperatingPoint) -> tuple[str, ...]:
    # In full, because a rounded threshold makes other decisions.
    threshold = "-" if point.threshold is None else repr(point.threshold)
    mistakes = (_amount(point.outcomes.fp), _amount(point.outcomes.fn)) if point.outcomes else ("-", "-")
    return name, threshold, _number(point.precision), _number(point.recall), *mistakes, _amount(point.objective)


def _slices(report: "Report") -> list[str]:
    names = [name for name in _SLICE_METRICS if name in report.metrics and report[name].value is not None]
    lines: list[str] = []
    for column, reports in report.slices.items():
        rows = [
            (_name(value), f"{each.rows:,}", *(_number(each[n].value) if n in each.metrics else "-" for n in names))
            for value, each in itertools.islice(reports.items(), _ROWS_SHOWN)
        ]
        lines += ["", *_table((_name(column), "rows", *names), rows), *_rest(len(reports), "report.slices")]
    return lines[1:]


def _weak_slices(report: "Report") -> list[str]:
    if not report.weak_slices:
        return []
    rows = [
        (
            f"{_name(weak.column)} = {_name(weak.value)}",
            weak.metric,
            _number(weak.slice_value),
            _number(weak.rest_value),
            f"{weak.rows:,}",
            f"{weak.p_value:.2g}",
        )
        for weak in report.weak_slices[:_ROWS_SHOWN]
    ]
    table = _table(("weak slice", "metric", "value", "the rest", "rows", "p-value"), rows, "<<")
    return table + _rest(len(report.weak_slices), "report.weak_slices")


def _curves(report: "Report") -> list[str]:
    return [f"In report.curves: {', '.join(report.curves)}"] if report.curves else []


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


def _number(value: float | None) -> str:
    if value is None:
        return "undefined"
    if value and not 1e-3 <= abs(value) < 1e12:
        return f"{value:.3e}"
    return f"{value:.4f}" if abs(value) < 1000 else f"{value:,.1f}"


def _amount(value: float | None) -> str:
    return f"{value:,.0f}" if value is not None and value.is_integer() and abs(value) < 1e15 else _number(value)
