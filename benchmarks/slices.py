"""What slices add to the cost of a row, on a real server, with all its background work.

rows         The same rows with slice columns and without: complete ones with no ids, then predictions with ids, and
             then their labels, which is the join.
chargebacks  30 labels for old rows of a model with a default label and three columns of 1,000 values.
"""

from collections.abc import Iterable
from dataclasses import replace

from .deployment import STORES, Cost, Deployment
from .harness import Stopwatch, megabytes, milliseconds, options_parser, print_table, ratio
from .workload import Batch, Shape, Workload

MODEL = "model"
CHARGEBACKS = 30


def send(deployment: Deployment, batches: Iterable[Batch]) -> Cost:
    with deployment.measured() as cost:
        for batch in batches:
            deployment.client.record(MODEL, **batch)
        # It waits for the join, and has little else to do.
        deployment.client.query(MODEL, window="1m")
    return cost


def row_costs(shape: Shape, store: str) -> dict[str, float]:
    workload, costs = Workload(shape), {}
    with Deployment(store) as deployment:
        workload.register(deployment.client, MODEL)
        empty = deployment.disk()
        cost = send(deployment, map(workload.complete, workload.history_rows()))
        costs["no ids: Record, CPU µs"] = cost.cpu * 1e6 / shape.rows
        costs["no ids: disk, bytes"] = (deployment.disk() - empty) / shape.rows
        assert deployment.client.query(MODEL).rows == shape.rows
    with Deployment(store) as deployment:
        workload.register(deployment.client, MODEL)
        empty = deployment.disk()
        cost = send(deployment, map(workload.predictions, workload.history_rows()))
        costs["a prediction with an id: Record, CPU µs"] = cost.cpu * 1e6 / shape.rows
        costs["a prediction with an id: disk, bytes"] = (deployment.disk() - empty) / shape.rows
        cost = send(deployment, filter(None, map(workload.labels_due, workload.history_rows())))
        costs["its label: Record and the join, CPU µs"] = cost.cpu * 1e6 / deployment.client.query(MODEL).rows
        costs["with half of them labelled: disk, bytes"] = (deployment.disk() - empty) / shape.rows
    return costs


def compare_rows(shape: Shape, store: str) -> None:
    plain, sliced = row_costs(replace(shape, columns=0), store), row_costs(shape, store)
    print_table(
        [f"{shape.rows:,} rows in {shape.days:g} days", "no slices", f"{shape.columns} x {shape.values:,}", "ratio"],
        [[name, f"{plain[name]:,.2f}", f"{sliced[name]:,.2f}", ratio(sliced[name] / plain[name])] for name in plain],
    )


def chargebacks(rows: int, repeats: int, store: str) -> None:
    workload, waiting = Workload(Shape(rows, values=1_000, default_label=True)), Stopwatch()
    with Deployment(store) as deployment:
        client = deployment.client
        workload.register(client, MODEL)
        send(deployment, workload.history())
        positives = client.query(MODEL, provisional=True).classes["1"].support
        deployment.wait_until_idle()
        with deployment.measured() as cost:
            for _ in range(repeats):
                batch = workload.late_labels(CHARGEBACKS)
                with waiting:
                    client.record(MODEL, **batch)
                    client.query(MODEL, window="1m")
        assert client.query(MODEL, provisional=True).classes["1"].support == positives + CHARGEBACKS * repeats
    times = [milliseconds(seconds / repeats) for seconds in (waiting.lap().seconds, cost.cpu)]
    print_table(
        ["", "until a query has them, ms", "CPU with background work, ms", "written, MB"],
        [[f"{CHARGEBACKS} chargebacks on {rows:,} rows", *times, megabytes(cost.written / repeats)]],
    )


def main() -> None:
    parser = options_parser(__doc__, parts=["rows", "chargebacks"])
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the comparison")
    parser.add_argument("--columns", type=int, default=3, help="of slices, in the comparison")
    parser.add_argument("--values", type=int, default=300, help="in each slice column of the comparison")
    parser.add_argument("--days", type=float, nargs="+", default=[60], help="that the rows cover; a comparison each")
    parser.add_argument("--chargeback-rows", type=int, default=1_600_000, help="held when the chargebacks come")
    parser.add_argument("--repeats", type=int, default=10, help="batches of chargebacks to take the mean of")
    parser.add_argument("--store", choices=STORES, default="embedded", help="of the server")
    options = parser.parse_args()
    if "rows" in options.parts:
        for days in options.days:
            compare_rows(Shape(options.rows, options.columns, options.values, days=days), options.store)
    if "chargebacks" in options.parts:
        chargebacks(options.chargeback_rows, options.repeats, options.store)


if __name__ == "__main__":
    main()
