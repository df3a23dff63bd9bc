"""Registering, listing and deleting models."""

import pytest

import evalgauge as eg
from evalgauge.v1 import service_pb2 as pb
from evalgauge_service.store.schema import TABLES

from ..servers import eventually
from ..simulation import HOUR
from ..small_store import roll_up_early

ROWS = {"labels": [0, 1, 1, 0], "scores": [0.1, 0.9, 0.4, 0.3]}


def test_the_same_task_registers_again_however_it_is_spelled(remote, model):
    first = remote.register(model, eg.Binary())
    remote.record(model, **ROWS)
    again = remote.register(model, eg.Binary(positive=1, negative=0, threshold=0.5, score_type="probability"))
    assert (again.task, again.create_time) == (first.task, first.create_time)
    assert remote.query(model).rows == 4


@pytest.mark.parametrize(
    ("task", "version", "cause"),
    [
        (eg.Binary(threshold=0.7), None, "threshold 0.5. Register the new task under a new version"),
        (eg.Binary(threshold=0.7), "v2", "version 'v2' .* threshold 0.35"),
        (eg.Regression(), None, "binary"),
        (eg.Regression(), "v3", "binary"),
        (eg.Binary(score_type="logit"), "v3", "score_type probability"),
        (eg.Binary(score_type="logit", threshold=0.7), "v3", "score_type probability"),
        (eg.Binary(positive="a", negative="b"), "v3", "positive 1"),
    ],
)
def test_another_task_is_a_conflict(remote, model, task, version, cause):
    remote.register(model, eg.Binary())
    before = remote.register(model, eg.Binary(threshold=0.35), version="v2")
    with pytest.raises(eg.Conflict, match=cause):
        remote.register(model, task, version=version, mute="CLASS_IMBALANCE")
    assert remote.get_model(model) == before


def test_a_version_has_its_own_threshold(remote, model):
    remote.register(model, eg.Binary())
    remote.register(model, eg.Binary(threshold=0.35), version="v2")
    for version in ("v1", "v2"):
        remote.record(model, version=version, **ROWS)
    assert [remote.query(model, version=it)["recall"].value for it in ("v1", "v2", None)] == [0.5, 1, 0.75]
    versions = remote.get_model(model).versions
    assert (versions["v1"].task, versions["v2"].task.threshold) == (None, 0.35)


def test_the_classes_of_versions_merge_by_name(remote, model):
    remote.register(model, eg.Multiclass(classes=["cat", "dog"]))
    remote.register(model, eg.Multiclass(classes=["owl", "dog", "cat"]), version="v2")
    remote.record(model, version="v1", labels=["cat", "dog"], scores=[[0.9, 0.1], [0.6, 0.4]])
    remote.record(model, version="v2", labels=["cat", "owl"], scores=[[0.1, 0.1, 0.8], [0.7, 0.2, 0.1]])
    confusion = remote.query(model).confusion
    assert (confusion["cat", "cat"], confusion["dog", "cat"], confusion["owl", "owl"]) == (2, 1, 1)
    with pytest.raises(eg.InvalidInput, match="fox"):
        remote.record(model, version="v1", labels=["fox"], predictions=["cat"])


def test_pages_hold_every_model_once_even_if_some_go_meanwhile(remote, stub, model):
    names = [f"{model}-{number:03}" for number in range(105)]
    for name in reversed(names):
        remote.register(name, eg.Regression())
    assert len(stub.ListModels(pb.ListModelsRequest()).models) == 100
    assert [each.name for each in remote.list_models() if each.name.startswith(model)] == names

    seen, request = [], pb.ListModelsRequest(page_size=7)
    while not seen or request.page_token:
        page = stub.ListModels(request)
        assert 0 < len(page.models) <= 7
        seen += [each.name for each in page.models]
        for name in {each.name for each in page.models} & {*names}:
            remote.delete_model(name)
        request.page_token = page.next_page_token
    assert [name for name in seen if name.startswith(model)] == names


def test_a_deleted_name_returns_as_a_new_model(server, remote, model):
    remote.register(model, eg.Binary())
    remote.record(model, version="v1", **ROWS, batch_id="b", slices={"c": list("abab")})
    eventually(lambda: server.samples("evalgauge_f1", model=model), 10)
    remote.delete_model(model)
    with pytest.raises(eg.NotFound):
        remote.record(model, **ROWS)
    eventually(lambda: not server.samples(model=model), 10)

    fresh = remote.register(model, eg.Regression())
    assert (fresh.versions, fresh.slice_columns, remote.query(model).rows) == ({}, (), 0)
    remote.record(model, labels=[1, 2], predictions=[2, 3], batch_id="b")
    assert eventually(lambda: server.gauge("evalgauge_rmse", model=model, window="1h"), 10) == 1


def test_gauges_do_not_outlive_a_model_that_returns_between_two_refreshes(simulation):
    client = simulation.client
    for labels, accuracy in (([0, 1], 1), ([1, 0], 0)):
        client.register("m", eg.Binary())
        client.record("m", labels=labels, scores=[0.1, 0.9])
        simulation.wait(180)
        gauges = simulation.gauges(model="m", window="1h")
        assert (gauges["rows"], gauges["accuracy"]) == (2, accuracy)
        client.delete_model("m")


def test_nothing_is_left_of_a_deleted_model(simulation, monkeypatch):
    roll_up_early(monkeypatch)
    client = simulation.client
    client.register("m", eg.Binary())
    client.set_reference("m", **ROWS)
    client.record("m", ids=[1, 2, 3, 4], scores=ROWS["scores"])
    client.record("m", ids=[1, 9], labels=[0, 1])
    for _ in range(20):
        client.record("m", **ROWS, slices={"c": list("abab")})
        simulation.wait(60)
    simulation.wait(HOUR)
    simulation.maintain()
    assert simulation.count("rollups")
    assert simulation.samples(model="m")
    client.delete_model("m")
    assert not simulation.samples(model="m")
    assert not [table for table in TABLES if simulation.count(table)]


def test_a_name_is_any_text(server, remote, model):
    name = f'{model} "é"\\\n%\'; --{{日本}}'
    remote.register(name, eg.Binary())
    remote.record(name, version=name, **ROWS)
    assert remote.query(name, version=name).rows == 4
    eventually(lambda: server.gauge("evalgauge_rows", model=name, version=name, window="1h") == 4, 10)
    remote.delete_model(name)
