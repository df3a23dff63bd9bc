"""Two real servers on one real PostgreSQL."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
import numpy as np
import psycopg
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

import evalgauge as eg

from ..operations.traffic import MODEL, Traffic
from ..postgres import Postgres
from ..servers import COMMAND, Server, eventually

EXAMPLE = Path(__file__).parents[2] / "examples" / "parallel_backfill.py"


@contextmanager
def started_together(folder, url):
    servers = [Server(folder / name, "--database-url", url) for name in ("one", "two")]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        for server in servers:
            stack.callback(server.kill)
        yield list(pool.map(Server.start, servers))


@pytest.fixture(scope="module")
def replicas(postgres, tmp_path_factory):
    with started_together(tmp_path_factory.mktemp("replicas"), postgres.new_database()) as servers:
        yield servers


@pytest.fixture
def clients(replicas, model):
    with replicas[0].client() as one, replicas[1].client() as two:
        at_once(lambda: one.register(model, eg.Binary()), lambda: two.register(model, eg.Binary()))
        yield one, two


def at_once(*calls):
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def is_ready(server):
    request = health_pb2.HealthCheckRequest(service="evalgauge.v1.EvalGaugeService")
    with grpc.insecure_channel(server.address) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=5)
    return answer.status == health_pb2.HealthCheckResponse.SERVING


def test_one_batch_id_sent_to_both_at_once_counts_once(clients, model):
    for number in range(40):
        batch = {"labels": [0, 1], "scores": [0.2, 0.7], "batch_id": f"b{number}", "version": f"v{number // 4}"}
        receipts = at_once(*(lambda client=client, batch=batch: client.record(model, **batch) for client in clients))
        assert [receipt.rows for receipt in receipts] == [2, 2]
    assert [client.query(model).rows for client in clients] == [80, 80]


def test_halves_sent_to_different_replicas_at_once_are_joined(clients, model):
    def send(client, **columns):
        client.record(model, **columns)
        return client.query(model).rows

    for number in range(40):
        seen = at_once(
            lambda number=number: send(clients[0], ids=[number], scores=[0.9]),
            lambda number=number: send(clients[1], ids=[number], labels=[1]),
        )
        assert max(seen) == number + 1
    assert clients[0].query(model).labelling.waiting_predictions == 0


def test_replicas_agree_on_reports_gauges_and_deletions(replicas, clients, model):
    rng = np.random.default_rng(0)
    for client in clients * 2:
        client.record(
            model, labels=rng.integers(0, 2, 100), scores=rng.random(100), slices={"zone": rng.integers(0, 5, 100)}
        )
    one, two = (client.query(model, by="zone", end=4e9).to_dict() for client in clients)
    assert one == two

    def gauges(server):
        eventually(lambda: server.gauge("evalgauge_model_rows", model=model, window="1h") == 400)
        return {(it.name, *sorted(it.labels.items())): it.value for it in server.samples(model=model, window="1h")}

    assert gauges(replicas[0]) == pytest.approx(gauges(replicas[1]))
    clients[0].delete_model(model)
    with pytest.raises(eg.NotFound):
        clients[1].record(model, labels=[1], scores=[0.5])
    eventually(lambda: not replicas[1].samples(model=model))


def test_killing_a_replica_under_load_loses_and_doubles_nothing(postgres, tmp_path):
    with started_together(tmp_path, postgres.new_database()) as servers:
        with Traffic([server.address for server in servers]) as traffic:
            for server in servers:
                traffic.advance(10)
                server.kill()
                traffic.advance(10)
                server.start()
        assert all(traffic.check(server.address) for server in servers)


def test_while_the_database_is_away_nothing_is_lost_or_passed_off_as_fresh(tmp_path):
    with Postgres() as own, started_together(tmp_path, own.new_database()) as servers:
        with Traffic([server.address for server in servers]) as traffic:
            traffic.advance(10)
            eventually(lambda: all(server.samples("evalgauge_mae") for server in servers))
            own.stop()
            with servers[0].client(timeout=4) as client, pytest.raises(eg.Unavailable):
                client.query(MODEL)
            for server in servers:
                eventually(lambda server=server: not is_ready(server) and not server.samples(model=MODEL))
                assert server.gauge("evalgauge_store_up") == 0
            own.start()
            traffic.advance(10)
        for server in servers:
            assert traffic.check(server.address)
            eventually(lambda server=server: is_ready(server) and server.samples("evalgauge_mae"))


@pytest.mark.parametrize("fault", ["newer", "absent", "malformed"])
def test_a_database_that_cannot_be_used_stops_the_server_without_showing_the_password(postgres, tmp_path, fault):
    url = postgres.new_database()
    if fault == "newer":
        with Server(tmp_path, "--database-url", url), psycopg.connect(url) as connection:
            connection.execute("UPDATE evalgauge.evalgauge_format SET format = 99")
    url = {"newer": url, "absent": f"{url}_not", "malformed": f"{url}?nonsense"}[fault].replace("@", ":hunter2@")
    ports = ["--port", "0", "--metrics-port", "0"]
    done = subprocess.run(
        [*COMMAND, "serve", *ports, "--database-url", url], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert {"newer": "store format 99", "absent": "does not exist", "malformed": "URL is not valid"}[
        fault
    ] in done.stderr
    assert "hunter2" not in done.stderr
    assert "Traceback" not in done.stderr


def test_dask_workers_backfill_through_both_replicas_and_a_second_run_adds_nothing(replicas):
    def calls(server):
        return server.gauge("evalgauge_requests_total", method="Record", code="OK") or 0

    before = [calls(server) for server in replicas]
    command = [sys.executable, EXAMPLE, *(server.address for server in replicas)]
    for _ in range(2):
        done = subprocess.run(command, capture_output=True, text=True, timeout=200)
        assert done.stdout == "600,000 rows sent; the model has 600,000\n", done.stderr
    assert all(calls(server) > earlier for server, earlier in zip(replicas, before, strict=True))
    with replicas[0].client() as client:
        assert [report.rows for report in client.history("churn", step="1d")] == [20_000] * 30
