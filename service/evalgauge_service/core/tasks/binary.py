"""Two classes."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..columns.checker import ColumnChecker, texts_in
from ..columns.classes import UNKNOWN, check_classes, class_index, collect_classes, number_in
from ..columns.rows import Rows
from ..errors import Advice, Fault, InvalidInput, listing, quote
from ..numeric.arrays import Array, in_parallel, pick
from ..numeric.elementwise import sigmoid
from ..summary.confusion import Confusion
from ..summary.moments import Moments
from ..summary.summary import Summary, merge
from ..summary.sums import Sums
from . import scoring
from .classifier import ThresholdClassifier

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
    slice_metrics = ("roc_auc", "balanced_accuracy", "accuracy")
    per_version = ("threshold", "missing_is_wrong")
    decision_parts = ("confusion",)

    @property
    def class_names(self) -> tuple[str, ...]:
        return ("0" if self.negative is None else self.negative, "1" if self.positive is None else self.positive)

    def completed(self, checker: ColumnChecker | None) -> Self:
        negative, positive = self.class_names
        if self.negative is None and self.positive is not None:
            negative = _other_class(positive, checker)
        check_classes([negative, positive], 2)
        return replace(self, positive=positive, negative=negative)

    def read_labels(self, checker: ColumnChecker) -> Array:
        return self._is_positive(checker, "labels")

    def _read_outputs(self, checker: ColumnChecker) -> dict[str, Any]:
        outputs = {}
        if checker.has("predictions"):
            outputs["predictions"] = self._is_positive(checker, "predictions")
        if checker.has("scores"):
            column = checker.column("scores", advice=_ONE_SCORE)
            outputs["scores"] = scoring.read_scores(checker, column, self.score_type)
        return outputs

    def _is_positive(self, checker: ColumnChecker, name: str) -> Array:
        advice = _NAME_CLASSES_OR_SEND_SCORES if name == "predictions" else _NAME_CLASSES
        return checker.classes(name, checker.column(name), self.class_names, advice).astype(bool)

    def _summarise_complete(self, rows: Rows) -> Summary:
        summary: Summary = {}
        count = Sums(rows.row_groups.count(rows.count))
        if rows.scores is not None:
            # Once each class's scores are sorted, the counts and the bins are found by bisection.
            sides = scoring.sorted_sides(rows.scores, rows.labels, rows)
            summary = {"scores": {self.class_names[1]: scoring.sketches_of(sides)}, "scored_rows": count}
            if self.score_type != "raw":
                pieces = [
                    (scoring.Side(scores[block], pick(weights, block), row_groups), bool(label))
                    for label, (scores, weights, row_groups) in enumerate(sides)
                    for block in row_groups.blocks(len(scores))
                ]
                summary |= merge(in_parallel(lambda piece: self._losses(*piece), pieces, rows.count))
        if rows.predictions is None:
            return summary | {"confusion": self._confusion(sides)} | scoring.threshold_counts(self.threshold, rows)
        confusion = Confusion.of(self.class_names, rows.labels, rows.predictions, rows.weights, rows.row_groups)
        return summary | {"confusion": confusion}

    def _confusion(self, sides: list[scoring.Side]) -> Any:
        highest_negative = np.array([math.nextafter(scoring.cut_at(self.threshold, self.score_type), -math.inf)])
        by_label = []
        for scores, weights, row_groups in sides:
            halves = row_groups.binned(scores, highest_negative)
            counts = halves.count(len(scores))
            by_label.append(
                (counts, counts) if weights is None else (halves.sum(weights), halves.dot(weights, weights))
            )
        # From labels x sums x runs x predictions, to sums x runs x labels x predictions.
        sums = np.array(by_label, np.float64).reshape(2, 2, -1, 2).transpose(1, 2, 0, 3).reshape(2, -1)
        cells = sums[0].nonzero()[0]
        return Confusion.of_cells(list(self.class_names), cells, sums.take(cells, 1), row_groups)

    def _losses(self, side: scoring.Side, label: bool) -> Summary:
        scores, weights, row_groups = side
        if self.score_type == "logit":
            side = side._replace(scores=sigmoid(scores))
            losses = scoring.logit_losses(-scores if label else scores)
        else:
            losses = scoring.log_losses(scores) if label else scoring.log_losses(rest := 1 - scores, out=rest)
        log_loss = Moments.of(losses, weights, row_groups)
        squares = np.square(np.subtract(side.scores, 1, out=losses) if label else side.scores, out=losses)
        return {
            "log_loss": log_loss,
            "brier": Moments.of(squares, weights, row_groups),
            "calibration": scoring.calibration_bins(side, label, squares),
        }


def _other_class(positive: str, checker: ColumnChecker | None) -> str:
    """The negative class, when only the positive one was named."""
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
