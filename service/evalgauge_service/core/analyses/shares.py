"""The shares, none negative and summing to 1, at which a blend's loss is lowest."""

import numpy as np

from ..arrays import Array, dot
from ..tasks.scoring import SMALLEST_PROBABILITY, log_losses

_MOST_ROUNDS = 200
_CONVERGED = 1e-8
_SAMPLE = 10_000
# Shares of the rows, tried in turn.
_IN_DOUBT = (0.04, 0.2)


def best_shares(terms: Array, weights: Array, loss: str) -> Array:
    """`terms` are by candidate, row and class."""
    weights, terms = weights.repeat(terms.shape[2]), terms.reshape(len(terms), -1)
    if loss == "mae":
        return _least_absolute(terms, weights)
    return _descend(terms, weights, loss) if loss == "log_loss" else _least_squares(terms, weights)


def _least_absolute(errors: Array, weights: Array) -> Array:
    """Rows whose errors keep their sign count as their sum does, so only those in doubt need be kept apart.

    A sample tells which they are (Portnoy and Koenker, 1997). Pooling can only lower the loss, so shares that are best
    for the pooled rows, and have the same loss on the real ones, are best for those too.
    """
    counted = weights.nonzero()[0]
    if len(counted) < 4 * _SAMPLE:
        return _descend(errors, weights, "mae")
    sample = np.random.default_rng(0).choice(counted, _SAMPLE)
    shares, spreads = _descend(errors.take(sample, 1), weights.take(sample), "mae"), np.ptp(errors, axis=0)
    blended = shares @ errors
    for share in _IN_DOUBT:
        # How far the shares must move for each row's sign to change. For 0 / 0 it never does.
        margins = np.fmin(np.abs(blended) / spreads, np.inf)
        in_doubt = margins < np.quantile(margins.take(sample), share, method="lower")
        in_doubt |= margins == 0
        kept, sure = (in_doubt & (weights > 0)).nonzero()[0], weights * ~in_doubt
        sides = [side for side in (sure * (blended > 0), sure * (blended <= 0)) if side.any()]
        pooled = np.column_stack([errors.take(kept, 1), *(errors @ side / side.sum() for side in sides)])
        pooled_weights = np.append(weights.take(kept), [side.sum() for side in sides])
        shares = _descend(pooled, pooled_weights, "mae", _CONVERGED / 100)  # Its rounds are cheap.
        blended = shares @ errors
        if dot(np.abs(blended), weights) <= (1 + _CONVERGED) * dot(np.abs(shares @ pooled), pooled_weights):
            return shares
    return _descend(errors, weights, "mae")


def _descend(terms: Array, weights: Array, loss: str, converged: float = _CONVERGED) -> Array:
    """Absolute error and log loss are minimised as a series of least-squares problems."""

    def total(shares: Array) -> float:
        return float((np.abs if loss == "mae" else log_losses)(shares @ terms) @ weights)

    shares = np.full(len(terms), 1 / len(terms))
    lowest = total(shares)
    for _ in range(_MOST_ROUNDS if lowest else 0):
        if loss == "mae":
            tiny = 1e-6 * lowest / weights.sum()
            target = _least_squares(terms, weights / np.maximum(np.abs(shares @ terms), tiny))
        else:
            target = _least_squares(terms / np.maximum(shares @ terms, SMALLEST_PROBABILITY) - 2, weights)
        steps = (shares + (target - shares) / 2**halvings for halvings in range(12))
        better = next(((value, step) for step in steps if (value := total(step)) < lowest), None)
        if better is None:
            break
        gain, (lowest, shares) = lowest - better[0], better
        if gain <= converged * lowest or not lowest:
            break
    return shares


def _least_squares(errors: Array, weights: Array) -> Array:
    """An active-set search for non-negative least squares, with the sum as one more term and scaled back to 1."""
    gram = (errors * weights) @ errors.T
    sizes = np.sqrt(gram.diagonal())
    if not sizes.all():
        return np.asarray(np.eye(len(gram))[sizes.argmin()])
    # On a common scale, so that one wild forecast does not drown the others.
    pull = sizes.min() / sizes
    gram = gram / np.outer(sizes, sizes) + np.outer(pull, pull)
    shares, free = np.zeros(len(gram)), np.zeros(len(gram), bool)
    for _ in range(10 * len(gram)):
        slopes = np.where(free, 0, pull - gram @ shares)
        if slopes.max() <= 1e-12:
            break
        free[slopes.argmax()] = True
        while True:
            target = np.zeros(len(gram))
            target[free] = np.linalg.lstsq(gram[np.ix_(free, free)], pull[free], rcond=None)[0]
            if target.min() >= 0:
                break
            room = np.where(target < 0, shares / (shares - target), np.inf)
            shares += room.min() * (target - shares)
            free[room.argmin()] = False
        shares = target
    return np.asarray(shares * pull / (shares @ pull))
