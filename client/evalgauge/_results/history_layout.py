"""The layout of reports over time. A page shows charts, and text shows a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING

from evalgauge._results.findings import ReportWarning
from evalgauge._results.metrics import Metric
from evalgauge._results.report_data import ReportData
from evalgauge._results.report_layout import DRIFT, ESTIMATES
from evalgauge._results.shared_layout import (
    estimate,
    headline_metrics,
    headline_names,
    notice,
    severity_rank,
    value_columns,
)
from evalgauge.display.blocks import PENS, Chart, Column, Document, Heading, Note, Notice, Only, Pen, Section, Table
from evalgauge.display.numbers import counted, interval_heading, minute, period
from evalgauge.errors import InvalidInput

if TYPE_CHECKING:
    from evalgauge.display.plot import Plot


def history_document(history: Sequence[ReportData]) -> Document:
    scope = f"{counted(sum(report.rows for report in history), 'row')} in {counted(len(history), 'step')}"
    if history:
        edges = _edges(history)
        scope += f", {period(edges[0], edges[-1])}"
    return Document("History", scope, history_sections(history, "Warnings"))


def history_sections(history: Sequence[ReportData], warnings_title: str) -> list[Section]:
    if not history:
        return [Section("Over time", [Only("page", [Note("Nothing was recorded in this range.")])])]
    edges, names, notices = _edges(history), headline_names(history[0]), _gravest_warnings(history)
    metrics = [report.metrics for report in history]
    drifts = [report.drift for report in history]
    estimates = [report.estimated for report in history]
    measured = [_metric_chart(edges, metrics, name, PENS[0]) for name in names]
    drift = [_metric_chart(edges, drifts, name, PENS[2]) for name in ("prediction_psi", "label_psi")]
    estimated = [_metric_chart(edges, estimates, name, PENS[1])._replace(title=f"estimated {name}") for name in names]
    note = f"One point a step, with its {interval_heading(history[0].confidence)}. A gap is a step with no value."
    return [
        Section(warnings_title, [Heading(f"{warnings_title}:"), *notices] if notices else []),
        Section("Over time", [*measured, _rows_chart(edges, history), Only("text", [_step_table(history)])], note),
        Section("Drift over time", drift, DRIFT, is_apart=True),
        Section("Estimated quality over time", estimated, ESTIMATES, is_apart=True),
    ]


def _edges(history: Sequence[ReportData]) -> list[datetime]:
    """Returns the start of each step, and then the end of the last."""
    edges = [moment for moment in (*(report.start for report in history), history[-1].end) if moment]
    if len(edges) <= len(history) or edges != sorted(edges):
        raise InvalidInput("history: expected reports on recorded rows, oldest first, as client.history gives them")
    return edges


def _gravest_warnings(history: Sequence[ReportData]) -> list[Notice]:
    """Returns the gravest warning of each code, with when it was raised. The most severe come first."""
    by_code: dict[str, list[tuple[ReportWarning, str]]] = defaultdict(list)
    for report in history:
        for warning in report.warnings:
            by_code[warning.code].append((warning, minute(report.start)))
    notices = []
    for raised in by_code.values():
        # Of equally grave ones, the latest is taken.
        warning, time = min(reversed(raised), key=lambda each: _gravity(each[0]))
        last_time = raised[-1][1]
        gravest = "" if time == last_time else f", gravest at {time}"
        notices.append(notice(warning, f" in {counted(len(raised), 'step')}{gravest}, last at {last_time}"))
    return sorted(notices, key=severity_rank)


def _gravity(warning: ReportWarning) -> tuple[int, float]:
    """A sort key that puts the gravest first: by severity, and then by the size of any drift."""
    psi = max((figure for name, figure in warning.figures.items() if name.endswith("_psi")), default=0)
    return severity_rank(warning), -psi


def _step_table(history: Sequence[ReportData]) -> Table[ReportData]:
    names = dict.fromkeys(name for report in history for name in headline_metrics(report))
    columns: list[Column[ReportData]] = [
        Column("from (UTC)", lambda report: minute(report.start), is_words=True),
        Column("rows", lambda report: f"{report.rows:,}"),
    ]
    columns += value_columns(names, lambda report: report.metrics if report.rows else {})
    return Table(history, columns)


def _metric_chart(edges: Sequence[datetime], steps: Sequence[Mapping[str, Metric]], name: str, pen: Pen) -> Chart:
    def draw(plot: "Plot") -> None:
        plot.over_time(edges[0], edges[-1])
        middles = [(start.timestamp() + end.timestamp()) / 2 for start, end in pairwise(edges)]
        plot.estimates(middles, [estimate(metrics.get(name)) for metrics in steps], pen)
        if name.endswith("_psi"):
            plot.guide("a shift", y=0.1)

    return Chart(name, "time (UTC)", "", draw, width="half")


def _rows_chart(edges: Sequence[datetime], history: Sequence[ReportData]) -> Chart:
    def draw(plot: "Plot") -> None:
        rows = [report.rows for report in history]
        plot.over_time(edges[0], edges[-1])
        plot.histogram([edge.timestamp() for edge in edges], rows, PENS[0])
        plot.y_from_zero(max(1, *rows))

    return Chart("labelled rows", "time (UTC)", "", draw, width="half", y_ticks="whole")
