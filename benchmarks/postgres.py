"""One replica on PostgreSQL beside one on the embedded store, and what the database spends on a batch and on a row.

PostgreSQL runs on this machine, with its default settings and fsync on. Times run until a query shows the rows.
Its CPU time and log bytes run on until compaction and the merging of the index have settled.
"""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import psycopg

import evalgauge as eg
from tests.postgres import Postgres
from tests.servers import Server

from .harness import print_table

SETTLING_SECONDS = 6


class Load(NamedTuple):
    name: str
    batches: int
    rows: int
    callers: int
    with_ids: bool


LOADS = [
    Load("10,000 complete rows", 1_000, 10_000, 1, False),
    Load("100 complete rows, 8 callers", 4_000, 100, 8, False),
    Load("10,000 predictions with ids, then their labels", 200, 10_000, 1, True),
]


def prepared(load: Load, client: eg.Client) -> Callable[[], None]:
    rng = np.random.default_rng()
    scores = rng.random((load.batches, load.rows))
    labels = rng.random(scores.shape) < scores
    if load.with_ids:
        ids = [[f"{batch}-{row}" for row in range(load.rows)] for batch in range(load.batches)]
        sends = [{"ids": own, "scores": values} for own, values in zip(ids, scores, strict=True)]
        sends += [{"ids": own, "labels": values} for own, values in zip(ids, labels, strict=True)]
    else:
        sends = [{"labels": y, "scores": s} for y, s in zip(labels, scores, strict=True)]

    def run() -> None:
        with ThreadPoolExecutor(load.callers) as callers:
            list(callers.map(lambda columns: client.record("m", **columns), sends))
        assert client.query("m").rows == scores.size

    return run


def rows_a_second(load: Load, options: list[str], around: Callable[[], None] = lambda: None) -> float:
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch), *options) as server:
        with server.client(timeout=600) as client:
            client.register("m", eg.Binary())
            run = prepared(load, client)
            around()
            started = time.perf_counter()
            run()
            seconds = time.perf_counter() - started
        time.sleep(SETTLING_SECONDS if options else 0)
        around()
    return load.batches * load.rows / seconds


def spent(postgres: Postgres, url: str) -> np.ndarray:
    """So far: CPU seconds and bytes of log. And now: bytes of tables and indexes, live or waiting for vacuum."""
    main = psutil.Process(postgres.pid)
    seconds = sum(main.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in main.children())
    with psycopg.connect(url) as connection:
        sql = "SELECT pg_current_wal_lsn() - '0/0'::pg_lsn, pg_database_size(current_database())"
        return np.array([seconds, *connection.execute(sql).fetchone()], float)


def main() -> None:
    speeds, costs = [], []
    for load in LOADS:
        with Postgres() as postgres:
            url, readings = postgres.new_database(), []
            embedded = rows_a_second(load, [])
            replica = rows_a_second(load, ["--database-url", url], lambda: readings.append(spent(postgres, url)))  # noqa: B023
        speeds.append([load.name, f"{embedded:,.0f}", f"{replica:,.0f}", f"{replica / embedded:.2f}"])
        units, unit = (load.batches * load.rows, "joined row") if load.with_ids else (load.batches, "batch")
        seconds, log, size = (readings[1] - readings[0]) / units
        costs.append([load.name, unit, f"{seconds * 1e6:,.1f}", f"{log:,.0f}", f"{size:,.0f}"])
    print_table(["batches of", "embedded, rows a second", "PostgreSQL", "ratio"], speeds)
    print_table(["batches of", "per", "database CPU, µs", "log, bytes", "tables before vacuum, bytes"], costs)


if __name__ == "__main__":
    main()
