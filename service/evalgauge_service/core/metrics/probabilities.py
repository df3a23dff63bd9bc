"""The losses of probabilities."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..caching import cached_property
from ..numeric.arrays import Array, Numeric, if_else, sigmoid
from ..numeric.intervals import Estimate, wilson
from ..summary.keys import CALIBRATION, scored_rows
from ..summary.moments import Moments
from ..summary.summary import Summary
from .means import row_mean
from .registry import BINARY, MULTICLASS, NOT_NEGATIVE, ONE_CLASS_PER_ROW
from .score_units import SMALLEST_PROBABILITY

NO_PROBABILITIES = "it needs probabilities or logits"
_WORST_MULTICLASS_BRIER = 2.02  # A row may sum to a little over 1.


@dataclass
class BinaryProbabilities:
    """A block of a binary task's rows, as its row means take it."""

    scores: Array
    labels: Array | np.bool_  # A block whose rows all have one label gives just that one.
    are_logits: bool

    @cached_property
    def probabilities(self) -> Array:
        return sigmoid(self.scores) if self.are_logits else self.scores

    @cached_property
    def squared_errors(self) -> Array:
        errors: Array = self.probabilities - self.labels
        return np.square(errors, out=errors)

    def log_losses(self) -> Array:
        if self.are_logits:
            odds_against = if_else(self.labels, -self.scores, self.scores)
            return np.asarray(np.log1p(np.exp(-np.abs(odds_against))) + np.maximum(odds_against, 0))
        likelihoods = 1 - self.scores
        np.copyto(likelihoods, self.scores, where=self.labels)
        return log_losses(likelihoods, out=likelihoods)


@dataclass
class ClassProbabilities:
    """A block of a multiclass task's rows, as its row means take it."""

    scores: Array  # classes x rows: probabilities, or their logarithms
    labels: Array
    are_logarithms: bool

    @property
    def label_cells(self) -> tuple[Array, Array]:
        return self.labels, np.arange(len(self.labels))

    def probabilities(self) -> Array:
        """Returns a new array, which the caller may overwrite."""
        return np.asarray(np.exp(self.scores)) if self.are_logarithms else self.scores.copy()

    def log_losses(self) -> Array:
        of_labels = self.scores[self.label_cells]
        return -of_labels if self.are_logarithms else log_losses(of_labels)


def log_losses(likelihoods: Array, out: Array | None = None) -> Array:
    """Returns the negative logarithm of the probability that each row gave to its label."""
    losses: Array = likelihoods.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY, out=out)
    return np.negative(np.log(losses, out=losses), out=losses)


def _rows_with_probabilities(summary: Summary) -> Numeric:
    """Counts the scored rows, unless their scores are raw. A task with raw scores keeps no calibration bins."""
    return scored_rows(summary) if CALIBRATION in summary else 0


def _brier_interval(moments: Moments, z: float, worst: float = 1) -> Estimate:
    share = wilson(moments.mean / worst, moments.variance_of_mean() / worst**2, moments.effective_rows, z)
    return share.scaled(worst, 0)


probability_mean = partial(row_mean, undefined=NO_PROBABILITIES, covers=_rows_with_probabilities)


@probability_mean(
    "log_loss", ONE_CLASS_PER_ROW, "Mean negative log of the probability given to the label.", "lower", NOT_NEGATIVE
)
def log_loss(rows: BinaryProbabilities | ClassProbabilities) -> Array:
    return rows.log_losses()


@probability_mean("brier", BINARY, "Mean squared error of the probabilities.", "lower", interval=_brier_interval)
def binary_brier(rows: BinaryProbabilities) -> Array:
    return rows.squared_errors


@probability_mean(
    "brier",
    MULTICLASS,
    "Mean squared error of the probabilities, summed over classes.",
    "lower",
    (0, _WORST_MULTICLASS_BRIER),
    interval=partial(_brier_interval, worst=_WORST_MULTICLASS_BRIER),
)
def multiclass_brier(rows: ClassProbabilities) -> Array:
    errors = rows.probabilities()
    errors[rows.label_cells] -= 1
    return np.asarray(np.einsum("ij,ij->j", errors, errors))
