"""Runs a model on some rows, and gives its answers as the columns of a task."""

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
from evalgauge.tasks import TASKS, Task

# The model's methods that give each type of score, the preferred one first.
_SCORE_METHODS = {
    None: ("predict_proba", "decision_function"),
    "probability": ("predict_proba",),
    "logit": ("decision_function",),
    "raw": ("decision_function",),
}


class Outputs(NamedTuple):
    """A model's predictions and scores, and the task as it must be declared for them."""

    task: Task
    columns: dict[str, Any]
    margins: Any = None  # From decision_function, if it ranks the rows better than the scores; see tuning/_margins.

    def evaluate(self, client: Client, labels: Any) -> Report:
        return client.evaluate(self.task, labels=labels, **self.columns)


@contextmanager
def client_or_local(client: Client | None) -> Iterator[Client]:
    """Yields the caller's client, or else a local one that is closed afterwards."""
    if client is not None:
        yield client
        return
    with Client.local() as local:
        yield local


def with_classes(task: Task, *labels: Any) -> Task:
    """Fills in the classes that a task leaves out from the labels, so that every model's scores line up."""
    usable = [each for each in TASKS.values() if not each.has_groups]
    if not isinstance(task, tuple(usable)):
        *others, last = (f"{each.__name__}()" for each in usable)
        raise InvalidInput(f"task: expected {', '.join(others)} or {last}, got {task!r:.60}")
    found = (value for column in labels for value in dict.fromkeys(np.ravel(column).tolist()))
    if task.needs_classes:
        return task.with_settings(classes=sorted(set(found)))
    if "positive" in task.settings and "negative" not in task.settings:
        positive = task.settings["positive"]
        negatives = {name for name in map(text_of, found) if name and position(positive, [name]) is None}
        if len(negatives) == 1:
            return task.with_settings(negative=negatives.pop())
    return task


def outputs_of(model: Model, X: Any, task: Task) -> Outputs:
    """Runs the model on X. If the task has a threshold, that makes the predictions; otherwise `predict` does."""
    threshold, score_type = task.settings.get("threshold"), task.settings.get("score_type")
    columns = {"predictions": _predictions_of(model, X)} if threshold is None else {}
    if task.target_type == "number":
        return Outputs(task, columns)
    if method := next((name for name in _SCORE_METHODS[score_type] if hasattr(model, name)), None):
        if method == "decision_function" and score_type is None:
            task = task.with_settings(score_type="raw")
        if (scores := scores_of(model, method, X, task)) is not None:
            columns["scores"] = scores
    return at_threshold(Outputs(task, columns), threshold, model)


def at_threshold(outputs: Outputs, threshold: float | None, model: Model) -> Outputs:
    """Returns the outputs with predictions made from the scores. With no threshold, they stay as they are."""
    task, columns, margins = outputs
    if threshold is None or not task.has_threshold:
        return outputs
    if "scores" not in columns:
        raise InvalidInput("a threshold needs a model with predict_proba or decision_function")
    task, cut = task.with_settings(threshold=threshold), threshold
    if task.settings.get("score_type") == "logit":
        cut = math.log(threshold / (1 - threshold)) if 0 < threshold < 1 else math.copysign(math.inf, threshold - 0.5)
    decided = columns["scores"].astype(np.float64) >= cut
    classes = negative_and_positive(model, task) if task.has_positive_class else np.array([0, 1])
    return Outputs(task, {"predictions": classes.take(decided), "scores": columns["scores"]}, margins)


def shared_form(outputs: Sequence[Outputs]) -> tuple[Task, list[str]]:
    """Returns a task and column names that suit all these outputs. Scores of mixed types count as raw."""
    task = outputs[0].task
    if len({each.task.settings.get("score_type") for each in outputs}) > 1:
        task = task.with_settings(score_type="raw")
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
