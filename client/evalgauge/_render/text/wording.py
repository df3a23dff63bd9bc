"""What the text and the page of a report share: their wording, and what they show first."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from evalgauge._render.text.figures import amount, counted, interval, interval_heading, number, p_value, period
from evalgauge._results.classes import ClassReport, Confusion
from evalgauge._results.findings import ReportWarning, WeakSlice
from evalgauge._results.metrics import Metric
from evalgauge._results.thresholds import OperatingPoint, ThresholdChoice

if TYPE_CHECKING:
    from evalgauge._results.report import Report

HEADLINE_METRICS = {
    "binary": ("balanced_accuracy", "f1", "roc_auc", "average_precision"),
    "multiclass": ("accuracy", "f1", "roc_auc", "log_loss"),
    "multilabel": ("hamming_loss", "f1", "f1_micro", "roc_auc"),
    "regression": ("mae", "rmse", "r2", "bias"),
    "ranking": ("ndcg", "map", "mrr", "no_relevant_rate"),
}
AVERAGES = "With no suffix, precision, recall, f1, roc_auc and average_precision are means over classes."
POINT_COLUMNS = ("", "threshold", "precision", "recall", "false pos.", "false neg.", "objective")
WEAK_COLUMNS = ("weak slice", "metric", "value", "the rest", "rows", "p-value")


def headline_metrics(report: "Report") -> list[str]:
    """The few that stand for the rest, where they have a value."""
    names = HEADLINE_METRICS.get(report.task, ())
    return [name for name in names if name in report.metrics and report[name].value is not None]


def gravity(warning: ReportWarning) -> int:
    """Sorts the most severe first."""
    return ("critical", "warning", "info").index(warning.severity)


def scope(report: "Report") -> str:
    parts = [counted(report.rows, "row")]
    if report.weight != report.rows:
        parts.append(f"weight {amount(report.weight)}")
    if report.start and report.end and report.start < report.end:
        parts.append(period(report.start, report.end))
    return ", ".join(parts)


def threshold_note(report: "Report") -> str:
    # In full, because a rounded threshold makes other decisions.
    return "" if report.threshold_in_use is None else f"The threshold in use is {report.threshold_in_use!r}."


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


def weakest_first(classes: Iterable[ClassReport], metric: str = "f1") -> list[ClassReport]:
    def rank(each: ClassReport) -> float:
        value = each[metric].value if metric in each.metrics else None
        return math.inf if value is None else value

    return sorted(classes, key=rank)


def leading_class_metric(classes: Sequence[ClassReport]) -> str:
    """What to order classes by. Without decisions there is no f1."""
    return "average_precision" if classes[0].outcomes is None and "average_precision" in classes[0].metrics else "f1"


def class_metrics(classes: Sequence[ClassReport]) -> list[str]:
    return [name for name in classes[0].metrics if any(each[name].value is not None for each in classes)]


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


def difference_columns(confidence: float) -> tuple[str, ...]:
    return "difference", interval_heading(confidence), "p-value", "better"


def weak_figures(weak: WeakSlice) -> tuple[str, ...]:
    return number(weak.slice_value), number(weak.rest_value), f"{weak.rows:,}", p_value(weak.p_value)
