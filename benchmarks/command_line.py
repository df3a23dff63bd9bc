"""The command as a whole process: beside a pandas and scikit-learn script, at its start, and in memory.

Times are the median of the rounds, in which the contestants take turns. Both sides load compiled bytecode, as an
installed package does.
"""

import gzip
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.servers import Server

ROWS = 1_000_000
ROUNDS = 5
EVALGAUGE = [str(Path(sys.executable).with_name("evalgauge"))]
COLUMNS = ["--label", "label", "--score", "score"]

SCRIPT = """
import json, sys
import numpy as np
import pandas as pd
from sklearn import metrics

table = pd.read_csv(sys.argv[1], usecols=["label", "score"])
y, s = table["label"].to_numpy(), table["score"].to_numpy()
p = (s >= 0.5).astype(int)
tn, fp, fn, tp = metrics.confusion_matrix(y, p).ravel()
precision, recall, f1, _ = metrics.precision_recall_fscore_support(y, p, average="binary")
bins = np.searchsorted(np.arange(1, 10) / 10, s)
print(json.dumps({
    "accuracy": (tp + tn) / len(y),
    "balanced_accuracy": (recall + tn / (tn + fp)) / 2,
    "precision": precision,
    "recall": recall,
    "f1": f1,
    "specificity": tn / (tn + fp),
    "false_positive_rate": fp / (tn + fp),
    "mcc": metrics.matthews_corrcoef(y, p),
    "kappa": metrics.cohen_kappa_score(y, p),
    "roc_auc": metrics.roc_auc_score(y, s),
    "average_precision": metrics.average_precision_score(y, s),
    "log_loss": metrics.log_loss(y, s),
    "brier": metrics.brier_score_loss(y, s),
    "calibration_error": np.abs(np.bincount(bins, y - s)).sum() / len(y),
}))
"""
# In a small process of its own, since a child's peak starts from the size of its parent.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def table(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    scores = random.beta(1, 3, rows)
    return pl.DataFrame({"id": np.arange(rows), "label": (random.random(rows) < scores).astype(int), "score": scores})


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def race(*commands: list[str]) -> list[float]:
    seconds: list[list[float]] = [[] for _ in commands]
    for _ in range(1 + ROUNDS):
        for command, taken in zip(commands, seconds, strict=True):
            start = time.perf_counter()
            output_of(command)
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in seconds]


def print_times(folder: Path) -> None:
    file = str(folder / "rows.csv")
    table(ROWS).write_csv(file)
    ours = [*EVALGAUGE, "evaluate", file, "--task", "binary", *COLUMNS, "--json"]
    theirs = [sys.executable, "-c", SCRIPT, file]
    found, expected = json.loads(output_of(ours))["metrics"], json.loads(output_of(theirs))
    assert found.keys() == expected.keys()
    assert all(math.isclose(found[name]["value"], expected[name], abs_tol=1e-9) for name in found)

    print("| command | seconds | beside | seconds | ratio | target |\n|---|---|---|---|---|---|")
    own, peer = race(ours, theirs)
    print(
        f"| `evaluate`, {ROWS:,} rows of CSV | {own:.2f} | pandas and scikit-learn | {peer:.2f} "
        f"| {peer / own:.1f} times as fast | 3 or more |"
    )
    own, peer = race([*EVALGAUGE, "--help"], [sys.executable, "-c", "import grpc"])
    print(f"| `--help` | {own:.3f} | `import grpc` | {peer:.3f} | {own / peer:.1f} times as long | 3 or less |")


def print_memory(folder: Path) -> None:
    print("\n| `record` | rows | seconds | peak MiB |\n|---|---|---|---|")
    with Server(folder / "server") as server:
        for rows in (ROWS, 10 * ROWS):
            frame = table(rows)
            frame.write_parquet(folder / "rows.parquet")
            with gzip.open(folder / "rows.csv.gz", "wb", compresslevel=1) as packed:
                packed.write(frame.write_csv().encode())
            for name in ("rows.csv.gz", "rows.parquet"):
                model = [f"{name}-{rows}", "--address", server.address]
                output_of([*EVALGAUGE, "register", *model, "--task", "binary"])
                start = time.perf_counter()
                peak = output_of(
                    [sys.executable, "-c", PEAK, *EVALGAUGE, "record", *model, str(folder / name), *COLUMNS]
                )
                seconds = time.perf_counter() - start
                assert json.loads(output_of([*EVALGAUGE, "query", *model, "--json"]))["rows"] == rows
                mebibytes = int(peak) / (2**20 if sys.platform == "darwin" else 2**10)
                print(f"| {name.removeprefix('rows')} | {rows:,} | {seconds:.1f} | {mebibytes:.0f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        print_times(Path(scratch))
        print_memory(Path(scratch))


if __name__ == "__main__":
    main()
