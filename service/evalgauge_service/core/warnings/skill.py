"""Warnings that the model is useless, backwards or consistently off."""

from typing import NamedTuple

import numpy as np

from ..metrics import ratios
from ..metrics.calibration import LARGE_ERROR, large_error, over_equal_counts, over_equal_widths
from ..metrics.context import MetricContext, remembered
from ..metrics.registry import CLASSIFICATION, ONE_CLASS_PER_ROW, REGRESSION, measure
from ..numeric.arrays import Numeric, at_least, at_most, if_else
from ..numeric.intervals import Estimate, symmetric
from ..summary.keys import CALIBRATION, SCORES, has_decisions
from .evidence import too_few
from .registry import Finding, Findings, warning

_LARGE_BIAS = 0.25
_CLEARLY_INVERTED = 0.45
# Scores rank well from the first roc_auc on. They are useless only if the rows rule out the second.
RANKS_WELL, _USEFUL = 0.55, 0.6
_BELOW_CHANCE = 0.05


class Skill(NamedTuple):
    """A metric, and what a constant guess would get on it."""

    name: str
    estimate: Estimate
    baseline: Numeric

    @property
    def is_beaten(self) -> Numeric:
        return self.estimate.value <= self.baseline + 1e-12

    @property
    def may_be_beaten(self) -> Numeric:
        return self.estimate.low <= self.baseline


@remembered
def skill_of(context: MetricContext) -> Skill:
    """Returns the skill of a classifier's decisions, or of its scores if it made none."""
    if not has_decisions(context.summary):
        return Skill("roc_auc", measure(context, "roc_auc"), 0.5)
    if not context.task.has_one_class_per_row:
        return Skill("balanced_accuracy", _multilabel_balanced_accuracy(context), 0.5)
    present = (context.counts.support > 0).sum(0)
    return Skill("balanced_accuracy", measure(context, "balanced_accuracy"), if_else(present > 1, 1 / present, np.nan))


def ranks_well(context: MetricContext) -> Numeric:
    auc = _cautious_auc(context)
    return np.logical_and(auc.value >= RANKS_WELL, auc.low > 0.5)


@remembered
def _cautious_auc(context: MetricContext) -> Estimate:
    """Widens roc_auc's interval to what random scores would need. A few positives with one score show no variance."""
    auc = measure(context, "roc_auc")
    if SCORES not in context.summary:
        return auc
    rows = np.reshape(context.areas.sides.fewer_rows, (-1, *context.shape))
    margin = context.z * np.sqrt((1 / (12 * rows)).sum(0, where=rows > 0)) / (rows > 0).sum(0)
    return auc._replace(low=at_most(auc.low, auc.value - margin), high=at_least(auc.high, auc.value + margin))


@warning(
    "NO_BETTER_THAN_BASELINE",
    CLASSIFICATION,
    "balanced_accuracy, or r2, is no higher than a constant guess would get (critical), or with enough rows its "
    f"interval still includes that (warning). A model with scores must also fail to rank: roc_auc is near 0.5, and its "
    f"interval is under {_USEFUL}.",
)
def classifier_no_better_than_baseline(context: MetricContext) -> Findings:
    skill = skill_of(context)
    are_useless = skill.is_beaten | skill.may_be_beaten
    if np.count_nonzero(are_useless):
        # No threshold on scores that rank well decides clearly worse than chance.
        is_below_chance = skill.estimate.high < skill.baseline * (1 - _BELOW_CHANCE)
        are_useless &= np.logical_not(_may_rank_well(context)) | is_below_chance
    return _no_better(context, skill, are_useless)


@warning("NO_BETTER_THAN_BASELINE", REGRESSION)
def regression_no_better_than_baseline(context: MetricContext) -> Findings:
    skill = Skill("r2", measure(context, "r2"), 0.0)
    return _no_better(context, skill, skill.is_beaten | skill.may_be_beaten)


