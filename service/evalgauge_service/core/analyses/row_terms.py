"""What each row adds to a metric. A summary keeps only the totals, and a paired test needs them row by row."""

from typing import NamedTuple

import numpy as np

from ..columns.rows import Rows
from ..metrics.ranked_groups import RankedGroups
from ..metrics.ranking import PER_GROUP, counts_empty_groups
from ..metrics.registry import declared_name, names_at
from ..numeric.arrays import Array, order_by_code, pick, run_starts
from ..numeric.elementwise import sigmoid
from ..tasks import Binary, Multiclass, Multilabel, Ranking, scoring
from ..tasks.decisions import decisions, scores_by_class
from .candidates import Candidate


class Terms(NamedTuple):
    """Values whose weighted mean is the metric. Which rows or groups they cover depends on the labels alone."""

    values: Array
    weights: Array | None


def mean_terms(candidate: Candidate) -> dict[str, Terms]:
    """For the metrics that are means, but for those which follow from a confusion matrix."""
    task, rows, _ = candidate
    if isinstance(task, Ranking):
        return _of_groups(task, rows)
    if isinstance(task, Multilabel):
        wrong = decisions(task, rows) != rows.labels
        values = {"accuracy": ~wrong.any(1), "hamming_loss": wrong.mean(1)}
    elif isinstance(task, Binary):
        values = _binary_losses(task, rows)
    elif isinstance(task, Multiclass):
        values = _multiclass_losses(task, rows) | _top_k(task, rows)
    else:
        return _of_errors(rows)
    return {name: Terms(own, rows.weights) for name, own in values.items()}


def _binary_losses(task: Binary, rows: Rows) -> dict[str, Array]:
    if rows.scores is None or task.score_type == "raw":
        return {}
    scores = rows.scores.astype(np.float64, copy=False)
    if task.score_type == "logit":
        against = np.where(rows.labels, -scores, scores)
        return {"log_loss": scoring.logit_losses(against), "brier": sigmoid(against) ** 2}
    spare = scores - ~rows.labels
    log_losses = scoring.log_losses(np.abs(spare, out=spare))
    return {"log_loss": log_losses, "brier": np.square(np.subtract(scores, rows.labels, out=spare), out=spare)}


def _multiclass_losses(task: Multiclass, rows: Rows) -> dict[str, Array]:
    if rows.scores is None or task.score_type == "raw":
        return {}
    return task.losses(np.array(scores_by_class(task, rows.scores), np.float64, order="C"), rows.labels)


def _top_k(task: Multiclass, rows: Rows) -> dict[str, Array]:
    hits: dict[int, Array] = {}
    if rows.scores is not None:
        chances = task.top_k_chances(rows.scores.T, rows.labels)
        hits = {k: chance if (chance % 1).any() else chance > 0 for k, chance in chances.items()}
    if rows.predictions is not None:
        found, width = rows.predictions == rows.labels[:, None], rows.predictions.shape[1]
        hits |= {k: np.asarray(found[:, :k].any(1)) for k in (*task.k, width) if k <= width}
    return {f"accuracy@{k}": values for k, values in hits.items()}


def _of_errors(rows: Rows) -> dict[str, Terms]:
    errors = rows.predictions - rows.labels
    absolute, kept = np.abs(errors), rows.labels.nonzero()[0]
    return {
        "mse": Terms(errors * errors, rows.weights),
        "mae": Terms(absolute, rows.weights),
        "bias": Terms(errors, rows.weights),
        "mape": Terms(absolute.take(kept) / np.abs(rows.labels.take(kept)), pick(rows.weights, kept)),
    }


def _of_groups(task: Ranking, rows: Rows) -> dict[str, Terms]:
    assert rows.groups is not None
    rows = rows.take(order_by_code(rows.groups), with_slices=False)
    assert rows.groups is not None and rows.scores is not None  # noqa: PT018
    starts = run_starts(rows.groups)
    ranked, weights = RankedGroups(rows.labels, rows.scores, starts), pick(rows.weights, starts)
    terms = {"no_relevant_rate": Terms(1.0 - ranked.has_relevant, weights)}
    judged = ranked.has_relevant.nonzero()[0]
    for declared, per_group in PER_GROUP.items():
        for name in names_at(declared, task.k):
            values = np.zeros(len(starts))
            if len(judged):
                values[judged] = per_group(ranked, *declared_name(name)[1])
            counted = slice(None) if counts_empty_groups(task, name) else judged
            terms[name] = Terms(values[counted], pick(weights, counted))
    return terms
