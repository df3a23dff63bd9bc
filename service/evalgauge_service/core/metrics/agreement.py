"""How often, and how far beyond chance, the predicted class is the label."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Real, dot
from ..estimates import Estimate, Undefined, proportion, wilson, wilson_with_surprises
from ..parts.moments import Moments
from ..readings.counts import FN, FP, TN, TP
from ..readings.reading import Reading, remembered
from .registry import MULTICLASS, MULTILABEL, ONE_CLASS_PER_ROW, metric


def share_of_rows(moments: Moments, z: float) -> Estimate:
    """The mean of something from 0 to 1."""
    plain, squared = moments
    share = plain.mean
    if plain.squares < plain.weight * (share * (1 - share) * (1 - 1e-9) - 1e-15):
        return wilson(share, moments.variance_of_mean(), moments.effective_rows, z)
    # Only values that are all 0 or 1 spread so far.
    sides = np.clip([[share, squared.mean], [1 - share, 1 - squared.mean]], 0, 1) * [plain.weight, squared.weight]
    hits, misses = ((*side, squared.weight / plain.weight) for side in sides)
    return proportion(hits, misses, z)


@metric("accuracy", ONE_CLASS_PER_ROW, "Share of rows whose predicted class is the label.")
def accuracy(reading: Reading) -> Estimate:
    counts, row_weight = reading.counts, reading.weight / reading.effective_rows
    right, wrong = ((counts.weights[outcome].sum(), counts.squared[outcome].sum(), row_weight) for outcome in (TP, FN))
    return proportion(right, wrong, reading.z)


@metric("accuracy", MULTILABEL, "Share of rows with every class right.")
def exact_match(reading: Reading) -> Estimate:
    return share_of_rows(reading.part("row_right"), reading.z)


@metric("hamming_loss", MULTILABEL, "Share of row and class pairs that are wrong.", "lower")
def hamming_loss(reading: Reading) -> Estimate:
    return share_of_rows(reading.part("hamming_loss"), reading.z)


@metric("accuracy@k", MULTICLASS, "Share of rows whose label is among the k best classes.")
def top_k_accuracy(reading: Reading, k: int) -> Estimate:
    if str(k) in reading.summary.get("accuracy", ()):
        return share_of_rows(reading.summary["accuracy"][str(k)], reading.z)
    raise Undefined(f"it needs scores, or {k} predictions per row")


class _Chance(NamedTuple):
    """The terms that MCC and kappa share, in shares of the total weight."""

    outcomes: Array
    excess: Real  # agreement beyond what independent labels and predictions would have
    # The cells of the confusion matrix, and after them a mistake and a hit for each class, which might yet come.
    labels: Array
    predictions: Array
    by_cell: Array  # the derivative of `excess`


@remembered
def _chance(reading: Reading) -> _Chance:
    outcomes = reading.counts.weights / reading.weight
    assert reading.counts.confusion is not None
    _, labels, predictions, _ = reading.counts.confusion
    labelled, predicted = outcomes[TP] + outcomes[FN], outcomes[TP] + outcomes[FP]
    classes = np.arange(len(labelled))
    labels, predictions = (
        np.concatenate([labels, classes, classes]),
        np.concatenate([predictions, classes - 1, classes]),
    )
    by_cell = (labels == predictions) + outcomes[TP].sum() - predicted[labels] - labelled[predictions]
    excess = np.float64(dot(outcomes[TP], outcomes[TN]) - dot(outcomes[FP], outcomes[FN]))
    return _Chance(outcomes, excess, labels, predictions, by_cell)


def _correlation(reading: Reading, value: Real, by_cell: Array) -> Estimate:
    counts = reading.counts
    assert counts.confusion is not None
    # Halved, to go with a value from 0 to 1.
    classes = len(reading.classes)
    by_cell = by_cell / (2 * reading.weight)
    seen, unseen = by_cell[: -2 * classes], by_cell[-2 * classes :]
    variance = dot(counts.confusion.sums[1], seen * seen)
    steps = (unseen.reshape(2, -1) * counts.row_weights[FN]).ravel()
    share = wilson_with_surprises((1 + value) / 2, variance, steps, 1 / classes, reading.effective_rows, reading.z)
    return share.scaled(2, -1)


@metric("mcc", ONE_CLASS_PER_ROW, "Matthews correlation of labels and predictions, from -1 to 1.")
def mcc(reading: Reading) -> Estimate:
    (tp, fp, fn, tn), excess, labels, predictions, by_cell = _chance(reading)
    label_spread, prediction_spread = dot(tp + fn, fp + tn), dot(tp + fp, fn + tn)
    if not (label_spread and prediction_spread):
        raise Undefined(f"every {'prediction' if label_spread else 'label'} is the same class")
    scale = np.sqrt(label_spread) * np.sqrt(prediction_spread)
    by_spreads = (fp + tn)[labels] / label_spread + (fn + tn)[predictions] / prediction_spread
    return _correlation(reading, excess / scale, (by_cell - excess * by_spreads) / scale)


@metric("kappa", ONE_CLASS_PER_ROW, "Cohen's kappa: agreement beyond chance, at most 1.")
def kappa(reading: Reading) -> Estimate:
    (tp, fp, fn, tn), excess, labels, predictions, by_cell = _chance(reading)
    room = dot(tp + fn, fn + tn)
    if not room:
        raise Undefined("every label and prediction is the same class")
    by_room = (fn + tn)[labels] + (fp + tn)[predictions]
    return _correlation(reading, excess / room, (by_cell - excess / room * by_room) / room)
