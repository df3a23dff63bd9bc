"""The warning that some classes are much rarer than others, and what can be done about it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from ..errors import listing, quote
from ..metrics.context import MetricContext
from ..metrics.derived.counts import FP, TN
from ..metrics.registry import MULTILABEL, ONE_CLASS_PER_ROW
from ..numeric.arrays import Numeric
from ..numeric.distributions import two_sided_z
from .evidence import FEW_OF_A_CLASS
from .registry import Finding, Findings, Severity, warning

_INFO, _WARNING, _CRITICAL = 0.4, 0.2, 0.01
_MANY_CLASSES = 5
_HANDFUL = 10
_SLACK = 1e-12


@warning(
    "CLASS_IMBALANCE",
    ONE_CLASS_PER_ROW,
    f"Among the classes that have labels, rarest / (rarest + commonest) is under {_INFO} (info), {_WARNING} (warning) "
    f"or {_CRITICAL} (critical). With five or more classes, not if equal ones could differ so much by chance. In a "
    "multilabel task, each class counts against its own negatives.",
)
def imbalance_between_classes(context: MetricContext) -> Findings:
    support = context.counts.support
    rarest, commonest = np.fmin.reduce(np.where(support, support, np.nan)), support.max(0)
    is_uneven = rarest / (rarest + commonest) < _INFO - _SLACK
    if len(support) >= _MANY_CLASSES and np.count_nonzero(is_uneven):
        is_uneven &= ~_could_be_equal(context)
    columns = support, context.counts.effective_support, context.weight == context.rows
    for position, weights, rows, weights_are_rows in context.where(is_uneven, *columns):
        names, class_rows = tuple(compress(context.classes, weights)), tuple(compress(rows, weights))
        yield position, _uneven_classes(names, tuple(filter(None, weights)), class_rows, weights_are_rows)


def _severity(minority_share: float) -> Severity:
    if minority_share < _CRITICAL - _SLACK:
        return "critical"
    return "warning" if minority_share < _WARNING - _SLACK else "info"


def _uneven_classes(
    names: Sequence[str], support: Sequence[float], rows: Sequence[float], weights_are_rows: bool
) -> Finding:
    rarest, commonest, total, size = min(support), max(support), sum(support), len(support)
    rare, common = quote(names[support.index(rarest)]), quote(names[support.index(commonest)])
    share, even = rarest / (rarest + commonest), total / size
    have_enough = [count > FEW_OF_A_CLASS - 0.5 for count in rows]
    # Cutting every class down to a handful of rows would leave nothing to train on.
    smallest = min(compress(support, [count >= _HANDFUL for count in rows]), default=commonest)
    if all(have_enough):
        advice = (
            f"To balance a training set like this, give {rare} the class weight {even / rarest:.3g} and {common} "
            f"{even / commonest:.3g}"
        )
        resampling = f", or resample each class down to {rarest:,.0f} or up to {commonest:,.0f} rows."
        advice += resampling if weights_are_rows else "."
    else:
        thin = [name for name, enough in zip(names, have_enough, strict=True) if not enough]
        merging = ", or merge them into broader classes" if size > 2 else ""
        advice = (
            f"Under {FEW_OF_A_CLASS} rows have the label {listing(thin)}, which is too few to balance by weights or "
            f"resampling: collect more of them{merging}."
        )
    message = (
        f"{common} outnumbers {rare} {commonest / rarest:,.1f} to 1. Always guessing {common} is "
        f"{commonest / total:.1%} accurate, so read balanced_accuracy, f1, mcc and average_precision in place of "
        f"accuracy. {advice}"
    )
    figures = {"ratio": commonest / rarest, "minority_share": share, "majority_accuracy": commonest / total}
    by_class = {
        "support": support,
        "class_weight": tuple([even / weight for weight in support]),
        "undersample_to": tuple([min(weight, smallest) for weight in support]),
        "oversample_to": (commonest,) * size,
    }
    return Finding(_severity(share), message, figures, names, by_class)


@warning("CLASS_IMBALANCE", MULTILABEL)
def imbalance_within_classes(context: MetricContext) -> Findings:
    counts = context.counts
    positives, negatives = counts.support, counts.weights[FP] + counts.weights[TN]
    minority_shares = np.minimum(positives, negatives) / (positives + negatives)
    are_mixed = minority_shares > 0
    are_mixed &= (are_mixed & (minority_shares < _INFO - _SLACK)).any(0)
    mixed = context.classes_where(are_mixed, positives, negatives, minority_shares)
    for position, names, support, others, shares in mixed:
        share = min(shares)
        worst = shares.index(share)
        class_weights = [without / of_class for of_class, without in zip(support, others, strict=True)]
        constant_accuracy = 1 - sum(shares) / len(shares)
        message = (
            f"{quote(names[worst])} is a label of {1 / (1 + class_weights[worst]):.2%} of the rows. Always giving each "
            f"class its commoner answer is right {constant_accuracy:.1%} of the time, so read f1, average_precision "
            "and each class's recall in place of hamming_loss. Resampling rows cannot balance all classes at once. "
            f"To train, weight each class's positives against its negatives: {class_weights[worst]:.3g} for this one."
        )
        figures = {"ratio": (1 - share) / share, "minority_share": share}
        by_class = {"support": support, "class_weight": class_weights}
        yield position, Finding(_severity(share), message, figures, names, by_class)


def _could_be_equal(context: MetricContext) -> Numeric:
    """Whether many classes could be equally common, by two tests at 0.1%. Their extremes drift apart by chance."""
    support, rows = context.counts.support, context.counts.effective_support.sum(0)
    present = support > 0
    size, shares = present.sum(0), support / support.sum(0)
    # One class may stand out, which the chi-squared test would miss among hundreds. The root of a count has a standard
    # deviation of a half.
    deviation = 2 * np.sqrt(rows) * (np.abs(np.sqrt(shares) - np.sqrt(1 / size)) * present).max(0)
    furthest = np.reshape([two_sided_z(1 - 0.001 / max(each, 1)) for each in np.ravel(size).tolist()], context.shape)
    statistic = rows * size * ((shares - 1 / size) ** 2 * present).sum(0)
    # This is Wilson and Hilferty's approximation to the chi-squared quantile, with size - 1 degrees of freedom.
    variance = 2 / (9 * (size - 1))
    critical = (size - 1) * (1 - variance + 3.09 * variance**0.5) ** 3
    return (size >= _MANY_CLASSES) & (rows >= 5 * size) & (deviation <= furthest) & (statistic < critical)
