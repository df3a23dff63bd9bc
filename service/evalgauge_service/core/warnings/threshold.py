"""The warning that good scores are turned into poor decisions, with a threshold that does better."""

from collections.abc import Callable
from decimal import ROUND_FLOOR, Context
from functools import partial
from itertools import compress, product
from statistics import median_low
from typing import NamedTuple

import numpy as np

from ..metrics.context import MetricContext, remembered
from ..metrics.registry import BINARY, MULTICLASS, MULTILABEL, measure
from ..metrics.score_units import ScoreUnits, cut_at, threshold_at
from ..numeric.arrays import Array, Numeric, blocks
from ..numeric.row_groups import ManyRowGroups
from ..summary.keys import MISSING_ROWS, SCORES, has_decisions
from ..summary.sketch_stack import SketchStack, as_stack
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


def _poor_threshold(advise: Callable[[Finding, dict[str, _Better]], Finding], context: MetricContext) -> Findings:
    are_poor = has_poor_threshold(context)
    if not np.count_nonzero(are_poor):
        return
    auc, decided = measure(context, "roc_auc").value, skill_of(context).estimate.value
    has_thresholds = MULTICLASS not in context.task.families
    better = _better_thresholds(context, np.ravel(are_poor)) if has_thresholds else {}
    for position, *values in context.where(are_poor, auc, decided):
        figures = dict(zip(("roc_auc", "balanced_accuracy"), values, strict=True))
        found = "The scores rank well (roc_auc {:.3f}), but the decisions reach a balanced_accuracy of only {:.3f}."
        yield position, advise(Finding("warning", found.format(*values), figures), better.get(position, {}))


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


def _binary(found: Finding, by_class: dict[str, _Better]) -> Finding:
    [better] = by_class.values()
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


def _multilabel(found: Finding, by_class: dict[str, _Better]) -> Finding:
    thresholds = [better.threshold for better in by_class.values()]
    middle = median_low(thresholds)
    advice = f"The threshold is off: try {middle}, or make predictions with each class's own from class_figures."
    figures = {**found.figures, "threshold": middle}
    return Finding(found.severity, f"{found.message} {advice}", figures, list(by_class), {"threshold": thresholds})


def _multiclass(found: Finding, by_class: dict[str, _Better]) -> Finding:
    advice = (
        "The highest score is seldom a rare class's. To find those, divide each probability by its class's share of "
        "the labels, and predict the highest."
    )
    return found._replace(message=f"{found.message} {advice}")


warning("POOR_THRESHOLD", BINARY, _WHEN)(partial(_poor_threshold, _binary))
warning("POOR_THRESHOLD", MULTILABEL)(partial(_poor_threshold, _multilabel))
warning("POOR_THRESHOLD", MULTICLASS)(partial(_poor_threshold, _multiclass))


def _better_thresholds(context: MetricContext, are_poor: Array) -> dict[int, dict[str, _Better]]:
    """Finds the threshold with the best balanced accuracy, by position and then by class with both kinds of row."""
    by_class, positions = context.summary[SCORES], are_poor.nonzero()[0].tolist()
    names = list(filter(by_class.__contains__, context.classes))
    found: dict[int, dict[str, _Better]] = {position: {} for position in positions}
    # Classes are taken a few at a time, since their sketches are copied.
    for block in blocks(len(names), int(np.sum(context.rows)), fewest=1):
        sides = [(as_stack(by_class[name]["positive"]), as_stack(by_class[name]["negative"])) for name in names[block]]
        positive, negative = (
            SketchStack.concatenate([it.where(are_poor) for it in side]) for side in zip(*sides, strict=True)
        )
        if (has_both := (positive.weight > 0) & (negative.weight > 0)).any():
            best = _best_balanced(positive.where(has_both), negative.where(has_both), context.task.score_units)
            for (name, position), better in zip(
                compress(product(names[block], positions), has_both), best, strict=True
            ):
                found[position][name] = better
    return found


def _best_balanced(positive: SketchStack, negative: SketchStack, units: ScoreUnits) -> list[_Better]:
    sides = [(side, side.tail_weights()) for side in (positive, negative)]

    def at(cuts: Array, groups: ManyRowGroups) -> Array:
        """Returns the balanced accuracy, the recall and the precision."""
        hits, false_alarms = (
            weight_from(side.search(cuts, groups), groups.for_rows(side.bounds[1:])) for side, weight_from in sides
        )
        recall = hits / groups.for_rows(positive.weight)
        merits = (1 + recall - false_alarms / groups.for_rows(negative.weight)) / 2
        return np.array([merits, recall, hits / (hits + false_alarms)])

    candidates = positive.thinned(_CANDIDATES)
    groups = candidates.groups
    merits = at(candidates.values, groups)[0]
    most = groups.max(merits)
    best = groups.min(np.where(merits == groups.for_rows(most), candidates.values, np.inf))
    exact = list(map(repr, threshold_at(best, units).tolist()))
    # Each is rounded down to as few digits as do about as well, since a person will type it in.
    table, pending = np.zeros((len(_Better._fields), len(best))), np.arange(len(best))
    for digits in range(2, 18):
        rounded = Context(digits, ROUND_FLOOR).create_decimal
        thresholds = [float(rounded(exact[index])) for index in pending.tolist()]
        cuts = np.array([cut_at(threshold, units) for threshold in thresholds])
        table[0, pending] = thresholds
        table[1:, pending] = at(cuts, ManyRowGroups(pending.searchsorted(np.arange(len(best) + 1))))
        if not len(pending := pending[table[1, pending] < most[pending] - _NEGLIGIBLE]):
            break
    return list(map(_Better._make, table.T.tolist()))
