"""A classifier's results by class, and its confusion matrix."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evalgauge._results.metrics import Curve, Metric, curves_from, metrics_from
from evalgauge._results.reading import Named
from evalgauge.v1 import report_pb2

_CLASS_METRIC_ORDER = {name: at for at, name in enumerate(("precision", "recall", "specificity", "f1", "roc_auc"))}


@dataclass(frozen=True)
class Outcomes:
    """A two-by-two confusion matrix, in row weight."""

    tp: float
    fp: float
    fn: float
    tn: float

    @classmethod
    def from_message(cls, message: report_pb2.Outcomes) -> Self:
        return cls(message.true_positives, message.false_positives, message.false_negatives, message.true_negatives)


@dataclass(frozen=True)
class ClassReport:
    """One class against the rest. `report["recall"]` is a metric; `support` is the weight of its labels.

    `outcomes` is None for raw scores that have no threshold or predictions.
    """

    name: str
    support: float
    outcomes: Outcomes | None
    metrics: Mapping[str, Metric] = field(repr=False)
    curves: Mapping[str, Curve] = field(repr=False)

    @classmethod
    def from_message(cls, message: report_pb2.ClassReport) -> Self:
        outcomes = Outcomes.from_message(message.outcomes) if message.HasField("outcomes") else None
        support = outcomes.tp + outcomes.fn if outcomes else message.support
        metrics = metrics_from(message.metrics, class_metric_order(message.metrics))
        return cls(message.name, support, outcomes, metrics, curves_from(message.curves))

    def __getitem__(self, name: str) -> Metric:
        return self.metrics[name]


def class_metric_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (_CLASS_METRIC_ORDER.get(name, math.inf), name))


class Confusion:
    """Row weight by label and prediction: `confusion["cat", "dog"]` is the cats that were taken for dogs."""

    def __init__(self, classes: Sequence[str], message: report_pb2.Confusion, *, is_binary: bool) -> None:
        self.classes = tuple(classes)
        self._positions = Named("class", {name: at for at, name in enumerate(classes)}, int)
        self._message = message
        self._is_binary = is_binary

    @functools.cached_property
    def matrix(self) -> NDArray[np.float64]:
        """Labels down and predictions across, in the order of `classes`."""
        matrix = np.zeros((len(self.classes), len(self.classes)))
        labels, predictions = np.array(self._message.labels, np.intp), np.array(self._message.predictions, np.intp)
        matrix[labels, predictions] = np.array(self._message.weights)
        return matrix

    @functools.cached_property
    def cells(self) -> Mapping[tuple[str, str], float]:
        """The cells that are not 0, by label and prediction. With many classes it is far smaller than `matrix`."""
        cells = zip(self._message.labels, self._message.predictions, self._message.weights, strict=True)
        return {(self.classes[label], self.classes[prediction]): weight for label, prediction, weight in cells}

    def __getitem__(self, cell: tuple[object, object]) -> float:
        if not isinstance(cell, tuple) or len(cell) != 2:
            raise TypeError("expected confusion[label, prediction]")
        label, prediction = (self.classes[self._positions[name]] for name in cell)
        return self.cells.get((label, prediction), 0.0)

    @property
    def tp(self) -> float:
        return self._binary_cell(1, 1)

    @property
    def fp(self) -> float:
        return self._binary_cell(0, 1)

    @property
    def fn(self) -> float:
        return self._binary_cell(1, 0)

    @property
    def tn(self) -> float:
        return self._binary_cell(0, 0)

    def __repr__(self) -> str:
        return f"Confusion(classes={np.array(self.classes)}, matrix=\n{self.matrix})"

    def _binary_cell(self, label: int, prediction: int) -> float:
        if not self._is_binary:
            raise AttributeError("Only a binary task has tp, fp, fn and tn. See report.classes[name].outcomes.")
        return float(self.matrix[label, prediction])
