"""`evalgauge serve` as a process: its ports, settings, log, health and shutdown."""

import os
import signal
import socket
import subprocess
import threading

import click
import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

import evalgauge as eg
from evalgauge.v1.service_pb2_grpc import EvalGaugeServiceStub
from evalgauge_service.cli.commands.serve import serve

from ..servers import COMMAND, Server, eventually
from .messages import batch, record_pieces

SERVICE = "evalgauge.v1.EvalGaugeService"
ROWS = {"labels": [0, 1], "scores": [0.2, 0.9]}


def failure_of(folder, *options):
    """The error from a server that must not start."""
    command = [*COMMAND, "serve", "--port", "0", "--metrics-port", "0", "--data-dir", folder, *options]
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
    assert ended.returncode != 0
    assert "Traceback" not in ended.stderr
    return next(line for line in ended.stderr.splitlines() if line.startswith("Error"))


def test_health(server):
    with grpc.insecure_channel(server.address) as channel:
        for name in ("", SERVICE):
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name))
            assert answer.status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.embedded
def test_reflection(server):
    with grpc.insecure_channel(server.address) as channel:
        reflected = ProtoReflectionDescriptorDatabase(channel)
        assert {SERVICE, "grpc.health.v1.Health"} <= set(reflected.get_services())
        (service,) = reflected.FindFileContainingSymbol(SERVICE).service
    assert {"Evaluate", "RecordStream", "Query"} <= {method.name for method in service.method}


@pytest.mark.embedded
def test_both_ports_bind_loopback_only(server):
    entry = next(entry for entry in server.log() if entry["event"] == "serving")
    assert (entry["address"], entry["metrics"]) == (server.address, server.metrics_url)
    if os.path.exists("/proc/net/tcp"):
        for port in (server.port, server.metrics_port):
            # A listener on every address would be in the way of this one.
            socket.create_server(("127.0.0.2", port)).close()


def test_every_option_is_a_variable():
    for option in serve.params:
        assert option.envvar == "EVALGAUGE_" + option.opts[0][2:].upper().replace("-", "_")


def test_variables_are_read_and_options_beat_them(tmp_path):
    variables = {"EVALGAUGE_WINDOWS": "2m, 3h", "EVALGAUGE_MAX_MODELS": "1", "EVALGAUGE_DATA_DIR": str(tmp_path / "x")}
    with Server(tmp_path, env=os.environ | variables) as server, server.client() as client:
        client.register("a", eg.Binary())
        with pytest.raises(eg.LimitExceeded, match="limit of 1 model"):
            client.register("b", eg.Binary())
        samples = eventually(lambda: server.samples("evalgauge_model_rows"))
    assert {sample.labels["window"] for sample in samples} == {"2m", "3h"}
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--windows", "soon"], "'soon' is not a length of time"), (["--windows", "5s"], "at least 1m")],
)
def test_bad_options(tmp_path, options, cause):
    assert cause in failure_of(tmp_path / "data", *options)


@pytest.mark.parametrize("retention", ["0s", "0"])
def test_a_retention_of_nothing_is_refused(retention):
    """Elsewhere 0 often means "for ever"; here it would delete every row."""
    with pytest.raises(click.BadParameter):
        serve.make_context("serve", ["--retention", retention])


@pytest.mark.embedded
def test_a_second_server_on_the_same_folder_or_port_stops(server, remote, tmp_path):
    assert f"another evalgauge is using the data folder {server.data_dir}" in failure_of(server.data_dir)
    for option, port in (("--port", server.port), ("--metrics-port", server.metrics_port)):
        message = failure_of(tmp_path, option, port)
        assert f"cannot listen on 127.0.0.1:{port}" in message
        assert f"Choose another {option}" in message
    assert remote.evaluate(eg.Binary(), **ROWS).rows == 2


@pytest.mark.embedded
def test_ctrl_c_stops_it_and_every_line_of_the_log_is_json(own_server):
    with own_server.client() as client, pytest.raises(eg.NotFound):
        client.query("no\nsuch model")
    own_server.process.send_signal(signal.SIGINT)
    assert own_server.process.wait(30) == 0
    log = own_server.log()
    assert len(log) == len(own_server.log_path.read_text().splitlines())
    assert all({"event", "level", "timestamp"} <= entry.keys() for entry in log)
    assert log[-1]["event"] == "stopped"


def test_sigterm_lets_a_call_finish(own_server):
    first, last = record_pieces("m", [batch(**ROWS)] * 2)
    begun, stopping = threading.Event(), threading.Event()

    def pieces():
        yield first
        begun.set()
        stopping.wait(30)
        yield last

    with own_server.client() as client:
        client.register("m", eg.Binary())
    with grpc.insecure_channel(own_server.address) as channel:
        call = EvalGaugeServiceStub(channel).RecordStream.future(pieces())
        assert begun.wait(30)
        states = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(service=SERVICE), timeout=30)
        assert next(states).status == health_pb2.HealthCheckResponse.SERVING
        own_server.process.send_signal(signal.SIGTERM)
        assert next(states).status == health_pb2.HealthCheckResponse.NOT_SERVING
        states.cancel()
        stopping.set()
        assert call.result(30).response.rows == 4
    assert own_server.process.wait(30) == 0
    with own_server.start().client(timeout=30) as client:
        assert client.query("m").rows == 4


def test_the_service_counts_and_times_its_calls(server, remote, model):
    def counted(name, **labels):
        return server.gauge(f"evalgauge_{name}", method="GetModel", **labels) or 0

    before = counted("requests_total", code="NOT_FOUND"), counted("request_duration_seconds_count")
    with pytest.raises(eg.NotFound):
        remote.get_model(model)
    assert counted("requests_total", code="NOT_FOUND") == before[0] + 1
    assert counted("request_duration_seconds_count") == before[1] + 1
