"""The same calls on all four clients, against the real service."""

import asyncio
import inspect
import pickle
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import evalgauge as eg

LABELS, SCORES = [1, 0, 1, 0, 0], [0.7, 0.7, 0.2, 0.2, 0.2]


@pytest.fixture(params=["remote", "local", "async remote", "async local"])
def client(request, server):
    kind = eg.AsyncClient if "async" in request.param else eg.Client
    made = kind.local() if "local" in request.param else kind(server.address)
    yield made
    answer(made.close())


def answer(result):
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def test_a_models_life(client, model):
    assert answer(client.evaluate(eg.Binary(), labels=LABELS, scores=SCORES))["roc_auc"].value == pytest.approx(7 / 12)
    assert answer(client.register(model, eg.Binary(), label_wait="30d")).label_wait == timedelta(days=30)
    with pytest.raises(eg.Conflict):
        answer(client.register(model, eg.Regression()))

    rows = {"labels": LABELS, "scores": SCORES, "slices": {"country": list("aabbb")}, "times": "2024-03-01T12:00"}
    for _ in range(2):
        assert answer(client.record(model, version="v1", batch_id="b", **rows)) == eg.Receipt(5, 0, (), "b")
    report = answer(client.query(model, by="country"))
    assert (report.rows, report.slices["country"]["b"].rows) == (5, 3)
    assert report["average_precision"].value == pytest.approx(0.45)
    (day,) = answer(client.history(model, step="1d"))
    assert (day.rows, day.start) == (5, datetime(2024, 3, 1, tzinfo=UTC))
    assert list(answer(client.get_model(model)).versions) == ["v1"]
    assert model in [each.name for each in answer(client.list_models())]

    answer(client.delete_model(model))
    with pytest.raises(eg.NotFound) as caught:
        answer(client.record(model, labels=[1], scores=[1], batch_id="c"))
    assert caught.value.batch_id == "c"


def test_bad_rows_are_refused_or_skipped(client, model):
    answer(client.register(model, eg.Binary()))
    rows = {"labels": [1, 0, 1], "scores": [0.5, None, np.nan]}
    with pytest.raises(eg.InvalidInput) as caught:
        answer(client.record(model, batch_id="b", **rows))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.column, error.first_row, error.rows, error.batch_id) == ("scores", 1, 2, "b")
    receipt = answer(client.record(model, on_invalid="skip", **rows))
    assert (receipt.rows, receipt.skipped_rows, receipt.faults[0].column) == (1, 2, "scores")


def test_labels_join_by_id_on_two_clocks(client, model):
    answer(client.register(model, eg.Binary()))
    two_days_ago = datetime.now(UTC) - timedelta(days=2)
    answer(client.record(model, ids=np.arange(6), scores=[*SCORES, 0.5], times=two_days_ago))
    with pytest.raises(eg.InvalidInput, match=r"ids.*missing"):
        answer(client.record(model, ids=["0", None], labels=[1, 0]))
    answer(client.record(model, ids=list("43210"), labels=LABELS[::-1]))
    report = answer(client.query(model))
    assert report["roc_auc"].value == pytest.approx(7 / 12)
    assert (report.labelling.predictions, report.labelling.waiting_predictions) == (6, 1)
    assert [answer(client.query(model, window="1h", clock=clock)).rows for clock in (None, "completion")] == [0, 5]


def test_a_default_label_covers_young_rows_only_provisionally(client, model):
    registered = answer(client.register(model, eg.Binary(), default_label=0, default_after="7d"))
    assert (registered.default_label, registered.default_after) == ("0", timedelta(days=7))
    answer(client.record(model, ids=["a", "b"], scores=[0.1, 0.9]))
    answer(client.record(model, ids=["b"], labels=[1]))
    assert answer(client.query(model)).rows == 0
    assert answer(client.query(model, provisional=True)).confusion.tp == 1


def test_a_reference_gives_drift_and_estimates(client, model):
    random = np.random.default_rng(0)
    scores = random.random(200_000)  # Enough to be streamed.
    labels = random.random(len(scores)) < scores
    answer(client.register(model, eg.Binary()))
    assert answer(client.set_reference(model, labels=labels, scores=scores)) == len(scores)
    answer(client.record(model, version="v1", scores=scores[:5000]))
    report = answer(client.query(model))
    assert report["accuracy"].value is None
    assert report.estimated["accuracy"].value == pytest.approx(0.75, abs=0.01)
    assert report.drift["prediction_psi"].value < 0.01

    answer(client.record(model, version="v2", labels=labels[:500], scores=scores[:500] / 2))
    assert answer(client.set_reference(model, version="v1", from_version="v2", window="1h")) == 500
    assert answer(client.query(model, version="v1")).drift["prediction_ks"].value == pytest.approx(0.5, abs=0.03)
    described = answer(client.get_model(model))
    assert [each.has_reference for each in (described, *described.versions.values())] == [True, True, False]


def test_a_recorder_is_flushed_when_its_client_closes(client, model):
    answer(client.register(model, eg.Binary()))
    recorder = client.recorder(model, version="v1", interval="1h")
    for label, score in zip(LABELS, SCORES, strict=True):
        recorder.add(label=label, score=score)
    assert recorder.flush()
    assert answer(client.query(model, version="v1"))["roc_auc"].value == pytest.approx(7 / 12)
    recorder.add(label=1, score=1)
    answer(client.close())
    assert recorder.counts == eg.Counts(sent=6, dropped=0, rejected=0, pending=0)
    with pytest.raises(eg.Error, match="closed"):
        answer(client.query(model))
