"""How much worse a slice can score than the rest only because its labels are spread differently.

Each function gives an array, with an entry for each slice.
"""

from statistics import NormalDist

import numpy as np

from ...metrics.context import MetricContext, SliceContexts
from ...numeric.arrays import Array, Numeric, sum_of_others
from ...summary.keys import CALIBRATION, SCORED_ROWS
from ...warnings.skill import large_calibration_error
from ..thresholds import threshold_in_use
from .estimates import Peers, by_slice, label_weights, outcomes_of

# With true probabilities, the classes are less far apart where they are nearer balance. These shares of the distance
# cover that for logits with a standard deviation of up to 3: the first for any slice, the second per unit of log odds.
_SLACK, _SLACK_PER_LOG_ODDS = 0.05, 0.04
# A unit of log odds in the base rate moves a fixed threshold's criterion by 1 / d', and a usable d' is over a third.
_MOST_PULL = 3
_NORMAL = NormalDist()


def least_auc(contexts: SliceContexts, rest: Array, peers: Peers) -> Array:
    """Returns the lowest roc_auc that a slice's base rate explains. The classes' distance is its normal quantile."""
    pairs = zip(rest.clip(max=1 - 1e-6).tolist(), (1 - _slack(contexts, peers)).tolist(), strict=True)
    return np.array([_NORMAL.cdf(_NORMAL.inv_cdf(auc) * kept) if auc > 0.5 else auc for auc, kept in pairs])


def _slack(contexts: SliceContexts, peers: Peers) -> Array:
    positives, negatives = label_weights(contexts)
    log_odds = np.abs(np.log(positives / negatives))
    is_known = np.isfinite(log_odds)
    imbalance = log_odds.sum(0, where=is_known) / is_known.sum(0)
    return np.asarray(np.minimum(_SLACK + _SLACK_PER_LOG_ODDS * np.abs(imbalance - peers.mean(imbalance)), 1))


def most_errors(contexts: SliceContexts, rest_errors: Array) -> Array:
    """Returns the error rate that a slice's labels explain, by holding harder classes or being harder to guess."""
    tp, fp, fn, tn = outcomes_of(contexts)
    positives, negatives = tp + fn, fp + tn
    weights = positives[0] + negatives[0]

    def at_the_rests_rate(mistakes: Array, rows: Array) -> Array:
        return np.asarray(np.nansum(rows * (sum_of_others(mistakes.T) / sum_of_others(rows.T)).T, 0))

    if not contexts.task.has_one_class_per_row:
        expected = (at_the_rests_rate(fn, positives) + at_the_rests_rate(fp, negatives)) / len(tp)
        constant_errors = np.minimum(positives, negatives).mean(0) / weights
    else:
        expected, constant_errors = at_the_rests_rate(fn, positives), negatives.min(0) / weights
    # Where a constant guess makes more mistakes, so does a model with true probabilities, at most in proportion.
    ratios = np.nan_to_num(constant_errors / Peers(weights).mean(constant_errors), nan=1, posinf=1)
    return np.asarray(np.maximum(rest_errors * np.maximum(ratios, 1), expected / weights).clip(max=1))


def explains_decisions(contexts: SliceContexts, peers: Peers) -> Array:
    """Whether each slice's binary decisions differ from the rest's only as they should."""
    return _has_true_probabilities(contexts) | _follows_base_rate(contexts, peers)


def _follows_base_rate(contexts: SliceContexts, peers: Peers) -> Array:
    """Whether a slice's decisions lie elsewhere on the same ROC curve, where its base rate would put them.

    A fixed threshold flags fewer rows of both classes where positives are rarer. In the terms of signal detection,
    the criterion moves and the sensitivity index d' stays.
    """

    def effective_outcomes(context: MetricContext) -> list[Numeric]:
        counts = context.counts
        return list(counts.weights[:, 1] / counts.row_weights[:, 1] + 0.5)

    tp, fp, fn, tn = by_slice(contexts, effective_outcomes, 4)
    rows = np.array([tp + fn, fp + tn])
    rates = np.array([tp, fp]) / rows
    found, flagged = quantiles = _normal_quantiles(rates)
    positives, negatives = (side[1] for side in label_weights(contexts))
    peers = Peers(np.where(positives * negatives > 0, peers.weights, 0))

    criterion, log_odds = (found + flagged) / 2, np.log(positives / negatives)
    moved, base_rate_moved = criterion - peers.mean(criterion), log_odds - peers.mean(log_odds)
    has_followed = (moved * base_rate_moved > 0) & (np.abs(moved) < _MOST_PULL * np.abs(base_rate_moved))

    distance, variance = found - flagged, np.sum(rates * (1 - rates) / rows * 2 * np.pi * np.exp(quantiles**2), 0)
    # A slice that flags next to nothing has a wild d', so each counts by its precision.
    precise = Peers(np.where(peers.weights > 0, 1 / variance, 0))
    std_error = np.sqrt(variance + 1 / precise.total(precise.weights))
    least = precise.mean(distance) * (1 - _slack(contexts, precise)) - 2 * std_error
    return np.asarray(has_followed & (distance > least))


def _normal_quantiles(shares: Array) -> Array:
    return np.reshape(list(map(_NORMAL.inv_cdf, shares.clip(1e-12, 1 - 1e-12).ravel().tolist())), shares.shape)


def _has_true_probabilities(contexts: SliceContexts) -> Array:
    """Whether a slice's decisions are a threshold on sound probabilities. Only its ranking can then be weak."""

    def is_sound(context: MetricContext) -> list[Numeric]:
        if CALIBRATION not in context.summary:
            return [False]
        has_every_score = context.summary.count(SCORED_ROWS) == context.rows
        return [has_every_score & np.isfinite(threshold_in_use(context)) & (large_calibration_error(context) == 0)]

    return np.asarray(by_slice(contexts, is_sound, 1)[0] == 1)
