"""Reads the tables in which a report's slices and classes may arrive. An entry is read only when it is asked for.

Each table can also write its entries as the plain messages that they stand for.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from itertools import accumulate, count, islice
from math import isfinite
from operator import mul
from typing import Any

from evalgauge._results.classes import ClassReport, Outcomes, class_metric_order
from evalgauge._results.metrics import Metric, curves_from
from evalgauge._results.reading import Named
from evalgauge.v1 import report_pb2

_NO_CURVES = curves_from({})
_OUTCOMES = ("true_positives", "false_positives", "false_negatives", "true_negatives")


class MetricTable:
    """The metrics of so many `entries`, which are reports or classes."""

    def __init__(self, message: report_pb2.MetricTable, entries: int, order: Iterable[str]) -> None:
        starts = dict(zip(message.names, count(0, entries)))
        self._starts = {name: starts[name] for name in order}
        self._message = message
        self._values, self._std_errors = message.values, message.std_errors
        self._lows, self._highs, self._error_bounds = message.lows, message.highs, message.error_bounds

    def metrics(self, entry: int) -> Mapping[str, Metric]:
        return Named("metric", self._starts, partial(self._metric, entry))

    def fill_plain(self, messages: Any, entry: int) -> None:
        for name, start in self._starts.items():
            messages[name].CopyFrom(report_pb2.Metric(**vars(self._metric(entry, start))))

    def _metric(self, entry: int, start: int) -> Metric:
        at = start + entry
        if not isfinite(value := self._values[at]):
            return Metric(None, None, None, None, 0.0, self._message.reasons[self._message.reason_indices[at]] or None)
        std_error, low, high = self._std_errors[at], self._lows[at], self._highs[at]
        lowest, highest = (low, high) if isfinite(low) and isfinite(high) else (None, None)
        error_bound = self._error_bounds[at] if self._error_bounds else 0.0
        return Metric(value, std_error if isfinite(std_error) else None, lowest, highest, error_bound, None)


class ClassTable:
    """The classes of so many `reports`."""

    def __init__(self, message: report_pb2.ClassTable, reports: int = 1) -> None:
        self._positions = dict(zip(message.names, count()))
        self._message, self._reports = message, reports
        self._outcomes = [getattr(message, field) for field in _OUTCOMES]
        self._metrics = MetricTable(message.metrics, len(message.supports), class_metric_order(message.metrics.names))

    def classes(self, report: int = 0) -> Mapping[Any, ClassReport]:
        return Named("class", self._positions, partial(self._class, report))

    def fill_plain(self, message: report_pb2.Report, report: int = 0) -> None:
        for name, entry in zip(self._message.names, count(report, self._reports)):
            plain = message.classes.add(name=name, support=self._message.supports[entry])
            if self._outcomes[0]:
                for field, weights in zip(_OUTCOMES, self._outcomes, strict=True):
                    setattr(plain.outcomes, field, weights[entry])
            self._metrics.fill_plain(plain.metrics, entry)

    def _class(self, report: int, position: int) -> ClassReport:
        entry = position * self._reports + report
        outcomes = Outcomes(*[weights[entry] for weights in self._outcomes]) if self._outcomes[0] else None
        name, support = self._message.names[position], self._message.supports[entry]
        return ClassReport(name, support, outcomes, self._metrics.metrics(entry), _NO_CURVES)


class WarningTable:
    def __init__(self, message: report_pb2.WarningTable) -> None:
        self._message = message
        self._warnings, self._figures = _Runs(message.counts), _Runs(message.figure_counts)
        self._classes, self._class_figure_names = _Runs(message.class_counts), _Runs(message.class_figure_counts)
        self._class_figures = _Runs(map(mul, message.class_counts, message.class_figure_counts))

    def warnings(self, report: int) -> list[report_pb2.Warning]:
        run = self._warnings[report]
        return [self._warning(at) for at in range(run.start, run.stop)]

    def _warning(self, at: int) -> report_pb2.Warning:
        table, figures, classes = self._message, self._figures[at], self._message.classes[self._classes[at]]
        warning = report_pb2.Warning(
            code=table.codes[at], severity=table.severities[at], message=table.messages[at], classes=classes
        )
        for name, figure in zip(table.figure_names[figures], table.figures[figures], strict=True):
            warning.figures[name] = figure
        numbers = iter(table.class_figures[self._class_figures[at]])
        for name in table.class_figure_names[self._class_figure_names[at]]:
            warning.class_figures[name].values.extend(islice(numbers, len(classes)))
        return warning


class ReportTable:
    """The reports on several slices. Each method takes a report's index in the table."""

    def __init__(self, message: report_pb2.ReportTable) -> None:
        self.shared, self.rows, self.weights = message.shared, message.rows, message.weights
        self.metric_table = MetricTable(message.metrics, len(self.rows), self.shared.metric_order)
        self._message = message

    @cached_property
    def class_table(self) -> ClassTable:
        return ClassTable(self._message.classes, len(self.rows))

    @cached_property
    def warning_table(self) -> WarningTable:
        return WarningTable(self._message.warnings)

    def threshold_in_use(self, index: int) -> float | None:
        threshold = self._message.thresholds_in_use[index]
        return threshold if isfinite(threshold) else None

    def confusion(self, index: int) -> report_pb2.Confusion:
        cells, run = self._message.confusion, self._cells[index] if self._message.confusion_counts else slice(0)
        return report_pb2.Confusion(
            labels=cells.labels[run], predictions=cells.predictions[run], weights=cells.weights[run]
        )

    def plain(self, index: int) -> report_pb2.Report:
        message = report_pb2.Report(
            rows=self.rows[index],
            weight=self.weights[index],
            threshold_in_use=self.threshold_in_use(index),
            warnings=self.warning_table.warnings(index),
            confusion=self.confusion(index) if self.shared.HasField("confusion") else None,
        )
        message.MergeFrom(self.shared)
        self.metric_table.fill_plain(message.metrics, index)
        self.class_table.fill_plain(message, index)
        return message

    @cached_property
    def _cells(self) -> "_Runs":
        return _Runs(self._message.confusion_counts)


class _Runs:
    """Cuts a list into runs of the given lengths. `runs[i]` is the slice that holds run i."""

    def __init__(self, lengths: Iterable[int]) -> None:
        self._bounds = list(accumulate(lengths, initial=0))

    def __getitem__(self, index: int) -> slice:
        return slice(self._bounds[index], self._bounds[index + 1])


SliceSource = report_pb2.Report | tuple[ReportTable, int]
"""Where a slice's report is: in a message of its own, or at an index of a table."""


def slice_sources(message: report_pb2.SliceTable) -> dict[str, SliceSource]:
    """Returns the source of each slice's report, by value and in order."""
    by_position: dict[int, SliceSource] = dict(message.reports.items())
    for table in message.tables:
        reports = ReportTable(table)
        by_position |= {position: (reports, index) for index, position in enumerate(table.positions)}
    return {value: by_position[position] for position, value in enumerate(message.values)}
