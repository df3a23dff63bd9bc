"""The contents of a report, as a view of the Report message. Each field is read when it is first asked for."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property, partial
from typing import Any, Self

from evalgauge._results.classes import ClassReport, Confusion
from evalgauge._results.findings import Labelling, ReportWarning, ThresholdChoice, WeakSlice
from evalgauge._results.metrics import Curve, Metric, curves_from, metrics_from
from evalgauge._results.reading import Named, optional_number, optional_time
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
        return self._message.rows

    @property
    def weight(self) -> float:
        return self._message.weight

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
        return metrics_from(self._message.metrics, self._message.metric_order)

    @cached_property
    def warnings(self) -> list[ReportWarning]:
        """The warnings, most severe first."""
        return [ReportWarning.from_message(warning) for warning in self._message.warnings]

    @cached_property
    def classes(self) -> Mapping[Any, ClassReport]:
        """Each class against the rest, in the task's order."""
        return Named("class", {each.name: each for each in self._message.classes}, ClassReport.from_message)

    @cached_property
    def confusion(self) -> Confusion | None:
        """The confusion matrix. It is None unless each row has one class, and for raw scores with no decisions."""
        if not self._message.HasField("confusion"):
            return None
        is_binary = task_class(self.task).has_positive_class
        return Confusion(list(self.classes), self._message.confusion, is_binary=is_binary)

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
        return optional_number(self._message, "threshold_in_use")

    @cached_property
    def threshold(self) -> ThresholdChoice | None:
        """The answer to `choose_threshold=`."""
        return ThresholdChoice.from_message(self._message.threshold) if self._message.HasField("threshold") else None

    @cached_property
    def slices(self) -> Mapping[str, Mapping[Any, Self]]:
        """A report by column and then by value: ordered categories in their order, and others largest first."""
        columns: dict[str, dict[str, report_pb2.Report]] = {}
        for each in self._message.slices:
            columns.setdefault(each.column, {})[each.value] = each.report
        slice_report = partial(type(self), traits=self._traits)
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
        return isinstance(other, ReportData) and self._fields() == other._fields()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._message, dict(self._traits))

    def _fields(self) -> list[Any]:
        """Returns the message's fields without the metrics' traits, which a slice's message lacks."""
        return [(field, value) for field, value in self._message.ListFields() if field.name != "metric_traits"]
