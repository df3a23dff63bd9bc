"""A report as plain text."""

import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from evalgauge._render.text.figures import amount, interval_heading, number
from evalgauge._render.text.layout import ROWS_SHOWN, escaped, paragraphs, rest_note, short_name, text_table, wrapped
from evalgauge._render.text.wording import (
    AVERAGES,
    POINT_COLUMNS,
    WEAK_COLUMNS,
    class_metrics,
    common_reason,
    commonest_mistakes,
    gain,
    headline_metrics,
    labelling_rows,
    leading_class_metric,
    point_rows,
    scope,
    threshold_note,
    trust,
    weak_figures,
    weakest_first,
)
from evalgauge._results.findings import ReportWarning
from evalgauge._results.metrics import Metric

if TYPE_CHECKING:
    from evalgauge._results.report import Report

_CONFUSION_CLASSES = 10
_MISTAKES_SHOWN = 5


def render(report: "Report") -> str:
    measured = (_metrics, _confusion, _classes, _threshold, _slices, _weak_slices, _curves)
    sections = (_heading, _warnings, *measured, _labelling, _drift, _estimated)
    return paragraphs(*(section(report) for section in sections))


def _heading(report: "Report") -> list[str]:
    return [f"{report.task.capitalize()} report: {scope(report)}"]


def _warnings(report: "Report") -> list[str]:
    return warning_lines(report.warnings)


def warning_lines(warnings: Iterable[ReportWarning]) -> list[str]:
    return [line for each in warnings for line in wrapped(f"[{each.severity}] {each.code}: {each.message}")]


def _metrics(report: "Report") -> list[str]:
    is_averaged = report.rows and "f1_micro" in report.metrics
    notes = (wrapped(AVERAGES) if is_averaged else []) + wrapped(threshold_note(report))
    return _metric_table("metric", report.metrics, report.confidence) + notes


def _estimated(report: "Report") -> list[str]:
    if not report.estimated:
        return []
    table = _metric_table("estimate", report.estimated, report.confidence)
    return ["Estimated from the scores and the reference, not measured against labels:", *table]


def _drift(report: "Report") -> list[str]:
    return _metric_table("drift measure", report.drift, report.confidence) if report.drift else []


def _labelling(report: "Report") -> list[str]:
    rows = labelling_rows(report)
    return text_table(("labelling", ""), rows) if rows else []


def _metric_table(noun: str, metrics: Mapping[str, Metric], confidence: float) -> list[str]:
    if reason := common_reason(metrics):
        return wrapped(f"Every {noun} is undefined: {reason}")
    rows = [(name, number(metric.value), escaped(trust(metric))) for name, metric in metrics.items()]
    has_intervals = any(metric.low is not None for metric in metrics.values())
    return text_table((noun, "value", interval_heading(confidence) if has_intervals else ""), rows, "<><")


def _confusion(report: "Report") -> list[str]:
    confusion = report.confusion
    if confusion is None or not report.rows:
        return []
    if len(confusion.classes) > _CONFUSION_CLASSES:
        mistakes = commonest_mistakes(confusion, _MISTAKES_SHOWN)
        worst = [(short_name(label), short_name(prediction), amount(weight)) for label, prediction, weight in mistakes]
        return ["Commonest mistakes:", *text_table(("label", "predicted", "count"), worst, "<<")] if worst else []
    names = [short_name(name) for name in confusion.classes]
    rows = [(name, *map(amount, row)) for name, row in zip(names, confusion.matrix.tolist(), strict=True)]
    return text_table(("label \\ predicted", *names), rows)


def _classes(report: "Report") -> list[str]:
    if report.task == "binary" or not report.classes or not report.rows:
        return []
    shown, heading = list(report.classes.values()), "class"
    if len(shown) > ROWS_SHOWN:
        lead = leading_class_metric(shown)
        shown, heading = weakest_first(shown, lead)[:ROWS_SHOWN], f"class (lowest {lead} first)"
    names = class_metrics(shown)
    rows = [(short_name(each.name), amount(each.support), *(number(each[n].value) for n in names)) for each in shown]
    return text_table((heading, "support", *names), rows) + rest_note(len(report.classes), "report.classes")


def _threshold(report: "Report") -> list[str]:
    choice = report.threshold
    if choice is None:
        return []
    if choice.outcomes is None:
        return wrapped(f"No threshold chosen: {choice.reason}")
    lines = text_table(POINT_COLUMNS, point_rows(choice))
    return lines if choice.gain is None else [*lines, *wrapped(gain(choice))]


def _slices(report: "Report") -> list[str]:
    names = headline_metrics(report)
    lines: list[str] = []
    for column, reports in report.slices.items():
        rows = [
            (short_name(value), f"{each.rows:,}", *(number(each[n].value) if n in each.metrics else "-" for n in names))
            for value, each in itertools.islice(reports.items(), ROWS_SHOWN)
        ]
        lines += [
            "",
            *text_table((short_name(column), "rows", *names), rows),
            *rest_note(len(reports), "report.slices"),
        ]
    return lines[1:]


def _weak_slices(report: "Report") -> list[str]:
    if not report.weak_slices:
        return []
    shown = report.weak_slices[:ROWS_SHOWN]
    rows = [
        (f"{short_name(weak.column)} = {short_name(weak.value)}", weak.metric, *weak_figures(weak)) for weak in shown
    ]
    table = text_table(WEAK_COLUMNS, rows, "<<")
    return table + rest_note(len(report.weak_slices), "report.weak_slices")


def _curves(report: "Report") -> list[str]:
    of_classes = {kind for each in report.classes.values() for kind in each.curves} - set(report.curves)
    places = {"report.curves": list(report.curves), "report.classes[name].curves": sorted(of_classes)}
    return [f"In {place}: {', '.join(kinds)}" for place, kinds in places.items() if kinds]
