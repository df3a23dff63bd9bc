"""One trained model's errors on its training and validation rows, and what they say of its fit."""

import math
from typing import Literal, NamedTuple

from ..errors import InvalidInput
from ..metrics.registry import metric_named
from ..numeric.distributions import t_critical
from ..numeric.intervals import Estimate
from ..report.report import Report
from .candidates import Candidate
from .significance import unpaired

# A gap counts if, beyond chance, it is more than this share of the error.
MATERIAL = 0.15
# Skill runs from 0 for a constant guess to 1 for perfection.
_LITTLE_SKILL = 0.2
# A classifier with this much skill has too little left to gain for its gap to count.
_NEARLY_PERFECT = 0.95

MORE_ROWS = "Train on more rows."
REMEDIES = {
    "underfit": ["Add features, or combinations of them.", "Use a more flexible model.", "Regularise less."],
    "overfit": [MORE_ROWS, "Regularise more.", "Use fewer features, or a simpler model."],
    "good": [],
}


class Fit(NamedTuple):
    step: str
    bias_error: Estimate
    variance_error: Estimate
    validation_error: Estimate
    fit: Literal["underfit", "overfit", "good"]
    why: str


def judge_fit(
    step: str, training: Candidate, validation: Candidate, metric: str, target: float | None, is_crowded: bool
) -> Fit:
    """Judges one fit. If it `is_crowded`, with too few rows for its features, a gap is expected and needs no test."""
    bias, total = _error(training.report, metric, "training"), _error(validation.report, metric, "validation")
    variance = gap_between(total, bias, training.report.confidence)
    # An overfit model's few huge misses leave its validation error a vast interval. So the gap is also held against
    # what chance would give if the validation rows erred like the training rows.
    by_chance = (bias.high - bias.value) * math.sqrt(1 + training.report.rows / validation.report.rows)
    excess = variance.value - MATERIAL * total.value
    is_overfit = excess > 0 and (is_crowded or excess > by_chance or variance.low > MATERIAL * total.value)
    avoidable, why = _avoidable_bias(training, metric, bias, target)
    if is_overfit and not why and _is_nearly_perfect(validation.report, metric, target):
        return Fit(step, bias, variance, total, "good", "it is nearly always right on rows that it has not seen")
    if is_overfit and excess >= avoidable:
        return Fit(step, bias, variance, total, "overfit", "it does worse on rows that it has not seen")
    if why:
        return Fit(step, bias, variance, total, "underfit", why)
    if excess > 0:
        return Fit(step, bias, variance, total, "good", "there are too few rows to tell that gap from chance")
    return Fit(step, bias, variance, total, "good", "it does about as well on rows that it has not seen")


def gap_between(a: Estimate, b: Estimate, confidence: float) -> Estimate:
    return unpaired(a, b, t_critical(1 - confidence, math.inf), 1 - confidence).estimate


def _error(report: Report, metric: str, rows: str) -> Estimate:
    estimate = report.metrics[metric]
    if estimate.reason:
        raise InvalidInput(f"metric: {metric} is undefined on the {rows} rows: {estimate.reason}")
    return estimate.scaled(-1, 1) if metric_named(report.task, metric).direction > 0 else estimate


def _avoidable_bias(training: Candidate, metric: str, bias: Estimate, target: float | None) -> tuple[float, str]:
    """Returns how much of the training error a better model could lose, and the evidence for it."""
    report = training.report
    if target is not None:
        floor = 1 - target if metric_named(report.task, metric).direction > 0 else target
        is_short = bias.value - floor > MATERIAL * bias.value and not bias.low <= floor
        return (bias.value - floor, f"it misses the target of {target:g} even in training") if is_short else (0, "")
    if _skill(report) < _LITTLE_SKILL:
        return bias.value / 2, "even in training it is little better than a constant guess"
    if (share := training.task.patterned_error_share(training.rows)) > MATERIAL:
        return share * bias.value, f"{share:.0%} of its squared training error follows a curve that it has missed"
    return 0, ""


def _is_nearly_perfect(validation: Report, metric: str, target: float | None) -> bool:
    """Flexible classifiers get every training row right, so any validation error at all would be a gap."""
    if not validation.classes or metric_named(validation.task, metric).direction < 0:
        return False
    # Accuracy alone is high wherever one class is rare.
    agreement = validation.metrics["mcc" if "mcc" in validation.metrics else "f1"].value
    wanted = _NEARLY_PERFECT if target is None else target
    return bool(agreement >= _NEARLY_PERFECT and validation.metrics[metric].value >= wanted)


def _skill(report: Report) -> float:
    values = {name: float(estimate.value) for name, estimate in report.metrics.items() if not estimate.reason}
    if "roc_auc" in values:
        return 2 * values["roc_auc"] - 1
    return values.get("r2", values.get("mcc", values.get("kappa", math.nan)))
