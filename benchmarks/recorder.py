"""What `recorder.add` costs its caller, beside River's update of AUC, F1 and log loss on the same rows.

Each figure is the median of the rounds, in which the contestants take turns. The caller's cost is its own thread's
CPU time. The background cost is the rest of this process's, gRPC included, while it sends to a real server.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from river import metrics

import evalgauge as eg
from tests.servers import Server

ROWS = 50_000
ROUNDS = 7

Rows = list[tuple[str, bool, float]]


def river(rows: Rows) -> None:
    auc, f1, log_loss = metrics.ROCAUC(), metrics.F1(), metrics.LogLoss()
    for _, label, score in rows:
        auc.update(label, score)
        f1.update(label, score >= 0.5)
        log_loss.update(label, score)


def complete_rows(recorder: eg.Recorder, rows: Rows) -> None:
    for _, label, score in rows:
        recorder.add(label=label, score=score)


def predictions(recorder: eg.Recorder, rows: Rows) -> None:
    for id, _, score in rows:
        recorder.add(id=id, score=score)


def sliced_predictions(recorder: eg.Recorder, rows: Rows) -> None:
    for id, _, score in rows:
        recorder.add(id=id, score=score, slices={"country": "DE", "device": "phone"})


CASES = {
    "`add(label=, score=)`": complete_rows,
    "`add(id=, score=)`": predictions,
    "`add(id=, score=, slices=)`, two slices": sliced_predictions,
}


def caller_seconds(work: Callable[..., None], *arguments: Any) -> float:
    started = time.thread_time()
    work(*arguments)
    return time.thread_time() - started


def recorder_seconds(client: eg.Client, work: Callable[..., None], rows: Rows) -> tuple[float, float]:
    """The CPU time of the caller and of the background."""
    client.register("benchmark", eg.Binary())
    recorder = client.recorder("benchmark")
    started = time.process_time()
    caller = caller_seconds(work, recorder, rows)
    if not recorder.close(timeout=120):
        raise RuntimeError(f"Not every row arrived: {recorder.counts}")
    background = time.process_time() - started - caller
    client.delete_model("benchmark")
    return caller, background


def main() -> None:
    random = np.random.default_rng(0)
    scores = random.random(ROWS)
    labels = random.random(ROWS) < scores
    ids = [random.bytes(16).hex() for _ in range(ROWS)]
    rows = list(zip(ids, labels.tolist(), scores.tolist(), strict=True))
    peer: list[float] = []
    ours: dict[str, list[tuple[float, float]]] = {name: [] for name in CASES}
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, server.client() as client:
        for _ in range(ROUNDS):
            peer.append(caller_seconds(river, rows))
            for name, work in CASES.items():
                ours[name].append(recorder_seconds(client, work, rows))

    to_microseconds = 1e6 / ROWS
    river_cost = statistics.median(peer) * to_microseconds
    print("| call | caller, µs a row | River's cost over it | background, µs a row |\n|---|--:|--:|--:|")
    print(f"| River: `update` of AUC, F1 and log loss | {river_cost:.2f} | | |")
    for name, rounds in ours.items():
        caller, background = np.median(rounds, axis=0) * to_microseconds
        print(f"| {name} | {caller:.2f} | {river_cost / caller:.1f} | {background:.2f} |")


if __name__ == "__main__":
    main()
