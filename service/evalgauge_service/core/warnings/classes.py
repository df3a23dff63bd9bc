"""Warnings about how the labels are spread."""

from statistics import NormalDist

import numpy as np

from ..arrays import Array
from ..errors import count_of, listing, quote
from ..metrics.registry import CLASSIFICATION, REGRESSION
from ..metrics.regression import Variable, has_constant_label
from ..readings.reading import Reading
from .registry import Finding, Severity, warning

_IMBALANCE_LEVELS: tuple[tuple[float, Severity], ...] = ((0.01, "critical"), (0.2, "warning"), (0.4, "info"))
_SKEWED_KURTOSIS = 20


def _names(reading: Reading, chosen: Array) -> list[str]:
    return [reading.classes[index] for index in chosen.nonzero()[0].tolist()]


@warning(
    "CLASS_IMBALANCE",
    CLASSIFICATION,
    "Among the classes that have labels, rarest / (rarest + commonest) is under 0.4 (info), 0.2 (warning) or 0.01 "
    "(critical). With five or more classes, not if equal ones could differ so much by chance.",
)
def class_imbalance(reading: Reading) -> Finding | None:
    present = reading.counts.support > 0
    support = reading.counts.support[present]
    if len(support) < 2:
        return None
    rarest, commonest = support.min(), support.max()
    share = rarest / (rarest + commonest)
    severity = next((severity for level, severity in _IMBALANCE_LEVELS if share < level - 1e-12), None)
    if severity is None or _could_be_equal(support, reading.counts.effective_support.sum()):
        return None
    names, size = _names(reading, present), len(support)
    rare, common = quote(names[support.argmin()]), quote(names[support.argmax()])
    balancing = support.sum() / (size * support)
    figures = {"ratio": commonest / rarest, "minority_share": share}
    if reading.task.kind == "multilabel":
        advice = "Micro averages will hide the rare classes: read the macro averages and each class's recall."
    else:
        figures["majority_accuracy"] = commonest / support.sum()
        advice = (
            f"Always guessing {common} is {figures['majority_accuracy']:.1%} accurate, so read balanced_accuracy, "
            "f1, mcc and average_precision in place of accuracy."
        )
    message = (
        f"{common} outnumbers {rare} {commonest / rarest:,.1f} to 1. {advice} To balance a training set like this, "
        f"give {rare} the class weight {balancing.max():.3g} and {common} {balancing.min():.3g}, or resample each "
        f"class down to {rarest:,.0f} or up to {commonest:,.0f} rows."
    )
    by_class = {
        "support": support,
        "class_weight": balancing,
        "undersample_to": np.full(size, rarest),
        "oversample_to": np.full(size, commonest),
    }
    return Finding(severity, message, figures, names, {name: values.tolist() for name, values in by_class.items()})


def _could_be_equal(support: Array, rows: float) -> bool:
    """Among many classes the extremes drift apart by chance. Two tests at 0.1% tell that from imbalance."""
    freedom = len(support) - 1
    if freedom < 4 or rows < 5 * len(support):
        return False
    # The root of a count has a standard deviation of a half.
    deviations = 2 * np.sqrt(rows) * np.abs(np.sqrt(support / support.sum()) - np.sqrt(1 / len(support)))
    if deviations.max() > NormalDist().inv_cdf(1 - 0.0005 / len(support)):
        return False  # one class stands out, which the chi-squared test would miss among hundreds
    statistic = rows * len(support) * ((support / support.sum() - 1 / len(support)) ** 2).sum()
    critical = freedom * (1 - 2 / (9 * freedom) + 3.09 * (2 / (9 * freedom)) ** 0.5) ** 3
    return bool(statistic < critical)


@warning("MISSING_CLASS", CLASSIFICATION, "A class has no labels.")
def missing_class(reading: Reading) -> Finding | None:
    names = _names(reading, reading.counts.support == 0)
    if not names:
        return None
    message = (
        f"No row has the label {listing(names)}, so the metrics say nothing of how well that is found. "
        "Use more rows, or check that these labels still arrive."
    )
    return Finding("warning", message, {"classes": len(names)}, names)


@warning("NEVER_PREDICTED", CLASSIFICATION, "The model never chooses a class that occurs among the labels.")
def never_predicted(reading: Reading) -> Finding | None:
    ignored = (reading.counts.support > 0) & (reading.counts.predicted == 0)
    if not ignored.any():
        return None
    names, support = _names(reading, ignored), reading.counts.support[ignored]
    message = (
        f"The model never predicts {listing(names)}, the label of {count_of(support.sum(), 'row')}. "
        "Check the threshold and the class names, or retrain with class weights."
    )
    return Finding("warning", message, {"classes": len(names)}, names, {"support": support.tolist()})


@warning(
    "SKEWED_TARGET",
    REGRESSION,
    f"The label's kurtosis is over {_SKEWED_KURTOSIS}: in effect, under 5% of the rows hold its variance.",
)
def skewed_target(reading: Reading) -> Finding | None:
    spread = reading.part("errors").moments.plain
    variance, variance_of_squares = spread.squares.diagonal()[[Variable.LABEL, Variable.SQUARED_LABEL]] / spread.weight
    kurtosis = 1 + variance_of_squares / variance / variance
    if has_constant_label(reading):
        return None
    if not _SKEWED_KURTOSIS < kurtosis < np.inf:
        return None
    message = (
        f"In effect {1 / kurtosis:.2%} of the rows hold the label's variance, and they decide mse, rmse and r2. "
        "Read mae, wape and median_absolute_error as well, or model the logarithm of the label."
    )
    return Finding("warning", message, {"kurtosis": kurtosis, "share_of_rows": 1 / kurtosis})
