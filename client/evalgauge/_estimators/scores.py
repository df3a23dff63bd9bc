"""Reads a classifier's scores, and gives them the sign and the order of columns that a task expects."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalgauge._estimators.models import is_one_vs_one, is_outlier_detector
from evalgauge._estimators.rows import dense
from evalgauge.data.names import name_of, number_in
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task


def scores_of(model: Any, method: str, X: Any, task: Task) -> NDArray[Any] | None:
    """Calls `method`, which is predict_proba or decision_function.

    Returns None for margins from a model that has never seen one of the classes: no margin stands for "impossible".
    """
    scores = getattr(model, method)(X)
    if task.target_type == "flags":
        return _by_label(scores, getattr(model, "classes_", None))
    scores, classes = dense(scores), _classes_of(model, task)
    if scores.ndim == 1 or (scores.shape[1] == 1 and (classes is None or len(classes) == 2)):
        # A single score is that of the second class.
        scores = np.column_stack([1 - scores if method == "predict_proba" else -scores, scores])
    elif classes is not None and method == "decision_function" and is_one_vs_one(model):
        scores = _one_vs_rest(scores, len(classes))
    if classes is None:
        return scores
    if scores.shape[1] != len(classes):
        raise InvalidInput(f"the model's {method} gives {scores.shape[1]} columns for {len(classes)} classes")
    if task.has_positive_class:
        return scores[:, _positive_position(task, classes)]
    positions = [position(name, classes) for name in task.settings.get("classes", ())]
    if None in positions and method != "predict_proba":
        return None
    # A class that the model never saw has the probability 0.
    return np.column_stack([np.zeros(len(scores)) if at is None else scores[:, at] for at in positions])


def negative_and_positive(model: Any, task: Task) -> NDArray[Any]:
    """Returns the two classes, as the model's own `predict` would give them."""
    classes = np.asarray(_classes_of(model, task))
    return classes if _positive_position(task, classes) else classes[::-1]


def position(name: Any, classes: Any) -> int | None:
    """Finds a task's class among a model's classes: by its text, or else by its value."""
    names, value = [name_of(each) for each in classes], number_in(name)
    if name in names:
        return names.index(name)
    return next((at for at, each in enumerate(names) if value is not None and number_in(each) == value), None)


def _classes_of(model: Any, task: Task) -> Any:
    """Returns the classes in the order of the model's scores, or None if that is taken to be the task's order."""
    if (classes := getattr(model, "classes_", None)) is not None:
        return classes
    names = _binary_classes(task) if task.has_positive_class else task.settings["classes"]
    if is_outlier_detector(model):
        if any(position(name, (-1, 1)) is None for name in names):
            raise InvalidInput(
                "an outlier detector predicts -1 for an outlier and 1 for the rest; label the rows so, and use "
                "Binary(positive=-1, negative=1)"
            )
        return [-1, 1]
    if not task.has_positive_class:
        return None
    numbers = [number_in(name) for name in names]
    whole = [int(each) for each in numbers if each is not None and each.is_finite() and each == int(each)]
    # By scikit-learn's convention, a higher score stands for the higher number.
    return sorted(whole) if len(whole) == 2 else names


def _binary_classes(task: Task) -> tuple[str, str]:
    return task.settings.get("negative") or "0", task.settings.get("positive") or "1"


def _positive_position(task: Task, classes: Any) -> int:
    positive = position(_binary_classes(task)[1], classes)
    if positive is None or len(classes) != 2:
        raise InvalidInput(f"the model's classes are {classes!s:.80}; name two with Binary(positive=, negative=)")
    return positive


def _by_label(scores: Any, classes: Any) -> NDArray[Any]:
    """Returns a multilabel model's scores as one matrix, with a column for each class."""
    if isinstance(scores, list) and np.ndim(scores[0]) == 2:  # a matrix for each class, as forests give
        seen = [(0, 1)] * len(scores) if classes is None else classes
        return np.transpose([each[:, np.equal(known, 1)].sum(1) for each, known in zip(scores, seen, strict=True)])
    return dense(scores)


def _one_vs_rest(margins: NDArray[Any], classes: int) -> NDArray[Any]:
    """Counts each class's wins against the others, with ties broken by margin, as the shape "ovr" does."""
    pairs = np.array(list(itertools.combinations(range(classes), 2)))
    if margins.shape[1] != len(pairs):
        raise InvalidInput('these scores cannot be read with decision_function_shape="ovo"; set it to "ovr"')
    wins, total = np.zeros((2, len(margins), classes))
    for margin, (first, second) in zip(margins.T, pairs, strict=True):
        wins[:, first] += margin >= 0
        wins[:, second] += margin < 0
        total[:, first] += margin
        total[:, second] -= margin
    # Squeezed to within a third, the margins never outweigh a win.
    return np.asarray(wins + total / (3 * (np.abs(total) + 1)))
