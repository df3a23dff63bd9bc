"""What a model says of some rows, as the columns of a task."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalgauge._client import Client
from evalgauge._columns.naming import name_of, number_in
from evalgauge._estimators.models import Model
from evalgauge._results.comparisons import Comparison
from evalgauge._results.report import Report
from evalgauge._tasks import Binary, Multiclass, Multilabel, Regression, Task
from evalgauge.errors import InvalidInput


class Outputs(NamedTuple):
    """What a model said, and the task as it must be declared for those columns."""

    task: Task
    columns: dict[str, Any]

    def evaluate(self, client: Client, labels: Any) -> Report:
        return client.evaluate(self.task, labels=labels, **self.columns)


@contextmanager
def engine(client: Client | None) -> Iterator[Client]:
    if client is not None:
        yield client
        return
    with Client.local() as local:
        yield local


def with_classes(task: Task, *labels: Any) -> Task:
    """A multiclass task that lists no classes gets those of the labels, so that every model's scores line up."""
    if not isinstance(task, Binary | Multiclass | Multilabel | Regression):
        raise InvalidInput(f"task: expected Binary(), Multiclass(), Multilabel() or Regression(), got {task!r:.60}")
    if not isinstance(task, Multiclass) or task.classes is not None:
        return task
    found = (value for column in labels for value in dict.fromkeys(np.ravel(column).tolist()))
    return dataclasses.replace(task, classes=sorted(set(found)))


def outputs_of(model: Model, X: Any, task: Task) -> Outputs:
    """A task with a threshold decides by it; otherwise the model's own `predict` does."""
    columns = {"predictions": np.asarray(model.predict(X))}
    if not isinstance(task, Binary | Multiclass | Multilabel):
        return Outputs(task, columns)
    methods = ["predict_proba"] * (task.score_type in (None, "probability"))
    methods += ["decision_function"] * (task.score_type != "probability")
    if method := next((name for name in methods if hasattr(model, name)), None):
        if method == "decision_function" and task.score_type is None:
            task = dataclasses.replace(task, score_type="raw")
        scores = _in_class_order(getattr(model, method)(X), getattr(model, "classes_", None), task, method)
        columns |= {} if scores is None else {"scores": scores}
    return at_threshold(Outputs(task, columns), getattr(task, "threshold", None), model)


def at_threshold(outputs: Outputs, threshold: float | None, model: Model) -> Outputs:
    task, columns = outputs
    if threshold is None or not isinstance(task, Binary | Multilabel):
        return outputs
    if "scores" not in columns:
        raise InvalidInput("a threshold needs a model with predict_proba or decision_function")
    task, cut = dataclasses.replace(task, threshold=threshold), threshold
    if task.score_type == "logit":
        cut = math.log(threshold / (1 - threshold)) if 0 < threshold < 1 else math.copysign(math.inf, threshold - 0.5)
    decided = columns["scores"].astype(np.float64) >= cut
    if isinstance(task, Binary):
        classes = np.asarray(getattr(model, "classes_", [task.negative or "0", task.positive or "1"]))
        negative, positive = classes if _position(task.positive or "1", classes) else classes[::-1]
        decided = np.where(decided, positive, negative)
    return Outputs(task, columns | {"predictions": decided})


def shared_form(outputs: Sequence[Outputs]) -> tuple[Task, list[str]]:
    """The task and the columns in which these outputs can be set side by side."""
    task: Any = outputs[0].task
    if len({getattr(each.task, "score_type", None) for each in outputs}) > 1:
        task = dataclasses.replace(task, score_type="raw")
    return task, shared_columns(outputs)


def shared_columns(outputs: Sequence[Outputs]) -> list[str]:
    return [name for name in outputs[0].columns if all(name in each.columns for each in outputs)]


def compare_outputs(client: Client, labels: Any, outputs: Mapping[str, Outputs], **options: Any) -> Comparison:
    task, fields = shared_form(list(outputs.values()))
    columns: dict[str, Any] = {field: {name: each.columns[field] for name, each in outputs.items()} for field in fields}
    return client.compare(task, labels=labels, **columns, **options)


def _position(name: Any, classes: Any) -> int | None:
    """Where a task's class is among a model's: by its text, or else by its value."""
    names, value = [name_of(each) for each in classes], number_in(name)
    if name in names:
        return names.index(name)
    return next((at for at, each in enumerate(names) if value is not None and number_in(each) == value), None)


def _in_class_order(scores: Any, classes: Any, task: Task, method: str) -> NDArray[Any] | None:
    if isinstance(task, Multilabel):
        if isinstance(scores, list) and np.ndim(scores[0]) == 2:  # a matrix for each class, as forests give
            seen = [(0, 1)] * len(scores) if classes is None else classes
            return np.transpose([each[:, np.equal(own, 1)].sum(1) for each, own in zip(scores, seen, strict=True)])
        return np.asarray(scores)
    scores = np.asarray(scores)
    if scores.ndim == 1 or (scores.shape[1] == 1 and (classes is None or len(classes) == 2)):
        scores = np.column_stack([1 - scores if method == "predict_proba" else -scores, scores])
    if isinstance(task, Binary):
        positive = 1 if classes is None else _position(task.positive or "1", classes)
        if positive is None or scores.shape[1] != 2:
            raise InvalidInput(f"the model's classes are {classes!s:.80}; name two with Binary(positive=, negative=)")
        return np.asarray(scores[:, positive])
    if classes is None or not isinstance(task, Multiclass):
        return np.asarray(scores)
    places = [_position(name, classes) for name in task.classes or ()]
    if None in places and method != "predict_proba":
        return None
    # A class that the model never saw has the probability 0.
    return np.column_stack([np.zeros(len(scores)) if place is None else scores[:, place] for place in places])
