"""What a recorder makes of the rows that it is given, against the service in process."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import evalgauge as eg
from evalgauge._recorder import recorder as recorder_module
from evalgauge._recorder.entries import by_shape
from tests.programs import require_module
from tests.servers import eventually


@pytest.fixture
def recorder_for(client):
    def make(task, **options):
        client.register("m", task)
        return client.recorder("m", **{"interval": "1h", **options})

    return make


class Hostile:
    def __str__(self):
        raise RuntimeError("no text")


BAD_ROWS = {
    "a wrong keyword": {"scores": 0.5, "label": 1},
    "the keyword self": {"self": 1},
    "an object": {"score": object(), "label": 1},
    "a value that cannot be copied": {"score": (each for each in [0.5]), "label": 1},
    "a value whose text raises": {"score": 0.5, "label": Hostile()},
    "broken Unicode": {"score": 0.5, "label": "\ud800"},
    "text for a score": {"score": "high", "label": 1},
    "NaN": {"score": np.nan, "label": 1},
    "a huge number": {"score": 10**400, "label": 1},
    "a vector for a score": {"score": [0.2, 0.3, 0.5], "label": 1},
    "a dict for a score": {"score": {"a": 1}, "label": 1},
    "an unknown class": {"score": 0.5, "label": "maybe"},
    "a column that the task lacks": {"score": 0.5, "label": 1, "confidences": 1},
    "slices without names": {"score": 0.5, "label": 1, "slices": ["DE"]},
    "a slice that is an object": {"score": 0.5, "label": 1, "slices": {"a": object()}},
    "no time": {"score": 0.5, "label": 1, "time": "noon"},
    "a label without an id": {"label": 1},
    "a ranking item without an id": {"group": 1, "score": 0.5, "label": 1},
    "nothing": {},
}


@pytest.mark.parametrize("bad", BAD_ROWS)
def test_a_bad_row_is_counted_and_logged_and_its_neighbours_arrive(client, recorder_for, caplog, bad):
    recorder = recorder_for(eg.Binary())
    for row in range(20):
        recorder.add(score=0.75, label=row % 2)
        if row == 7:
            recorder.add(**BAD_ROWS[bad])
    assert not recorder.flush()
    assert recorder.counts == eg.Counts(sent=20, dropped=0, rejected=1, pending=0)
    assert client.query("m").confusion.matrix.tolist() == [[0, 10], [0, 10]]
    assert "1 row rejected" in caplog.text


def test_repeated_problems_share_a_line_of_the_log(recorder_for, caplog):
    recorder = recorder_for(eg.Binary())
    for _ in range(5):
        recorder.add(0.5)
        recorder.add(score=0.5, label=1)
        recorder.flush()
    assert len(caplog.records) == 1
    recorder.close()
    assert "4 rows rejected by add: add takes only the keywords id, label" in caplog.messages[1]


def test_a_shape_that_is_always_refused_costs_few_calls(client, recorder_for, monkeypatch):
    recorder = recorder_for(eg.Binary())
    calls, send = [], client._transport._send
    monkeypatch.setattr(client._transport, "_send", lambda request: (calls.append(1), send(request))[1])
    for _ in range(2000):
        recorder.add(label=1)
    assert not recorder.flush()
    assert recorder.counts.rejected == 2000
    assert len(calls) < 100


@pytest.mark.parametrize("library", ["list", "numpy", "pandas", "torch"])
def test_the_caller_may_reuse_its_vector_and_slices(client, recorder_for, library):
    make = {"list": list, "numpy": np.array, "pandas": pd.Series}.get(library) or require_module("torch").tensor
    recorder = recorder_for(eg.Multiclass(classes=list("abc")))
    vector, slices = make([0.0, 0.0, 0.0]), {}
    for at, label in enumerate("abc"):
        vector[at], slices["letter"] = 1.0, label
        recorder.add(score=vector, label=label, slices=slices)
        vector[at] = 0.0
    assert recorder.flush()
    report = client.query("m", by="letter")
    assert (report["accuracy"].value, sorted(report.slices["letter"])) == (1, list("abc"))


def test_a_matrix_of_one_row_is_that_row(client, recorder_for):
    recorder = recorder_for(eg.Multiclass(classes=list("abc")))
    recorder.add(score=np.array([[0.25, 0.25, 0.5]]), label=np.array(["c"]))
    assert recorder.flush()
    assert client.query("m")["log_loss"].value == pytest.approx(np.log(2))


def test_a_rows_time_is_when_it_was_added_unless_given(client, recorder_for, monkeypatch):
    recorder = recorder_for(eg.Regression())
    with monkeypatch.context() as patch:
        patch.setattr(recorder_module, "now", datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp)
        recorder.add(label=1, prediction=1)
    for moment in ("2024-03-03", datetime(2024, 3, 3, 23), np.datetime64("2024-03-03T05")):
        recorder.add(label=1, prediction=1, time=moment)
    assert recorder.flush()
    assert [(day.start.day, day.rows) for day in client.history("m", step="1d")] == [(1, 1), (2, 0), (3, 3)]


def test_a_clock_that_is_ahead_shows_in_the_log_and_in_flush(recorder_for, monkeypatch, caplog):
    recorder = recorder_for(eg.Regression())
    monkeypatch.setattr(recorder_module, "now", lambda: time.time() + 3600)
    recorder.add(label=1, prediction=1)
    assert not recorder.flush()
    assert "this machine's clock" in caplog.text


def test_a_correction_stays_later_among_rows_of_other_shapes(client, recorder_for):
    recorder = recorder_for(eg.Regression())
    moment = time.time()  # With equal times, only the order of arrival decides.
    recorder.add(id="other", label=5, time=moment)
    recorder.add(id=1, label=99, prediction=2, time=moment)
    recorder.add(id="1", label=2, time=moment)
    recorder.add(id="other", prediction=5, time=moment)
    assert recorder.flush()
    report = client.query("m")
    assert (report.rows, report["mae"].value) == (2, 0)


def test_interleaved_shapes_make_few_batches(recorder_for):
    recorder = recorder_for(eg.Regression())
    halves = [{"label": 1}, {"prediction": 1}]
    for row in range(100):
        for half in halves[:: 1 if row % 2 else -1]:
            recorder.add(id=row, **half)
    assert len(by_shape(recorder._buffer._entries)) == 3


def test_a_ranking_request_is_never_split(client, recorder_for):
    recorder = recorder_for(eg.Ranking())
    for _ in range(5000):
        recorder.add_group(group="same words", scores=np.array([3, 2, 1]), labels=[0, 1, 0])
    recorder.add_group(scores=[1, 2], labels=[1])
    assert not recorder.flush(60)
    assert recorder.counts == eg.Counts(sent=15_000, dropped=0, rejected=2, pending=0)
    assert client.query("m")["mrr"].value == pytest.approx(0.5)


def test_clicks_join_requests_added_whole_or_by_item(client, recorder_for):
    recorder = recorder_for(eg.Ranking())
    recorder.add_group(group="whole", ids=["a", "b"], scores=[2, 1])
    for item, score in (("a", 3), ("b", 2), ("c", 1), ("d", 0)):
        recorder.add(group="by item", id=item, score=score)
        if item == "b":
            recorder.flush()
    recorder.add(group="whole", id="b", label=1)
    recorder.add(group="by item", id="a", label=0)
    recorder.add(group="by item", id="d", label=1)
    assert recorder.flush()
    assert client.query("m")["mrr"].value == pytest.approx((1 / 2 + 1 / 4) / 2)


def test_threads_share_a_recorder(client, recorder_for):
    recorder = recorder_for(eg.Regression())

    def work(_):
        for _ in range(10_000):
            recorder.add(label=1, prediction=2)
        return recorder.flush(60)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))
    assert client.query("m").rows == recorder.counts.sent == 80_000


def test_rows_are_sent_unasked_and_dropped_after_close(client, recorder_for, caplog):
    with recorder_for(eg.Regression(), interval=0.01) as recorder:
        recorder.add(label=1, prediction=1)
        recorder.add(label=1, prediction=1, weight=0)
        eventually(lambda: recorder.counts.sent == 2)
    recorder.add(label=1, prediction=1)
    assert (recorder.flush(), recorder.counts.dropped) == (False, 1)
    eventually(lambda: "the recorder is closed" in caplog.text)


def test_a_pickled_recorder_starts_empty(server, model):
    with server.client() as client:
        client.register(model, eg.Regression())
        with client.recorder(model) as recorder:
            recorder.add(label=1, prediction=1)
            with pickle.loads(pickle.dumps(recorder)) as copy:
                copy.add(label=1, prediction=1)
        assert client.query(model).rows == 2
