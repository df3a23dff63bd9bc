"""Random inputs for every task, and ways to send and compare them."""

import uuid
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

import evalgauge as eg

KINDS = ("binary", "multiclass", "multilabel", "regression", "ranking")
SEEDS = st.integers(0, 2**32)


def seeded(examples):
    """Cases grow from a seed, which shrinking cannot simplify."""
    quick = {"deadline": None, "phases": [Phase.generate], "suppress_health_check": list(HealthCheck)}
    return settings(max_examples=examples, derandomize=True, database=None, **quick)


class Case(NamedTuple):
    task: eg.Task
    columns: dict

    def take(self, rows):
        return Case(self.task, {name: values[rows] for name, values in self.columns.items()})

    @property
    def rows(self):
        return len(self.columns["labels"])


def _noise(rng, shape, ties):
    return rng.integers(-2, 3, shape).astype(float) if ties else rng.normal(size=shape) * 2


def _flags(rng, shape, ties, score_type, outputs):
    labels = rng.random(shape) < rng.choice([0.1, 0.5, 0.9])
    logits = _noise(rng, shape, ties) + labels
    columns = {"labels": labels.astype(int)}
    if outputs != "predictions":
        columns["scores"] = expit(logits) if score_type == "probability" else logits
    if outputs != "scores":
        columns["predictions"] = (logits + rng.normal(size=shape) > 0).astype(int)
    return columns


def binary(rng, rows, ties=False, score_type="probability", outputs="scores"):
    task = eg.Binary(threshold=rng.choice([0.5, 0.3]), score_type=score_type)
    return Case(task, _flags(rng, rows, ties, score_type, outputs))


def multilabel(rng, rows, ties=False, score_type="probability", outputs="scores"):
    size = rng.integers(2, 5)
    task = eg.Multilabel(range(size), threshold=rng.choice([0.5, 0.3]), score_type=score_type)
    return Case(task, _flags(rng, (rows, size), ties, score_type, outputs))


def multiclass(rng, rows, ties=False, score_type="probability", outputs="scores"):
    size = rng.integers(3, 6)
    labels = rng.choice(size, rows, p=rng.dirichlet(np.ones(size)))
    logits = _noise(rng, (rows, size), ties) + np.eye(size)[labels]
    columns = {"labels": labels}
    if outputs != "predictions":
        # Whether the softmax of two rows ties is a matter of rounding, unless the rows are the same.
        if ties and score_type == "logit":
            logits = np.column_stack([logits[:, :2] * [1, 2**0.5], np.full((rows, size - 2), 0.123)])
        columns["scores"] = softmax(logits, axis=1) if score_type == "probability" else logits
    if outputs != "scores":
        probabilities = softmax(logits + rng.normal(size=logits.shape), axis=1)
        columns["predictions"] = np.argsort(-probabilities, axis=1)[:, : rng.integers(1, 4)]
        if outputs == "predictions" and rng.random() < 0.5:
            columns["confidences"] = np.take_along_axis(probabilities, columns["predictions"], axis=1)
    return Case(eg.Multiclass(range(size), k=[2, 3], score_type=score_type), columns)


def regression(rng, rows, ties=False, **_):
    labels = _noise(rng, rows, ties) + rng.choice([0, 1000])
    return Case(eg.Regression(), {"labels": labels, "predictions": labels + _noise(rng, rows, ties)})


def ranking(rng, rows, ties=False, **_):
    """Ragged groups, in any row order. With ties they are short enough to try every order."""
    lengths = rng.integers(1, 7 if ties else 30, rows)
    groups = rng.permutation(rng.permutation(rows).repeat(lengths)[:rows])
    scores = np.where(rng.random(rows) < 0.1, -np.inf, _noise(rng, rows, ties) // 2 if ties else rng.random(rows))
    labels = rng.integers(-1, 4, rows) * (rng.random(rows) < 0.7)
    return Case(eg.Ranking(k=[1, 3, 10]), {"labels": labels, "scores": scores, "groups": groups})


def make_case(kind, seed, rows, weights="none", **shape):
    rng = np.random.default_rng(seed)
    case = globals()[kind](rng, rows, **shape)
    if weights != "none":
        values = rng.integers(0, 4, rows).astype(float) if weights == "whole" else rng.lognormal(0, 2, rows)
        owners = case.columns.get("groups", np.arange(rows))
        values[owners[0]] += 1
        case.columns["weights"] = values[owners]
    return case


def cases(kind, most_rows=40, outputs=("scores", "scores", "predictions", "both")):
    return st.builds(
        make_case,
        st.just(kind),
        SEEDS,
        st.integers(1, most_rows),
        weights=st.sampled_from(["none", "whole", "any"]),
        ties=st.booleans(),
        score_type=st.sampled_from(["probability", "logit", "raw"]),
        outputs=st.sampled_from(outputs),
    )


def pieces(case, count, seed=0):
    """The rows in a random order, as at most this many batches. Ranking groups stay whole."""
    rng = np.random.default_rng(seed)
    piece = rng.integers(count, size=case.rows)[case.columns.get("groups", np.arange(case.rows))]
    return [case.take(rng.permutation(np.flatnonzero(piece == each))).columns for each in np.unique(piece)]


def recorded(client, task, batches):
    """The name of a new model that holds these batches."""
    model = uuid.uuid4().hex
    client.register(model, task)
    for batch in batches:
        client.record(model, **batch)
    return model


def codes(report):
    return {warning.code for warning in report.warnings}


def values_of(metrics):
    return {name: metric.value for name, metric in metrics.items()}


def close_to(expected):
    """None, which is undefined, equals only None."""
    if isinstance(expected, dict):
        return {name: close_to(value) for name, value in expected.items()}
    return None if expected is None else pytest.approx(expected, rel=1e-9, abs=1e-9)


def numbers_of(metric):
    return np.array([metric.value, metric.std_error, metric.low, metric.high, metric.error_bound], float)


def assert_alike(metric, expected, name):
    assert metric.value == close_to(expected.value), name
    # A square root makes 1e-8 of the rounding in a variance of 0.
    assert numbers_of(metric) == pytest.approx(numbers_of(expected), rel=1e-6, abs=1e-6, nan_ok=True), name


def assert_same(report, whole):
    """Counts, values, standard errors and intervals, for the report and for each class."""
    assert (report.rows, report.weight) == (whole.rows, close_to(whole.weight))
    assert list(report.classes) == list(whole.classes)
    for got, expected in [(report, whole), *zip(report.classes.values(), whole.classes.values(), strict=True)]:
        assert list(got.metrics) == list(expected.metrics)
        for name, metric in expected.metrics.items():
            assert_alike(got[name], metric, name)
    if whole.confusion is not None:
        assert report.confusion.cells == close_to(whole.confusion.cells)
