"""Comparing two models on every binary metric, against one call of scikit-learn's roc_auc_score on one model."""

from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

import evalgauge as eg
from evalgauge.testing import throwaway_server

from .harness import milliseconds, print_table, race

ROWS = 1_000_000


def two_models(share: float, decimals: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    random = np.random.default_rng(0)
    labels = (random.random(ROWS) < share).astype(np.int64)
    logits = {name: 2 * labels - 1 + random.normal(size=ROWS) for name in "ab"}
    return labels, {name: (1 / (1 + np.exp(-own))).round(decimals) for name, own in logits.items()}


def main() -> None:
    cases = {"10% positives": (0.1, 17), "balanced": (0.5, 17), "10% positives, scores to 3 decimals": (0.1, 3)}
    rows = []
    with throwaway_server() as server, eg.Client(server.address) as remote, eg.Client.local() as local:
        for name, case in cases.items():
            labels, scores = two_models(*case)
            calls = [partial(client.compare, eg.Binary(), labels=labels, scores=scores) for client in (local, remote)]
            peer = partial(roc_auc_score, labels, scores["a"])
            theirs, *ours = race({"peer": peer, "local": calls[0], "gRPC": calls[1]}, budget=2).values()
            assert all(abs(each.result.reports["a"]["roc_auc"].value - theirs.result) < 1e-9 for each in ours)
            times = [f"{milliseconds(each.seconds)} ({theirs.seconds / each.seconds:.1f}x)" for each in ours]
            rows.append([name, milliseconds(theirs.seconds), *times])
    print_table([f"{ROWS:,} rows, ms", "one roc_auc_score", "compare, local", "compare, gRPC"], rows)


if __name__ == "__main__":
    main()
