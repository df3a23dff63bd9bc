"""Multiclass classification: each row has one class of many."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .. import limits
from ..columns.checker import ColumnChecker, texts_in, width_of
from ..columns.classes import check_classes, collect_classes
from ..columns.rows import Rows
from ..errors import Advice, Fault, InvalidInput
from ..metrics.agreement import TOP_K_HITS
from ..metrics.means import Terms, mean_terms, summarise_means
from ..metrics.probabilities import ClassProbabilities
from ..metrics.registry import CLASSIFICATION, MANY_CLASSES, MULTICLASS, ONE_CLASS_PER_ROW
from ..metrics.score_units import SMALLEST_PROBABILITY, ScoreType, ScoreUnits
from ..numeric.arrays import Array, blocks, in_parallel, pick, rows_by_code
from ..numeric.row_groups import RowGroups
from ..summary import keys
from ..summary.confusion import Confusion
from ..summary.keys import MISSING_CLASS
from ..summary.moments import Moments
from ..summary.sketch import Sketch
from ..summary.summary import Summary, merge
from . import scoring
from .base import RowTerms, Task, check_cutoffs, sketch_of
from .classifier import Classifier, answered_rows
from .drift_views import Classes, DriftViews, Numbers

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
    families = (MULTICLASS, ONE_CLASS_PER_ROW, MANY_CLASSES, CLASSIFICATION)
    deciding_metrics = ("accuracy",)
    slice_metrics = ("roc_auc", "accuracy")
    per_version = ("classes", "k", "missing_is_wrong")
    has_one_class_per_row = True
    label_dtype = np.int16

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes

    @property
    def label_classes(self) -> tuple[str, ...]:
        return self.classes + self.other_labels

    def among(self, classes: Sequence[str]) -> Self:
        known = set(self.classes)
        return replace(self, other_labels=tuple(name for name in classes if name not in known))

    @property
    def cutoffs(self) -> tuple[int, ...]:
        return self.k

    @property
    def score_units(self) -> ScoreUnits:
        return "log probability" if self.score_type == "logit" else self.score_type

    @classmethod
    def aligned(cls, tasks: Sequence[Task]) -> list[Task]:
        shared = tasks[0].widened(tasks[1:])
        limits.check_count("classes", len(shared.class_names), limits.CLASSES)
        return [shared] * len(tasks)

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

    def _read_outputs(self, checker: ColumnChecker) -> dict[str, Array]:
        outputs = super()._read_outputs(checker)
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

    def decisions(self, rows: Rows) -> Array:
        return self.predictions_of(rows)[:, 0].astype(np.intp, copy=False)

    def _summarise_complete(self, rows: Rows) -> Summary:
        summary, confidences = Summary(), rows.confidences
        if rows.scores is not None:
            summary, best, confidences = self._summarise_scores(rows, rows.scores)
        else:
            assert rows.predictions is not None
            best = rows.predictions[:, 0]
        if confidences is not None:
            summary |= _calibration(confidences, best == rows.labels, rows)
        if rows.predictions is not None:
            best = rows.predictions[:, 0]
            listed = _means(self._hits_in_lists(rows.predictions, rows.labels), rows.weights, rows.row_groups)
            summary |= TOP_K_HITS.of((summary.get(TOP_K_HITS) or {}) | listed)
        classes = (*self.label_classes, MISSING_CLASS) if self.missing_is_wrong else self.label_classes
        return summary | keys.CONFUSION.of(Confusion.of(classes, rows.labels, best, rows.weights, rows.row_groups))

    def _summarise_decisions(self, rows: Rows) -> Summary:
        return self._summarise_complete(rows).only(keys.CONFUSION)

    def _summarise_scores(self, rows: Rows, scores: Array) -> tuple[Summary, Array, Array | None]:
        """Returns the summary, each row's top class, and that class's probability."""
        by_class = np.empty(scores.shape[::-1])
        best, confidences = np.empty(rows.count, np.int16), np.empty(rows.count)

        def block_summary(block: slice) -> Summary:
            # With a row per class, work across the classes runs along whole rows of memory.
            view = np.array(scores[block].T, np.float64, order="C")
            labels, weights = rows.labels[block], pick(rows.weights, block)
            top = view.max(0)
            best[block] = _first_true(view == top)
            summary = TOP_K_HITS.of(_means(self._hits_in_scores(view, labels), weights, rows.row_groups))
            if self.score_type == "logit":
                view = _log_softmax(view, top, best[block])
            by_class[:, block] = view
            if self.score_type == "raw":
                return summary
            confidences[block] = np.exp(view.max(0)) if self.score_type == "logit" else top
            return summary | summarise_means(self, self._probabilities(view, labels), weights, rows.row_groups)

        pieces = rows.row_groups.blocks(rows.count, len(self.classes) // 2)
        summary = merge(in_parallel(block_summary, pieces, scores.size))
        labels = rows.labels.astype(np.int16)
        summary |= scoring.sketches_by_class(self.classes, by_class, lambda index: labels == index, rows)
        return summary, best, None if self.score_type == "raw" else confidences

    def _hits_in_scores(self, by_class: Array, labels: Array) -> dict[int, Array]:
        """Returns, by k, whether each label is among the k best scores. A tie at the cut-off counts by its chance."""
        if not self.k:
            return {}
        is_known = labels < len(by_class)
        of_label = by_class[labels * is_known, np.arange(len(labels))]
        ahead, tied = (by_class > of_label).sum(0, np.int16).astype(np.float64), (by_class == of_label).sum(0, np.int16)
        return {k: ((k - ahead) / tied).clip(0, 1) * is_known for k in self.k}

    def _hits_in_lists(self, predictions: Array, labels: Array) -> dict[int, Array]:
        """Returns whether each label is among the first k predictions, for each k up to the lists' length."""
        width = predictions.shape[1]
        cutoffs = {k for k in self.k if k <= width} | ({width} - {1})
        return {k: np.asarray((predictions[:, :k] == labels[:, None]).any(1)) for k in cutoffs}

    def _probabilities(self, by_class: Array, labels: Array) -> ClassProbabilities:
        are_logarithms = self.score_type == "logit"
        if self.other_labels:
            # The labels that this version does not know become one more class, to which it gave no chance.
            labels = np.minimum(labels, np.int32(len(by_class)))
            no_chance = np.log(SMALLEST_PROBABILITY) if are_logarithms else 0
            by_class = np.vstack([by_class, np.full(len(labels), no_chance)])
        return ClassProbabilities(by_class, labels, are_logarithms)

    def _scores_by_class(self, scores: Array) -> dict[str, Array]:
        return dict(zip(self.classes, self._in_score_units(scores), strict=True))

    def _in_score_units(self, scores: Array) -> Array:
        """Returns the scores as classes x rows, with logits turned into log probabilities."""
        if self.score_type != "logit":
            return scores.T
        by_class = np.empty(scores.shape[::-1])
        for block in blocks(len(scores), len(by_class)):
            view = np.array(scores[block].T, np.float64, order="C")
            by_class[:, block] = _log_softmax(view, view.max(0), scores[block].argmax(1))
        return by_class

    def row_terms(self, rows: Rows) -> RowTerms:
        terms, hits = super().row_terms(rows), {}
        if rows.scores is not None:
            # Hits that are all 0 or 1 get an exact test.
            chances = self._hits_in_scores(rows.scores.T, rows.labels)
            hits = {k: chance if (chance % 1).any() else chance > 0 for k, chance in chances.items()}
            if self.score_type != "raw":
                by_class = np.ascontiguousarray(self._in_score_units(rows.scores), np.float64)
                terms.means = mean_terms(self, self._probabilities(by_class, rows.labels), rows.weights)
        if rows.predictions is not None:
            hits |= self._hits_in_lists(rows.predictions, rows.labels)
        terms.means |= {f"accuracy@{k}": Terms(values, rows.weights) for k, values in hits.items()}
        return terms

    def _top_scores(self, rows: Rows, best: Array) -> Array | None:
        """Returns the score of each row's predicted class, if the rows have scores or confidences."""
        if rows.scores is not None:
            return np.asarray(self._in_score_units(rows.scores)[best, np.arange(rows.count)])
        if rows.confidences is not None and self.score_type == "logit":
            return np.asarray(np.log(np.maximum(rows.confidences, SMALLEST_PROBABILITY)))
        return rows.confidences

    def _summarise_for_drift(self, rows: Rows) -> Summary:
        summary = super()._summarise_for_drift(rows)
        rows = answered_rows(rows) if self.missing_is_wrong else rows
        if not rows.count or (top_scores := self._top_scores(rows, best := self.decisions(rows))) is None:
            return summary
        by_class: dict[str, dict[str, Sketch]] = {}
        for code, sketch in _sketches_by(2 * best + (best == rows.labels), top_scores, rows.weights):
            by_class.setdefault(self.classes[code // 2], {})["right" if code % 2 else "wrong"] = sketch
        return summary | keys.TOP_SCORES.of(by_class)

    def _summarise_predictions(self, rows: Rows) -> Summary:
        best = self.decisions(rows)
        summary = keys.PREDICTED_CLASSES.of(Confusion.of(self.classes, best, best, rows.weights))
        if (top_scores := self._top_scores(rows, best)) is None:
            return summary
        by_class = {self.classes[code]: sketch for code, sketch in _sketches_by(best, top_scores, rows.weights)}
        return summary | keys.OUTPUT_TOP_SCORES.of(by_class)

    def _predictions_in(self, recorded: Summary) -> Summary:
        summary = super()._predictions_in(recorded)
        if (top_scores := recorded.get(keys.TOP_SCORES)) is None:
            return summary
        by_class = {name: Sketch.merge(list(sides.values())) for name, sides in top_scores.items()}
        return summary | keys.OUTPUT_TOP_SCORES.of(by_class)

    def prediction_views(self, outputs: Summary) -> DriftViews:
        if predicted := outputs.get(keys.PREDICTED_CLASSES):
            yield "predicted classes", Classes(predicted)
        if top_scores := outputs.get(keys.OUTPUT_TOP_SCORES):
            yield "scores of the predicted class", Numbers(Sketch.merge(list(top_scores.values())), watches_tails=False)

    def label_views(self, recorded: Summary) -> DriftViews:
        yield "labels", Classes(recorded[keys.CONFUSION].label_totals())


def _means(by_cutoff: Mapping[int, Array], weights: Array | None, row_groups: RowGroups) -> dict[str, Moments]:
    return {str(k): Moments.of(np.asarray(hits, np.float64), weights, row_groups) for k, hits in by_cutoff.items()}


def _sketches_by(codes: Array, values: Array, weights: Array | None) -> Iterator[tuple[int, Sketch]]:
    return ((code, sketch_of(values.take(rows), pick(weights, rows))) for code, rows in rows_by_code(codes))


def _first_true(mask: Array) -> Array:
    """Does what `argmax(0)` does, several times faster."""
    countdown = np.arange(len(mask), 0, -1, dtype=np.int16)
    return np.asarray(len(mask) - (mask * countdown[:, None]).max(0))


def _log_softmax(logits: Array, top: Array, best: Array) -> Array:
    """Uses log1p, so that confident rows keep their order where their probabilities would all round to 1."""
    shifted: Array = logits - top
    others = np.exp(shifted)
    others[best, np.arange(len(best))] = 0
    # NumPy would add up a lone row in another order, and its rounding would break ties with other batches.
    shifted -= np.log1p(others.sum(0) if len(best) > 1 else others.cumsum()[-1])
    return shifted


def _calibration(confidences: Array, right: Array, rows: Rows) -> Summary:
    sides = scoring.sorted_sides(confidences, right, rows)
    bins = merge([scoring.calibration_bins(side, bool(outcome)) for outcome, side in enumerate(sides)])
    return bins | keys.CONFIDENCES.of(scoring.sketches_of(sides))
