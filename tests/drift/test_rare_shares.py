"""Drift in a share of the rows that is too small for PSI."""

import numpy as np
import pytest

import evalgauge as eg

from .support import BINARY, MULTICLASS, MULTILABEL, REGRESSION, compare, recorded, report, report_on, sigmoid

ROWS = 50_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fraud_scores(rng, shape=ROWS):
    """0.5% reach the threshold."""
    return sigmoid(rng.normal(-5.15, 2, shape))


def drift_of(task, column, window, reference):
    labels = np.zeros(window.shape if task is MULTILABEL else len(window))
    found = report(task, {"labels": labels, column: window}, {"labels": labels, column: reference}, compressed=True)
    return found.warnings.get("PREDICTION_DRIFT")


def test_a_model_that_stops_flagging(client, rng):
    client.register("fraud", eg.Binary())
    client.set_reference("fraud", scores=fraud_scores(rng))
    client.record("fraud", version="same", scores=fraud_scores(rng), ids=range(ROWS))
    client.record("fraud", version="capped", scores=np.minimum(fraud_scores(rng), 0.3), ids=range(ROWS))
    same, capped = ({it.code: it for it in client.query("fraud", version=v).warnings} for v in ("same", "capped"))
    assert "PREDICTION_DRIFT" not in same
    assert capped["PREDICTION_DRIFT"].severity == "warning"
    assert capped["PREDICTION_DRIFT"].figures == {"share": 0, "reference_share": pytest.approx(0.005, abs=0.001)}


@pytest.mark.parametrize(
    ("fault", "drifts"),
    [
        (lambda scores: scores, False),
        (lambda scores: scores * 0.95, False),
        (lambda scores: np.maximum(scores, 1e-4), False),
        (lambda scores: np.minimum(scores, 0.3), True),
        (lambda scores: np.where(np.arange(ROWS) % 50, scores, 0.99), True),
    ],
    ids=["same", "slightly lower", "floored", "capped", "false alarms"],
)
@pytest.mark.parametrize("mirror", [lambda it: it, lambda it: 1 - it], ids=["rare positives", "rare negatives"])
def test_only_the_rare_end_of_the_scores_is_watched(rng, mirror, fault, drifts):
    assert bool(drift_of(BINARY, "scores", mirror(fault(fraud_scores(rng))), mirror(fraud_scores(rng)))) == drifts


def test_scores_that_never_reach_the_threshold_have_a_rare_end_too(rng):
    assert drift_of(BINARY, "scores", np.minimum(fraud_scores(rng), 0.3) / 4, fraud_scores(rng) / 4)


def test_hard_predictions(rng):
    found = drift_of(BINARY, "predictions", np.zeros(ROWS), fraud_scores(rng) >= 0.5)
    assert (found.classes, found.figures["share"]) == (["1"], 0)
    usual, fewer = (rng.choice(4, ROWS, p=[0.5, 0.3, 0.2 - rare, rare]) for rare in (0.005, 0.0005))
    assert drift_of(MULTICLASS, "predictions", fewer, usual).classes == ["3"]


def test_one_class_of_a_multilabel_model(rng):
    window, reference = fraud_scores(rng, (2, ROWS, 3))
    assert not drift_of(MULTILABEL, "scores", window, reference)
    capped = np.minimum(window, [1, 0.3, 1])
    assert "'b'" in drift_of(MULTILABEL, "scores", capped, reference).message
    assert drift_of(MULTILABEL, "predictions", capped >= 0.5, reference >= 0.5).classes == ["b"]


def test_a_forecast_that_loses_its_peaks(rng):
    window, reference = rng.lognormal(3, 1, (2, ROWS))
    assert not drift_of(REGRESSION, "predictions", window, reference)
    assert "highest 1%" in drift_of(REGRESSION, "predictions", window.clip(0, 150), reference).message


def test_a_rare_label_of_a_multiclass_task(rng):
    sides = [rng.choice(4, ROWS, p=[0.5, 0.3, 0.2 - rare, rare]) for rare in (0.02, 0.005)]
    found = report(MULTICLASS, *({"labels": labels, "predictions": sides[0]} for labels in sides))
    assert found.warnings["LABEL_DRIFT"].classes == ["3"]


def test_versions_with_their_own_references_are_pooled(rng):
    def version(cap):
        sides = np.minimum(fraud_scores(rng, 2_000), cap), fraud_scores(rng, 2_000)
        return compare(BINARY, *(recorded(BINARY, {"labels": np.zeros(2_000), "scores": it}) for it in sides))

    assert "PREDICTION_DRIFT" not in report_on(BINARY, *[version(1) for _ in range(10)]).warnings
    assert "PREDICTION_DRIFT" in report_on(BINARY, *[version(0.3) for _ in range(10)]).warnings
