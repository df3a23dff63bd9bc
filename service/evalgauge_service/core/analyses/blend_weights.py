"""Finds the blend weights, none negative and summing to 1, at which a blend's loss is lowest.

Here `blend` is those weights, one for each candidate, and `weights` are the rows'.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..metrics.probabilities import log_losses
from ..metrics.score_units import SMALLEST_PROBABILITY
from ..numeric.arrays import Array, Numeric, blocks, dot, dots, in_parallel, sum_of_others
from ..numeric.row_groups import ALL_ROWS

_MOST_ROUNDS = 200
_CONVERGED = 1e-8
_SAMPLE = 10_000
# These shares of the rows are tried in turn as those in doubt.
_IN_DOUBT = (0.04, 0.2)


def best_blend_weights(terms: Array, weights: Array, loss: str, folds: Sequence[slice]) -> tuple[Array, list[Array]]:
    """Returns the best blend on all the rows, and without each fold. `terms` is candidates x rows x classes."""
    classes = terms.shape[2]
    weights, terms = weights.repeat(classes) if classes > 1 else weights, terms.reshape(len(terms), -1)
    folds = [slice(fold.start * classes, fold.stop * classes) for fold in folds]
    if loss not in ("mae", "log_loss"):
        grams = np.array([_summed(_weighted_products, terms[:, fold], weights[fold]) for fold in folds])
        return _least_squares(grams.sum(0)), list(map(_least_squares, sum_of_others(grams)))

    def without(fold: slice) -> Array:
        others = weights.copy()
        others[fold] = 0
        return others

    if loss == "mae":
        return _least_absolute(terms, weights), [_least_absolute(terms, without(fold)) for fold in folds]
    # A start near the answer saves rounds, and does not change it.
    start, step = None, len(weights) // _SAMPLE
    if step > 4:
        # No candidate starts at 0: on a row outside the sample, it may be the only one that gave the label a chance.
        start = 0.99 * _descend(terms[:, ::step], weights[::step], loss) + 0.01 / len(terms)
    blend = _descend(terms, weights, loss, start)
    return blend, [_descend(terms, without(fold), loss, blend) for fold in folds]


def _least_absolute(errors: Array, weights: Array) -> Array:
    """Minimises absolute error. Rows whose errors keep their sign are pooled, and only those in doubt are kept apart.

    A sample tells which they are (Portnoy and Koenker, 1997). Pooling can only lower the loss, so a blend that is best
    for the pooled rows, and has the same loss on the real ones, is best for those too.
    """
    counted = weights.nonzero()[0]
    if len(counted) < 4 * _SAMPLE:
        return _descend(errors, weights, "mae")
    sample = np.random.default_rng(0).choice(counted, _SAMPLE)
    blend, spreads = _descend(errors.take(sample, 1), weights.take(sample), "mae"), np.ptp(errors, axis=0)
    blended = _blended(blend, errors)
    for share in _IN_DOUBT:
        # A margin is how far the blend must move for a row's sign to change. For 0 / 0 it never does.
        margins = np.fmin(np.abs(blended) / spreads, np.inf)
        in_doubt = margins < np.quantile(margins.take(sample), share, method="lower")
        in_doubt |= margins == 0
        kept, sure = (in_doubt & (weights > 0)).nonzero()[0], weights * ~in_doubt
        sides = [side for side in (sure * (blended > 0), sure * (blended <= 0)) if side.any()]
        pooled = np.column_stack([errors.take(kept, 1), *(dots(errors, side) / side.sum() for side in sides)])
        pooled_weights = np.append(weights.take(kept), [side.sum() for side in sides])
        blend = _descend(pooled, pooled_weights, "mae", converged=_CONVERGED / 100)  # Its rounds are cheap.
        blended = _blended(blend, errors)
        if dot(np.abs(blended), weights) <= (1 + _CONVERGED) * dot(np.abs(blend @ pooled), pooled_weights):
            return blend
    return _descend(errors, weights, "mae")


def _descend(
    terms: Array, weights: Array, loss: str, start: Array | None = None, converged: float = _CONVERGED
) -> Array:
    """Minimises absolute error or log loss by iteratively reweighted least squares."""

    def block_loss(blend: Array, block_terms: Array, weights: Array) -> float:
        blended = _blended(blend, block_terms)
        return dot(np.abs(blended) if loss == "mae" else log_losses(blended), weights)

    def total(blend: Array) -> float:
        return float(_summed(partial(block_loss, blend), terms, weights))

    def gram(block_terms: Array, weights: Array) -> Numeric:
        blended = _blended(blend, block_terms)
        if loss == "mae":
            return _weighted_products(block_terms, weights / np.maximum(np.abs(blended), tiny * lowest))
        ratios = block_terms / np.maximum(blended, SMALLEST_PROBABILITY, out=blended)
        ratios -= 2
        return _weighted_products(ratios, weights)

    blend = np.full(len(terms), 1 / len(terms)) if start is None else start
    lowest, tiny = total(blend), 1e-6 / weights.sum()
    for _ in range(_MOST_ROUNDS if lowest else 0):
        target = _least_squares(_summed(gram, terms, weights))
        steps = (blend + (target - blend) / 2**halvings for halvings in range(12))
        better = next(((value, step) for step in steps if (value := total(step)) < lowest), None)
        if better is None:
            break
        gain, (lowest, blend) = lowest - better[0], better
        if gain <= converged * lowest or not lowest:
            break
    return blend


def _blended(blend: Array, terms: Array) -> Array:
    return np.asarray(np.einsum("k,kn->n", blend, terms))


def _summed(work: Callable[[Array, Array], Numeric], terms: Array, weights: Array) -> Numeric:
    pieces = blocks(len(weights), len(terms))
    return sum(in_parallel(lambda block: work(terms[:, block], weights[block]), pieces, terms.size))


def _weighted_products(terms: Array, weights: Array) -> Numeric:
    return ALL_ROWS.products(terms * weights, terms)


def _least_squares(gram: Array) -> Array:
    """Solves non-negative least squares by an active-set search, with the sum as one more term, and scales to 1.

    `gram` has the weighted products of the candidates' errors.
    """
    sizes = np.sqrt(gram.diagonal())
    if not sizes.all():
        return np.asarray(np.eye(len(gram))[sizes.argmin()])
    # The errors are put on a common scale, so that one wild forecast does not drown the others.
    pull = sizes.min() / sizes
    gram = gram / np.outer(sizes, sizes) + np.outer(pull, pull)
    blend, free = np.zeros(len(gram)), np.zeros(len(gram), bool)
    if (of_all := np.linalg.lstsq(gram, pull, rcond=None)[0]).min() > 0:
        blend, free = of_all, ~free
    for _ in range(10 * len(gram)):
        slopes = np.where(free, 0, pull - gram @ blend)
        if slopes.max() <= 1e-12:
            break
        free[slopes.argmax()] = True
        while True:
            target = np.zeros(len(gram))
            target[free] = np.linalg.lstsq(gram[np.ix_(free, free)], pull[free], rcond=None)[0]
            if target.min() >= 0:
                break
            room = np.where(target < 0, blend / (blend - target), np.inf)
            blend += room.min() * (target - blend)
            free[room.argmin()] = False
        blend = target
    return np.asarray(blend * pull / (blend @ pull))
