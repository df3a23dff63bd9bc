"""The warning that good scores are turned into poor decisions, with a threshold that does better."""

from collections.abc import Callable
from decimal import ROUND_FLOOR, Context
from functools import partial
from statistics import median_low
from typing import NamedTuple

import numpy as np

from ..metrics.context import MetricContext, remembered
from ..metrics.registry import BINARY, MULTICLASS, MULTILABEL, measure
from ..metrics.score_units import ScoreUnits, cut_at, threshold_at
from ..numeric.arrays import Numeric
from ..summary.keys import MISSING_ROWS, SCORES, has_decisions
from ..summary.sketch import Sketch
from .registry import Finding, Findings, warning
from .skill import RANKS_WELL, ranks_well, skill_of

_LITTLE_SKILL, _LITTLE_OF_THE_SCORES = 0.1, 0.25
_NEGLIGIBLE, _SMALLEST_GAIN = 0.001, 0.015
# Trying more thresholds than this would gain a negligible amount.
_CANDIDATES = 500
_MANY_MISSING = 0.05


class _Better(NamedTuple):
    threshold: float
    balanced_accuracy: float
    recall: float
    precision: float


_WHEN = (
    f"The scores rank well (roc_auc is at least {RANKS_WELL}, and its interval is over 0.5), but balanced_accuracy is "
    "less than a tenth above a constant guess's, and far below what those scores allow."
)


def _poor_threshold(advise: Callable[[MetricContext, int, Finding], Finding], context: MetricContext) -> Findings:
    are_poor = has_poor_threshold(context)
    if not np.count_nonzero(are_poor):
        return
    auc, decided = measure(context, "roc_auc").value, skill_of(context).estimate.value
    for position, *values in context.where(are_poor, auc, decided):
        figures = dict(zip(("roc_auc", "balanced_accuracy"), values, strict=True))
        found = "The scores rank well (roc_auc {:.3f}), but the decisions reach a balanced_accuracy of only {:.3f}."
        yield position, advise(context, position, Finding("warning", found.format(*values), figures))


@remembered
def has_poor_threshold(context: MetricContext) -> Numeric:
    if not has_decisions(context.summary) or SCORES not in context.summary:
        return False
    _, decided, baseline = skill_of(context)
    # With two classes, both run from 0 for a constant guess to 1 for a perfect model.
    of_decisions, of_scores = decided.value / baseline - 1, 2 * measure(context, "roc_auc").value - 1
    is_poor = (of_decisions < _LITTLE_SKILL) & (of_decisions < _LITTLE_OF_THE_SCORES * of_scores)
    # Missing predictions count as mistakes, and no threshold would mend those.
    return ranks_well(context) & is_poor & (context.summary.count(MISSING_ROWS) < _MANY_MISSING * context.rows)


def _binary(context: MetricContext, position: int, found: Finding) -> Finding:
    [better] = _better_thresholds(context, position, context.classes[1:]).values()
    if better.balanced_accuracy < found.figures["balanced_accuracy"] + _SMALLEST_GAIN:
        # In cross-validation, each fit can rank well on a scale of its own.
        return found._replace(
            message=f"{found.message} No one threshold suits all these rows: choose one for each fit."
        )
    advice = (
        f"The threshold is off: {better.threshold} would give {better.balanced_accuracy:.3f}, with recall "
        f"{better.recall:.3g} and precision {better.precision:.3g}. Use choose_threshold to weigh the two kinds of "
        "mistake yourself."
    )
    figures = {"threshold": better.threshold, "balanced_accuracy_at_threshold": better.balanced_accuracy}
    return found._replace(message=f"{found.message} {advice}", figures={**found.figures, **figures})


def _multilabel(context: MetricContext, position: int, found: Finding) -> Finding:
    by_class = _better_thresholds(context, position, context.classes)
    thresholds = [better.threshold for better in by_class.values()]
    middle = median_low(thresholds)
    advice = f"The threshold is off: try {middle}, or make predictions with each class's own from class_figures."
    figures = {**found.figures, "threshold": middle}
    return Finding(found.severity, f"{found.message} {advice}", figures, list(by_class), {"threshold": thresholds})


def _multiclass(context: MetricContext, position: int, found: Finding) -> Finding:
    advice = (
        "The highest score is seldom a rare class's. To find those, divide each probability by its class's share of "
        "the labels, and predict the highest."
    )
    return found._replace(message=f"{found.message} {advice}")


warning("POOR_THRESHOLD", BINARY, _WHEN)(partial(_poor_threshold, _binary))
warning("POOR_THRESHOLD", MULTILABEL)(partial(_poor_threshold, _multilabel))
warning("POOR_THRESHOLD", MULTICLASS)(partial(_poor_threshold, _multiclass))


def _better_thresholds(context: MetricContext, position: int, classes: list[str]) -> dict[str, _Better]:
    """Finds the threshold with the best balanced accuracy, for each class that has positives and negatives."""
    by_class, found = context.summary[SCORES], {}
    for name in filter(by_class.__contains__, classes):
        positive = context.each(by_class[name]["positive"])[position]
        negative = context.each(by_class[name]["negative"])[position]
        if positive.weight and negative.weight:
            found[name] = _best_balanced(positive, negative, context.task.score_units)
    return found


def _best_balanced(positive: Sketch, negative: Sketch, units: ScoreUnits) -> _Better:
    def at(cuts: Numeric) -> tuple[Numeric, Numeric, Numeric]:
        """Returns the balanced accuracy, and the true and false positives."""
        hits, false_alarms = positive.weight_at_or_above(cuts), negative.weight_at_or_above(cuts)
        return (1 + hits / positive.weight - false_alarms / negative.weight) / 2, hits, false_alarms

    cuts = positive.spaced(_CANDIDATES)
    merits = at(cuts)[0]
    best = int(merits.argmax())
    exact = repr(float(threshold_at(cuts[best : best + 1], units)[0]))
    # It is rounded down to as few digits as do about as well, since a person will type it in.
    for digits in range(2, 18):
        threshold = float(Context(digits, ROUND_FLOOR).create_decimal(exact))
        merit, hits, false_alarms = map(float, at(cut_at(threshold, units)))
        if merit >= merits[best] - _NEGLIGIBLE:
            break
    return _Better(threshold, merit, hits / positive.weight, hits / (hits + false_alarms))
