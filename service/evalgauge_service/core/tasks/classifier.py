"""What the classification tasks share: their decisions, and rows for which the model gave no answer.

With `missing_is_wrong`, such a row has the prediction MISSING, or NaN for scores if the batch has no predictions. It
is a mistake in every metric of decisions. If it has no scores, it is left out of the metrics that need them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from evalgauge.columns import OUTPUT_COLUMNS

from ..columns.checker import ColumnChecker, empty_rows
from ..columns.rows import Rows
from ..errors import Advice
from ..metrics.areas import class_mean_influences
from ..metrics.score_units import ScoreType, ScoreUnits, cut_at
from ..numeric.arrays import Array
from ..summary import keys
from ..summary.moments import Moments
from ..summary.sketch import Sketch
from ..summary.summary import Summary, Sums
from . import scoring
from .base import Purpose, RowTerms, Task, sketch_of
from .drift_views import DriftView, DriftViews, Scores

MISSING = -1
_COUNT_AS_WRONG = Advice("set_missing_is_wrong", "to count such rows as wrong, give the task missing_is_wrong=True")


@dataclass(frozen=True, kw_only=True)
class Classifier(Task, ABC):
    missing_is_wrong: bool | None = None

    blended_column = "scores"
    label_keys = (keys.CONFUSION, keys.OUTCOMES)

    @abstractmethod
    def _read_predictions(self, checker: ColumnChecker) -> Array: ...

    @abstractmethod
    def _read_scores(self, checker: ColumnChecker) -> Array: ...

    @abstractmethod
    def _summarise_complete(self, rows: Rows) -> Summary:
        """Summarises rows that have no missing value."""

    @abstractmethod
    def _predict(self, scores: Array) -> Array:
        """The predictions that the scores make."""

    @abstractmethod
    def _mistakes(self, labels: Array) -> Array:
        """Predictions that are wrong for these labels."""

    @abstractmethod
    def _summarise_predictions(self, rows: Rows) -> Summary:
        """The entries of an outputs summary that describe the decisions."""

    @property
    def blend_losses(self) -> tuple[str, ...]:
        return ("log_loss", "brier") if self.has_one_class_per_row and self.score_units == "probability" else ()

    def _read_outputs(self, checker: ColumnChecker) -> dict[str, Array]:
        """Checks the output columns that were sent. `read_outputs` deals with missing answers."""
        readers = {"predictions": self._read_predictions, "scores": self._read_scores}
        return {name: read(checker) for name, read in readers.items() if checker.has(name)}

    def _prediction_shape(self) -> tuple[int, ...]:
        """The shape of one row's prediction, for a batch that does not show it."""
        return self.label_shape

    def _scores_by_class(self, scores: Array) -> dict[str, Array]:
        """Each class's scores, in `score_units`."""
        return dict(zip(self.class_names, scores.T, strict=True))

    def read_outputs(self, checker: ColumnChecker) -> dict[str, Array]:
        scoring.require_outputs(checker)
        sent = {name: checker.column(name, None) for name in OUTPUT_COLUMNS if checker.has(name)}
        answer = "predictions" if "predictions" in sent else "scores"
        if answer == "scores" and self.lacks_threshold:
            return self._read_outputs(checker)
        if not self.missing_is_wrong:
            checker.missing_advice[answer] = _COUNT_AS_WRONG
            return self._read_outputs(checker)
        is_missing = empty_rows(sent[answer])
        # Only a row with no answer may lack its other outputs.
        gaps = {name: empty_rows(column) & is_missing for name, column in sent.items()}
        if all(gap.all() for gap in gaps.values()):
            # Columns of nothing but missing values have lost their width.
            return {"predictions": np.full((checker.rows, *self._prediction_shape()), MISSING, np.int16)}
        checker.excused |= gaps
        outputs = self._read_outputs(checker)
        for name, values in outputs.items():
            values, filler = (values.astype(np.int16), MISSING) if name == "predictions" else (values, np.nan)
            outputs[name] = _where_rows(gaps[name], filler, values)
        return outputs

    def predictions_of(self, rows: Rows) -> Array:
        """Returns the predictions that were sent, or else the scores', with a mistake for each missing one."""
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

    def decisions(self, rows: Rows) -> Array:
        """Returns each row's flags, or the index of its predicted class. An undecided row is all negative."""
        return self.predictions_of(rows)

    def are_decided(self, rows: Rows) -> bool:
        """Whether the rows have decisions. Raw scores with neither predictions nor a threshold have none."""
        return rows.predictions is not None or not self.lacks_threshold

    def row_terms(self, rows: Rows) -> RowTerms:
        decisions = self.decisions(rows) if self.are_decided(rows) else None
        return RowTerms(influences=self.area_influences(rows), decisions=decisions)

    def area_influences(self, rows: Rows) -> dict[str, Array]:
        return {} if rows.scores is None else self._area_influences(rows, rows.scores)

    def _area_influences(self, rows: Rows, scores: Array) -> dict[str, Array]:
        by_class = (
            (np.ascontiguousarray(of_class), rows.labels == index if rows.labels.ndim == 1 else rows.labels[:, index])
            for index, of_class in enumerate(self._scores_by_class(scores).values())
        )
        return class_mean_influences(by_class, rows.weights)

    def for_pairing(self, rows: Rows) -> Rows:
        """Drops the scores if some rows lack them. Paired tests need every metric to cover all the rows."""
        if not (self.missing_is_wrong and _has_no_output(rows).any()):
            return rows
        predictions = _where_rows(is_unanswered(rows), MISSING, self.predictions_of(rows).astype(np.int16))
        return replace(rows, predictions=predictions, scores=None, confidences=None)

    def _summarise(self, rows: Rows, purpose: Purpose) -> Summary:
        if not self.missing_is_wrong:
            return self._summarise_complete(rows)
        decided, has_no_output = replace(rows, predictions=self.predictions_of(rows)), _has_no_output(rows)
        summary = Summary()
        if len(kept := (~has_no_output).nonzero()[0]):
            with_outputs = (rows if rows.predictions is None else decided).take(kept, with_slices=False)
            summary = self._summarise_complete(replace(with_outputs, row_groups=rows.row_groups.among(kept)))
        if len(kept) < rows.count:
            summary |= self._summarise_decisions(replace(decided, scores=None, confidences=None))
            if rows.predictions is None and self.decision_threshold is not None:
                summary |= scoring.threshold_counts(self.decision_threshold, rows)
        return (
            summary
            | keys.MISSING_ROWS.of(Sums(rows.row_groups.sum(is_unanswered(rows), np.float64)))
            | keys.NO_OUTPUT.of(Moments.of(has_no_output.astype(np.float64), rows.weights, rows.row_groups))
        )

    def _summarise_decisions(self, rows: Rows) -> Summary:
        """Returns the entries that count a missing prediction as a mistake, from rows that have only predictions."""
        return self._summarise_complete(rows)

    def _summarise_for_drift(self, rows: Rows) -> Summary:
        # With mistakes in place of missing predictions, the outputs could not be derived from the summary.
        return keys.OUTPUTS.of(self.summarise_outputs(rows).tree) if self.missing_is_wrong else Summary()

    def _summarise_outputs(self, rows: Rows) -> Summary:
        summary, sent = Summary(), rows.count
        if self.missing_is_wrong:
            rows = answered_rows(rows)
            summary = keys.MISSING_ROWS.of(Sums(sent - rows.count))
            if not rows.count:
                return summary
        if not self.are_decided(rows):
            summary |= keys.UNDECIDED_ROWS.of(Sums(sent))
        if rows.scores is not None:
            by_class = self._scores_by_class(rows.scores).items()
            summary |= keys.OUTPUT_SCORES.of({name: sketch_of(scores, rows.weights) for name, scores in by_class})
        return summary | self._summarise_predictions(rows)

    def outputs_of(self, recorded: Summary) -> Summary:
        if keys.ROWS not in recorded:
            return Summary()
        if stored := recorded.get(keys.OUTPUTS):
            return Summary(stored)
        outputs = recorded.only(keys.ROWS, keys.WEIGHT, keys.UNDECIDED_ROWS) | self._predictions_in(recorded)
        if scores := recorded.get(keys.SCORES):
            by_class = {name: Sketch.merge([it["positive"], it["negative"]]) for name, it in scores.items()}
            outputs |= keys.OUTPUT_SCORES.of(by_class)
        return outputs

    def _predictions_in(self, recorded: Summary) -> Summary:
        """Derives from a recorded summary what `_summarise_predictions` gives for the same rows."""
        return keys.PREDICTED_CLASSES.of(recorded[keys.CONFUSION].prediction_totals())


