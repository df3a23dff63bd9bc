import grpc
import numpy as np
import pytest

import evalgauge as eg
from evalgauge.v1 import service_pb2
from evalgauge_service.api import incoming
from evalgauge_service.api.messages.codec import ProtobufCodec

from ..servers import Server, eventually
from .support import BATCH, ROWS, SERVICE, path_of, peak_megabytes, send

LONG = "x" * 257


def names(count):
    return [f"c{number}" for number in range(count)]


def flags(values):
    return {"raw": bytes(values), "raw_type": "RAW_TYPE_BOOL"}


def test_a_message_that_is_too_large_is_refused(server):
    with grpc.insecure_channel(server.address) as channel:
        for method in ("Record", "RecordStream"):
            assert send(channel, method, bytes(incoming.LARGEST_MESSAGE + 1))[0] == "RESOURCE_EXHAUSTED"


def test_a_compressed_request_is_refused(server):
    request = service_pb2.EvaluateRequest(task={"binary": {}}, batch={"labels": flags(10**7), "scores": flags(10**7)})
    with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError, match=r"(?i)compression"):
        channel.unary_unary(path_of("Evaluate"))(request.SerializeToString(), compression=grpc.Compression.Gzip)


def test_a_stream_is_cut_short_at_its_limit_of_values(own_server):
    piece = service_pb2.EvaluateStreamRequest(piece={"task": {"binary": {}}, "batch": {"labels": flags(2**24)}})
    with grpc.insecure_channel(own_server.address) as channel:
        code, text = send(channel, "EvaluateStream", *[piece.SerializeToString()] * 100)
    assert (code, "268,435,456 values" in text) == ("RESOURCE_EXHAUSTED", True)
    assert peak_megabytes(own_server) < 700


def test_a_stream_without_end_is_cut_short_at_its_limit_of_pieces():
    codec = ProtobufCodec(SERVICE.methods_by_name["EvaluateStream"])
    with pytest.raises(eg.LimitExceeded, match="100,000 pieces"):
        incoming.receive_stream(iter(bytes, None), codec, lambda request: None, lambda size: None)


@pytest.mark.parametrize(
    "columns",
    [
        {"version": LONG},
        {"batch_id": LONG},
        {"ids": ["a", LONG]},
        {"slices": {LONG: [1, 2]}},
        {"slices": {"s": ["a", LONG]}},
    ],
)
def test_long_names_and_ids_are_refused(server, model, columns):
    client = server.client()
    client.register(model, eg.Binary())
    with pytest.raises(eg.InvalidInput, match="256 characters"):
        client.record(model, **ROWS, **columns)


def test_long_names_of_models_and_classes_are_refused(server, model):
    client = server.client()
    client.register("é" * 256, eg.Multiclass(classes=["a", "é" * 256]))
    for name, classes in ((LONG, ["a", "b"]), (model, ["a", LONG])):
        with pytest.raises(eg.InvalidInput, match="256 characters"):
            client.register(name, eg.Multiclass(classes=classes))


def test_the_limit_of_models_is_lifted_by_deleting_one(tmp_path):
    with Server(tmp_path, "--max-models", "2") as server:
        client = server.client()
        for name in ("a", "b", "b"):
            client.register(name, eg.Binary())
        with pytest.raises(eg.LimitExceeded, match="2 models"):
            client.register("c", eg.Binary())
        client.delete_model("a")
        client.register("c", eg.Binary())


def test_a_new_version_or_slice_value_in_every_batch_stays_bounded_and_visible(tmp_path):
    options = ["--max-versions", "5", "--max-slice-values", "10", "--max-series", "300"]
    with Server(tmp_path, *options) as server:
        client, refusals = server.client(), []
        client.register("m", eg.Binary())
        for number in range(40):
            client.record("m", version="0", slices={"user": [number] * 2}, **ROWS)
            try:
                client.record("m", version=str(number), **ROWS)
            except eg.LimitExceeded as error:
                refusals.append(str(error))
        assert len(refusals) == 35
        assert "limit of 5 versions" in refusals[0]
        assert server.gauge("evalgauge_requests_total", method="Record", code="RESOURCE_EXHAUSTED") == 35
        assert [entry["code"] for entry in server.log() if entry["event"] == "call refused"] == ["RESOURCE_EXHAUSTED"]
        assert client.query("m", slice={"user": "(other)"}).rows == 60
        eventually(lambda: server.gauge("evalgauge_omitted", model="m", what="series"))
        assert len(server.samples(model="m")) <= 310


def test_the_first_refusal_is_an_increase(own_server):
    labels = {"method": "Record", "code": "NOT_FOUND"}
    assert own_server.gauge("evalgauge_requests_total", **labels) == 0
    with grpc.insecure_channel(own_server.address) as channel:
        send(channel, "Record", service_pb2.RecordRequest(model="absent", batch=BATCH))
    assert own_server.gauge("evalgauge_requests_total", **labels) == 1


