"""What a model says of some rows, as the columns of a task."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from evalgauge._client import Client
from evalgauge._estimators.models import Model
from evalgauge._estimators.rows import dense
from evalgauge._estimators.scores import negative_and_positive, position, scores_of
from evalgauge._results.comparisons import Comparison
from evalgauge._results.report import Report
from evalgauge.data.names import text_of
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Binary, Multiclass, Multilabel, Regression, Task


class Outputs(NamedTuple):
    """What a model said, and the task as it must be declared for those columns."""

    task: Task
    columns: dict[str, Any]
    margins: Any = None  # Only in tuning, and only if they rank the rows otherwise than the scores do.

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
    """Fills in the classes that a task leaves out from the labels, so that every model's scores line up."""
    if not isinstance(task, Binary | Multiclass | Multilabel | Regression):
        raise InvalidInput(f"task: expected Binary(), Multiclass(), Multilabel() or Regression(), got {task!r:.60}")
    found = (value for column in labels for value in dict.fromkeys(np.ravel(column).tolist()))
    if isinstance(task, Multiclass) and task.classes is None:
        return dataclasses.replace(task, classes=sorted(set(found)))
    if isinstance(task, Binary) and task.negative is None and task.positive is not None:
        others = {name for name in map(text_of, found) if name and position(task.positive, [name]) is None}
        if len(others) == 1:
            return dataclasses.replace(task, negative=others.pop())
    return task


def outputs_of(model: Model, X: Any, task: Task) -> Outputs:
    """A task with a threshold decides by it; otherwise the model's own `predict` does."""
    threshold = getattr(task, "threshold", None)
    columns = {"predictions": _predictions_of(model, X)} if threshold is None else {}
    if not isinstance(task, Binary | Multiclass | Multilabel):
        return Outputs(task, columns)
    methods = ["predict_proba"] * (task.score_type in (None, "probability"))
    methods += ["decision_function"] * (task.score_type != "probability")
    if method := next((name for name in methods if hasattr(model, name)), None):
        if method == "decision_function" and task.score_type is None:
            task = dataclasses.replace(task, score_type="raw")
        scores = scores_of(model, method, X, task)
        columns |= {} if scores is None else {"scores": scores}
    return at_threshold(Outputs(task, columns), threshold, model)


def at_threshold(outputs: Outputs, threshold: float | None, model: Model) -> Outputs:
    task, columns, margins = outputs
    if threshold is None or not isinstance(task, Binary | Multilabel):
        return outputs
    if "scores" not in columns:
        raise InvalidInput("a threshold needs a model with predict_proba or decision_function")
    task, cut = dataclasses.replace(task, threshold=threshold), threshold
    if task.score_type == "logit":
        cut = math.log(threshold / (1 - threshold)) if 0 < threshold < 1 else math.copysign(math.inf, threshold - 0.5)
    decided = columns["scores"].astype(np.float64) >= cut
    classes = negative_and_positive(model, task) if isinstance(task, Binary) else np.array([0, 1])
    return Outputs(task, {"predictions": classes.take(decided), "scores": columns["scores"]}, margins)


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


def _predictions_of(model: Model, X: Any) -> Any:
    try:
        predict = model.predict
    except AttributeError as error:
        # scikit-learn gives the setting that hides a method as the cause.
        raise InvalidInput(f"the model cannot predict new rows: {error.__cause__ or error}") from error
    return dense(predict(X))