@dataclass(frozen=True, kw_only=True)
class ThresholdClassifier(Classifier):
    """A classifier that decides for or against each class by a threshold on its score."""

    threshold: float | None = None
    score_type: ScoreType = "probability"

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", scoring.checked_threshold(self.threshold, self.score_type))

    @property
    def score_units(self) -> ScoreUnits:
        return self.score_type

    @property
    def decision_threshold(self) -> float | None:
        return self.threshold

    @property
    def lacks_threshold(self) -> bool:
        return self.threshold is None

    def _predict(self, scores: Array) -> Array:
        return np.asarray(scores.astype(np.float64, copy=False) >= cut_at(self.threshold, self.score_type))

    def _mistakes(self, labels: Array) -> Array:
        return ~labels


def score_views(title: str, name: str, outputs: Summary, flagged: Array, decisions: DriftView) -> DriftViews:
    """Yields one class's views for prediction drift. Scores come first, since decisions move with the threshold."""
    if (scores := (outputs.get(keys.OUTPUT_SCORES) or {}).get(name)) is not None:
        yield title, Scores(scores, flagged_share=flagged[0, 1] / flagged[0].sum())
    if keys.has_decisions(outputs):
        yield title, decisions


def is_unanswered(rows: Rows) -> Array:
    """Flags the rows that count as wrong because their prediction is missing."""
    if rows.predictions is None:
        return _has_no_output(rows)
    return np.asarray(rows.predictions.reshape(rows.count, -1)[:, 0] == MISSING)


def answered_rows(rows: Rows) -> Rows:
    return rows.take((~is_unanswered(rows)).nonzero()[0], with_slices=False)


def _has_no_output(rows: Rows) -> Array:
    """Flags the rows that have neither a prediction nor scores."""
    if rows.scores is None:
        return is_unanswered(rows)
    return np.isnan(rows.scores.reshape(rows.count, -1)[:, 0])


def _where_rows(condition: Array, chosen: Array | float, otherwise: Array) -> Array:
    """Does what `np.where` does, with one condition for each row, whatever its width."""
    return np.where(condition.reshape(-1, *[1] * (otherwise.ndim - 1)), chosen, otherwise)
