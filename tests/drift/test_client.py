"""From `set_reference` to the report, as an application sees it."""

import numpy as np
import pytest

import evalgauge as eg

from .support import MODELS, binary, report

TASKS = {
    "binary": eg.Binary(),
    "multiclass": eg.Multiclass(classes=[0, 1, 2, 3]),
    "hard": eg.Multiclass(classes=[0, 1, 2, 3]),
    "multilabel": eg.Multilabel(classes=["a", "b", "c"]),
    "regression": eg.Regression(),
    "ranking": eg.Ranking(),
}


@pytest.fixture
def client():
    with eg.Client.local() as client:
        yield client


def codes(found):
    return {warning.code for warning in found.warnings}


def assert_values(metrics, expected, prefix=""):
    for name, estimate in expected.items():
        if name.startswith(prefix):
            assert metrics[name].value == (
                None if estimate.reason else pytest.approx(estimate.value, rel=0.05, abs=0.02)
            ), name


@pytest.mark.parametrize("model", TASKS)
def test_drift_and_estimates_come_before_the_labels_and_stay_after_them(client, model):
    rng = np.random.default_rng(0)
    task, make = MODELS[model]
    reference, window, ids = make(rng, 10_000), make(rng, 10_000, 1.5), np.arange(10_000)
    expected = report(task, window, reference)
    labels = window.pop("labels")
    client.register("m", TASKS[model])
    client.set_reference("m", **reference)

    client.record("m", version="v1", ids=ids, **window)
    before = client.query("m")
    assert before.rows == 0
    assert_values(before.drift, expected.drift, "prediction")
    assert_values(before.estimated, expected.estimated)
    assert before.drift["label_psi"].value is None
    assert codes(before) == {"PREDICTION_DRIFT", "LOW_LABEL_COVERAGE"}

    client.record("m", ids=ids, labels=labels)
    after = client.query("m")
    assert_values(after.drift, expected.drift)
    assert_values(after.estimated, expected.estimated)
    assert codes(after) == set(expected.warnings)


def test_only_the_version_whose_labels_changed_diverges(client):
    rng = np.random.default_rng(0)
    client.register("m", eg.Binary())
    client.record("m", version="steady", **binary(rng, 20_000))
    client.set_reference("m", from_version="steady", window="1h")
    client.record("m", version="stale", **binary(rng, 5000, noise=0.3))
    assert "ESTIMATE_DIVERGES" in codes(client.query("m", version="stale"))
    assert "ESTIMATE_DIVERGES" not in codes(client.query("m", version="steady"))
