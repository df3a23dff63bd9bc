"""Durable Record through gRPC, timed until a query shows the rows, and queries over a day and a year.

large    Batches of 10,000, beside TorchMetrics and a server that only commits the bytes.
small    Batches of 100 from 8 callers, beside a server that only echoes.
queries  A binary model with a year of rows.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import grpc

import evalgauge as eg

from .deployment import Deployment
from .harness import DAY, HOUR, MINUTE, milliseconds, options_parser, print_table, race, timed
from .samples import scored
from .workload import Shape, Workload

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
    assert client.query(model).rows == sum(len(batch.get("labels", ())) for batch in batches)


def in_threads(call, items: list, callers: int) -> None:
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(lambda own: [call(item) for item in own], [items[start::callers] for start in range(callers)]))


def torchmetrics(batches: list[dict], bins: int) -> None:
    import torch
    from torchmetrics.classification import BinaryAUROC, BinaryF1Score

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


@contextmanager
def echo_channel() -> Iterator[grpc.Channel]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen([sys.executable, "-c", ECHO_SERVER, f"{scratch}/kept.db"], **pipes) as echo_server,
        grpc.insecure_channel(f"127.0.0.1:{int(echo_server.stdout.readline())}") as channel,
    ):
        yield channel


def large_batches(count: int) -> None:
    batches = [scored(10_000) for _ in range(count)]
    packed = [batch["labels"].astype("i1").tobytes() + batch["scores"].tobytes() for batch in batches]
    with Deployment() as deployment, eg.Client.local() as local, echo_channel() as channel:
        remote, in_process, floor, coarse, fine = rates(
            10_000 * count,
            lambda: recorded(deployment.client, batches, 1),
            lambda: recorded(local, batches, 1),
            lambda: in_threads(channel.unary_unary("/echo/Keep"), packed, 1),
            lambda: torchmetrics(batches, 100),
            lambda: torchmetrics(batches, 200),
        )
        rows = list(zip(*(column.tolist() for column in scored(50_000).values()), strict=True))
        [added] = rates(len(rows), lambda: through_recorder(deployment.client, rows))
    binned = "TorchMetrics' AUC in {} bins and F1, in memory"
    table = [
        ("through gRPC", remote, binned.format(100), coarse),
        ("the same", remote, binned.format(200), fine),
        ("the same", remote, "a grpcio server that only commits the bytes to SQLite", floor),
        ("in process", in_process, binned.format(100), coarse),
    ]
    print_table(
        ["batches of 10,000", "rows a second", "beside", "its rate", "ratio"],
        [
            [name, f"{ours:,.0f}", other, f"{theirs:,.0f}", f"{ours / theirs:.2g}"]
            for name, ours, other, theirs in table
        ],
    )
    print(f"One row at a time through the recorder: {added:,.0f} rows a second.\n")


def small_batches(count: int, values: int) -> None:
    workload = Workload(Shape(values=values))
    rows = [workload.new_rows(100) for _ in range(count)]
    predictions = [as_lists(workload.predictions(each)) for each in rows]
    labels = [as_lists(workload.labels(each)) for each in rows]
    sliced = f"3 slice columns of {values} values"
    loads = {
        "complete rows": [scored(100) for _ in rows],
        f"complete rows, {sliced}": [as_lists(workload.complete(each)) for each in rows],
        f"complete rows with ids, {sliced}": [one | other for one, other in zip(predictions, labels, strict=True)],
        f"predictions with ids, {sliced}, then their labels": predictions[: count // 2] + labels[: count // 2],
    }
    with Deployment() as deployment, echo_channel() as channel:
        echoes, *calls = rates(
            count,
            partial(in_threads, channel.unary_unary("/echo/Echo"), [b""] * count, CALLERS),
            *(partial(recorded, deployment.client, batches, CALLERS) for batches in loads.values()),
        )
    print_table(
        [f"batches of 100, {CALLERS} callers", "calls a second", "an empty grpcio echo server", "ratio"],
        [
            [name, f"{ours:,.0f}", f"{echoes:,.0f}", f"{ours / echoes:.2g}"]
            for name, ours in zip(loads, calls, strict=True)
        ],
    )


def as_lists(batch: dict) -> dict:
    """A service that sends 100 rows at a time has its text in lists."""
    ids = {"ids": batch["ids"].tolist()} if "ids" in batch else {}
    slices = {"slices": {name: it.tolist() for name, it in batch["slices"].items()}} if "slices" in batch else {}
    return batch | ids | slices


def queries(bucket_rows: int) -> None:
    with Deployment() as deployment:
        client, now = deployment.client, time.time()
        client.register("m", eg.Binary())
        for age in {*range(0, 3 * HOUR, MINUTE), *range(0, 9 * DAY, HOUR), *range(0, 366 * DAY, DAY)}:
            client.record("m", times=now - age, **scored(bucket_rows, 0.5))
        deployment.wait_until_idle()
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
    parser = options_parser(__doc__, parts=["large", "small", "queries"])
    parser.add_argument("--large-batches", type=int, default=500, help="in a round")
    parser.add_argument("--small-batches", type=int, default=4_000, help="in a round")
    parser.add_argument("--values", type=int, default=20, help="in each slice column of the small batches")
    parser.add_argument("--bucket-rows", type=int, default=40_000, help="for the queries; the default fills a sketch")
    options = parser.parse_args()
    if "large" in options.parts:
        large_batches(options.large_batches)
    if "small" in options.parts:
        small_batches(options.small_batches, options.values)
    if "queries" in options.parts:
        queries(options.bucket_rows)


if __name__ == "__main__":
    main()
