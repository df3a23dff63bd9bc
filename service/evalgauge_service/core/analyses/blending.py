"""The weighted average of several forecasts that has the lowest loss."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..columns.rows import Rows
from ..errors import InvalidInput, quote
from ..numeric.arrays import Array
from ..report.report import Options
from ..tasks import Task
from .blend_weights import best_blend_weights
from .candidates import Candidate, candidate_of
from .comparison import Comparison, compare, p_text

BLEND = "blend"
_FOLDS = 5
_FEWEST_ROWS = 2 * _FOLDS


class Blend(NamedTuple):
    weights: dict[str, float]
    comparison: Comparison


def choose_loss(task: Task, metric: str) -> str:
    if not (losses := task.blend_losses):
        raise InvalidInput("a blend averages regression predictions, or binary or multiclass probabilities")
    if metric and metric not in losses:
        raise InvalidInput(f"metric: a {task.kind} blend minimises one of {', '.join(losses)}, not {quote(metric)}")
    return metric or losses[0]


@np.errstate(all="ignore")
def blend(candidates: Mapping[str, Candidate], loss: str, options: Options) -> Blend:
    task, rows, _, _ = next(iter(candidates.values()))
    column = task.blended_column
    if BLEND in candidates:
        raise InvalidInput(f"the name {BLEND!r} is kept for the result; give that candidate another")
    if rows.count < _FEWEST_ROWS:
        raise InvalidInput(f"a blend needs at least {_FEWEST_ROWS} rows, so that some can be held out")
    forecasts = []
    for name, candidate in candidates.items():
        if (forecast := candidate.rows.columns().get(column)) is None:
            raise InvalidInput(f"candidate {quote(name)}: a blend needs its {column}")
        forecasts.append(forecast)
    blend_weights, held_out = _fitted(np.array(forecasts, np.float64), rows, loss)
    if column == "predictions":
        rows = replace(rows, predictions=held_out, scores=None)
    else:
        rows = replace(rows, predictions=None, scores=held_out.clip(0, 1, out=held_out))
    blended = candidate_of(task, rows, options)
    comparison = compare({BLEND: blended, **candidates}, loss, [(BLEND, name) for name in candidates])
    comparison.verdict = _verdict(comparison)
    return Blend(dict(zip(candidates, blend_weights.tolist(), strict=True)), comparison)


def _fitted(forecasts: Array, rows: Rows, loss: str) -> tuple[Array, Array]:
    """Returns the best blend weights, and each row's blend under the weights that are best without its fold."""
    terms = _terms(forecasts, rows.labels, loss)
    weights = np.ones(rows.count) if rows.weights is None else rows.weights / rows.weights.max()

    folds = [slice(*ends) for ends in pairwise(np.linspace(0, rows.count, _FOLDS + 1).astype(int).tolist())]
    blend_weights, by_fold = best_blend_weights(terms, weights, loss, folds)
    held_out = np.empty(forecasts.shape[1:])
    for fold, fold_weights in zip(folds, by_fold, strict=True):
        np.einsum("k,k...->...", fold_weights, forecasts[:, fold], out=held_out[fold])
    return blend_weights, held_out


def _terms(forecasts: Array, labels: Array, loss: str) -> Array:
    """Returns what blends linearly, as candidates x rows x classes: errors, or for log loss the label's probability."""
    if forecasts.ndim == 2:
        return np.asarray(np.abs(forecasts - ~labels) if loss == "log_loss" else forecasts - labels)[:, :, None]
    if loss == "log_loss":
        return np.asarray(forecasts[:, np.arange(len(labels)), labels, None])
    return np.asarray(forecasts - (labels[:, None] == np.arange(forecasts.shape[2])))


def _verdict(comparison: Comparison) -> str:
    best = min(comparison.deciding, key=lambda each: comparison.value(each.b))
    outcome = {BLEND: "better than", best.b: "worse than"}.get(best.better, "not significantly different from")
    return (
        f"On rows that did not choose its weights, the blend is {outcome} the best single model, {quote(best.b)}: "
        f"{comparison.metric} {comparison.value(BLEND):.4g} against {comparison.value(best.b):.4g} "
        f"({p_text(best.p_value)})."
    )