def _no_better(context: MetricContext, skill: Skill, are_useless: Numeric) -> Findings:
    name, columns = skill.name, (skill.is_beaten, skill.estimate.value, skill.baseline)
    for position, beaten, value, baseline in context.where(are_useless, *columns):
        if beaten or position not in too_few(context):
            message = (
                f"{name} is {value:.3g}, {'no' if beaten else 'not clearly'} better than the {baseline:.3g} of a "
                "constant guess. Check that predictions and labels are paired rightly; if so, retrain."
            )
            yield position, Finding("critical" if beaten else "warning", message, {name: value, "baseline": baseline})


def _may_rank_well(context: MetricContext) -> Numeric:
    """Whether the scores may be useful. With a few positives there is no telling, unless all scores are the same."""
    auc = _cautious_auc(context)
    return ranks_well(context) | ((auc.high >= _USEFUL) & (auc.value != 0.5))


def _multilabel_balanced_accuracy(context: MetricContext) -> Estimate:
    recall, specificity = ratios.recall(context), ratios.specificity(context)
    defined = ~np.isnan(recall.value + specificity.value)
    terms = 2 * defined.sum(0)
    value = (recall.value + specificity.value).sum(0, where=defined) / terms
    variance = (recall.std_error**2 + specificity.std_error**2).sum(0, where=defined) / terms**2
    return symmetric(value, variance, context.z)


@warning("INVERTED_SCORES", CLASSIFICATION, f"roc_auc is under {_CLEARLY_INVERTED} and its interval is under 0.5.")
def inverted_scores(context: MetricContext) -> Findings:
    auc, binary = _cautious_auc(context), context.task.positive_class is not None
    cause = "are those of the positive class" if binary else "are in the order of the classes, and higher is likelier"
    for position, value in context.where(
        (auc.value < _CLEARLY_INVERTED) & (auc.high + auc.error_bound < 0.5), auc.value
    ):
        message = f"roc_auc is {value:.3f}, clearly worse than chance. Check that the scores {cause}."
        yield position, Finding("critical", message, {"roc_auc": value})


@warning(
    "MISCALIBRATED",
    ONE_CLASS_PER_ROW,
    f"The calibration error is at least {LARGE_ERROR}, or if less, a fifth of the share of labels outside the "
    "commonest class; its interval is above half of that; and chance cannot explain it.",
)
def miscalibrated(context: MetricContext) -> Findings:
    errors = large_calibration_error(context)
    for position, error in context.where(errors > 0, at_least(errors, measure(context, "calibration_error").value)):
        message = (
            f"Probabilities are off by {error:.3g} on average. If they are used as probabilities, recalibrate them "
            "on recent rows (isotonic regression or temperature scaling); the ranking is not affected."
        )
        yield position, Finding("warning", message, {"calibration_error": error})


@remembered
def large_calibration_error(context: MetricContext) -> Numeric:
    """Returns the calibration error if it is large and beyond chance, over either set of bins, and otherwise 0."""
    if CALIBRATION not in context.summary:
        return 0.0
    found, large = 0.0, large_error(context)
    for error, _, by_chance in (over_equal_counts(context), over_equal_widths(context)):
        found = if_else((error.value >= at_least(by_chance, large)) & (error.low > large / 2), error.value, found)
    return found


@warning("BIASED", REGRESSION, f"bias is over {_LARGE_BIAS} of rmse, and over 3.5 standard errors from 0.")
def biased(context: MetricContext) -> Findings:
    estimate, rmses = measure(context, "bias"), measure(context, "rmse").value
    is_biased = (abs(estimate.value) > _LARGE_BIAS * rmses) & (abs(estimate.value) > 3.5 * estimate.std_error)
    for position, bias, rmse in context.where(is_biased & (rmses > 0), estimate.value, rmses):
        message = (
            f"Predictions are {abs(bias):.4g} too {'high' if bias > 0 else 'low'} on average, which makes "
            f"{(bias / rmse) ** 2:.0%} of mse. Look for a shift in the label, or correct the offset."
        )
        yield position, Finding("warning", message, {"bias": bias, "rmse": rmse})