def recorded(client, model, task, **columns):
    client.register(model, task)
    client.record(model, **columns)
    return client


def pairs(rows):
    return {"labels": np.arange(rows) % 2, "scores": np.arange(rows) % 2}


def matrices(rows, classes=1_000):
    return {"labels": np.ones((rows, classes), bool), "scores": np.ones((rows, classes), np.int8)}


def days(rows):
    return np.arange(rows) * 86_400.0


def many_slices(rows, columns):
    return {name: np.arange(rows) % 1_000 for name in names(columns)}


MANY = eg.Multiclass(classes=names(10_000))
WIDE = eg.Multilabel(classes=names(1_000))
LISTED = {"labels": names(1_000), "predictions": names(1_000)}
TOO_MUCH = {
    "classes": lambda client, model: client.register(model, eg.Multiclass(classes=names(10_001))),
    "classes found in the rows": lambda client, model: client.evaluate(
        eg.Multiclass(), labels=names(10_001), predictions=names(10_001)
    ),
    "one wide row": lambda client, model: client.evaluate(eg.Multilabel(), **matrices(1, 500_000)),
    "cut-offs": lambda client, model: client.register(model, eg.Ranking(k=list(range(1, 12)))),
    "slice columns": lambda client, model: client.evaluate(eg.Binary(), **pairs(2), slices=many_slices(2, 17)),
    "steps": lambda client, model: recorded(client, model, eg.Binary(), **ROWS, times=[0, 1e9]).history(
        model, step="1d"
    ),
    "steps by classes": lambda client, model: recorded(
        client, model, MANY, labels=names(2), predictions=names(2), times=[0, 1e8]
    ).history(model, step="1d"),
    "slices by classes": lambda client, model: client.evaluate(MANY, **LISTED, slices=many_slices(1_000, 16)),
    "slices by scored classes": lambda client, model: client.evaluate(
        WIDE, **matrices(1_000), slices=many_slices(1_000, 16)
    ),
    "stored slices by classes": lambda client, model: recorded(
        client, model, MANY, **LISTED, slices=many_slices(1_000, 1)
    ).query(model, by=["c0"]),
    "curves by classes": lambda client, model: client.evaluate(WIDE, **matrices(1_100), curves=100_000),
}
# Each of these would need a summary for every row, day and slice. They are stored as the rows that they are.
SPREAD_THIN = {
    "days by slices": lambda client, model: recorded(
        client, model, eg.Binary(), **pairs(19_000), times=days(19_000), slices=many_slices(19_000, 16)
    ),
    "days by slices, with ids": lambda client, model: recorded(
        client,
        model,
        eg.Binary(),
        **pairs(19_000),
        ids=np.arange(19_000),
        times=days(19_000),
        slices=many_slices(19_000, 16),
    ),
    "days by classes": lambda client, model: recorded(client, model, WIDE, **matrices(1_000), times=days(1_000)),
    "stored slices by scored classes": lambda client, model: recorded(
        client, model, WIDE, **matrices(1_000), slices=many_slices(1_000, 16)
    ),
}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("measured")) as server:
        yield server


@pytest.mark.parametrize("case", TOO_MUCH)
def test_a_small_request_for_much_is_refused_before_it_is_allocated(measured, model, case):
    client = measured.client()
    with pytest.raises(eg.LimitExceeded, match="limit of"):
        TOO_MUCH[case](client, model)
    assert peak_megabytes(measured) < 300
    for registered in client.list_models():
        client.delete_model(registered.name)


@pytest.mark.parametrize("case", SPREAD_THIN)
def test_rows_that_are_spread_thin_cost_only_their_own_size(measured, model, case):
    client = SPREAD_THIN[case](measured.client(), model)
    assert client.query(model).rows in (1_000, 19_000)
    assert peak_megabytes(measured) < 300
    client.delete_model(model)


def test_huge_cutoffs_and_curves_cost_only_what_the_rows_need(measured):
    client = measured.client()
    ranked = client.evaluate(eg.Ranking(k=[2**32 - 1]), **ROWS, groups=[2**31 - 1] * 2)
    assert ranked[f"ndcg@{2**32 - 1}"].value == 1
    assert client.evaluate(WIDE, **matrices(3), curves=100_000).rows == 3
    assert peak_megabytes(measured) < 300


def test_a_backfill_of_a_year_with_slices_is_within_the_limits(client):
    random = np.random.default_rng(0)
    times, countries = 1.6e9 + random.uniform(0, 365 * 86_400, 200_000), random.integers(0, 15, 200_000)
    recorded(client, "m", eg.Binary(), **pairs(200_000), times=times, slices={"country": countries})
    assert client.query("m").rows == 200_000
