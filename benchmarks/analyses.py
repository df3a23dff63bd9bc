"""Comparing, blending, diagnosing and tuning, each beside the least that another library needs for the answer.

The peers test nothing for significance, and compute one metric where evalgauge computes them all.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
import polars_ds as pds
from scipy import optimize
from sklearn import model_selection, utils
from sklearn.naive_bayes import GaussianNB

import evalgauge as eg
from evalgauge import tuning
from evalgauge.testing import throwaway_server

from .harness import milliseconds, peak_allocation, print_table, race, ratio

SIZES = [100, 10_000, 1_000_000, 10_000_000]
FOLDS = 5

rng = np.random.default_rng()


class Job(NamedTuple):
    """Both give a number, and the two must agree."""

    ours: Callable[[eg.Client], float]
    peer: Callable[[], float]
    tolerance: float = 1e-9
    uses_client: bool = True


def auc(labels, scores):
    return pl.DataFrame({"y": labels, "s": scores}).select(pds.query_roc_auc("y", "s")).item()


def models(rows, names, share=0.1, decimals=17):
    labels = (rng.random(rows) < share).astype(np.int64)
    labels[:10], labels[10:20] = 0, 1
    logits = {name: (2 + place / 4) * labels - 1 + rng.normal(size=rows) for place, name in enumerate(names)}
    return labels, {name: (1 / (1 + np.exp(-own))).round(decimals) for name, own in logits.items()}


def compare(rows, **shape):
    labels, scores = models(rows, "ab", **shape)
    return Job(
        lambda client: client.compare(eg.Binary(), labels=labels, scores=scores).reports["b"]["roc_auc"].value,
        lambda: [auc(labels, own) for own in scores.values()][-1],
    )


def ceiling(rows):
    labels, scores = models(rows, "abc")
    return Job(
        lambda client: (
            client.ceiling(eg.Binary(), labels=labels, scores=scores, metric="roc_auc").stages["c"].gain.value
        ),
        lambda: np.diff([auc(labels, own) for own in scores.values()])[1],
    )


def blend(rows, is_binary):
    if is_binary:
        task, (labels, forecasts) = eg.Binary(), models(rows, "abc")
    else:
        task, labels = eg.Regression(), rng.gamma(3, 10, rows)
        forecasts = {name: labels + rng.normal(0, spread, rows) for name, spread in zip("abc", (3, 4, 5), strict=True)}

    def best(kept):
        table, truth = np.column_stack([own[kept] for own in forecasts.values()]), labels[kept]
        if not is_binary:
            shares = optimize.nnls(np.vstack([table - truth[:, None], np.ones(3)]), np.append(0.0 * truth, 1))[0]
            return shares / shares.sum()
        likelihoods = np.abs(table - (1 - truth[:, None]))

        def loss(shares):
            blended = likelihoods @ shares
            return -np.log(blended).mean(), -(1 / blended) @ likelihoods / len(blended)

        whole = optimize.LinearConstraint(np.ones(3), 1, 1)
        return optimize.minimize(loss, [1 / 3] * 3, jac=True, bounds=[(0, 1)] * 3, constraints=whole, tol=1e-9).x

    def peer():
        for kept, _ in model_selection.KFold(FOLDS).split(labels):
            best(kept)
        return best(slice(None))[-1]

    columns = {"labels": labels, "scores" if is_binary else "predictions": forecasts}
    return Job(lambda client: client.blend(task, **columns).weights["c"], peer, 1e-2)


def diagnose(rows):
    sets = [{"labels": labels, "scores": scores["a"]} for labels, scores in (models(rows // 2, "a") for _ in range(2))]
    question = {"training": sets[0], "validation": sets[1], "metric": "roc_auc"}
    return Job(
        lambda client: client.diagnose(eg.Binary(), **question).variance_error.value,
        lambda: np.subtract(*[auc(own["labels"], own["scores"]) for own in sets]),
    )


def grid_search(rows):
    """The model is a very cheap one, so that the search itself shows."""
    if rows > 1_000_000:
        return None
    labels, scores = models(rows, "abc", share=0.3)
    features, grid = np.column_stack(list(scores.values())), {"var_smoothing": [1e-9, 1e-3, 1]}
    search = partial(tuning.grid_search, GaussianNB(), grid, features, labels, task=eg.Binary(), metric="roc_auc")
    return Job(
        lambda client: search(client=client).best.score,
        lambda: model_selection.GridSearchCV(GaussianNB(), grid, scoring="roc_auc").fit(features, labels).best_score_,
        0.05,
    )


def split(rows):
    labels, positions = models(rows, "")[0], np.arange(rows)
    return Job(
        lambda _: labels[tuning.split(rows, shares=(0.8, 0, 0.2), stratify=labels)[0]].mean(),
        lambda: labels[model_selection.train_test_split(positions, test_size=0.2, stratify=labels)[0]].mean(),
        0.02,
        uses_client=False,
    )


def resample(rows):
    labels = models(rows, "")[0]

    def peer():
        common = np.flatnonzero(labels == 0)
        return len(utils.shuffle(np.append(common, utils.resample(np.flatnonzero(labels), n_samples=len(common)))))

    return Job(lambda _: len(tuning.resample(labels, "over")), peer, uses_client=False)


# Each with its peer, and the columns of 8 bytes a row that it is given.
CASES = {
    "`compare`, 10% positives": ("polars-ds's AUC of each model", compare, 3),
    "`compare`, balanced": ("the same", partial(compare, share=0.5), 3),
    "`compare`, scores to 3 decimals": ("the same", partial(compare, decimals=3), 3),
    "`ceiling`, 3 candidates": ("the same", ceiling, 4),
    "`diagnose`": ("polars-ds's AUC of each set", diagnose, 2),
    "`blend`, 3 forecasts": ("`nnls`, in 5 folds and whole", partial(blend, is_binary=False), 4),
    "`blend`, 3 probabilities": ("`minimize`, likewise", partial(blend, is_binary=True), 4),
    "`grid_search`": ("`GridSearchCV`", grid_search, 4),
    "`split`, stratified": ("`train_test_split`", split, 1),
    "`resample`": ("`resample` and `shuffle`", resample, 1),
}


def cell(name: str, job: Job | None, clients: list[eg.Client]) -> str:
    if job is None:
        return ""
    ours = {repr(client): partial(job.ours, client) for client in (clients if job.uses_client else clients[:1])}
    theirs, *timed = race({"peer": job.peer} | ours).values()
    print(name, [milliseconds(each.seconds) for each in (theirs, *timed)], file=sys.stderr)
    assert all(abs(each.result - theirs.result) <= job.tolerance for each in timed), (name, theirs, timed)
    first, *rest = (ratio(theirs.seconds / each.seconds) for each in timed)
    return first + "".join(f" ({each})" for each in rest)


def memory(make: Callable[[int], Job], columns: int, client: eg.Client, rows: int = 1_000_000) -> str:
    return ratio(peak_allocation(partial(make(rows).ours, client)) / (8 * rows * columns))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--sizes", nargs="*", type=int, default=SIZES)
    sizes = parser.parse_args(arguments or []).sizes
    with throwaway_server() as server, eg.Client(server.address) as remote, eg.Client.local() as local:
        table = [
            [name, beside, *(cell(name, make(rows), [local, remote]) for rows in sizes), memory(make, columns, local)]
            for name, (beside, make, columns) in CASES.items()
        ]
    print("The peer's time over evalgauge's in process, and in brackets through gRPC\n")
    print_table(["rows", "beside", *(f"{rows:,}" for rows in sizes), "memory over input"], table)


if __name__ == "__main__":
    main(sys.argv[1:])
