"""A classifier's scores, with the sign and the columns that a task expects."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalgauge._estimators.rows import dense
from evalgauge._estimators.traits import is_one_vs_one, is_outlier_detector
from evalgauge.data.names import name_of, number_in
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Binary, Multiclass, Multilabel


def scores_of(model: Any, method: str, X: Any, task: Binary | Multiclass | Multilabel) -> NDArray[Any] | None:
    """None if the model has never seen one of the classes, and gives margins: no margin stands for "impossible"."""
    scores = getattr(model, method)(X)
    if isinstance(task, Multilabel):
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
    if isinstance(task, Binary):
        return scores[:, _positive_position(task, classes)]
    places = [position(name, classes) for name in task.classes or ()]
    if None in places and method != "predict_proba":
        return None
    # A class that the model never saw has the probability 0.
    return np.column_stack([np.zeros(len(scores)) if place is None else scores[:, place] for place in places])


def negative_and_positive(model: Any, task: Binary) -> NDArray[Any]:
    """The two classes, as the model's own `predict` would give them."""
    classes = np.asarray(_classes_of(model, task))
    return classes if _positive_position(task, classes) else classes[::-1]


def position(name: Any, classes: Any) -> int | None:
    """Where a task's class is among a model's: by its text, or else by its value."""
    names, value = [name_of(each) for each in classes], number_in(name)
    if name in names:
        return names.index(name)
    return next((at for at, each in enumerate(names) if value is not None and number_in(each) == value), None)


def _classes_of(model: Any, task: Binary | Multiclass) -> Any:
    """In the order of the model's scores. None if those are taken to be in a multiclass task's order."""
    if (classes := getattr(model, "classes_", None)) is not None:
        return classes
    names: Any = task.classes if isinstance(task, Multiclass) else (task.negative or "0", task.positive or "1")
    if is_outlier_detector(model):
        if any(position(name, (-1, 1)) is None for name in names):
            raise InvalidInput(
                "an outlier detector predicts -1 for an outlier and 1 for the rest; label the rows so, and use "
                "Binary(positive=-1, negative=1)"
            )
        return [-1, 1]
    if isinstance(task, Multiclass):
        return None
    numbers = [number_in(name) for name in names]
    whole = [int(each) for each in numbers if each is not None and each.is_finite() and each == int(each)]
    # By scikit-learn's convention, a higher score stands for the higher number.
    return sorted(whole) if len(whole) == 2 else names


def _positive_position(task: Binary, classes: Any) -> int:
    positive = position(task.positive or "1", classes)
    if positive is None or len(classes) != 2:
        raise InvalidInput(f"the model's classes are {classes!s:.80}; name two with Binary(positive=, negative=)")
    return positive


def _by_label(scores: Any, classes: Any) -> NDArray[Any]:
    if isinstance(scores, list) and np.ndim(scores[0]) == 2:  # a matrix for each class, as forests give
        seen = [(0, 1)] * len(scores) if classes is None else classes
        return np.transpose([each[:, np.equal(own, 1)].sum(1) for each, own in zip(scores, seen, strict=True)])
    return dense(scores)


def _one_vs_rest(margins: NDArray[Any], classes: int) -> NDArray[Any]:
    """What decision_function_shape="ovr" gives: each class's wins against the others, with ties broken by margin."""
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
