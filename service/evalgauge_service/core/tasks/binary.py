"""Binary classification: two classes, with scores for the positive one."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..columns.checker import ColumnChecker, texts_in
from ..columns.classes import UNKNOWN, check_classes, class_index, collect_classes, number_in
from ..columns.rows import Rows
from ..errors import Advice, Fault, InvalidInput, listing, quote
from ..metrics.areas import binary_influences
from ..metrics.means import mean_terms, summarise_means
from ..metrics.probabilities import BinaryProbabilities
from ..metrics.registry import BINARY, CLASSIFICATION, ONE_CLASS_PER_ROW
from ..metrics.score_units import cut_at
from ..numeric.arrays import Array, in_parallel, pick
from ..summary import keys
from ..summary.confusion import Confusion
from ..summary.summary import Summary, merge
from . import scoring
from .base import RowTerms
from .classifier import ThresholdClassifier, score_views
from .drift_views import DriftViews, TwoClasses

_NAME_CLASSES = Advice("name_binary_classes", "name yours with Binary(positive=..., negative=...)")
_NAME_CLASSES_OR_SEND_SCORES = Advice(
    "name_binary_classes_or_send_scores", f"{_NAME_CLASSES.text}, and send probabilities as scores"
)
_ONE_SCORE = Advice("send_positive_score", "send only the positive class's, such as probabilities[:, 1]")


@dataclass(frozen=True)
class Binary(ThresholdClassifier):
    positive: str | None = None
    negative: str | None = None

    kind = "binary"
    columns = ("labels", "predictions", "scores")
    families = (BINARY, ONE_CLASS_PER_ROW, CLASSIFICATION)
    deciding_metrics = ("roc_auc", "balanced_accuracy")
    slice_metrics = ("roc_auc", "balanced_accuracy", "accuracy")
    per_version = ("threshold", "missing_is_wrong")
    has_one_class_per_row = True
    label_dtype = np.bool_

    @property
    def class_names(self) -> tuple[str, ...]:
        return ("0" if self.negative is None else self.negative, "1" if self.positive is None else self.positive)

    @property
    def positive_class(self) -> str:
        return self.class_names[1]

    def completed(self, checker: ColumnChecker | None) -> Self:
        negative, positive = self.class_names
        if self.negative is None and self.positive is not None:
            negative = _other_class(positive, checker)
        check_classes([negative, positive], 2)
        return replace(self, positive=positive, negative=negative)

    def read_labels(self, checker: ColumnChecker) -> Array:
        return self._is_positive(checker, "labels", _NAME_CLASSES)

    def _read_predictions(self, checker: ColumnChecker) -> Array:
        return self._is_positive(checker, "predictions", _NAME_CLASSES_OR_SEND_SCORES)

    def _read_scores(self, checker: ColumnChecker) -> Array:
        return scoring.read_scores(checker, checker.column("scores", advice=_ONE_SCORE), self.score_type)

    def _is_positive(self, checker: ColumnChecker, name: str, advice: Advice) -> Array:
        return checker.classes(name, checker.column(name), self.class_names, advice).astype(bool)

    def _summarise_complete(self, rows: Rows) -> Summary:
        summary = Summary()
        if rows.scores is not None:
            # Once each class's scores are sorted, the counts and the bins are found by bisection.
            sides = scoring.sorted_sides(rows.scores, rows.labels, rows)
            summary = scoring.summary_of_scores({self.positive_class: scoring.sketches_of(sides)}, rows)
            if self.score_type != "raw":
                blocks = [
                    (scoring.SortedScores(scores[block], pick(weights, block), row_groups), bool(label))
                    for label, (scores, weights, row_groups) in enumerate(sides)
                    for block in row_groups.blocks(len(scores))
                ]
                summary |= merge(in_parallel(lambda block: self._summarise_probabilities(*block), blocks, rows.count))
        if rows.predictions is None:
            return summary | keys.CONFUSION.of(self._confusion(sides)) | scoring.threshold_counts(self.threshold, rows)
        confusion = Confusion.of(self.class_names, rows.labels, rows.predictions, rows.weights, rows.row_groups)
        return summary | keys.CONFUSION.of(confusion)

    def _confusion(self, sides: list[scoring.SortedScores]) -> Any:
        """Counts the decisions at the threshold. Several row groups give a stack."""
        highest_negative = np.array([math.nextafter(cut_at(self.threshold, self.score_type), -math.inf)])
        by_label = []
        for scores, weights, row_groups in sides:
            halves = row_groups.binned(scores, highest_negative)
            by_label.append((halves.weight(len(scores), weights), halves.squared_weight(len(scores), weights)))
        # The axes go from labels x sums x row groups x predictions, to sums x row groups x labels x predictions.
        table = np.array(by_label, np.float64).reshape(2, 2, -1, 2).transpose(1, 2, 0, 3).reshape(2, -1)
        cells = table[0].nonzero()[0]
        return Confusion.of_cells(list(self.class_names), cells, table.take(cells, 1), row_groups)

    def _summarise_probabilities(self, side: scoring.SortedScores, label: bool) -> Summary:
        block = BinaryProbabilities(side.scores, np.bool_(label), self.score_type == "logit")
        bins = scoring.calibration_bins(side._replace(scores=block.probabilities), label, block.squared_errors)
        return summarise_means(self, block, side.weights, side.row_groups) | bins

    def row_terms(self, rows: Rows) -> RowTerms:
        terms = super().row_terms(rows)
        if rows.scores is not None and self.score_type != "raw":
            block = BinaryProbabilities(np.asarray(rows.scores, np.float64), rows.labels, self.score_type == "logit")
            terms.means = mean_terms(self, block, rows.weights)
        return terms

    def _area_influences(self, rows: Rows, scores: Array) -> dict[str, Array]:
        return binary_influences(scores, rows.labels, rows.weights)

    def _scores_by_class(self, scores: Array) -> dict[str, Array]:
        return {self.positive_class: scores}

    def _summarise_predictions(self, rows: Rows) -> Summary:
        decisions = self.decisions(rows)
        return keys.PREDICTED_CLASSES.of(Confusion.of(self.class_names, decisions, decisions, rows.weights))

    def prediction_views(self, outputs: Summary) -> DriftViews:
        if predicted := outputs.get(keys.PREDICTED_CLASSES):
            decisions = self._two_classes(predicted)
            yield from score_views("predictions", self.positive_class, outputs, decisions.sums, decisions)

    def label_views(self, recorded: Summary) -> DriftViews:
        yield "labels", self._two_classes(recorded[keys.CONFUSION].label_totals())

    def _two_classes(self, totals: Confusion) -> TwoClasses:
        classes = totals.over(self.class_names).labels
        return TwoClasses(np.array([np.bincount(classes, sums, 2) for sums in totals.sums]), self.class_names)


def _other_class(positive: str, checker: ColumnChecker | None) -> str:
    """Finds the negative class, when only the positive one was named."""
    sent = [] if checker is None else [checker.column(name) for name in ("labels", "predictions") if checker.has(name)]
    found = collect_classes(map(texts_in, sent))
    others = [name for name in found if class_index((positive,)).find(name) == UNKNOWN]
    if number_in(positive) == 1 and (len(others) != 1 or number_in(others[0]) == 0):
        return "false" if positive.lower() == "true" else "0"
    if checker is None:
        advice = Advice("name_negative_class", f"give Binary(positive={quote(positive)}, negative=...)")
        raise InvalidInput(Fault("classes_required", "a model needs both classes", advice))
    if len(others) > 1:
        cause = f"found {listing(others)} beside the positive class {quote(positive)}"
        raise InvalidInput(Fault("classes_required", cause, _NAME_CLASSES))
    return others[0] if others else f"not {positive}"[:256]
