"""Complete rows into one replica on PostgreSQL, beside one on the embedded store.

PostgreSQL runs on this machine, with its default settings and fsync on. Rates run until a query shows the rows. The
costs include the database's, and run on until the server is idle. For rows with ids, see `traffic --store postgres`.
"""

from .deployment import STORES, Deployment
from .harness import print_table, timed
from .record import CALLERS, recorded
from .samples import scored

# Batches, rows in each, and callers.
LOADS = [(1_000, 10_000, 1), (4_000, 100, CALLERS)]


def measure(store: str, batches: list[dict], callers: int) -> list[str]:
    with Deployment(store) as deployment, deployment.measured() as cost:
        seconds = timed(lambda: recorded(deployment.client, batches, callers)).seconds
    rows = sum(len(batch["labels"]) for batch in batches)
    return [f"{rows / seconds:,.0f}", f"{cost.cpu / len(batches) * 1e6:,.0f}", f"{cost.written / len(batches):,.0f}"]


def main() -> None:
    table = []
    for count, rows, callers in LOADS:
        batches = [scored(rows) for _ in range(count)]
        table += [[store, f"{rows:,}", str(callers), *measure(store, batches, callers)] for store in STORES]
    print_table(["store", "rows a batch", "callers", "rows a second", "a batch, CPU µs", "bytes written"], table)


if __name__ == "__main__":
    main()
