"""The gauges under load, against a real server.

versions  200 versions with slices and a week of rows. The server restarts, and then each gets 100 rows every second.
models    200 models, each with 20 predictions in 30 slice values and their labels, every 5 seconds.
memory    The server's resident memory while a billion rows arrive.

An age is that of the oldest acknowledged row, of any version, that a scrape does not count yet.
"""

import time
from itertools import product

import numpy as np

import evalgauge as eg
from tests.servers import eventually

from .deployment import STORES, Deployment
from .harness import milliseconds, options_parser, print_heading, print_row, print_table
from .samples import scored
from .watching import GaugeWatch, steadily
from .workload import Shape, Workload

CALLERS = 4
BUSY_BATCH_ROWS = 100
JOINED_ROWS, JOINED_EVERY_SECONDS = 20, 5
# Short of a week, so that no row leaves the longest window during the run.
HISTORY_DAYS = 6.8


def ages_of(watch: GaugeWatch) -> list[str]:
    return [f"{np.median(watch.ages):.1f}", f"{max(watch.ages):.1f}"]


def busy_versions(models: int, versions: int, shape: Shape, seconds: int, store: str) -> list[str]:
    names = [(f"model-{model}", f"v{version}") for model, version in product(range(models), range(versions // models))]
    workloads = [Workload(shape, seed) for seed in range(len(names))]
    with Deployment(store) as deployment:
        server, client, watch = deployment.server, deployment.client, GaugeWatch(deployment.server)

        def record(index: int, rows: np.ndarray) -> None:
            model, version = names[index]
            client.record(model, version=version, **workloads[index].complete(rows))
            watch.acknowledge(names[index], len(rows))

        def record_new(number: int) -> None:
            index = number % len(names)
            record(index, workloads[index].new_rows(BUSY_BATCH_ROWS))

        for model in {model for model, _ in names}:
            client.register(model, eg.Binary(), objectives=["accuracy >= 0.7"])
        for rows, index in product(workloads[0].history_rows(), range(len(names))):
            record(index, rows)
        deployment.wait_until_idle()
        server.stop()

        started = time.monotonic()
        server.start()
        eventually(watch.scrape, 900)
        first_gauges = time.monotonic() - started
        eventually(lambda: time.sleep(0.2) or watch.scrape() == len(names), 900)
        all_gauges = time.monotonic() - started
        client.list_models()  # It connects again.
        with steadily(record_new, len(names), CALLERS) as latencies:
            watch.watch_for(seconds)
        return [
            f"{models} x {len(names) // models}",
            format(server.scrape().count("\nevalgauge_"), ","),
            f"{first_gauges:.1f}",
            f"{all_gauges:.1f}",
            *ages_of(watch),
            milliseconds(max(watch.scrape_seconds)),
            milliseconds(np.quantile(latencies, 0.99)),
            f"{deployment.peak_memory() / 2**20:,.0f}",
        ]


def small_models(models: int, seconds: int, store: str) -> None:
    workloads = [Workload(Shape(columns=1, values=30), seed) for seed in range(models)]
    with Deployment(store) as deployment:
        client, watch = deployment.client, GaugeWatch(deployment.server)

        def record(number: int) -> None:
            model, workload = f"model-{number % models}", workloads[number % models]
            rows = workload.new_rows(JOINED_ROWS)
            client.record(model, version="v1", **workload.predictions(rows))
            client.record(model, **workload.labels(rows))
            watch.acknowledge((model, "v1"), JOINED_ROWS)

        for number, workload in enumerate(workloads):
            workload.register(client, f"model-{number}")
        with steadily(record, models / JOINED_EVERY_SECONDS, CALLERS) as latencies:
            # Until every model has gauges, the work is less than it will be.
            time.sleep(3 * JOINED_EVERY_SECONDS)
            cpu, started = deployment.cpu(), time.monotonic()
            watch.watch_for(seconds)
            share = (deployment.cpu() - cpu) / (time.monotonic() - started)
        memory = f"{deployment.peak_memory() / 2**20:,.0f}"
    print_table(
        ["models", "share of a core", "age, median s", "worst", "two Records, p99 ms", "peak MiB"],
        [[str(models), f"{share:.2f}", *ages_of(watch), milliseconds(np.quantile(latencies, 0.99)), memory]],
    )


def memory(rows: int, store: str) -> None:
    size = 1_000_000
    batches = [scored(size, 0.5) for _ in range(10)]
    print_heading(["rows", "resident MiB, median", "highest"])
    with Deployment(store) as deployment:
        deployment.client.register("model", eg.Binary())
        for tenth in range(1, 11):
            resident = []
            for index in range(rows // size // 10):
                deployment.client.record("model", version=f"v{index % 4}", **batches[index % len(batches)])
                resident.append(deployment.server.gauge("process_resident_memory_bytes") / 2**20)
            print_row([f"{tenth * rows // 10:,}", f"{np.median(resident):.0f}", f"{max(resident):.0f}"])
        assert deployment.client.query("model").rows == rows


def main() -> None:
    parser = options_parser(__doc__, parts=["versions", "models", "memory"])
    parser.add_argument("--versions", type=int, default=200, help="that are busy")
    parser.add_argument("--models", type=int, nargs="+", default=[20, 1, 200], help="that share them; a run each")
    parser.add_argument("--week-rows", type=int, default=50_000, help="of each busy version, before the restart")
    parser.add_argument("--columns", type=int, default=3, help="of slices, in the busy versions")
    parser.add_argument("--values", type=int, default=20, help="in each of those columns")
    parser.add_argument("--small-models", type=int, default=200, help="in the part `models`")
    parser.add_argument("--seconds", type=int, default=40, help="of traffic to watch")
    parser.add_argument("--rows", type=int, default=10**9, help="in the part `memory`; a multiple of 10 million")
    parser.add_argument("--store", choices=STORES, default="embedded", help="of the server")
    options = parser.parse_args()
    if "versions" in options.parts:
        shape = Shape(options.week_rows, options.columns, options.values, days=HISTORY_DAYS)
        start = ["models x versions", "series", "first gauges, s", "all"]
        traffic = ["age, median s", "worst", "scrape, worst ms", "Record, p99 ms"]
        print_heading([*start, *traffic, "peak MiB"])
        for models in options.models:
            print_row(busy_versions(models, options.versions, shape, options.seconds, options.store))
        print()
    if "models" in options.parts:
        small_models(options.small_models, options.seconds, options.store)
    if "memory" in options.parts:
        memory(options.rows, options.store)


if __name__ == "__main__":
    main()
