"""The error of estimated quality on NannyML's car-loan data: `python -m benchmarks.estimation`.

The data comes from NannyML's package (Apache 2.0), which pip fetches into a cache folder without installing it.
"""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import evalgauge as eg

RELEASE = "0.13.1"
CACHE = Path.home() / ".cache" / "evalgauge"
CHUNK_ROWS = 5_000
THRESHOLD = 0.5
# Of NannyML's CBPE at this release, on the same chunks and threshold.
NANNYML_ERRORS = {"roc_auc": 0.0021, "f1": 0.0032, "accuracy": 0.0028}
ALLOWANCE = 1.1


def car_loans() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The reference rows, and the later ones."""
    wheel = CACHE / f"nannyml-{RELEASE}-py3-none-any.whl"
    if not wheel.exists():
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--ignore-requires-python", f"--dest={CACHE}"]
        subprocess.run([sys.executable, "-m", "pip", "download", *options, f"nannyml=={RELEASE}"], check=True)
    with zipfile.ZipFile(wheel) as package:
        reference, later, labels = (
            pd.read_csv(package.open(f"nannyml/datasets/data/synthetic_car_loan_{name}.csv"))
            for name in ("reference", "analysis", "analysis_target")
        )
    return reference, later.merge(labels, on="id")


def measured(rows: pd.DataFrame) -> list[float]:
    labels, scores = rows["repaid"], rows["y_pred_proba"]
    decided = scores >= THRESHOLD
    return [roc_auc_score(labels, scores), f1_score(labels, decided), accuracy_score(labels, decided)]


def main() -> None:
    reference, later = car_loans()
    chunks = [later[start : start + CHUNK_ROWS] for start in range(0, len(later), CHUNK_ROWS)]
    reports = []
    with eg.Client.local() as client:
        client.register("loans", eg.Binary(threshold=THRESHOLD))
        client.set_reference("loans", labels=reference["repaid"], scores=reference["y_pred_proba"])
        for number, chunk in enumerate(chunks):
            client.record("loans", version=f"chunk-{number}", ids=chunk["id"], scores=chunk["y_pred_proba"])
            reports.append(client.query("loans", version=f"chunk-{number}"))

    print("| metric | evalgauge | NannyML | within 10% | assuming no change | interval held |")
    print("|---|---|---|---|---|---|")
    truths = np.array([measured(chunk) for chunk in chunks]).T
    for (name, peer), truth, before in zip(NANNYML_ERRORS.items(), truths, measured(reference), strict=True):
        estimates = [report.estimated[name] for report in reports]
        values, lows, highs = np.array([(each.value, each.low, each.high) for each in estimates]).T
        error, held = np.abs(values - truth).mean(), np.count_nonzero((lows <= truth) & (truth <= highs))
        verdict = "yes" if error <= ALLOWANCE * peer else "no"
        unchanged = np.abs(before - truth).mean()
        print(f"| `{name}` | {error:.4f} | {peer:.4f} | {verdict} | {unchanged:.4f} | {held} of {len(chunks)} |")


if __name__ == "__main__":
    main()
