"""Warnings about how the labels are spread."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from ..errors import count_of, listing, quote
from ..metrics.registry import CLASSIFICATION, REGRESSION
from ..metrics.regression import LABEL, SQUARED_LABEL, has_constant_label
from ..readings.reading import Reading, two_sided_z
from ..reals import Real
from ..summary import has_decisions
from .registry import Finding, Findings, Severity, warning

_SKEWED_KURTOSIS = 20
_MANY_CLASSES = 5
_SLACK = 1e-12


@warning(
    "CLASS_IMBALANCE",
    CLASSIFICATION,
    "Among the classes that have labels, rarest / (rarest + commonest) is under 0.4 (info), 0.2 (warning) or 0.01 "
    "(critical). With five or more classes, not if equal ones could differ so much by chance.",
)
def class_imbalance(reading: Reading) -> Findings:
    support = reading.counts.support
    rarest, commonest = np.fmin.reduce(np.where(support, support, np.nan)), np.maximum.reduce(support)
    is_uneven = rarest / (rarest + commonest) < 0.4 - _SLACK
    if len(support) >= _MANY_CLASSES and np.count_nonzero(is_uneven):
        is_uneven &= ~_could_be_equal(reading)
    for place, weights in reading.where(is_uneven, support):
        yield (
            place,
            _imbalance(reading.task.kind, tuple(compress(reading.classes, weights)), tuple(filter(None, weights))),
        )


def _imbalance(kind: str, names: Sequence[str], support: Sequence[float]) -> Finding:
    rarest, commonest, total, size = min(support), max(support), sum(support), len(support)
    rare, common = quote(names[support.index(rarest)]), quote(names[support.index(commonest)])
    share, even = rarest / (rarest + commonest), total / size
    severity: Severity = "critical" if share < 0.01 - _SLACK else "warning" if share < 0.2 - _SLACK else "info"
    figures = {"ratio": commonest / rarest, "minority_share": share}
    if kind == "multilabel":
        advice = "Micro averages will hide the rare classes: read the macro averages and each class's recall."
    else:
        figures["majority_accuracy"] = commonest / total
        advice = (
            f"Always guessing {common} is {commonest / total:.1%} accurate, so read balanced_accuracy, "
            "f1, mcc and average_precision in place of accuracy."
        )
    message = (
        f"{common} outnumbers {rare} {commonest / rarest:,.1f} to 1. {advice} To balance a training set like this, "
        f"give {rare} the class weight {even / rarest:.3g} and {common} {even / commonest:.3g}, or resample each "
        f"class down to {rarest:,.0f} or up to {commonest:,.0f} rows."
    )
    by_class = {
        "support": support,
        "class_weight": tuple([even / weight for weight in support]),
        "undersample_to": (rarest,) * size,
        "oversample_to": (commonest,) * size,
    }
    return Finding(severity, message, figures, names, by_class)


def _could_be_equal(reading: Reading) -> Real:
    """Among many classes the extremes drift apart by chance. Two tests at 0.1% tell that from imbalance."""
    support, rows = reading.counts.support, np.add.reduce(reading.counts.effective_support)
    present = support > 0
    size, shares = np.add.reduce(present), support / np.add.reduce(support)
    # One class may stand out, which the chi-squared test would miss among hundreds. The root of a count has a standard
    # deviation of a half.
    deviation = 2 * np.sqrt(rows) * np.maximum.reduce(np.abs(np.sqrt(shares) - np.sqrt(1 / size)) * present)
    furthest = np.reshape([two_sided_z(1 - 0.001 / max(each, 1)) for each in np.ravel(size).tolist()], reading.shape)
    statistic = rows * size * np.add.reduce((shares - 1 / size) ** 2 * present)
    freedom = size - 1
    critical = freedom * (1 - 2 / (9 * freedom) + 3.09 * (2 / (9 * freedom)) ** 0.5) ** 3
    return (size >= _MANY_CLASSES) & (rows >= 5 * size) & (deviation <= furthest) & (statistic < critical)


@warning("MISSING_CLASS", CLASSIFICATION, "A class has no labels.")
def missing_class(reading: Reading) -> Findings:
    for place, names in reading.classes_where(reading.counts.support == 0):
        message = (
            f"No row has the label {listing(names)}, so the metrics say nothing of how well that is found. "
            "Use more rows, or check that these labels still arrive."
        )
        yield place, Finding("warning", message, {"classes": len(names)}, names)


@warning("NEVER_PREDICTED", CLASSIFICATION, "The model never chooses a class that occurs among the labels.")
def never_predicted(reading: Reading) -> Findings:
    if not has_decisions(reading.summary):
        return
    counts = reading.counts
    for place, names, support in reading.classes_where((counts.support > 0) & (counts.predicted == 0), counts.support):
        message = (
            f"The model never predicts {listing(names)}, the label of {count_of(sum(support), 'row')}. "
            "Check the threshold and the class names, or retrain with class weights."
        )
        yield place, Finding("warning", message, {"classes": len(names)}, names, {"support": support})


@warning(
    "SKEWED_TARGET",
    REGRESSION,
    f"The label's kurtosis is over {_SKEWED_KURTOSIS}: in effect, under 5% of the rows hold its variance.",
)
def skewed_target(reading: Reading) -> Findings:
    weight, _, squares = reading.part("variation").moments.plain
    variance = squares[LABEL, LABEL] / weight
    kurtoses = 1 + squares[SQUARED_LABEL, SQUARED_LABEL] / weight / variance / variance
    is_skewed = (kurtoses > _SKEWED_KURTOSIS) & (kurtoses < np.inf) & np.logical_not(has_constant_label(reading))
    for place, kurtosis in reading.where(is_skewed, kurtoses):
        message = (
            f"In effect {1 / kurtosis:.2%} of the rows hold the label's variance, and they decide mse, rmse and r2. "
            "Read mae, wape and median_absolute_error as well, or model the logarithm of the label."
        )
        yield place, Finding("warning", message, {"kurtosis": kurtosis, "share_of_rows": 1 / kurtosis})
