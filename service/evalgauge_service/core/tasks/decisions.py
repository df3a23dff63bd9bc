"""What a classifier's outputs say of each row."""

import numpy as np

from ..arrays import Array, blocks
from ..inputs.rows import Rows
from .base import Task
from .binary import Binary
from .multiclass import Multiclass, log_softmax
from .multilabel import Multilabel
from .scoring import cut_at


def are_decided(task: Task, rows: Rows) -> bool:
    """False for raw scores that come with neither predictions nor a threshold."""
    return rows.predictions is not None or not task.lacks_threshold


def decisions(task: Binary | Multiclass | Multilabel, rows: Rows) -> Array:
    """Flags, or for multiclass the index of a class. Undecided rows are all negative."""
    if rows.predictions is not None:
        return rows.predictions[:, 0].astype(np.intp) if isinstance(task, Multiclass) else rows.predictions
    assert rows.scores is not None
    if isinstance(task, Multiclass):
        return np.asarray(rows.scores.argmax(1))
    return np.asarray(rows.scores.astype(np.float64, copy=False) >= cut_at(task.threshold, task.score_type))


def scores_by_class(task: Task, scores: Array) -> Array:
    """With a row per class, in the units of the task's sketches: multiclass logits become log probabilities."""
    if not (isinstance(task, Multiclass) and task.score_type == "logit"):
        return scores.T
    ranked = np.empty(scores.shape[::-1])
    for block in blocks(len(scores), len(ranked)):
        view = np.array(scores[block].T, np.float64, order="C")
        ranked[:, block] = log_softmax(view, view.max(0), scores[block].argmax(1))
    return ranked
