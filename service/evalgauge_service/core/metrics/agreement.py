"""How often, and how far beyond chance, the predicted class is the label."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Real, dot
from ..estimates import Estimate, Undefined, wilson
from ..parts.moments import Moments
from ..readings.counts import FN, FP, TN, TP
from ..readings.reading import Reading, remembered
from .registry import MULTICLASS, MULTILABEL, ONE_CLASS_PER_ROW, metric


def share_of_rows(moments: Moments, z: float) -> Estimate:
    """The mean of something from 0 to 1."""
    return wilson(moments.mean, moments.variance_of_mean(), moments.effective_rows, z)


@metric("accuracy", ONE_CLASS_PER_ROW, "Share of rows whose predicted class is the label.")
def accuracy(reading: Reading) -> Estimate:
    right, wrong = reading.counts.weights[[TP, FN]].sum(1)
    squared_right, squared_wrong = reading.counts.squared[[TP, FN]].sum(1)
    share = right / (right + wrong)
    variance = (squared_right * (1 - share) ** 2 + squared_wrong * share**2) / (right + wrong) ** 2
    return wilson(share, variance, reading.effective_rows, reading.z)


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
    by_cell: Array  # its derivative


@remembered
def _chance(reading: Reading) -> _Chance:
    outcomes = reading.counts.weights / reading.weight
    assert reading.counts.confusion is not None
    _, labels, predictions, _ = reading.counts.confusion
    labelled, predicted = outcomes[TP] + outcomes[FN], outcomes[TP] + outcomes[FP]
    by_cell = (labels == predictions) + outcomes[TP].sum() - predicted[labels] - labelled[predictions]
    return _Chance(outcomes, np.float64(dot(outcomes[TP], outcomes[TN]) - dot(outcomes[FP], outcomes[FN])), by_cell)


def _correlation(reading: Reading, value: Real, by_cell: Array) -> Estimate:
    assert reading.counts.confusion is not None
    variance = dot(reading.counts.confusion.sums[1], by_cell * by_cell) / reading.weight**2
    rows = reading.counts.effective_support
    return wilson((1 + value) / 2, variance / 4, 2 * (rows.sum() - rows.max()), reading.z).scaled(2, -1)


@metric("mcc", ONE_CLASS_PER_ROW, "Matthews correlation of labels and predictions, from -1 to 1.")
def mcc(reading: Reading) -> Estimate:
    (tp, fp, fn, tn), excess, by_cell = _chance(reading)
    label_spread, prediction_spread = dot(tp + fn, fp + tn), dot(tp + fp, fn + tn)
    if not (label_spread and prediction_spread):
        raise Undefined(f"every {'prediction' if label_spread else 'label'} is the same class")
    assert reading.counts.confusion is not None
    _, labels, predictions, _ = reading.counts.confusion
    scale = np.sqrt(label_spread) * np.sqrt(prediction_spread)
    by_spreads = (fp + tn)[labels] / label_spread + (fn + tn)[predictions] / prediction_spread
    return _correlation(reading, excess / scale, (by_cell - excess * by_spreads) / scale)


@metric("kappa", ONE_CLASS_PER_ROW, "Cohen's kappa: agreement beyond chance, at most 1.")
def kappa(reading: Reading) -> Estimate:
    (tp, fp, fn, tn), excess, by_cell = _chance(reading)
    room = dot(tp + fn, fn + tn)
    if not room:
        raise Undefined("every label and prediction is the same class")
    assert reading.counts.confusion is not None
    _, labels, predictions, _ = reading.counts.confusion
    by_room = (fn + tn)[labels] + (fp + tn)[predictions]
    return _correlation(reading, excess / room, (by_cell - excess / room * by_room) / room)
