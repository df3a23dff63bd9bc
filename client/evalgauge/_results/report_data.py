"""The contents of a report, as a view of the Report message. Each field is read when it is first asked for."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property, partial
from typing import Any, Self

from evalgauge._results.classes import ClassReport, Confusion
from evalgauge._results.findings import Labelling, ReportWarning, ThresholdChoice, WeakSlice
from evalgauge._results.metrics import Curve, Metric, curves_from, metrics_from
from evalgauge._results.reading import Named, optional_number, optional_time
from evalgauge._results.tables import ClassTable, ReportTable, SliceSource, slice_sources
from evalgauge.tasks import task_class
from evalgauge.v1 import report_pb2

_DIRECTIONS = {
    report_pb2.DIRECTION_HIGHER: "higher",
    report_pb2.DIRECTION_LOWER: "lower",
    report_pb2.DIRECTION_NEARER_ZERO: "nearer 0",
}
_DRIFT_ORDER = [f"{side}_{measure}" for side in ("prediction", "label") for measure in ("psi", "js", "ks")]


class ReportData:
    """What a report holds. The layouts read this class, and its subclass `Report` adds the ways to show it."""

    # A slice that arrived in a table has its own fields there, and its message holds only what the table shares.
    _table: ReportTable | None = None
    _index = 0

    def __init__(self, message: report_pb2.Report, traits: Mapping[str, report_pb2.MetricTraits] | None = None) -> None:
        """A slice's message has no traits of metrics, so it is given the `traits` of the whole report."""
        self._message = message
        self._traits = message.metric_traits if traits is None else traits

    @property
    def task(self) -> str:
        """The task's kind, such as "binary" or "regression"."""
        return self._message.task

    @property
    def rows(self) -> int:
        """The number of rows whose weight is above 0."""
        return self._table.rows[self._index] if self._table else self._message.rows

    @property
    def weight(self) -> float:
        return self._table.weights[self._index] if self._table else self._message.weight

    @property
    def confidence(self) -> float:
        """The level of the intervals."""
        return self._message.confidence

    @property
    def start(self) -> datetime | None:
        """Recorded rows only: where the range really covered begins."""
        return optional_time(self._message, "start")

    @property
    def end(self) -> datetime | None:
        """Recorded rows only: where the range really covered ends, exclusive."""
        return optional_time(self._message, "end")

    @cached_property
    def metrics(self) -> Mapping[str, Metric]:
        """Every metric of the task, defined or not, in reading order."""
        if self._table:
            return self._table.metric_table.metrics(self._index)
        return metrics_from(self._message.metrics, self._message.metric_order)

    @cached_property
    def warnings(self) -> list[ReportWarning]:
        """The warnings, most severe first."""
        messages = self._table.warning_table.warnings(self._index) if self._table else self._message.warnings
        return [ReportWarning.from_message(message) for message in messages]

    @cached_property
    def classes(self) -> Mapping[Any, ClassReport]:
        """Each class against the rest, in the task's order."""
        if self._table:
            return self._table.class_table.classes(self._index)
        if self._message.HasField("class_table"):
            return ClassTable(self._message.class_table).classes()
        return Named("class", {each.name: each for each in self._message.classes}, ClassReport.from_message)

    @cached_property
    def confusion(self) -> Confusion | None:
        """The confusion matrix. It is None unless each row has one class, and for raw scores with no decisions."""
        if not self._message.HasField("confusion"):
            return None
        cells = self._table.confusion(self._index) if self._table else self._message.confusion
        return Confusion(list(self.classes), cells, is_binary=task_class(self.task).has_positive_class)

    @cached_property
    def curves(self) -> Mapping[str, Curve]:
        """The curves that `curves=` asks for: "roc", "precision_recall", "calibration" or "residuals"."""
        return curves_from(self._message.curves)

    @cached_property
    def class_curve_names(self) -> frozenset[str]:
        """The names of the curves that any class has, in `classes[name].curves`."""
        return frozenset(name for each in self._message.classes for name in each.curves)

    @property
    def threshold_in_use(self) -> float | None:
        """The threshold behind the decisions. It is None if they came from `predictions` or several thresholds."""
        if self._table:
            return self._table.threshold_in_use(self._index)
        return optional_number(self._message, "threshold_in_use")

    @cached_property
    def threshold(self) -> ThresholdChoice | None:
        """The answer to `choose_threshold=`."""
        return ThresholdChoice.from_message(self._message.threshold) if self._message.HasField("threshold") else None

    @cached_property
    def slices(self) -> Mapping[str, Mapping[Any, Self]]:
        """A report by column and then by value: ordered categories in their order, and others largest first."""
        columns = {table.column: slice_sources(table) for table in self._message.slice_tables}
        for each in self._message.slices:
            columns.setdefault(each.column, {})[each.value] = each.report
        slice_report = partial(self._of_slice, self._traits)
        return Named("slice column", columns, lambda values: Named("slice", values, slice_report))

    @cached_property
    def weak_slices(self) -> list[WeakSlice]:
        """Slices that trail the rest of their column by more than chance explains, strongest evidence first."""
        return [WeakSlice.from_message(each) for each in self._message.weak_slices]

    @cached_property
    def estimated(self) -> Mapping[str, Metric]:
        """Quality as the scores imply it, labelled or not. Empty unless the model has a reference with labels."""
        estimated = self._message.estimated
        noun = "estimate" if estimated else "estimates (they need set_reference with labels and scores), so no"
        return metrics_from(estimated, self._message.metric_order, noun)

    @cached_property
    def drift(self) -> Mapping[str, Metric]:
        """How far predictions and labels have moved from the reference, such as "prediction_psi" or "label_js"."""
        drift = self._message.drift
        return metrics_from(drift, _DRIFT_ORDER, "drift measure" if drift else "drift (it needs set_reference), so no")

    @cached_property
    def labelling(self) -> Labelling | None:
        """Recorded rows only: how labels are keeping up with predictions."""
        return Labelling.from_message(self._message.labelling) if self._message.HasField("labelling") else None

    def better(self, metric: str) -> str | None:
        """Which values of a metric are the better ones: "higher", "lower" or "nearer 0".

        It is None for a name that is not in `metrics`, and if the server is too old to say.
        """
        return _DIRECTIONS.get(self._traits[metric].better) if metric in self._traits else None

    def is_bounded(self, metric: str) -> bool:
        """Whether a metric has both a least and a greatest possible value, as f1 has and mse has not."""
        return metric in self._traits and self._traits[metric].is_bounded

    def __getitem__(self, name: str) -> Metric:
        return self.metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ReportData):
            return False
        # Equal messages settle it without the cost of unpacking their tables.
        is_same_message = not (self._table or other._table) and self._message == other._message
        return is_same_message or (self.metrics == other.metrics and self._fields() == other._fields())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._plain_message() if self._table else self._message, dict(self._traits))

    @classmethod
    def _of_slice(cls, traits: Mapping[str, report_pb2.MetricTraits], source: SliceSource) -> Self:
        if not isinstance(source, tuple):
            return cls(source, traits)
        report = cls(source[0].shared, traits)
        report._table, report._index = source
        return report

    def _plain_message(self) -> report_pb2.Report:
        """Returns a new message, as a server would have written it without tables."""
        if self._table:
            return self._table.plain(self._index)
        message = report_pb2.Report()
        message.CopyFrom(self._message)
        message.ClearField("class_table")
        message.ClearField("slice_tables")
        if self._message.HasField("class_table"):
            ClassTable(self._message.class_table).fill_plain(message)
        for table in self._message.slice_tables:
            for value, report in self.slices[table.column].items():
                message.slices.add(column=table.column, value=value, report=report._plain_message())
        return message

    def _fields(self) -> list[Any]:
        """Returns the plain message's fields without the metrics' traits, which a slice's message lacks."""
        return [(field, value) for field, value in self._plain_message().ListFields() if field.name != "metric_traits"]
