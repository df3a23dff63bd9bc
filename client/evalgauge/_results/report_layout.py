"""The layout of a report. Its classes and its curves have files of their own."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import pairwise

from evalgauge._results.classes_layout import classes_section, confusion_blocks
from evalgauge._results.curves_layout import curve_hints, curves_section
from evalgauge._results.findings import OperatingPoint, WeakSlice
from evalgauge._results.metrics import Metric
from evalgauge._results.report_data import ReportData
from evalgauge._results.shared_layout import (
    estimate,
    headline_metrics,
    notice,
    scope,
    tile,
    uncertainty,
    value_columns,
    value_of,
)
from evalgauge.display.blocks import (
    FOOTNOTE,
    Bars,
    Block,
    Column,
    Document,
    Heading,
    Name,
    Note,
    Only,
    Section,
    Table,
    plain_table,
)
from evalgauge.display.numbers import UNDEFINED, amount, interval_heading, number, p_value
from evalgauge.tasks import task_class

ESTIMATES = "What the scores imply, if they still mean what they did on the reference. Not measured against labels."
DRIFT = "How far predictions and labels have moved from the reference. A psi of 0.1 is a shift, and 0.25 a large one."
_AVERAGES = "With no suffix, precision, recall, f1, roc_auc and average_precision are means over classes."


def report_document(report: ReportData) -> Document:
    title = f"{report.task.capitalize()} report"
    sections = [
        Section("", [Heading(f"{title}: {scope(report)}")]),
        Section("Warnings", [notice(warning) for warning in report.warnings]),
        Section("", [tile(name, report[name]) for name in headline_metrics(report)]),
        *_metrics_and_mistakes(report),
        curves_section(report),
        Section("Threshold", _threshold(report)),
        classes_section(report),
        Section("Slices", _slices(report)),
        Section("", curve_hints(report)),
        Section("Labels", _labelling(report)),
    ]
    if report.drift:
        sections.append(Section("Drift", [metric_table(report, report.drift, "drift measure")], DRIFT, is_apart=True))
    if report.estimated:
        heading = Heading("Estimated from the scores and the reference, not measured against labels:")
        table = metric_table(report, report.estimated, "estimate")
        sections.append(Section("Estimated quality", [heading, table], ESTIMATES, is_apart=True))
    return Document(title, scope(report), sections)


def metric_table(report: ReportData, metrics: Mapping[str, Metric], noun: str = "metric") -> Block:
    """Lays out the report's metrics, its estimates or its drift. If all are undefined for one reason, it is a note."""
    metrics = dict(metrics)
    reasons = {metric.reason if metric.value is None else None for metric in metrics.values()}
    if len(reasons) == 1 and (reason := reasons.pop()):
        return Note(f"Every {noun} is undefined: {reason}")
    losses = {name for name in metrics if report.better(name) == "lower"}
    bounded = {name: metric for name, metric in metrics.items() if report.is_bounded(name)}
    has_intervals = any(metric.low is not None for metric in metrics.values())
    heading = interval_heading(report.confidence) if has_intervals else ""
    columns: list[Column[str]] = [
        Column(noun, str, is_words=True, tag=lambda name: FOOTNOTE if name in losses else ""),
        Column("value", lambda name: number(metrics[name].value)),
        Column(heading, lambda name: uncertainty(metrics[name]), is_words=True, is_faint=True),
    ]
    bars: Bars[str] = Bars("0 to 1", lambda name: estimate(bounded.get(name)), is_unit=True)
    note = f"{FOOTNOTE} Lower is better." if losses else ""
    return Table(list(metrics), columns, bars if bounded else None, note=note)


def _metrics_and_mistakes(report: ReportData) -> list[Section]:
    is_binary = task_class(report.task).has_positive_class
    notes = []
    if report.rows and "f1_micro" in report.metrics:
        notes.append(_AVERAGES)
    if report.threshold_in_use is not None:
        # It is written in full, because a rounded threshold makes other decisions.
        notes.append(f"The threshold in use is {report.threshold_in_use!r}.")
    metrics = [metric_table(report, report.metrics), Only("text", [Note(note) for note in notes])]
    if is_binary and report.rows and report.classes:
        notes.insert(0, f"The positive class is “{list(report.classes)[1]}”.")
        # A matrix of two classes fits beside the metrics.
        return [Section("Metrics", [*metrics, *confusion_blocks(report)], " ".join(notes))]
    return [Section("Metrics", metrics, " ".join(notes)), Section("Mistakes", confusion_blocks(report))]


