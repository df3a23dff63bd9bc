"""Multilabel classification: each row has any number of the classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .. import limits
from ..columns.checker import ColumnChecker, width_of
from ..columns.classes import check_classes
from ..columns.rows import Rows
from ..errors import Advice, Fault, InvalidInput, quote
from ..metrics.agreement import RowOutcomes
from ..metrics.derived.counts import FN, FP, TN, TP
from ..metrics.means import mean_terms, summarise_means
from ..metrics.registry import CLASSIFICATION, MANY_CLASSES, MULTILABEL
from ..metrics.score_units import cut_at
from ..numeric.arrays import Array, dot, in_parallel, pick
from ..numeric.row_groups import RowGroups
from ..summary import keys
from ..summary.moments import Moments
from ..summary.summary import Maximum, Summary, Sums, merge
from . import scoring
from .base import RowTerms
from .classifier import ThresholdClassifier, score_views
from .drift_views import DriftViews, Flags


@dataclass(frozen=True)
class Multilabel(ThresholdClassifier):
    classes: tuple[str, ...] = ()

    kind = "multilabel"
    columns = ("labels", "predictions", "scores")
    families = (MULTILABEL, MANY_CLASSES, CLASSIFICATION)
    deciding_metrics = ("f1_micro", "roc_auc")
    slice_metrics = ("roc_auc", "hamming_loss")
    per_version = ("classes", "threshold", "missing_is_wrong")
    label_dtype = np.bool_
    allows_any_default_label = False

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes

    @property
    def label_shape(self) -> tuple[int, ...]:
        return (len(self.classes),)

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

    def _read_predictions(self, checker: ColumnChecker) -> Array:
        return self._flags(checker, "predictions")

    def _read_scores(self, checker: ColumnChecker) -> Array:
        return scoring.read_scores(checker, checker.class_matrix("scores", self.classes), self.score_type)

    def _flags(self, checker: ColumnChecker, name: str) -> Array:
        advice = Advice("send_flags", "a multilabel row has a 0 or 1 for each class")
        return checker.classes(name, checker.class_matrix(name, self.classes), ("0", "1"), advice).astype(bool)

    def _summarise_complete(self, rows: Rows) -> Summary:
        labels = np.ascontiguousarray(rows.labels.T)
        by_class = None if rows.scores is None else np.empty(labels.shape)

        def block_summary(block: slice) -> Summary:
            if by_class is not None and rows.scores is not None:
                by_class[:, block] = rows.scores[block].T
                decided = by_class[:, block] >= cut_at(self.threshold, self.score_type)
            if rows.predictions is not None:
                decided = np.ascontiguousarray(rows.predictions[block].T)
            return self._summarise_block(labels[:, block], decided, pick(rows.weights, block), rows.row_groups)

        blocks = rows.row_groups.blocks(rows.count, len(labels) // 4 + 1)
        summary = merge(in_parallel(block_summary, blocks, labels.size))
        if by_class is not None:
            summary |= scoring.sketches_by_class(self.classes, by_class, labels.__getitem__, rows)
        if rows.predictions is None:
            summary |= scoring.threshold_counts(self.threshold, rows)
        return summary

    def _summarise_block(self, labels: Array, decided: Array, weights: Array | None, row_groups: RowGroups) -> Summary:
        """Summarises a block of rows. The flags are classes x rows."""
        outcomes = _outcomes(labels, decided)
        if weights is None:
            sums = np.array([row_groups.sum(outcomes, np.int32)] * 2, np.float64)
        else:
            sums = np.array([[row_groups.dot(flags, power) for flags in outcomes] for power in (weights, weights**2)])
        per_row = _per_row(outcomes)
        block = RowOutcomes(per_row[TP], per_row[FP], per_row[FN], len(labels))
        most = row_groups.max(involved := per_row.sum(0))
        ties = row_groups.sum(involved == row_groups.for_rows(most), np.float64)
        return (
            keys.OUTCOMES.of(dict(zip(self.classes, map(Sums, np.moveaxis(sums, 2, 0)), strict=True)))
            | keys.OUTCOMES_PER_ROW.of(Moments.of(per_row, weights, row_groups))
            | keys.MOST_CLASSES_IN_A_ROW.of(Maximum(most, ties))
            | summarise_means(self, block, weights, row_groups)
        )

    def row_terms(self, rows: Rows) -> RowTerms:
        terms = super().row_terms(rows)
        if terms.decisions is not None:
            per_row = _per_row(_outcomes(rows.labels.T, terms.decisions.T))
            block = RowOutcomes(per_row[TP], per_row[FP], per_row[FN], len(self.classes))
            terms.means = mean_terms(self, block, rows.weights)
        return terms

    def _summarise_predictions(self, rows: Rows) -> Summary:
        weights = np.ones(rows.count) if rows.weights is None else rows.weights

        def sums(flags: Array) -> Sums:
            return Sums(np.array([[dot(power, ~flags), dot(power, flags)] for power in (weights, weights**2)]))

        return keys.FLAGGED.of(dict(zip(self.classes, map(sums, self.decisions(rows).T), strict=True)))

    def _predictions_in(self, recorded: Summary) -> Summary:
        by_class = recorded[keys.OUTCOMES].items()
        return keys.FLAGGED.of({name: Sums(sums[:, [TN, TP]] + sums[:, [FN, FP]]) for name, (sums,) in by_class})

    def prediction_views(self, outputs: Summary) -> DriftViews:
        for name, (flagged,) in (outputs.get(keys.FLAGGED) or {}).items():
            yield from score_views(f"predictions of {quote(name)}", name, outputs, flagged, Flags(flagged, name))

    def label_views(self, recorded: Summary) -> DriftViews:
        for name, (sums,) in recorded[keys.OUTCOMES].items():
            yield f"labels of {quote(name)}", Flags(sums[:, [TN, TP]] + sums[:, [FP, FN]], name)


def _outcomes(labels: Array, decided: Array) -> Array:
    """Flags each outcome, as (TP, FP, FN, TN) x classes x rows."""
    return np.array([labels & decided, decided & ~labels, labels & ~decided, ~(labels | decided)])


def _per_row(outcomes: Array) -> Array:
    """Counts each row's TP, FP and FN over the classes."""
    return np.asarray(outcomes[:TN].sum(1, np.int16), np.float64)
