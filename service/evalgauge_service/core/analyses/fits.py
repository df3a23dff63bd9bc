"""Judges a model's fit from its errors on training and validation rows.

A series of fits says what no single one can: where the optimum is, and whether more data would help.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..errors import InvalidInput, quote
from ..metrics.registry import metric_named
from ..numeric.arrays import Array
from ..numeric.distributions import t_critical
from ..numeric.intervals import Estimate
from ..report.report import Report
from .candidates import Candidate
from .cross_validation import CrossValidated, compare_cross_validated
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
_TRY_SIMPLER = "Try settings that are simpler than any of these."
_TRY_RICHER = "Try settings that are more flexible than any of these."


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
    """Whether a classifier is too good for its gap to count. A flexible one gets every training row right."""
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


class Step(NamedTuple):
    fit: Fit
    training: CrossValidated
    validation: CrossValidated

    @property
    def error(self) -> float:
        return float(self.fit.validation_error.value)

    @property
    def simplicity(self) -> tuple[float, float]:
        """A sort key that is higher for simpler fits: the training error, and then the log loss to break ties."""
        log_loss = self.training.pooled.report.metrics.get("log_loss")
        return self.fit.bias_error.value, 0 if log_loss is None or log_loss.reason else log_loss.value


class Conclusion(NamedTuple):
    fits: list[Fit]
    chosen: int
    opening: str  # the verdict's first words
    remedies: list[str]
    more_data_helps: bool | None = None


def along_complexity(steps: Sequence[Step], metric: str) -> Conclusion:
    """Judges a fitting curve. It finds the optimum, and judges every fit as seen from there."""
    lowest = min(steps, key=lambda step: step.error)
    bounds = lowest.fit.validation_error
    worse = {step.fit.step for step in steps if step.error > bounds.high or _paired_is_worse(step, lowest, metric)}
    near = lowest.error + np.nan_to_num(bounds.std_error)
    tied = {step.fit.step: step for step in steps if step.error <= near and step.fit.step not in worse}
    optimum = max(tied.values(), key=lambda step: (step.simplicity, -step.error))
    at_optimum, remedies = _judge_optimum(optimum, steps, [step for step in steps if step.fit.step not in tied])

    def judged(step: Step) -> Fit:
        is_simpler = step.simplicity > optimum.simplicity
        on_its_side = step.fit._replace(fit="underfit" if is_simpler else "overfit")
        # With many rows, the paired test also finds differences that are too small to matter.
        is_clearly_worse = step.fit.step in worse and step.error > near
        if is_clearly_worse or (step.fit.step not in tied and step.fit == on_its_side):
            return on_its_side
        return at_optimum if step is optimum else step.fit._replace(fit=at_optimum.fit)

    opening = f"The optimum is at {quote(optimum.fit.step)}"
    if lowest.error < optimum.error:
        opening += f", which is simpler than {quote(lowest.fit.step)} and not clearly worse"
    chosen = next(position for position, step in enumerate(steps) if step is optimum)
    return Conclusion([judged(step) for step in steps], chosen, f"{opening}. There the model", remedies)


def along_size(steps: Sequence[Step], metric: str) -> Conclusion:
    """Judges a learning curve. More data helps if a gap is left to close, and rows have been closing it."""
    first, last = steps[0], steps[-1]
    half = min(steps[:-1], key=lambda step: abs(math.log(2 * int(step.fit.step) / int(last.fit.step))))
    # A fall from far fewer rows says little about now, so the gap must leave room for more.
    has_room = last.fit.variance_error.value > MATERIAL / 3 * last.error

    def is_clearly_worse(step: Step) -> bool:
        confidence = last.validation.pooled.report.confidence
        fall = gap_between(step.fit.validation_error, last.fit.validation_error, confidence)
        return bool(fall.low > 0) or _paired_is_worse(step, last, metric)

    helps = bool(has_room) and is_clearly_worse(half)
    if last.fit.fit == "overfit" and not helps:
        # A wide gap needs less evidence. On few rows the errors are too unsteady for a test, so a large fall counts.
        helps = max(first.error, half.error) - last.error > MATERIAL * last.error or is_clearly_worse(first)
    others = [remedy for remedy in REMEDIES[last.fit.fit] if remedy != MORE_ROWS]
    remedies = [MORE_ROWS, *others] if helps else others
    opening = f"More data would {'probably help' if helps else 'help little'}. At {last.fit.step} rows the model"
    return Conclusion([step.fit for step in steps], len(steps) - 1, opening, remedies, helps)


def _judge_optimum(optimum: Step, steps: Sequence[Step], behind: Sequence[Step]) -> tuple[Fit, list[str]]:
    """Returns the optimum's verdict and remedies, without any remedy that the curve has tried in vain.

    `behind` are the steps that have more validation error.
    """
    fit = optimum.fit
    richer = [step for step in steps if step.simplicity < optimum.simplicity]
    if fit.fit == "underfit":
        if not richer:
            return fit, REMEDIES["underfit"]
        why = f"{fit.why}; no more flexible setting here does clearly better"
        return fit._replace(why=why), [REMEDIES["underfit"][0], "Try another kind of model."]
    # A step that fits the training rows exactly as well may be simpler or not: there is no telling.
    has_tried_simpler = any(step.simplicity >= optimum.simplicity for step in behind)
    may_go_further = has_tried_simpler and not richer and fit.bias_error.value > 0 and len(behind) == len(steps) - 1
    further = [_TRY_RICHER] if may_go_further else []
    if fit.fit == "good":
        return fit, further
    if has_tried_simpler:
        why = "no simpler setting does as well, so the gap is no reason to simplify it"
        return fit._replace(fit="good", why=why), [*further, MORE_ROWS]
    # Only a curve that falls towards its simple end is evidence for regularising.
    is_falling = bool(behind) and all(optimum.error <= step.error for step in steps)
    remedies = [_TRY_SIMPLER, *(REMEDIES["overfit"] if is_falling else [MORE_ROWS])]
    return fit._replace(why=f"{fit.why}; no simpler setting was tried"), remedies


def _paired_is_worse(step: Step, other: Step, metric: str) -> bool:
    """Whether a step is worse by the test of `compare`. That needs both to be validated on the same rows and folds."""
    if step.error <= other.error or not _same_rows(step.validation, other.validation):
        return False
    return compare_cross_validated({"step": step.validation, "other": other.validation}, metric).winner == "other"


def _same_rows(a: CrossValidated, b: CrossValidated) -> bool:
    if a.pooled.task.has_groups or list(a.folds) != list(b.folds):
        return False
    pairs = zip((a.pooled, *a.folds.values()), (b.pooled, *b.folds.values()), strict=True)
    return all(_equal(x.rows.labels, y.rows.labels) and _equal(x.rows.weights, y.rows.weights) for x, y in pairs)


def _equal(a: Array | None, b: Array | None) -> bool:
    return a is b if a is None or b is None else np.array_equal(a, b)