def _threshold(report: ReportData) -> list[Block | Only]:
    choice = report.threshold
    if choice is None:
        return []
    if choice.outcomes is None:
        return [Note(f"No threshold chosen: {choice.reason}")]
    header = ("", "threshold", "precision", "recall", "false pos.", "false neg.", "objective")
    points = {"best": choice, "present": choice.present}
    table = plain_table(header, [(name, *_point_cells(point)) for name, point in points.items() if point])
    note = "The objective is the goal's cost, recall, precision or F-beta."
    if choice.gain is None:
        return [table._replace(note=note)]
    note += f" Gain over the present: {amount(choice.gain)}"
    return [table._replace(note=note), Only("text", [Note(note)])]


def _point_cells(point: OperatingPoint) -> tuple[str, ...]:
    threshold = "-" if point.threshold is None else repr(point.threshold)  # in full, like the threshold in use
    mistakes = (amount(point.outcomes.fp), amount(point.outcomes.fn)) if point.outcomes else ("-", "-")
    return threshold, number(point.precision), number(point.recall), *mistakes, amount(point.objective)


def _slices(report: ReportData) -> list[Block | Only]:
    tables = [_slice_table(report, column) for column in report.slices]
    if not report.weak_slices:
        all_clear = Only("page", [Note("No slice was found to be significantly worse than the rest.")])
        return [all_clear, *tables] if tables else []
    columns: list[Column[WeakSlice]] = [
        Column("weak slice", lambda weak: (Name(weak.column), " = ", Name(weak.value)), is_words=True),
        Column("metric", lambda weak: weak.metric, is_words=True),
        Column("value", lambda weak: number(weak.slice_value)),
        Column("the rest", lambda weak: number(weak.rest_value)),
        Column("rows", lambda weak: f"{weak.rows:,}"),
        Column("p-value", lambda weak: p_value(weak.p_value)),
    ]
    note = "Significantly worse than the other rows of their column, largest gap first."
    weak = Table(report.weak_slices, columns, source="report.weak_slices", title="Weak slices", note=note, unfolded=10)
    # The weak slices go where they are seen first: at the top of a page, and at the bottom of a terminal.
    return [Only("page", [weak]), *tables, Only("text", [weak])]


def _slice_table(report: ReportData, column: str) -> Table[str]:
    reports = dict(report.slices[column])
    weak = {each.value: each.metric for each in report.weak_slices if each.column == column}
    headlines = headline_metrics(report)
    # The bars show the metric that the weakest slice is weak in, so a page has a column for it too.
    drawn = next(iter([*weak.values(), *headlines]), None)
    extra = [drawn] if drawn and drawn not in headlines else []
    columns: list[Column[str]] = [
        Column(Name(column), Name, is_words=True, tag=lambda value: "weak" if value in weak else ""),
        Column("rows", lambda value: f"{reports[value].rows:,}"),
    ]
    columns += value_columns(extra, lambda value: reports[value].metrics, only="page")
    columns += value_columns(headlines, lambda value: reports[value].metrics)
    is_by_size = all(first.rows >= second.rows for first, second in pairwise(reports.values()))
    if is_by_size:
        note = "Weak slices first, then by size." if weak else "Largest first."
    else:
        note = "In the order of the categories."
    bars: Bars[str] | None = None
    if drawn:
        bars = Bars(drawn, lambda value: estimate(reports[value].metrics.get(drawn)), value_of(report.metrics, drawn))
        note += f" The bar is the {interval_heading(report.confidence)}, and the upright line is all rows together."
    return Table(
        list(reports), columns, bars, "report.slices", f"By {column}", note, unfolded=15, tagged_first=is_by_size
    )


def _labelling(report: ReportData) -> list[Block]:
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
    coverage = UNDEFINED if state.coverage is None else f"{state.coverage:.1%}"
    return [plain_table(("labelling", ""), [("predictions", f"{state.predictions:,}"), ("coverage", coverage), *rows])]
