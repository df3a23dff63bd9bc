"""The join by id with 10 million random text ids waiting, beside a plain SQLite table keyed by id.

Both first take the waiting predictions. Then each is timed on a million more predictions and a million labels for
random waiting ids, in durable batches of 10,000. evalgauge is a real server, timed until a query shows the rows.
The table is in this process, and only stores: it computes no metric.
"""

import argparse
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import evalgauge as eg
from tests.servers import Server

from .harness import folder_bytes, peak_memory, print_table

BATCH = 10_000


class Rows:
    def __init__(self, size: int) -> None:
        rng = np.random.default_rng()
        self.ids = np.frombuffer(rng.bytes(16 * size).hex().encode(), "S32")
        self.scores = rng.random(size)
        self.labels = (rng.random(size) < self.scores).astype(np.int8)

    def batches(self, index: np.ndarray, values: np.ndarray) -> Iterator[tuple[list[str], np.ndarray]]:
        for start in range(0, len(index), BATCH):
            rows = index[start : start + BATCH]
            yield [id.decode() for id in self.ids[rows].tolist()], values[rows]


def rate(batches: list, send: Callable[[list[str], np.ndarray], object], finish: Callable[[], object]) -> float:
    started = time.perf_counter()
    for batch in batches:
        send(*batch)
    finish()
    return len(batches) * BATCH / (time.perf_counter() - started)


def plain_table(folder: Path, rows: Rows, waiting: int, predictions: list, labels: list) -> list[float]:
    table = sqlite3.connect(folder / "plain.db")
    table.executescript(
        """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -400000;
        CREATE TABLE rows (id TEXT PRIMARY KEY, score REAL, label INTEGER) WITHOUT ROWID"""
    )

    def upsert(column: str) -> Callable[[list[str], np.ndarray], None]:
        sql = f"INSERT INTO rows (id, {column}) VALUES (?, ?) ON CONFLICT DO UPDATE SET {column} = excluded.{column}"

        def send(ids: list[str], values: np.ndarray) -> None:
            with table:
                table.executemany(sql, zip(ids, values.tolist(), strict=True))

        return send

    # In order of key, which is the quickest way to fill it. That is not timed.
    for batch in rows.batches(rows.ids[:waiting].argsort(), rows.scores):
        upsert("score")(*batch)
    return [rate(predictions, upsert("score"), table.commit), rate(labels, upsert("label"), table.close)]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--waiting", type=int, default=10_000_000)
    waiting = parser.parse_args(arguments or []).waiting
    timed = waiting // 10
    rows = Rows(waiting + timed)
    labelled = np.random.default_rng().choice(waiting, timed, replace=False)
    predictions = list(rows.batches(np.arange(waiting, waiting + timed), rows.scores))
    labels = list(rows.batches(labelled, rows.labels))

    with tempfile.TemporaryDirectory() as scratch:
        with Server(Path(scratch)) as server, server.client(timeout=600) as client:
            client.register("m", eg.Binary())

            def predict(ids: list[str], scores: np.ndarray) -> None:
                client.record("m", ids=ids, scores=scores)

            started = time.perf_counter()
            for batch in rows.batches(np.arange(waiting), rows.scores):
                predict(*batch)
            client.query("m")
            filling = waiting / (time.perf_counter() - started)
            ours = [rate(predictions, predict, lambda: client.query("m"))]
            waiting_bytes = used_bytes(server)
            ours.append(rate(labels, lambda ids, y: client.record("m", ids=ids, labels=y), lambda: client.query("m")))
            report = client.query("m")
            assert (report.rows, report.labelling.waiting_predictions) == (timed, waiting)
            assert report["accuracy"].value == np.mean((rows.scores >= 0.5)[labelled] == rows.labels[labelled])
            memory, joined_bytes = peak_memory(server.process.pid), used_bytes(server) - waiting_bytes
            on_disk = folder_bytes(server.data_dir)
        theirs = plain_table(Path(scratch), rows, waiting, predictions, labels)

    print_table(
        [f"with {waiting:,} ids waiting", "evalgauge, rows a second", "SQLite table", "ratio"],
        [
            [name, f"{our:,.0f}", f"{their:,.0f}", f"{our / their:.1f}"]
            for name, our, their in zip(("predictions", "labels"), ours, theirs, strict=True)
        ],
    )
    print(
        f"Filling from empty: {filling:,.0f} predictions a second. Peak memory of the server: {memory / 1e6:,.0f} MB.\n"
        f"In use on disk: {waiting_bytes / (waiting + timed):.0f} bytes per waiting id, and "
        f"{joined_bytes / timed:.0f} more once it is labelled. The folder, with its log and free pages, took "
        f"{on_disk / (waiting + timed):.0f} bytes per id."
    )


def used_bytes(server: Server) -> int:
    """Once the merges in progress have freed what they replace."""
    with sqlite3.connect(f"file:{server.data_dir / 'evalgauge.db'}?mode=ro", uri=True) as store:
        sizes = [-1]
        while len(sizes) < 4 or len(set(sizes[-3:])) > 1:
            time.sleep(1.5)
            pages, free, size = (store.execute(f"PRAGMA {it}").fetchone()[0] for it in PAGE_PRAGMAS)
            sizes.append((pages - free) * size)
    return sizes[-1]


PAGE_PRAGMAS = ("page_count", "freelist_count", "page_size")

if __name__ == "__main__":
    import sys

    main(sys.argv[1:])
