"""The inputs of the evaluate benchmark, drawn afresh on each run, with the peers that can take each."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import evalgauge as eg

from . import peers
from .samples import rng, scored


class Job(NamedTuple):
    task: Any
    columns: dict[str, Any]
    peers: dict[str, Callable[[], dict[str, float]]]
    options: dict[str, Any] = {}  # noqa: RUF012


def job(task, columns, family, extra=None, **options):
    """With every peer whose function's name starts with `family` and that takes these columns."""
    arguments, found = columns | (extra or {}), {}
    for name, function in vars(peers).items():
        if name.startswith(f"{family}_") and arguments.keys() <= set(
            function.__code__.co_varnames[: function.__code__.co_argcount]
        ):
            found[name.removeprefix(f"{family}_").replace("_", "-")] = partial(function, **arguments)
    return Job(task, columns, found, options)


def binary(rows, share=0.1, change=lambda columns: {}):
    columns = scored(rows, share)
    return job(eg.Binary(), columns | change(columns), "binary")


def named_binary(rows, convert):
    columns = scored(rows)
    columns["labels"] = convert(np.array(["ok", "fraud"])[columns["labels"]])
    return job(eg.Binary(positive="fraud", negative="ok"), columns, "binary", {"positive": "fraud"})


def sliced(rows, values):
    return job(eg.Binary(), scored(rows) | {"slices": {"shop": rng.integers(0, values, rows)}}, "sliced")


def class_scores(rows, classes):
    labels = rng.integers(0, classes, rows)
    logits = rng.standard_normal((rows, classes))
    logits[np.arange(rows), labels] += 2
    scores = np.exp(logits, out=logits)
    scores /= scores.sum(1, keepdims=True)
    return {"labels": labels, "scores": scores}


def multiclass(rows, classes):
    return (
        job(eg.Multiclass(classes=range(classes)), class_scores(rows, classes), "multiclass")
        if rows * classes <= 1e8
        else None
    )


def hard(rows, classes):
    labels = rng.integers(0, len(classes), rows)
    predictions = np.where(rng.random(rows) < 0.7, labels, rng.integers(0, len(classes), rows))
    return job(eg.Multiclass(classes=classes), {"labels": classes[labels], "predictions": classes[predictions]}, "hard")


def multilabel(rows):
    scores = rng.beta(1, 3, (rows, 10))
    return job(eg.Multilabel(), {"labels": rng.random(scores.shape) < scores, "scores": scores}, "multilabel")


def regression(rows, weighted=False):
    labels = rng.gamma(3, 10, rows)
    columns = {"labels": labels, "predictions": labels + rng.normal(0, 4, rows)}
    return job(eg.Regression(), columns | ({"weights": rng.random(rows) + 0.1} if weighted else {}), "regression")


def ranking(rows, ragged):
    groups = np.arange(rows) // 100
    if ragged:
        groups = rng.permutation(
            np.repeat(np.arange(rows), rng.geometric(1 / 40, rows // 20).tolist() + [0] * (rows - rows // 20))[:rows]
        )
    labels = rng.integers(1, 4, len(groups)) * (rng.random(len(groups)) < 0.1)
    labels[0] = 1
    columns = {"labels": labels, "scores": labels + 2 * rng.normal(size=len(groups)), "groups": groups}
    nested = peers.nested(**columns)
    others = {"pytrec_eval": peers.ranking_pytrec_eval(*nested), "ranx": peers.ranking_ranx(*nested)}
    return Job(eg.Ranking(), columns, others)


CASES: dict[str, Callable[[int], Job | None]] = {
    "binary, 10% positives": binary,
    "binary, balanced": partial(binary, share=0.5),
    "binary, 0.05% positives": partial(binary, share=0.0005),
    "binary, float32": partial(binary, change=lambda it: {"scores": it["scores"].astype(np.float32)}),
    "binary, 98 distinct scores": partial(binary, change=lambda it: {"scores": it["scores"].round(2).clip(0.01, 0.98)}),
    "binary, weights": partial(binary, change=lambda it: {"weights": rng.random(len(it["labels"])) + 0.1}),
    "binary, Python lists": partial(binary, change=lambda it: {name: column.tolist() for name, column in it.items()}),
    "binary, list of text classes": partial(named_binary, convert=np.ndarray.tolist),
    "binary, pandas categorical": partial(named_binary, convert=lambda names: pd.Series(names, dtype="category")),
    "binary, curves and a threshold": lambda rows: job(
        eg.Binary(), scored(rows), "curves", curves=True, choose_threshold=eg.Costs(false_positive=1, false_negative=10)
    ),
    "binary, 20 slice values": partial(sliced, values=20),
    "binary, 1,000 slice values": partial(sliced, values=1_000),
    "10 classes, scores": partial(multiclass, classes=10),
    "1,000 classes, scores": partial(multiclass, classes=1_000),
    "1,000 classes, predictions": partial(hard, classes=np.arange(1_000)),
    "20 text classes, predictions": partial(hard, classes=np.array([f"class {number}" for number in range(20)])),
    "multilabel, 10 classes": multilabel,
    "regression": regression,
    "regression, weights": partial(regression, weighted=True),
    "ranking, groups of 100": partial(ranking, ragged=False),
    "ranking, ragged and shuffled": partial(ranking, ragged=True),
}
