"""Warnings that the rows are too few, or not all counted."""

import numpy as np

from ..errors import count_of, listing
from ..metrics.context import MetricContext, remembered
from ..metrics.ranking import EMPTY_GROUPS, IS_EMPTY, effective_groups
from ..metrics.registry import CLASSIFICATION, RANKING, measure, metrics_of
from ..metrics.regression import ZERO_LABELS
from ..numeric.arrays import ONE, Numeric
from ..summary.keys import INVALID_ROWS, MISSING_ROWS, SCORED_ROWS
from .registry import Finding, Findings, warning

_FEW_ROWS = 200
FEW_OF_A_CLASS = 30
_ROWS_PER_SQUARED_KURTOSIS = 20
_MANY_EMPTY_GROUPS = 0.1
_ADVICE = "Treat the metrics and their intervals as rough, and use more rows or a longer window."
_LEFT_OUT = {
    "invalid_rows": ("row", "skipped as invalid: the sender's receipt or log names the cause"),
    "unscored_rows": ("row", "without scores, and so not in the metrics that need them: send scores with all"),
    "zero_labels": ("row", "with the label 0, and so not in mape: read wape, which counts them"),
    "groups_left_out": (
        "group",
        "with no relevant item, and so only in hit_rate and no_relevant_rate: the other metrics flatter a model that "
        "often finds nothing. If only the items that it returned are judged, set count_empty_groups on the task",
    ),
}


@warning(
    "FEW_ROWS",
    None,
    f"There are under {_FEW_ROWS} rows (ranking: groups) or under {FEW_OF_A_CLASS} of some class, allowing for "
    f"weights; or errors are heavy-tailed, and the rows are under {_ROWS_PER_SQUARED_KURTOSIS} times the square of "
    "their kurtosis.",
)
def few_rows(context: MetricContext) -> Findings:
    return iter(too_few(context).items())


@warning("FEW_ROWS", RANKING)
def few_groups(context: MetricContext) -> Findings:
    return _few(context, effective_groups(context, "ndcg"), "judged group")


@remembered
def too_few(context: MetricContext) -> dict[int, Finding]:
    """Returns the FEW_ROWS findings, by position in the stack."""
    found = dict(_few(context, context.effective_rows, "row"))
    are_many = context.effective_rows >= _FEW_ROWS - 0.5
    if np.count_nonzero(are_many):
        if context.classes:
            found.update(_thin_classes(context, are_many))
        elif "mse" in metrics_of(context.task):
            found.update(_heavy_tails(context, are_many))
    return found


def _few(context: MetricContext, counts: Numeric, noun: str) -> Findings:
    for position, count in context.where(counts < _FEW_ROWS - 0.5, counts):
        message = f"The metrics rest on only {count_of(count, noun)}. {_ADVICE}"
        yield position, Finding("warning", message, {"effective_rows": count})


def _thin_classes(context: MetricContext, among: Numeric) -> Findings:
    support, rows = context.counts.effective_support, np.ravel(context.effective_rows)
    for position, names, of_classes in context.classes_where(
        (support > 0) & (support < FEW_OF_A_CLASS - 0.5) & among, support
    ):
        message = f"Under {FEW_OF_A_CLASS} rows have the label {listing(names)}. {_ADVICE}"
        yield (
            position,
            Finding("warning", message, {"effective_rows": rows[position]}, names, {"effective_rows": of_classes}),
        )


def _heavy_tails(context: MetricContext, among: Numeric) -> Findings:
    mse, rows = measure(context, "mse"), context.effective_rows
    unsteadiness = ONE * mse.std_error / mse.value
    kurtosis = 1 + rows * unsteadiness**2
    # Cochran's rule for the mean of skewed values. Squared errors are about as skewed as the errors' kurtosis.
    are_heavy = among & (kurtosis > 5) & (rows < _ROWS_PER_SQUARED_KURTOSIS * kurtosis**2) & (unsteadiness > 0.02)
    for position, *numbers in context.where(are_heavy, rows, kurtosis, unsteadiness):
        figures = dict(zip(("effective_rows", "kurtosis", "relative_std_error"), numbers, strict=True))
        message = f"A few large errors decide mse, rmse and r2, and larger ones may be unseen. {_ADVICE}"
        yield position, Finding("warning", message, figures)


@warning("MISSING_PREDICTIONS", CLASSIFICATION, "With missing_is_wrong, some rows have no prediction (info).")
def missing_predictions(context: MetricContext) -> Findings:
    missing = context.summary.count(MISSING_ROWS)
    for position, count, rows in context.where(missing > 0, missing, context.rows):
        message = f"The model gave no answer for {count_of(count, 'row')} ({count / rows:.1%}). Each counts as wrong."
        yield position, Finding("info", message, {"missing_rows": count, "share_of_rows": count / rows})


@warning(
    "ROWS_LEFT_OUT",
    None,
    "Invalid rows were skipped (warning), or some metrics leave out rows with no scores, labels of 0 or groups with "
    f"nothing relevant (info; a warning from {_MANY_EMPTY_GROUPS:.0%} of the groups).",
    needs_rows=False,
)
def rows_left_out(context: MetricContext) -> Findings:
    summary = context.summary
    counts = {
        "invalid_rows": summary.count(INVALID_ROWS),
        "unscored_rows": context.rows - summary.count(SCORED_ROWS) if SCORED_ROWS in summary else 0,
        "zero_labels": summary.count(ZERO_LABELS),
    }
    is_serious = counts["invalid_rows"] > 0
    if IS_EMPTY in summary and not context.task.counts_empty_groups:
        counts["groups_left_out"] = summary.count(EMPTY_GROUPS)
        is_serious = is_serious | (summary[IS_EMPTY].mean >= _MANY_EMPTY_GROUPS - 1e-12)
    for position, serious, *numbers in context.where(sum(counts.values()) > 0, is_serious, *counts.values()):
        figures = {name: count for name, count in zip(counts, numbers, strict=True) if count}
        sentences = (f"{count_of(count, _LEFT_OUT[name][0])} {_LEFT_OUT[name][1]}." for name, count in figures.items())
        yield position, Finding("warning" if serious else "info", " ".join(sentences), figures)
