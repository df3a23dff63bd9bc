"""Durable Record through gRPC, timed until a query shows the rows, and queries over a day and a year."""

import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import torch
from torchmetrics.classification import BinaryAUROC, BinaryF1Score

import evalgauge as eg
from evalgauge_service.store.sqlite import SqliteDatabase
from tests.servers import Server
from tests.simulation import DAY, HOUR, MINUTE, Simulation

from .cases import rng, scored
from .harness import milliseconds, print_table, race, timed

ROUNDS = 3
CALLERS = 8
ECHO_SERVER = """
import sqlite3, sys, grpc
from concurrent.futures import ThreadPoolExecutor
store = sqlite3.connect(sys.argv[1], isolation_level=None, check_same_thread=False)
store.executescript('''
    PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 4000;
    CREATE TABLE kept (data)''')
def keep(request, _):
    store.execute("REPLACE INTO kept (rowid, data) VALUES (abs(random() % 50), ?)", [request])
    return b""
methods = {"Echo": lambda request, _: request, "Keep": keep}
server = grpc.server(ThreadPoolExecutor(32))
server.add_registered_method_handlers("echo", {n: grpc.unary_unary_rpc_method_handler(m) for n, m in methods.items()})
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
sys.stdin.read()
"""


def recorded(client: eg.Client, batches: list[dict], callers: int) -> None:
    model = f"m{time.time_ns()}"
    client.register(model, eg.Binary())
    in_threads(lambda batch: client.record(model, **batch), batches, callers)
    assert client.query(model).rows == sum(len(batch["labels"]) for batch in batches)


def in_threads(call, items: list, callers: int) -> None:
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(lambda own: [call(item) for item in own], [items[start::callers] for start in range(callers)]))


def torchmetrics(batches: list[dict], bins: int) -> None:
    metrics = BinaryAUROC(thresholds=bins), BinaryF1Score()
    for batch in batches:
        for metric in metrics:
            metric.update(torch.as_tensor(batch["scores"]), torch.as_tensor(batch["labels"]))
    for metric in metrics:
        metric.compute()


def through_recorder(client: eg.Client, rows: list[tuple[int, float]]) -> None:
    model = f"m{time.time_ns()}"
    client.register(model, eg.Binary())
    with client.recorder(model) as recorder:
        for label, score in rows:
            recorder.add(label=label, score=score)
    assert client.query(model).rows == len(rows)


def rates(count: int, *contestants) -> list[float]:
    rounds = [[count / timed(call).seconds for call in contestants] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def ingest() -> None:
    large, small = [scored(10_000) for _ in range(500)], [scored(100) for _ in range(4_000)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch)) as server,
        server.client() as client,
        eg.Client.local() as local,
        subprocess.Popen([sys.executable, "-c", ECHO_SERVER, f"{scratch}/kept.db"], **pipes) as echo_server,
        grpc.insecure_channel(f"127.0.0.1:{int(echo_server.stdout.readline())}") as channel,
    ):
        echo, keep = (channel.unary_unary(f"/echo/{method}") for method in ("Echo", "Keep"))
        packed = [batch["labels"].astype("i1").tobytes() + batch["scores"].tobytes() for batch in large]
        remote, in_process, floor, coarse, fine = rates(
            10_000 * len(large),
            lambda: recorded(client, large, 1),
            lambda: recorded(local, large, 1),
            lambda: in_threads(keep, packed, 1),
            lambda: torchmetrics(large, 100),
            lambda: torchmetrics(large, 200),
        )
        calls, echoes = rates(
            len(small), lambda: recorded(client, small, CALLERS), lambda: in_threads(echo, [b""] * len(small), CALLERS)
        )
        sliced = [batch | {"slices": {"country": rng.integers(0, 13, 100)}} for batch in small[:1_500]]
        [sliced_calls] = rates(len(sliced), lambda: recorded(client, sliced, CALLERS))
        rows = list(zip(*(column.tolist() for column in scored(50_000).values()), strict=True))
        [added] = rates(len(rows), lambda: through_recorder(client, rows))
    binned = "TorchMetrics' AUC in {} bins and F1, in memory"
    table = [
        ("rows a second, batches of 10,000, gRPC", remote, binned.format(100), coarse),
        ("the same", remote, binned.format(200), fine),
        ("the same", remote, "a grpcio server that only commits the bytes to SQLite", floor),
        ("the same, in process", in_process, binned.format(100), coarse),
        (f"calls a second, batches of 100, {CALLERS} callers", calls, "an empty grpcio echo server", echoes),
        ("the same, with 13 slice values", sliced_calls, "the same", echoes),
    ]
    print_table(
        ["", "evalgauge", "beside", "its rate", "ratio"],
        [
            [name, f"{ours:,.0f}", other, f"{theirs:,.0f}", f"{ours / theirs:.2g}"]
            for name, ours, other, theirs in table
        ],
    )
    print(f"One row at a time through the recorder: {added:,.0f} rows a second.\n")


def queries() -> None:
    with tempfile.TemporaryDirectory() as scratch, Simulation(SqliteDatabase(Path(scratch))) as simulation:
        simulation.wait(12.5 * HOUR)
        client = simulation.client
        client.register("m", eg.Binary())
        # Enough rows in every stored bucket to fill its sketches.
        for age in {*range(0, 3 * HOUR, MINUTE), *range(0, 9 * DAY, HOUR), *range(0, 366 * DAY, DAY)}:
            client.record("m", times=simulation.now - age, **scored(40_000, 0.5))
        simulation.maintain()
        asked = {
            "the last day": lambda: client.query("m", window="1d"),
            "the last year": lambda: client.query("m", window="365d"),
            "the last year, as History by day": lambda: client.history("m", window="365d", step="1d"),
        }
        results = race(asked, budget=1)
    day = results["the last day"].seconds
    print_table(
        ["query over", "ms", "over a day's"],
        [[name, milliseconds(result.seconds), f"{result.seconds / day:.1f}"] for name, result in results.items()],
    )


def main() -> None:
    ingest()
    queries()


if __name__ == "__main__":
    main()
