import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

import evalgauge as eg
from evalgauge.v1 import service_pb2

from ..servers import Server, eventually
from .support import ROWS, SERVICE, OpenCall, fetch, health_of, send

LIST = service_pb2.ListModelsRequest()


def piece(rows):
    column = {"raw": bytes(rows), "raw_type": "RAW_TYPE_BOOL"}
    return service_pb2.EvaluateStreamRequest(
        piece={"task": {"binary": {}}, "batch": {"labels": column, "predictions": column}}
    )


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small"), "--max-calls", "4", "--max-in-flight-mib", "8") as server:
        yield server


@pytest.fixture
def channel(small):
    with grpc.insecure_channel(small.address) as opened:
        yield opened


def test_too_many_calls_are_refused_and_retried_while_health_answers(small, channel):
    idle = [OpenCall(channel, "EvaluateStream") for _ in range(50)]
    eventually(lambda: sum(call.future.done() for call in idle) == 46)
    assert {call.status() for call in idle if call.future.done()} == {"UNAVAILABLE"}
    assert health_of(channel) == health_of(channel, SERVICE.full_name) == "SERVING"
    assert fetch(small, "/readyz")[0] == 200
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(small.client().evaluate, eg.Binary(), **ROWS)
        eventually(lambda: small.gauge("evalgauge_requests_total", method="Evaluate", code="UNAVAILABLE") >= 2)
        for call in idle:
            call.end()
        assert waiting.result().rows == 2


def test_a_burst_far_over_the_limit_is_counted_once(small, model):
    client = small.client()
    client.register(model, eg.Binary())
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda _: client.record(model, **ROWS), range(200)))
    assert client.query(model).rows == 400


def test_too_many_bytes_are_refused_but_not_the_oldest_call_or_a_small_one(small, channel):
    oldest = OpenCall(channel, "EvaluateStream", piece(1_000_000))
    time.sleep(0.5)
    code, text = send(channel, "EvaluateStream", piece(100_000))
    assert (code, "large batches" in text) == ("UNAVAILABLE", True)
    assert send(channel, "EvaluateStream", piece(1_000))[0] == "OK"
    oldest.send(piece(1_000_000))
    oldest.end()
    assert oldest.status() == "OK"

    large = np.ones(2_000_000)
    with ThreadPoolExecutor(3) as pool:
        reports = pool.map(lambda _: small.client().evaluate(eg.Binary(), labels=large, scores=large), range(3))
        assert [report.rows for report in reports] == [len(large)] * 3


def test_senders_that_stall_or_trickle_are_cut_off(tmp_path):
    with (
        Server(tmp_path, "--max-calls", "4", "--read-timeout", "1s") as server,
        grpc.insecure_channel(server.address) as channel,
    ):
        methods = ["Record", "RecordStream", "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"]
        idle = [OpenCall(channel, method) for method in [*methods, *["/grpc.health.v1.Health/Check"] * 10]]
        trickle = OpenCall(channel, "EvaluateStream")
        eventually(lambda: trickle.send(piece(1)) or trickle.future.done())
        assert {call.status() for call in [*idle, trickle]} == {"CANCELLED"}
        eventually(lambda: send(channel, "ListModels", LIST)[0] == "OK")
        assert health_of(channel) == "SERVING"

        steady = OpenCall(channel, "EvaluateStream")
        for _ in range(8):
            steady.send(piece(200_000))
            time.sleep(0.25)
        steady.end()
        assert steady.status() == "OK"


def test_health_watchers_hold_no_worker(channel):
    watchers = [health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest()) for _ in range(30)]
    assert {next(watcher).status for watcher in watchers} == {health_pb2.HealthCheckResponse.SERVING}
    assert health_of(channel) == "SERVING"
    assert send(channel, "ListModels", LIST)[0] == "OK"
