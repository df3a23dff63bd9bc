"""What a report says where there is nothing, or no drift, to show."""

import numpy as np

import evalgauge as eg


def test_with_many_rows_and_no_drift_the_sketches_show_none(client):
    rng = np.random.default_rng(0)
    reference, window = ({"labels": y, "predictions": y + rng.normal(size=y.size)} for y in rng.normal(size=(2, 10**6)))
    client.register("m", eg.Regression())
    client.set_reference("m", **reference)
    client.record("m", **window)
    drift = client.query("m").drift
    assert [metric.low for metric in drift.values()] == [0] * 6
    assert drift["prediction_psi"].value < 2e-4


def test_a_version_that_is_unknown_or_has_no_reference_is_named(client):
    rows = {"labels": [0, 1], "scores": [0.2, 0.7]}
    client.register("m", eg.Binary())
    client.set_reference("m", version="v1", **rows)
    for version in ("v1", "v2"):
        client.record("m", version=version, **rows)
    assert client.query("m").drift["prediction_psi"].reason == "version 'v2' has no reference"
    assert client.query("m", version="v3")["f1"].reason == "there is no version 'v3'; the model has 'v1', 'v2'"
