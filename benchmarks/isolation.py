"""Whether one model can hurt another, on a real server.

loads      A quiet model records 10 rows with ids, 20 times a second, while another gets a heavy load from another
           process. The server gets SIGTERM with the load still going. `--loads all` runs all the loads at once.
classes    What 1,200 labels cost on 3,000 predictions with 1,000 classes and two slice columns.
abandoned  The CPU time that the server spends on six queries after their callers have gone.
deleted    The disk that a large model gives back.
"""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

import evalgauge as eg
from tests.servers import eventually

from .deployment import STORES, Deployment
from .harness import megabytes, milliseconds, options_parser, print_heading, print_row, print_table, timed
from .heavy_loads import LOADS, Senders, many_classes_case
from .watching import GaugeWatch, steadily
from .workload import Shape, Workload

QUIET_ROWS, QUIET_CALLS_A_SECOND = 10, 20
ABANDONED_QUERIES = 6


def quiet_model_beside(loads: list[str], scale: float, seconds: int, store: str) -> list[str]:
    workload = Workload(Shape(columns=1, values=5))
    with Deployment(store) as deployment:
        server, watch = deployment.server, GaugeWatch(deployment.server)

        def record(_: int) -> None:
            rows = workload.new_rows(QUIET_ROWS)
            deployment.client.record("quiet", version="v1", **workload.predictions(rows) | workload.labels(rows))
            watch.acknowledge(("quiet", "v1"), QUIET_ROWS)

        workload.register(deployment.client, "quiet")
        record(0)
        eventually(watch.scrape)
        with Senders(server.address, loads, scale) as senders:
            senders.begin()
            with steadily(record, QUIET_CALLS_A_SECOND) as latencies:
                watch.watch_for(seconds)
            outcomes, memory = senders.outcomes(), deployment.peak_memory()
            try:
                stop = timed(server.stop)
                stopped = f"{stop.seconds:.1f}" + (f", status {stop.result}" if stop.result else "")
            except subprocess.TimeoutExpired as error:
                stopped = f"over {error.timeout:.0f}"
    return [
        *(milliseconds(np.quantile(latencies, share)) for share in (0.5, 0.99, 1)),
        f"{max(watch.ages):.1f}",
        str(watch.scrapes_with_gaps),
        stopped,
        f"{memory / 2**20:,.0f}",
        outcomes,
    ]


def many_classes(scale: float, store: str) -> None:
    workload, labelled = many_classes_case(scale)
    with Deployment(store) as deployment:
        client = deployment.client
        workload.register(client, "model")
        with deployment.measured() as predictions:
            for rows in workload.history_rows():
                client.record("model", **workload.predictions(rows))
        with deployment.measured() as labels:
            client.record("model", **workload.labels(labelled))
            client.query("model", window="1m")
        sizes = [megabytes(deployment.disk()), f"{deployment.peak_memory() / 2**20:,.0f}"]
        assert client.query("model").rows == len(labelled)
    print_table(
        ["", f"{workload.shape.rows:,} predictions, CPU s", f"{len(labelled):,} labels", "disk, MB", "peak MiB"],
        [["1,000 classes", f"{predictions.cpu:.2f}", f"{labels.cpu:.2f}", *sizes]],
    )


def fill_large_model(deployment: Deployment, scale: float) -> Workload:
    workload = Workload(Shape(int(1_000_000 * scale), values=1_000))
    workload.register(deployment.client, "large")
    for batch in workload.history():
        deployment.client.record("large", **batch)
    deployment.wait_until_idle()
    return workload


def abandon_queries(deployment: Deployment, workload: Workload, patience: float) -> None:
    def is_answered(client: eg.Client, number: int) -> bool:
        with suppress(eg.DeadlineExceeded):
            return bool(client.query("large", window=f"{50 + number}d", by=workload.slice_columns).rows)
        return False

    table = []
    for name, timeout in {f"given up after {patience:g} s": patience, "waited for": 3_600}.items():
        with (
            deployment.server.client(timeout=timeout) as client,
            deployment.measured() as cost,
            ThreadPoolExecutor(ABANDONED_QUERIES) as callers,
        ):
            answered = sum(callers.map(is_answered, [client] * ABANDONED_QUERIES, range(ABANDONED_QUERIES)))
        table.append([name, str(answered), f"{cost.cpu_during_calls:.2f}", f"{cost.cpu - cost.cpu_during_calls:.2f}"])
    print_table([f"{ABANDONED_QUERIES} queries by slice", "answered", "CPU s meanwhile", "afterwards"], table)


def delete_large_model(deployment: Deployment, empty: int) -> None:
    full = deployment.disk()
    with deployment.measured() as cost:
        call = timed(lambda: deployment.client.delete_model("large"))
    sizes = map(megabytes, (empty, full, deployment.disk()))
    print_table(
        ["", "the call, s", "CPU s", "disk when empty, MB", "with the model", "afterwards"],
        [["`delete_model`", f"{call.seconds:.2f}", f"{cost.cpu:.2f}", *sizes]],
    )


def main() -> None:
    parser = options_parser(__doc__, parts=["loads", "classes", "abandoned", "deleted"])
    parser.epilog = "loads:\n" + "\n".join(f"  {name:22} {load.__doc__}" for name, load in LOADS.items())
    names = ["none", *LOADS]
    parser.add_argument("--loads", nargs="+", choices=[*names, "all"], default=names, metavar="LOAD", help="a run each")
    parser.add_argument("--seconds", type=int, default=15, help="under each load")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows of every load and model")
    parser.add_argument("--patience", type=float, default=0.3, help="seconds until a query is abandoned")
    parser.add_argument("--store", choices=STORES, default="embedded", help="of the server")
    options = parser.parse_args()
    if "loads" in options.parts:
        quiet = ["quiet Record, median ms", "p99", "worst", "gauges' age, worst s", "scrapes without them"]
        print_heading(["load", *quiet, "SIGTERM, s", "peak MiB", "the load's calls"])
        for name in options.loads:
            loads = {"none": [], "all": list(LOADS)}.get(name, [name])
            print_row([name, *quiet_model_beside(loads, options.scale, options.seconds, options.store)])
        print()
    if "classes" in options.parts:
        many_classes(options.scale, options.store)
    if {"abandoned", "deleted"} & set(options.parts):
        with Deployment(options.store) as deployment:
            empty = deployment.disk()
            workload = fill_large_model(deployment, options.scale)
            if "abandoned" in options.parts:
                abandon_queries(deployment, workload, options.patience)
            if "deleted" in options.parts:
                delete_large_model(deployment, empty)


if __name__ == "__main__":
    main()
