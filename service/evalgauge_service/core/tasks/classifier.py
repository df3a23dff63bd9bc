"""What the classification tasks share: their decisions, and rows for which the model gave no answer.

With `missing_is_wrong`, such a row has the prediction MISSING, or NaN for scores if the batch has no predictions. It
is a mistake in every metric of decisions. If it has no scores, it is left out of the metrics that need them.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..columns.checker import ColumnChecker, empty_rows
from ..columns.rows import Rows
from ..errors import Advice
from ..numeric.arrays import Array
from ..summary.moments import Moments
from ..summary.summary import Summary
from ..summary.sums import Sums
from . import scoring
from .base import ScoreType, Task, Use

MISSING = -1
_COUNT_AS_WRONG = Advice("set_missing_is_wrong", "to count such rows as wrong, give the task missing_is_wrong=True")


@dataclass(frozen=True, kw_only=True)
class Classifier(Task):
    # The parts of a summary that are made from the decisions alone.
    decision_parts: ClassVar[tuple[str, ...]]

    missing_is_wrong: bool | None = None

    @abstractmethod
    def _read_outputs(self, checker: ColumnChecker) -> dict[str, Any]: ...

    @abstractmethod
    def _summarise_complete(self, rows: Rows) -> Summary:
        """Of rows with no missing value."""

    @abstractmethod
    def _predict(self, scores: Array) -> Array:
        """The predictions that the scores make."""

    @abstractmethod
    def _mistakes(self, labels: Array) -> Array:
        """Predictions that are wrong for these labels."""

    def _prediction_shape(self) -> tuple[int, ...]:
        """Of one row's, if the batch does not show it."""
        return ()

    def read_outputs(self, checker: ColumnChecker) -> dict[str, Any]:
        scoring.require_outputs(checker)
        sent = {
            name: checker.column(name, None) for name in ("predictions", "scores", "confidences") if checker.has(name)
        }
        answer = "predictions" if "predictions" in sent else "scores"
        if answer == "scores" and self.lacks_threshold:
            return self._read_outputs(checker)
        if not self.missing_is_wrong:
            checker.missing_advice[answer] = _COUNT_AS_WRONG
            return self._read_outputs(checker)
        is_missing = empty_rows(sent[answer])
        # Only a row with no answer may lack its other outputs.
        gaps = {name: empty_rows(column) & is_missing for name, column in sent.items()}
        if all(own.all() for own in gaps.values()):
            # Columns of nothing but missing values have lost their width.
            return {"predictions": np.full((checker.rows, *self._prediction_shape()), MISSING, np.int16)}
        checker.excused |= gaps
        outputs = self._read_outputs(checker)
        for name, values in outputs.items():
            values, filler = (values.astype(np.int16), MISSING) if name == "predictions" else (values, np.nan)
            outputs[name] = _where_rows(gaps[name], filler, values)
        return outputs

    def predictions_of(self, rows: Rows) -> Array:
        """As they were sent, or else from the scores, with a mistake in place of each missing one."""
        predictions = rows.predictions
        if predictions is None:
            assert rows.scores is not None
            predictions = self._predict(rows.scores)
        if not self.missing_is_wrong:
            return predictions
        mistakes, unanswered = self._mistakes(rows.labels), is_unanswered(rows)
        if unanswered.any():
            predictions = _where_rows(unanswered, mistakes, predictions)
        return predictions.astype(mistakes.dtype)

    def without_partial_scores(self, rows: Rows) -> Rows:
        """Drops the scores if some rows lack them. Paired tests need every metric to cover all the rows."""
        if not (self.missing_is_wrong and _has_no_output(rows).any()):
            return rows
        predictions = _where_rows(is_unanswered(rows), MISSING, self.predictions_of(rows).astype(np.int16))
        return replace(rows, predictions=predictions, scores=None, confidences=None)

    def _summarise(self, rows: Rows, use: Use) -> Summary:
        if not self.missing_is_wrong:
            return self._summarise_complete(rows)
        decided, has_no_output = replace(rows, predictions=self.predictions_of(rows)), _has_no_output(rows)
        summary: Summary = {}
        if len(kept := (~has_no_output).nonzero()[0]):
            with_outputs = (rows if rows.predictions is None else decided).take(kept, with_slices=False)
            summary = self._summarise_complete(replace(with_outputs, row_groups=rows.row_groups.among(kept)))
        if len(kept) < rows.count:
            of_all = self._summarise_complete(replace(decided, scores=None, confidences=None))
            summary |= {name: of_all[name] for name in self.decision_parts}
            if "thresholds" in summary:
                summary["thresholds"] = dict.fromkeys(summary["thresholds"], Sums(rows.row_groups.count(rows.count)))
        return summary | {
            "missing_rows": Sums(rows.row_groups.sum(is_unanswered(rows), np.float64)),
            "no_output": Moments.of(has_no_output.astype(np.float64), rows.weights, rows.row_groups),
        }


@dataclass(frozen=True, kw_only=True)
class ThresholdClassifier(Classifier):
    """It decides for or against each class, by a threshold on its score."""

    threshold: float | None = None
    score_type: ScoreType = "probability"

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", scoring.checked_threshold(self.threshold, self.score_type))

    @property
    def lacks_threshold(self) -> bool:
        return self.threshold is None

    def _predict(self, scores: Array) -> Array:
        return np.asarray(scores.astype(np.float64, copy=False) >= scoring.cut_at(self.threshold, self.score_type))

    def _mistakes(self, labels: Array) -> Array:
        return ~labels


def is_unanswered(rows: Rows) -> Array:
    """The rows that count as wrong because their prediction is missing."""
    if rows.predictions is None:
        return _has_no_output(rows)
    unanswered: Array = rows.predictions.reshape(rows.count, -1)[:, 0] == MISSING
    return unanswered


def answered_rows(rows: Rows) -> Rows:
    return rows.take((~is_unanswered(rows)).nonzero()[0], with_slices=False)


def _has_no_output(rows: Rows) -> Array:
    """The rows that have neither a prediction nor scores."""
    if rows.scores is None:
        return is_unanswered(rows)
    unscored: Array = np.isnan(rows.scores.reshape(rows.count, -1)[:, 0])
    return unscored


def _where_rows(condition: Array, chosen: Any, otherwise: Array) -> Array:
    """`np.where` with a condition for each row, whatever its width."""
    return np.where(condition.reshape(-1, *[1] * (otherwise.ndim - 1)), chosen, otherwise)
