"""Backfills a month of simulated history from Dask workers: `python examples/parallel_backfill.py HOST:PORT...`

The client is pickled to each worker. A partition's batch id makes it count once, however often its task is run.
"""

import sys
import time

import dask.bag
import numpy as np

import evalgauge as eg

DAY = 86_400
ROWS_A_DAY = 20_000


def read_day(day: int) -> dict[str, np.ndarray]:
    """Stands in for reading one partition of a warehouse table."""
    rng = np.random.default_rng(day)
    scores = rng.beta(1, 3, ROWS_A_DAY)
    return {"labels": rng.random(ROWS_A_DAY) < scores, "scores": scores, "times": (day + rng.random(ROWS_A_DAY)) * DAY}


def backfill_day(day: int, client: eg.Client) -> int:
    return client.record("churn", version="v1", batch_id=f"backfill-{day}", **read_day(day)).rows


def main(addresses: list[str]) -> None:
    today = int(time.time() // DAY)
    with eg.Client(addresses) as client:
        client.register("churn", eg.Binary())
        days = dask.bag.from_sequence(range(today - 30, today), npartitions=6)
        sent = days.map(backfill_day, client).sum().compute(scheduler="processes")
        print(f"{sent:,} rows sent; the model has {client.query('churn').rows:,}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["localhost:50051"])
