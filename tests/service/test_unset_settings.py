"""A task's setting that is left unset keeps its registered value, and can be given one later."""

import pytest

import evalgauge as eg

RAW = eg.Binary(score_type="raw")
MARGINS = {"scores": [-0.4, -0.1, 0.2, 0.3], "labels": [0, 0, 1, 1]}


@pytest.mark.parametrize("version", [None, "v2"])
def test_registering_again_without_a_threshold_keeps_the_stored_one(client, version):
    # Release 0.1.0 stored 0.5 for a task that gave none.
    client.register("m", eg.Binary(score_type="raw", threshold=0.5), version=version)
    client.register("m", RAW, version=version, objectives=["recall >= 0.9"])
    client.record("m", version=version, **MARGINS)
    assert client.query("m").threshold_in_use == 0.5


@pytest.mark.parametrize("version", [None, "v2"])
def test_a_threshold_can_be_given_later_but_not_changed(simulation, version):
    client = simulation.client
    client.register("m", RAW, version=version)
    client.record("m", version=version, **MARGINS)
    simulation.wait(3_600)
    client.register("m", eg.Binary(score_type="raw", threshold=0), version=version)
    client.record("m", version=version, **MARGINS)
    assert client.query("m", window="5m")["accuracy"].value == 1
    assert client.query("m")["accuracy"].value is None
    with pytest.raises(eg.Conflict, match=r"registered with threshold 0\.0"):
        client.register("m", eg.Binary(score_type="raw", threshold=1), version=version)


def test_counting_empty_groups_reaches_the_stored_rows_of_every_version(client):
    client.register("m", eg.Ranking(k=1), version="v1")
    client.record("m", version="v1", groups=[1, 2], labels=[1, 0], scores=[1, 1])
    assert client.query("m")["mrr"].value == 1
    client.register("m", eg.Ranking(k=1, count_empty_groups=True))
    client.register("m", eg.Ranking(k=1), version="v1")
    assert client.query("m")["mrr"].value == client.query("m", version="v1")["mrr"].value == 0.5


def test_missing_predictions_count_once_the_model_says_so(client):
    rows = {"labels": [1, 1], "predictions": [1, None], "on_invalid": "skip"}
    client.register("m", eg.Binary())
    assert client.record("m", **rows).skipped_rows == 1
    client.register("m", eg.Binary(missing_is_wrong=True))
    assert client.record("m", **rows).skipped_rows == 0
    assert client.query("m")["accuracy"].value == pytest.approx(2 / 3)
