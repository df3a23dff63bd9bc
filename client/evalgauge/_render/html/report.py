"""The page of a report."""

from evalgauge._render.html import confusion, curves, tables
from evalgauge._render.html.blocks import Block, Notice, Page, Section, Table, Tile, Words, layout
from evalgauge._render.text.figures import interval, number
from evalgauge._render.text.wording import AVERAGES, headline_metrics, labelling_rows, scope, threshold_note
from evalgauge._results.findings import ReportWarning
from evalgauge._results.metrics import Metric
from evalgauge._results.report import Report

ESTIMATES = "What the scores imply, if they still mean what they did on the reference. Not measured against labels."
DRIFT = "How far predictions and labels have moved from the reference. A psi of 0.1 is a shift, and 0.25 a large one."


@layout.register
def _page(report: Report) -> Page:
    # A small matrix fits beside the metrics.
    matrix = confusion.blocks(report)
    beside, below = (matrix, []) if report.task == "binary" else ([], matrix)
    estimates = [tables.metrics(report.estimated, report, "estimate")] if report.estimated else []
    drift = [tables.metrics(report.drift, report, "drift measure", bars=False)] if report.drift else []
    sections = [
        Section("Warnings", [notice(warning) for warning in report.warnings]),
        Section("", [tile(name, report[name]) for name in headline_metrics(report)]),
        Section("Metrics", [tables.measured_metrics(report), *beside], _metrics_note(report)),
        Section("Mistakes", below),
        curves.section(report),
        Section("Threshold", tables.threshold(report)),
        Section("Classes", tables.classes(report)),
        Section("Slices", tables.slices(report)),
        Section("Labels", _labelling(report)),
        Section("Estimated quality", estimates, ESTIMATES, is_apart=True),
        Section("Drift", drift, DRIFT, is_apart=True),
    ]
    return Page(f"{report.task.capitalize()} report", scope(report), sections)


def notice(warning: ReportWarning, detail: str = "") -> Notice:
    return Notice(warning.severity, f"{warning.severity.capitalize()}: {warning.code}{detail}", warning.message)


def tile(name: str, metric: Metric) -> Tile:
    return Tile(name, number(metric.value), interval(metric.low, metric.high))


def _metrics_note(report: Report) -> str:
    if not report.rows or not report.classes:
        return ""
    note = f"The positive class is “{list(report.classes)[1]}”." if report.task == "binary" else AVERAGES
    return f"{note} {threshold_note(report)}".rstrip()


def _labelling(report: Report) -> list[Block]:
    rows = [(Words(name), value) for name, value in labelling_rows(report)]
    return [Table((), rows)] if rows else []
