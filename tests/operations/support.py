"""What the tests of operations share."""

import queue
import subprocess
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from evalgauge.v1 import service_pb2

from ..servers import COMMAND

SERVICE = service_pb2.DESCRIPTOR.services_by_name["EvalGaugeService"]
FREE_PORTS = ["--port", "0", "--metrics-port", "0"]
ROWS = {"labels": [0, 1], "scores": [0.2, 0.9]}
BATCH = {"labels": {"integers": [0, 1]}, "scores": {"doubles": [0.2, 0.9]}}


def run(*arguments, env=None):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=60, env=env)


def refusal_to_serve(data_dir, *options, env=None):
    """The message of a server that will not start."""
    result = run("serve", *FREE_PORTS, "--data-dir", data_dir, *options, env=env)
    assert result.returncode in (1, 2), result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr


def path_of(method):
    return method if method.startswith("/") else f"/{SERVICE.full_name}/{method}"


def send(channel, method, *messages, token=None):
    """The status and its text. A message may be bytes."""
    pieces = [message if isinstance(message, bytes) else message.SerializeToString() for message in messages]
    try:
        channel.stream_unary(path_of(method))(iter(pieces), timeout=60, metadata=bearer(token))
    except grpc.RpcError as error:
        return error.code().name, error.details()
    return "OK", ""


def bearer(token):
    return [("authorization", f"Bearer {token}")] if token else []


def health_of(channel, service=""):
    answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service), timeout=10)
    return health_pb2.HealthCheckResponse.ServingStatus.Name(answer.status)


class OpenCall:
    """A call whose sender goes on only when it is told to."""

    def __init__(self, channel, method, *messages, token=None):
        self._queue = queue.SimpleQueue()
        self.future = channel.stream_unary(path_of(method)).future(iter(self._queue.get, None), metadata=bearer(token))
        self.future.add_done_callback(lambda _: self.end())
        self.send(*messages)

    def send(self, *messages):
        for message in messages:
            self._queue.put(message.SerializeToString())

    def end(self):
        self._queue.put(None)

    def status(self):
        self.future.exception(timeout=30)
        return self.future.code().name


def peak_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def fetch(server, path="/metrics", token=None, tls=None):
    """The status and the body, from the metrics port."""
    address = "127.0.0.1", server.metrics_port
    with closing(HTTPSConnection(*address, context=tls) if tls else HTTPConnection(*address)) as connection:
        connection.request("GET", path, headers=dict(bearer(token)))
        response = connection.getresponse()
        return response.status, response.read().decode()
