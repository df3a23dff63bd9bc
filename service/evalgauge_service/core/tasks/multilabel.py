"""Any number of classes per row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .. import limits
from ..columns.checker import ColumnChecker, width_of
from ..columns.classes import check_classes
from ..columns.rows import Rows
from ..errors import Advice, Fault, InvalidInput
from ..numeric.arrays import Array, in_parallel, pick
from ..numeric.row_groups import RowGroups
from ..summary.moments import Moments
from ..summary.summary import Summary, merge
from ..summary.sums import Maximum, Sums
from . import scoring
from .classifier import ThresholdClassifier


@dataclass(frozen=True)
class Multilabel(ThresholdClassifier):
    classes: tuple[str, ...] = ()

    kind = "multilabel"
    columns = ("labels", "predictions", "scores")
    slice_metrics = ("roc_auc", "hamming_loss")
    per_version = ("classes", "threshold", "missing_is_wrong")
    decision_parts = ("outcomes", "outcomes_per_row", "most_classes_in_a_row", "row_right", "hamming_loss")

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes

    def completed(self, checker: ColumnChecker | None) -> Self:
        if self.classes:
            check_classes(self.classes, limits.SCORED_CLASSES)
            return self
        if checker is None:
            advice = Advice("list_classes", "give Multilabel(classes=[...])")
            raise InvalidInput(Fault("classes_required", "a model needs its classes", advice))
        labels = checker.column("labels", None)
        limits.check_count("classes", width_of(labels), limits.SCORED_CLASSES)
        names = labels.headings or map(str, range(width_of(labels)))
        return replace(self, classes=tuple(names)).completed(checker)

    def read_labels(self, checker: ColumnChecker) -> Array:
        return self._flags(checker, "labels")

    def _read_outputs(self, checker: ColumnChecker) -> dict[str, Any]:
        outputs = {}
        if checker.has("predictions"):
            outputs["predictions"] = self._flags(checker, "predictions")
        if checker.has("scores"):
            column = checker.class_matrix("scores", self.classes)
            outputs["scores"] = scoring.read_scores(checker, column, self.score_type)
        return outputs

    def _prediction_shape(self) -> tuple[int, ...]:
        return (len(self.classes),)

    def _flags(self, checker: ColumnChecker, name: str) -> Array:
        advice = Advice("send_flags", "a multilabel row has a 0 or 1 for each class")
        return checker.classes(name, checker.class_matrix(name, self.classes), ("0", "1"), advice).astype(bool)

    def _summarise_complete(self, rows: Rows) -> Summary:
        size = rows.labels.size
        labels = np.ascontiguousarray(rows.labels.T)
        by_class = None if rows.scores is None else np.empty(labels.shape)

        def block_summary(block: slice) -> Summary:
            if by_class is not None and rows.scores is not None:
                by_class[:, block] = rows.scores[block].T
                decided = by_class[:, block] >= scoring.cut_at(self.threshold, self.score_type)
            if rows.predictions is not None:
                decided = np.ascontiguousarray(rows.predictions[block].T)
            return _counts(labels[:, block], decided, pick(rows.weights, block), rows.row_groups)

        summary = merge(in_parallel(block_summary, rows.row_groups.blocks(rows.count, len(labels) // 4 + 1), size))
        summary["outcomes"] = dict(zip(self.classes, map(Sums, summary["outcomes"].values), strict=True))
        if by_class is not None:
            summary |= scoring.sketches_by_class(self.classes, by_class, labels.__getitem__, rows)
        if rows.predictions is None:
            summary |= scoring.threshold_counts(self.threshold, rows)
        return summary


def _counts(labels: Array, decided: Array, weights: Array | None, row_groups: RowGroups) -> Summary:
    """From flags with a row per class."""
    # True positives, false positives, false negatives, true negatives.
    outcomes = np.array([labels & decided, decided & ~labels, labels & ~decided, ~(labels | decided)])
    if weights is None:
        per_class = np.array([row_groups.sum(outcomes, np.int32)] * 2, np.float64)
    else:
        per_class = np.array(
            [[row_groups.dot(flags, power) for flags in outcomes] for power in (weights, weights * weights)]
        )
    per_row = outcomes[:3].sum(1, np.int16).astype(np.float64)
    mistakes = per_row[1] + per_row[2]
    return {
        "outcomes": Sums(per_class.swapaxes(1, 2).swapaxes(0, 1)),
        "outcomes_per_row": Moments.of(per_row, weights, row_groups),
        "most_classes_in_a_row": Maximum(row_groups.max(per_row[0] + mistakes)),
        "row_right": Moments.of((mistakes == 0).astype(np.float64), weights, row_groups),
        "hamming_loss": Moments.of(mistakes / len(labels), weights, row_groups),
    }
