import pickle
import random
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import evalgauge as eg
from evalgauge.v1 import batch_pb2, service_pb2
from tests.client.fake_service import values_of


def test_what_is_not_given_stays_unset(client, fake):
    client.evaluate(eg.Binary(), labels=[1])
    (request,) = fake.requests
    assert request.task.WhichOneof("kind") == "binary"
    assert not request.task.binary.ListFields()
    assert [field.name for field, _ in request.options.ListFields()] == ["allow_tables"]
    assert [field.name for field, _ in request.batch.ListFields()] == ["labels"]


@pytest.mark.parametrize(
    "task",
    [
        eg.Binary(positive=True, negative=False, threshold=0, score_type="logit"),
        eg.Binary(positive=""),
        eg.Multiclass(classes=np.array([3, 1, 2]), k=2, score_type="raw"),
        eg.Multilabel(classes=pd.Index(["a", "b"]), threshold=0.3),
        eg.Regression(),
        eg.Ranking(k=np.array([1, 5])),
    ],
)
def test_a_task_survives_the_wire_and_pickle(client, task):
    assert client.register("m", task).task == task == pickle.loads(pickle.dumps(task))


def test_classes_become_text():
    task = eg.Multiclass(classes=[1, 2.0, 0.5, True, b"x", np.str_("y"), 2**70])
    assert task.classes == ("1", "2", "0.5", "true", "x", "y", str(2**70))
    assert eg.Multiclass(classes=np.array([0.1, 1], np.float32)).classes == ("0.1", "1")
    assert eg.Multiclass(classes=pa.array([1, 2])).classes == ("1", "2")


@pytest.mark.parametrize("classes", [["a", None], [1, np.nan], [pd.NA], "abc", {"a", "b"}, 3, [], [[1, 2]]])
def test_bad_classes_are_refused(classes):
    with pytest.raises(eg.InvalidInput, match=r"^classes: "):
        eg.Multiclass(classes=classes)


@pytest.mark.parametrize(
    "arguments",
    [
        {"window": "soon"},
        {"start": "March"},
        {"end": pd.NaT},
        {"curves": -1},
        {"choose_threshold": 1},
        {"slice": "DE"},
        {"clock": "wall"},
    ],
)
def test_a_bad_argument_is_named(client, arguments):
    with pytest.raises(eg.InvalidInput, match=f"^{next(iter(arguments))}: "):
        client.query("m", **arguments)


def test_a_query_carries_its_selection_and_options(client, fake):
    costs = eg.Costs(false_positive=1, false_negative=9)
    client.query("m", version=3, window="1h30m", by="country", curves=True, choose_threshold=costs)
    client.query(
        "m", start=datetime(1970, 1, 2), end=172_800_000.5, slice={"vip": True}, choose_threshold=eg.MinRecall(0)
    )
    assert fake.requests == [
        service_pb2.QueryRequest(
            selection={"model": "m", "version": "3", "window": timedelta(minutes=90)},
            options={
                "allow_tables": True,
                "curve_points": 200,
                "threshold_goal": {"costs": {"false_positive": 1, "false_negative": 9}},
            },
            by=["country"],
        ),
        service_pb2.QueryRequest(
            selection={
                "model": "m",
                "start": datetime(1970, 1, 2, tzinfo=UTC),
                "end": {"seconds": 172_800_000, "nanos": 500_000_000},
                "slice": {"vip": "true"},
            },
            options={"allow_tables": True, "threshold_goal": {"min_recall": 0}},
        ),
    ]


def test_a_list_of_models_takes_in_every_page(client):
    assert [model.name for model in client.list_models()] == ["m0", "m1", "m2"]


def test_an_empty_mute_list_differs_from_none(client, fake):
    client.register("m", eg.Regression())
    client.register("m", eg.Regression(), mute=[])
    assert [request.HasField("mute") for request in fake.requests] == [False, True]


@pytest.mark.parametrize(
    ("values", "raw_type"),
    [
        ([0, 127], "INT8"),
        ([-128, 127], "INT8"),
        ([128], "INT16"),
        ([-129], "INT16"),
        ([2**15], "INT32"),
        ([-1, 2**31], "INT64"),
        ([-(2**63)], "INT64"),
        (np.array([2**63], np.uint64), "UINT64"),
        ([], "FLOAT64"),
    ],
)
def test_integers_travel_in_the_smallest_type(client, fake, values, raw_type):
    client.evaluate(eg.Regression(), labels=values)
    column = fake.requests[0].batch.labels
    assert column.raw_type == batch_pb2.RawType.Value(f"RAW_TYPE_{raw_type}")
    assert values_of(column) == list(values)


def test_a_large_batch_arrives_whole_in_pieces(client, fake):
    rows = 100_003
    scores = np.asfortranarray(np.random.default_rng(0).random((rows, 5)))
    groups = [f"query {row // 7}" if row < 40_000 else None for row in range(rows)]
    client.record("m", labels=np.arange(rows), scores=scores, groups=groups, slices={"g": groups})
    batches = [request.batch for request in fake.requests]
    assert len(batches) > 2
    assert fake.last_flags == [False] * (len(batches) - 1) + [True]
    assert [request.model for request in fake.requests[:2]] == ["m", ""]
    assert [value for batch in batches for value in values_of(batch.scores)] == scores.tolist()
    assert [value for batch in batches for value in values_of(batch.groups)] == groups
    assert [value for batch in batches for value in values_of(batch.slices["g"])] == groups
    assert sum(len(batch.groups.dictionary) for batch in batches) < len(set(groups)) + 2 * len(batches)


def test_large_columns_of_unequal_length_are_refused_with_their_lengths(client):
    with pytest.raises(eg.InvalidInput, match="labels has 300,000, scores has 299,999"):
        client.evaluate(eg.Binary(), labels=np.zeros(300_000), scores=np.zeros(299_999))


def test_half_a_default_label_is_refused(client):
    with pytest.raises(eg.InvalidInput, match="go together"):
        client.register("m", eg.Binary(), default_label=0)


@pytest.mark.parametrize(("arguments", "told"), [({}, "neither"), ({"scores": [1], "window": "1d"}, "both")])
def test_a_reference_is_columns_or_a_range(client, arguments, told):
    with pytest.raises(eg.InvalidInput, match=told):
        client.set_reference("m", **arguments)


def test_batch_ids_differ_under_one_seed_and_one_time(client, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    ids = set()
    for _ in range(2):
        random.seed(0)
        ids.add(client.record("m", labels=[1], scores=[0.5]).batch_id)
    assert len(ids) == 2
