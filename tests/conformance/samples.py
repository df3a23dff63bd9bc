"""Rows for each task, made from what the task's classes declare.

If these rows do not suit a new task, as when it has a required setting or a new shape of output, give it one entry in
`DECLARED`.
"""

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from evalgauge.tasks import TASKS, Task
from evalgauge_service.core.tasks import KINDS

ROWS = 240
# Rows come in blocks that share a weight, a slice, a time and, where the task has groups, a group.
BLOCK = 6
BLOCKS = np.arange(ROWS) // BLOCK
CLASSES = ("cat", "dog", "fox")
KINDS_WITH_DECISIONS = [kind for kind, task in KINDS.items() if {"scores", "predictions"} <= set(task.columns)]
_GOOD_NOISE, _POOR_NOISE = 0.4, 4.0


class Declaration(NamedTuple):
    """How to make a task's rows. Both functions return NumPy arrays of `ROWS` rows."""

    task: Task
    labels: Callable  # (random) -> labels
    outputs: Callable  # (labels, noise) -> {column: values}, where `noise(shape)` draws the model's errors
    default_label: object = 0


# By kind. For example, this entry would give regression skewed labels:
#   "regression": Declaration(
#       eg.Regression(),
#       labels=lambda random: random.lognormal(2, 0.2, ROWS),
#       outputs=lambda labels, noise: {"predictions": labels + noise(ROWS)},
#   )
DECLARED: dict[str, Declaration] = {}


class Columns(dict):
    """The keyword arguments of a call such as `evaluate`. `columns.take(rows)` selects the same rows of each."""

    def take(self, rows):
        return Columns({name: it.take(rows) if name == "slices" else it[rows] for name, it in self.items()})

    def only(self, *names):
        return Columns({name: self[name] for name in names if name in self})

    def without(self, *names):
        return Columns({name: values for name, values in self.items() if name not in names})

    def plus(self, **more):
        return Columns(self | more)


@dataclasses.dataclass(frozen=True)
class Sample:
    task: Task
    shared: Columns  # the labels, and the groups if the task has them
    outputs: dict[str, Columns]  # of the models "good" and "poor"
    default_label: object

    def rows(self, model="good"):
        """Returns only the columns that the task needs."""
        return self.shared.plus(**self.outputs[model])

    def full_rows(self, model="good"):
        """Returns the rows with weights and a slice column too."""
        shops = np.array(["north", "south"])[BLOCKS % 2]
        return self.rows(model).plus(weights=1.0 + BLOCKS % 3, slices=Columns(shop=shops))

    def candidates(self, **models):
        """Returns the arguments of `compare`. `candidates(new="good")` has the good model under the name "new"."""
        columns = self.outputs["good"]
        outputs = {it: {name: self.outputs[model][it] for name, model in models.items()} for it in columns}
        return self.shared.plus(**outputs)


@cache
def sample_of(kind):
    assert kind in TASKS, f"the service has a task {kind!r}, but evalgauge.tasks has no class for it"
    declared = DECLARED.get(kind) or _generated(kind)
    random = np.random.default_rng(0)
    labels = declared.labels(random)
    outputs = {
        model: Columns(declared.outputs(labels, lambda shape, scale=scale: random.normal(0, scale, shape)))
        for model, scale in (("good", _GOOD_NOISE), ("poor", _POOR_NOISE))
    }
    shared = Columns(labels=labels, groups=BLOCKS) if declared.task.has_groups else Columns(labels=labels)
    return Sample(declared.task, shared, outputs, declared.default_label)


def decisions_of(sample):
    """Returns the predictions that the good model's scores stand for."""
    scores = sample.outputs["good"]["scores"]
    if sample.task.has_threshold:
        return (scores >= 0.5).astype(int)
    return np.array(sample.task.classes)[scores.argmax(axis=1)]


def advice_for(kind):
    return f"give the task {kind!r} rows that suit it, with an entry in DECLARED in tests/conformance/samples.py"


def _generated(kind):
    client_class = TASKS[kind]
    has_classes = "classes" in {field.name for field in dataclasses.fields(client_class)}
    try:
        task = client_class(classes=CLASSES) if has_classes else client_class()
    except TypeError as error:
        raise AssertionError(f"{error}: {advice_for(kind)}") from None
    output = "scores" if "scores" in KINDS[kind].columns else "predictions"
    if task.target_type == "number":
        labels = _relevances if task.has_groups else _amounts
        return Declaration(task, labels, lambda labels, noise: {output: labels + noise(ROWS)})
    if task.target_type == "flags":
        return Declaration(task, lambda random: random.integers(0, 2, (ROWS, len(CLASSES))), _flag_scores)
    if task.has_positive_class:
        return Declaration(task, lambda random: random.integers(0, 2, ROWS), _flag_scores)
    return Declaration(task, lambda random: random.choice(CLASSES, ROWS), _class_scores, default_label=CLASSES[0])


def _amounts(random):
    """They lie so far above 0 that the poor model's predictions do too, which suits counts and ratios."""
    return random.normal(30, 1, ROWS)


def _relevances(random):
    """Every group has a relevant item, since `compare_versions` and `query` count the other groups differently."""
    return np.maximum(random.choice([0, 0, 0, 1, 2], ROWS), np.arange(ROWS) % BLOCK == 1)


def _flag_scores(labels, noise):
    return {"scores": 1 / (1 + np.exp(1 - 2 * (labels + noise(labels.shape))))}


def _class_scores(labels, noise):
    odds = np.exp((labels[:, None] == np.array(CLASSES)) + noise((ROWS, len(CLASSES))))
    return {"scores": odds / odds.sum(axis=1, keepdims=True)}
