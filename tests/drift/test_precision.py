"""A change of precision is no drift, and a real move between tied values is."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import evalgauge as eg

from .support import BINARY, MULTICLASS, MULTILABEL, REGRESSION, report


def bfloat16(values):
    return ((values.astype(np.float32).view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)


PRECISIONS = {
    "float32": lambda values: values.astype(np.float32),
    "float16": lambda values: values.astype(np.float16).astype(np.float32),
    "bfloat16": bfloat16,
    "6 decimals": lambda values: values.round(6),
    "3 decimals": lambda values: values.round(3),
}


@pytest.fixture(scope="module")
def outputs():
    x, y = make_classification(12_000, n_informative=6, weights=[0.9], random_state=0)
    train, test = slice(4_000), slice(4_000, None)
    models = {
        "tree": DecisionTreeClassifier(max_depth=4, random_state=0),
        "forest": RandomForestClassifier(30, random_state=0),
    }
    scores = {name: model.fit(x[train], y[train]).predict_proba(x[test])[:, 1] for name, model in models.items()}
    margins = LogisticRegression().fit(x[train], y[train]).decision_function(x)
    scores["isotonic"] = IsotonicRegression(out_of_bounds="clip").fit(margins[train], y[train]).predict(margins[test])
    repeated = np.tile(x, 30)
    scores["naive Bayes"] = GaussianNB().fit(repeated[train], y[train]).predict_proba(repeated[test])[:, 1]
    return y[test], scores


def assert_no_drift(found):
    assert found.drift["prediction_psi"].value < 0.01
    assert found.drift["prediction_ks"].value < 0.02
    assert "PREDICTION_DRIFT" not in found.warnings


def test_two_tied_scores_recorded_as_float32(client):
    client.register("tied", eg.Binary())
    client.set_reference("tied", scores=[0.1, 0.7] * 500)
    client.record("tied", scores=np.array([0.1, 0.7] * 500, np.float32), ids=range(1_000))
    found = client.query("tied")
    assert [found.drift[f"prediction_{name}"].value for name in ("psi", "js", "ks")] == [0, 0, 0]
    assert "PREDICTION_DRIFT" not in {warning.code for warning in found.warnings}


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("model", ["tree", "forest", "isotonic"])
def test_tied_scores_at_another_precision(outputs, model, precision):
    labels, scores = outputs[0], outputs[1][model]
    sides = {"labels": labels, "scores": scores}, {"labels": labels, "scores": PRECISIONS[precision](scores)}
    assert_no_drift(report(BINARY, *sides, compressed=True))
    assert_no_drift(report(BINARY, *sides[::-1], compressed=True))


def test_scores_that_float32_cannot_tell_from_0_or_1(outputs):
    labels, scores = outputs[0], outputs[1]["naive Bayes"]
    assert np.mean((scores.astype(np.float32) == 0) & (scores > 0)) > 0.2
    sides = {"labels": labels, "scores": scores}, {"labels": labels, "scores": scores.astype(np.float32)}
    assert_no_drift(report(BINARY, *sides))
    assert_no_drift(report(BINARY, *sides[::-1]))


@pytest.mark.parametrize(
    ("task", "column", "values"),
    [
        (MULTICLASS, "scores", [[0.1, 0.7, 0.1, 0.1], [0.4, 0.2, 0.3, 0.1]]),
        (MULTILABEL, "scores", [[0.1, 0.7, 0.3], [0.7, 0.1, 0.9]]),
        (REGRESSION, "predictions", [19.99, 250_000.1]),
        (REGRESSION, "predictions", [0.1, 0.1]),
    ],
)
def test_every_task(task, column, values):
    values = np.array(values * 500)
    labels = np.zeros(values.shape if task is MULTILABEL else 1_000)
    assert_no_drift(
        report(task, {"labels": labels, column: values.astype(np.float32)}, {"labels": labels, column: values})
    )


@pytest.mark.parametrize(
    ("reference", "window"),
    [
        ([0.1, 0.7], [0.11, 0.7]),
        ([0.1, 0.7], [0.1, 0.1, 0.1, 0.1, 0.7]),
        ([1e-9, 7e-9], [2e-9, 7e-9]),
        ([0.0004, 0.0005, 0.9], [0.0004] + [0.0005] * 9 + [0.9] * 5),
        ([2020, 2021], [2021, 2022]),
        ([1e9, 1e9 + 1], [1e9 + 1, 1e9 + 1]),
    ],
)
def test_a_real_move_between_tied_values(reference, window):
    sides = ({"labels": np.zeros(3_000), "predictions": np.resize(side, 3_000)} for side in (window, reference))
    assert report(REGRESSION, *sides).warnings["PREDICTION_DRIFT"].severity == "warning"
