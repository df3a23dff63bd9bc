"""One class of many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .. import limits
from ..columns.checker import ColumnChecker, texts_in, width_of
from ..columns.classes import check_classes, collect_classes
from ..columns.rows import Rows
from ..errors import Advice, Fault, InvalidInput
from ..numeric.arrays import Array, in_parallel, pick
from ..numeric.row_groups import RowGroups
from ..summary.confusion import Confusion
from ..summary.moments import Moments
from ..summary.summary import MISSING_CLASS, Summary, merge
from . import scoring
from .base import ScoreType, check_cutoffs
from .classifier import Classifier

_DEFAULT_CUTOFFS = (3, 5)
_SUM_TOLERANCE = 0.01 + 1e-9
_WIDEST_PREDICTIONS = 100
_LIST_CLASSES = Advice("list_classes", "give Multiclass(classes=[...])")
_NOT_ONE_HOT = Advice("send_class", "send the class itself, not a one-hot row")
_SEND_SCORES = Advice("send_scores", "send probabilities as scores")
_ONE_CONFIDENCE_EACH = Advice("one_value_per_prediction", "one for each prediction")


@dataclass(frozen=True)
class Multiclass(Classifier):
    classes: tuple[str, ...] = ()
    k: tuple[int, ...] = ()
    score_type: ScoreType = "probability"
    other_labels: tuple[str, ...] = ()  # classes that only other versions know: this one gets them wrong

    kind = "multiclass"
    columns = ("labels", "predictions", "scores", "confidences")
    slice_metrics = ("roc_auc", "accuracy")
    per_version = ("classes", "k", "missing_is_wrong")
    decision_parts = ("confusion",)

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes

    @property
    def label_classes(self) -> tuple[str, ...]:
        return self.classes + self.other_labels

    def among(self, classes: Sequence[str]) -> Self:
        own = set(self.classes)
        return replace(self, other_labels=tuple(name for name in classes if name not in own))

    @property
    def cutoffs(self) -> tuple[int, ...]:
        return self.k

    def completed(self, checker: ColumnChecker | None) -> Self:
        classes = self.classes
        if not classes:
            if checker is None or checker.has("scores"):
                need = "a model needs its classes" if checker is None else "scores need the order of their columns"
                raise InvalidInput(Fault("classes_required", need, _LIST_CLASSES))
            scoring.require_outputs(checker)
            sent = (texts_in(checker.column(name, None)) for name in ("labels", "predictions"))
            classes = tuple(collect_classes(sent))
            if not classes:
                raise InvalidInput("labels: found no class, only missing values or fractions")
        elif len(classes) < 2:
            raise InvalidInput("a multiclass task needs at least 2 classes")
        check_classes(classes, limits.CLASSES)
        if self.missing_is_wrong and MISSING_CLASS in classes:
            raise InvalidInput(f"with missing_is_wrong, the name {MISSING_CLASS!r} is kept for missing predictions")
        check_cutoffs(self.k)
        cutoffs = self.k or [k for k in _DEFAULT_CUTOFFS if k < len(classes)]
        return replace(self, classes=classes, k=tuple(sorted(set(cutoffs))))

    def read_labels(self, checker: ColumnChecker) -> Array:
        column = checker.column("labels", advice=_NOT_ONE_HOT)
        return checker.classes("labels", column, self.label_classes)

    def _read_outputs(self, checker: ColumnChecker) -> dict[str, Any]:
        outputs = {}
        if checker.has("predictions"):
            outputs["predictions"] = self._read_predictions(checker)
        if checker.has("scores"):
            outputs["scores"] = self._read_scores(checker)
        if checker.has("confidences"):
            if checker.has("scores"):
                raise InvalidInput("confidences: send them with predictions, in place of scores")
            column = checker.column("confidences", outputs["predictions"].shape[1], _ONE_CONFIDENCE_EACH)
            confidences = checker.numbers("confidences", column, (0, 1), "is not a probability from 0 to 1")
            outputs["confidences"] = confidences.reshape(checker.rows, -1)[:, 0].astype(np.float64)
        return outputs

    def _predict(self, scores: Array) -> Array:
        return np.asarray(scores.argmax(1))[:, None]

    def _mistakes(self, labels: Array) -> Array:
        return np.full((len(labels), 1), len(self.label_classes), np.int16)

    def _prediction_shape(self) -> tuple[int, ...]:
        return (1,)

    def _read_predictions(self, checker: ColumnChecker) -> Array:
        column = checker.column("predictions", None)
        limits.check_count("predictions per row", width_of(column), _WIDEST_PREDICTIONS)
        advice = _SEND_SCORES if column.values.dtype.kind == "f" else None
        predictions = checker.classes("predictions", column, self.classes, advice).reshape(checker.rows, -1)
        if predictions.shape[1] > 1:
            in_order = np.sort(predictions.astype(np.int32), axis=1)
            cause = "a class is there twice; a row holds the best classes in order, and is not one-hot"
            checker.flag("predictions", in_order[:, 1:] == in_order[:, :-1], lambda cell: cause)
        return predictions

    def _read_scores(self, checker: ColumnChecker) -> Array:
        limits.check_count("classes with scores", len(self.classes), limits.SCORED_CLASSES)
        scores = scoring.read_scores(checker, checker.class_matrix("scores", self.classes), self.score_type)
        if self.score_type == "probability":
            sums = np.einsum("ij->i", scores, dtype=np.float64)
            if not 1 - _SUM_TOLERANCE <= sums.min() <= sums.max() <= 1 + _SUM_TOLERANCE:
                cause = "the probabilities sum to {:.4g}, not 1"
                is_off = np.abs(sums - 1) > _SUM_TOLERANCE
                checker.flag("scores", is_off, lambda cell: cause.format(sums[cell]), advice=scoring.SET_SCORE_TYPE)
        return scores

    def _summarise_complete(self, rows: Rows) -> Summary:
        summary: Summary = {}
        confidences = rows.confidences
        if rows.scores is not None:
            summary, best, confidences = self._from_scores(rows, rows.scores)
        else:
            assert rows.predictions is not None
            best = rows.predictions[:, 0]
        if confidences is not None:
            summary |= _calibration(confidences, best == rows.labels, rows)
        if rows.predictions is not None:
            best = rows.predictions[:, 0]
            summary["accuracy"] = summary.get("accuracy", {}) | self._listed(rows, rows.predictions)
        classes = (*self.label_classes, MISSING_CLASS) if self.missing_is_wrong else self.label_classes
        return summary | {"confusion": Confusion.of(classes, rows.labels, best, rows.weights, rows.row_groups)}

    def _listed(self, rows: Rows, predictions: Array) -> Summary:
        """accuracy@k, for each k that the predictions are wide enough for."""
        width = predictions.shape[1]
        cutoffs = {k for k in self.k if k <= width} | ({width} - {1})
        found = {k: (predictions[:, :k] == rows.labels[:, None]).any(1) for k in cutoffs}
        return {str(k): Moments.of(hits.astype(np.float64), rows.weights, rows.row_groups) for k, hits in found.items()}

    def _from_scores(self, rows: Rows, scores: Array) -> tuple[Summary, Array, Array | None]:
        """The summary, each row's top class, and that class's probability."""
        by_class = np.empty(scores.shape[::-1])
        best, confidences = np.empty(rows.count, np.int16), np.empty(rows.count)

        def block_summary(block: slice) -> Summary:
            # With a row per class, work across the classes runs along whole rows of memory.
            view = np.array(scores[block].T, np.float64, order="C")
            labels, weights = rows.labels[block], pick(rows.weights, block)
            top = view.max(0)
            best[block] = _first_true(view == top)
            summary = {"accuracy": _means(self.top_k_chances(view, labels), weights, rows.row_groups)}
            if self.score_type == "logit":
                view = log_softmax(view, top, best[block])
            by_class[:, block] = view
            if self.score_type == "raw":
                return summary
            confidences[block] = np.exp(view.max(0)) if self.score_type == "logit" else top
            return summary | _means(self.losses(view, labels), weights, rows.row_groups)

        summary = merge(
            in_parallel(block_summary, rows.row_groups.blocks(rows.count, len(self.classes) // 2), scores.size)
        )
        labels = rows.labels.astype(np.int16)
        summary |= scoring.sketches_by_class(self.classes, by_class, lambda index: labels == index, rows)
        return summary, best, None if self.score_type == "raw" else confidences

    def top_k_chances(self, view: Array, labels: Array) -> dict[int, Array]:
        """For each row, from scores by class. A label that ties for the last places gets its chance at them."""
        if not self.k:
            return {}
        known = labels < len(view)
        own = view[labels * known, np.arange(len(labels))]
        ahead, tied = (view > own).sum(0, np.int16).astype(np.float64), (view == own).sum(0, np.int16)
        return {k: ((k - ahead) / tied).clip(0, 1) * known for k in self.k}

    def losses(self, view: Array, labels: Array) -> dict[str, Array]:
        """For each row, from probabilities by class (for logits, their logarithms), which are overwritten."""
        if self.other_labels:
            smallest = scoring.SMALLEST_PROBABILITY
            labels = np.minimum(labels, np.int32(len(view)))
            view = np.vstack([view, np.full(len(labels), np.log(smallest) if self.score_type == "logit" else 0)])
        own = labels, np.arange(len(labels))
        if self.score_type == "logit":
            log_losses = -view[own]
            np.exp(view, out=view)
        else:
            log_losses = scoring.log_losses(view[own])
        view[own] -= 1
        return {"log_loss": log_losses, "brier": np.einsum("ij,ij->j", view, view)}


def _means(terms: Mapping[Any, Array], weights: Array | None, row_groups: RowGroups) -> Summary:
    return {str(name): Moments.of(values, weights, row_groups) for name, values in terms.items()}


def _first_true(mask: Array) -> Array:
    """`argmax(0)`, several times faster."""
    countdown = np.arange(len(mask), 0, -1, dtype=np.int16)
    first: Array = len(mask) - (mask * countdown[:, None]).max(0)
    return first


def log_softmax(logits: Array, top: Array, best: Array) -> Array:
    """Through log1p, so that confident rows keep their order where probabilities would all round to 1."""
    shifted: Array = logits - top
    others = np.exp(shifted)
    others[best, np.arange(len(best))] = 0
    # NumPy would add up a lone row in another order, and its rounding would break ties with other batches.
    shifted -= np.log1p(others.sum(0) if len(best) > 1 else others.cumsum()[-1])
    return shifted


def _calibration(confidences: Array, right: Array, rows: Rows) -> Summary:
    sides = scoring.sorted_sides(confidences, right, rows)
    bins = merge([scoring.calibration_bins(side, bool(outcome)) for outcome, side in enumerate(sides)])
    return {"calibration": bins, "confidences": scoring.sketches_of(sides)}
