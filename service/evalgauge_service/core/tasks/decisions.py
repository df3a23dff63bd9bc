"""What a classifier's outputs say of each row."""

import numpy as np

from ..columns.rows import Rows
from ..numeric.arrays import Array, blocks
from .base import Task
from .classifier import Classifier
from .multiclass import Multiclass, log_softmax


def are_decided(task: Task, rows: Rows) -> bool:
    """False for raw scores that come with neither predictions nor a threshold."""
    return rows.predictions is not None or not task.lacks_threshold


def decisions(task: Classifier, rows: Rows) -> Array:
    """Flags, or for multiclass the index of a class. Undecided rows are all negative."""
    predictions = task.predictions_of(rows)
    return predictions[:, 0].astype(np.intp, copy=False) if isinstance(task, Multiclass) else predictions


def scores_by_class(task: Task, scores: Array) -> Array:
    """With a row per class, in the units of the task's sketches: multiclass logits become log probabilities."""
    if not (isinstance(task, Multiclass) and task.score_type == "logit"):
        return scores.T
    ranked = np.empty(scores.shape[::-1])
    for block in blocks(len(scores), len(ranked)):
        view = np.array(scores[block].T, np.float64, order="C")
        ranked[:, block] = log_softmax(view, view.max(0), scores[block].argmax(1))
    return ranked
