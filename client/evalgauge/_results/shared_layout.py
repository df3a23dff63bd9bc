"""The pieces that several layouts share: how a metric, a warning and a report's scope are shown."""

from collections.abc import Callable, Iterable, Mapping

from evalgauge._results.findings import ReportWarning
from evalgauge._results.metrics import Metric
from evalgauge._results.report_data import ReportData
from evalgauge.display.blocks import Column, Estimate, Item, Medium, Notice, Tile
from evalgauge.display.numbers import amount, counted, interval, interval_heading, number, period
from evalgauge.tasks import task_class

_HEADLINES_OF_UNKNOWN_TASK = 4


def headline_names(report: ReportData) -> tuple[str, ...]:
    """Returns the few metrics that stand for the rest. For a task that this client does not know, the first few do."""
    return task_class(report.task).headline_metrics or tuple(report.metrics)[:_HEADLINES_OF_UNKNOWN_TASK]


def headline_metrics(report: ReportData) -> list[str]:
    """Returns the headline metrics that have a value in this report."""
    return [name for name in headline_names(report) if value_of(report.metrics, name) is not None]


def value_of(metrics: Mapping[str, Metric], name: str) -> float | None:
    return metrics[name].value if name in metrics else None


def estimate(metric: Metric | None) -> Estimate:
    return Estimate(None) if metric is None else Estimate(metric.value, metric.low, metric.high)


def uncertainty(metric: Metric) -> str:
    """Writes a metric's interval and its sketch's error bound, or why it is undefined."""
    notes = [] if metric.low is None else [interval(metric.low, metric.high)]
    if metric.error_bound:
        notes.append(f"(sketch error at most {metric.error_bound:.2g})")
    if metric.reason:
        notes.append(f"({metric.reason})")
    return "  ".join(notes)


def measured_columns(heading: str, metric: Callable[[Item], Metric], confidence: float) -> list[Column[Item]]:
    """Returns a column for the value of each item's metric, and one for its uncertainty."""
    return [
        Column(heading, lambda item: number(metric(item).value)),
        Column(interval_heading(confidence), lambda item: uncertainty(metric(item)), is_faint=True),
    ]


def value_columns(
    names: Iterable[str], metrics: Callable[[Item], Mapping[str, Metric]], only: Medium | None = None
) -> list[Column[Item]]:
    """Returns a column of values for each of the named metrics. An item that lacks the metric gets a dash."""

    def column(name: str) -> Column[Item]:
        return Column(name, lambda item: number(metrics(item)[name].value) if name in metrics(item) else "-", only=only)

    return [column(name) for name in names]


def tile(name: str, metric: Metric) -> Tile:
    return Tile(name, number(metric.value), interval(metric.low, metric.high))


def notice(warning: ReportWarning, detail: str = "") -> Notice:
    """`detail` follows the warning's code, and says whom or when it concerns."""
    return Notice(warning.severity, warning.code + detail, warning.message)


def severity_rank(warning: ReportWarning | Notice) -> int:
    """A sort key that puts the most severe first."""
    return ("critical", "warning", "info").index(warning.severity)


def scope(report: ReportData) -> str:
    """Says which rows a report covers."""
    facts = [counted(report.rows, "row")]
    if report.weight != report.rows:
        facts.append(f"weight {amount(report.weight)}")
    if report.start and report.end and report.start < report.end:
        facts.append(period(report.start, report.end))
    return ", ".join(facts)


def direction(higher_is_better: bool) -> str:
    return "higher is better" if higher_is_better else "lower is better"
