"""A report: a view of the Report message, whose parts are read when they are asked for."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property, partial
from typing import Any

import numpy as np

from evalgauge._render.text.report import render
from evalgauge._results.by_name import Named
from evalgauge._results.classes import ClassReport, Confusion
from evalgauge._results.drawable import Drawable
from evalgauge._results.findings import Labelling, ReportWarning, WeakSlice
from evalgauge._results.metrics import Curve, Metric, curves_from, metrics_from
from evalgauge._results.thresholds import ThresholdChoice
from evalgauge._results.unset import optional_number, optional_time
from evalgauge.v1 import report_pb2

_DENSE_CLASSES = 100
_FIELDS = (
    *("task", "rows", "weight", "confidence", "start", "end", "threshold_in_use", "metrics", "warnings"),
    *("classes", "confusion", "curves", "threshold", "slices", "weak_slices", "estimated", "drift", "labelling"),
)
_DIRECTIONS = {report_pb2.DIRECTION_LOWER: "lower", report_pb2.DIRECTION_NEARER_ZERO: "nearer 0"}
_DRIFT_ORDER = [f"{side}_{measure}" for side in ("prediction", "label") for measure in ("psi", "js", "ks")]


class Report(Drawable):
    """The quality of a set of rows. `report["f1"]` is a metric, and `print(report)` is a table."""

    def __init__(self, message: report_pb2.Report, traits: Mapping[str, report_pb2.MetricTraits] | None = None) -> None:
        self._message = message
        self._traits = message.metric_traits if traits is None else traits

    @property
    def task(self) -> str:
        """One of "binary", "multiclass", "multilabel", "regression" and "ranking"."""
        return self._message.task

    @property
    def rows(self) -> int:
        """Rows of weight above 0."""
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
        """Most severe first."""
        return [ReportWarning.from_message(warning) for warning in self._message.warnings]

    @cached_property
    def classes(self) -> Mapping[Any, ClassReport]:
        """Each class against the rest, in the task's order."""
        return Named("class", {each.name: each for each in self._message.classes}, ClassReport.from_message)

    @cached_property
    def confusion(self) -> Confusion | None:
        """None unless the task is binary or multiclass, and None for raw scores with no threshold or predictions."""
        if not self._message.HasField("confusion"):
            return None
        return Confusion(list(self.classes), self._message.confusion, is_binary=self.task == "binary")

    @cached_property
    def curves(self) -> Mapping[str, Curve]:
        """With `curves=`: "roc", "precision_recall", "calibration" and "residuals", where they apply."""
        return curves_from(self._message.curves)

    @property
    def threshold_in_use(self) -> float | None:
        """What turned scores into decisions. None if they came from `predictions`, or from several thresholds."""
        return optional_number(self._message, "threshold_in_use")

    @cached_property
    def threshold(self) -> ThresholdChoice | None:
        """The answer to `choose_threshold=`."""
        return ThresholdChoice.from_message(self._message.threshold) if self._message.HasField("threshold") else None

    @cached_property
    def slices(self) -> Mapping[str, Mapping[Any, "Report"]]:
        """A report by column and then by value: ordered categories in their order, and others largest first."""
        columns: dict[str, dict[str, report_pb2.Report]] = {}
        for each in self._message.slices:
            columns.setdefault(each.column, {})[each.value] = each.report
        slice_report = partial(Report, traits=self._traits)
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

    def better(self, metric: str) -> str:
        """Which values of a metric are the better ones: "higher", "lower" or "nearer 0"."""
        return _DIRECTIONS.get(self._traits[metric].better, "higher") if metric in self._traits else "higher"

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: times are ISO 8601, and infinities "Infinity" or "-Infinity".

        The confusion matrix is there as its cells that are not 0, and up to 100 classes as a `matrix` too.
        """
        return {name: plain_data(getattr(self, name)) for name in _FIELDS}

    def __getitem__(self, name: str) -> Metric:
        return self.metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self._findings() == other._findings()

    def __repr__(self) -> str:
        return render(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (self._message, dict(self._traits))

    def _findings(self) -> list[Any]:
        """The message's fields without the metrics' traits, which a slice's message lacks."""
        return [(field, value) for field, value in self._message.ListFields() if field.name != "metric_traits"]


class History(list[Report], Drawable):
    """A list of one report per step, oldest first."""


def plain_data(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        case None | str() | int() | float():
            return value
        case list() | tuple():
            return [plain_data(each) for each in value]
        case np.ndarray():
            return plain_data(value.tolist())
        case Mapping():
            return {name: plain_data(each) for name, each in value.items()}
        case datetime():
            return value.isoformat()
        case Report():
            return value.to_dict()
        case Confusion():
            cells = [{"label": at[0], "prediction": at[1], "weight": weight} for at, weight in value.cells.items()]
            matrix = value.matrix if len(value.classes) <= _DENSE_CLASSES else None
            return plain_data({"classes": value.classes, "matrix": matrix, "cells": cells})
    return {field.name: plain_data(getattr(value, field.name)) for field in dataclasses.fields(value)}
