"""Metrics, classes and slices as tables."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

from evalgauge._render.html.blocks import MOST_ROWS, Block, Cell, Note, Scale, Table, Words
from evalgauge._render.text.figures import amount, interval_heading, number
from evalgauge._render.text.wording import (
    POINT_COLUMNS,
    WEAK_COLUMNS,
    class_metrics,
    common_reason,
    gain,
    headline_metrics,
    leading_class_metric,
    point_rows,
    trust,
    weak_figures,
    weakest_first,
)
from evalgauge._results.metrics import Metric
from evalgauge._results.report import Report

_CLASSES_IN_ORDER = 10
_ABSENT = Metric(None, None, None, None, 0, None)


def metrics(values: Mapping[str, Metric], report: Report, noun: str = "metric", *, bars: bool = True) -> Block:
    """`bars` draws the metrics that lie between 0 and 1 on that scale."""
    if reason := common_reason(values):
        return Note(f"Every {noun} is undefined: {reason}")
    losses = {name for name in values if report.better(name) == "lower"}
    rows = [
        (
            Words(f"{name} *" if name in losses else name),
            *measured(metric, Scale() if bars and name != "log_loss" else None),
        )
        for name, metric in values.items()
    ]
    header = (noun, "value", interval_heading(report.confidence), "0 to 1" if bars else "")
    return Table(header, rows, note="* Lower is better." if losses else "", shown=len(rows))


def measured_metrics(report: Report) -> Block:
    return metrics(report.metrics, report, bars=report.task != "regression")


def classes(report: Report) -> list[Block]:
    if not report.classes or not report.rows:
        return []
    listed, note = list(report.classes.values()), ""
    lead = leading_class_metric(listed)
    if len(listed) > _CLASSES_IN_ORDER:
        listed, note = weakest_first(listed, lead)[:MOST_ROWS], f"Lowest {lead} first. "
    names = class_metrics(listed)
    rows: list[tuple[Cell, ...]] = [
        (
            Words(each.name),
            amount(each.support),
            *(number(each[name].value) for name in names),
            _bar(Scale(), each[lead]),
        )
        for each in listed
    ]
    note += f"The bar is {lead} with its {interval_heading(report.confidence)}."
    return [Table(("class", "support", *names, f"{lead}, 0 to 1"), rows, note=note, total=len(report.classes))]


def threshold(report: Report) -> list[Block]:
    choice = report.threshold
    if choice is None:
        return []
    if choice.outcomes is None:
        return [Note(f"No threshold chosen: {choice.reason}")]
    return [Table(POINT_COLUMNS, [(Words(name), *figures) for name, *figures in point_rows(choice)], note=gain(choice))]


def slices(report: Report) -> list[Block]:
    tables: list[Block] = [_slice_column(report, column) for column in report.slices]
    if not report.weak_slices:
        return [Note("No slice was found to be significantly worse than the rest."), *tables] if tables else []
    rows: list[tuple[Cell, ...]] = [
        (Words(f"{weak.column} = {weak.value}"), Words(weak.metric), *weak_figures(weak))
        for weak in report.weak_slices[:MOST_ROWS]
    ]
    note = "Significantly worse than the other rows of their column, largest gap first."
    return [Table(WEAK_COLUMNS, rows, "Weak slices", note, shown=10, total=len(report.weak_slices)), *tables]


def _slice_column(report: Report, column: str) -> Table:
    weak = [each for each in report.weak_slices if each.column == column]
    weak_values = {each.value for each in weak}
    # The bars show the metric that the weakest slice is weak in.
    names = list(dict.fromkeys([*(each.metric for each in weak[:1]), *headline_metrics(report)]))
    reports, header, note = list(report.slices[column].items()), [column, "rows", *names], "Largest first."
    if any(first.rows < second.rows for (_, first), (_, second) in pairwise(reports)):
        note = "In the order of the categories."
    elif weak:
        reports, note = sorted(reports, key=lambda item: item[0] not in weak_values), "Weak slices first, then by size."
    reports = reports[:MOST_ROWS]
    rows: list[list[Cell]] = [
        [
            Words(value, "weak" if value in weak_values else ""),
            f"{each.rows:,}",
            *(number(value_of(each, name)) for name in names),
        ]
        for value, each in reports
    ]
    if names:
        drawn = [each.metrics.get(names[0], _ABSENT) for _, each in reports]
        scale = scale_of(drawn, report[names[0]].value)
        for cells, metric in zip(rows, drawn, strict=True):
            cells.append(_bar(scale, metric))
        header.append(scale.heading(names[0]))
        note += f" The bar is the {interval_heading(report.confidence)}, and the upright line is all rows together."
    return Table(header, rows, f"By {column}", note, shown=15, total=len(report.slices[column]))


def measured(metric: Metric, scale: Scale | None) -> tuple[Cell, Cell, Cell]:
    """Its value, how far to trust it, and its bar."""
    return number(metric.value), Words(trust(metric), is_faint=True), _bar(scale, metric) if scale else ""


def value_of(report: Report, name: str) -> float | None:
    return report.metrics.get(name, _ABSENT).value


def scale_of(values: Iterable[Metric], guide: float | None = None) -> Scale:
    return Scale.around((end for metric in values for end in (metric.low, metric.value, metric.high)), guide)


def shortfall(better: str, value: float | None) -> float:
    """Sorts a metric's values from best to worst."""
    return math.inf if value is None else {"higher": -value, "lower": value}.get(better, abs(value))


def _bar(scale: Scale, metric: Metric) -> Cell:
    return scale.bar(metric.value, metric.low, metric.high)
