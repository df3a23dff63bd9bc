"""One model's traffic: predictions with ids and slices, labels that come late, and corrections.

Every value is a hash of its row's number. So a label can be made for any old row, and memory does not grow with the
rows. A batch is a dictionary of the arguments of `record`.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

import evalgauge as eg

from .harness import DAY

Batch = dict[str, Any]

TASKS = ("binary", "multiclass", "multilabel", "regression", "ranking")
RANKING_GROUP = 10
DEFAULT_AFTER = "7d"
# Rows whose numbers are equal modulo this have the same label delay. That makes it quick to list the labels now due.
DELAY_PERIOD = 1_024
# A little over half, since the labels of the latest rows are still on their way.
LABELLED_SHARE = 0.52
# A prime. Its multiples visit all the rows in a scattered order.
STRIDE = 2_654_435_761


@dataclass(frozen=True)
class Shape:
    rows: int = 1_000_000
    columns: int = 3
    values: int = 20
    task: str = "binary"
    classes: int = 10
    default_label: bool = False
    shuffled: bool = False
    """Whether predictions arrive in a random order of their times."""
    days: float = 60
    batch_rows: int = 10_000


class Workload:
    """The first `shape.rows` rows are the history, which ends now. Later ones are made as they are asked for."""

    def __init__(self, shape: Shape, seed: int = 0) -> None:
        self.shape, self._seed, self._end = shape, seed, time.time()
        self.slice_columns = [f"column_{number}" for number in range(shape.columns)]
        self._slice_values = pa.array([f"value {number}" for number in range(shape.values)])
        self._random = np.random.default_rng(seed)
        residues = self._random.permutation(DELAY_PERIOD)
        self._labelled, self._unlabelled = np.split(residues, [int(LABELLED_SHARE * DELAY_PERIOD)])
        # The median label takes a day, one in ten over 4.6 days, and one in a hundred over 16.
        self._delays = self._random.lognormal(math.log(DAY), 1.2, DELAY_PERIOD) * shape.days / 60
        self._lags = np.ceil(self._delays / (shape.days * DAY) * shape.rows).astype(np.int64)
        self._next_row, self._late_labels = shape.rows, 0

    def register(self, client: eg.Client, model: str) -> None:
        classes = range(self.shape.classes)
        task = {
            "binary": eg.Binary(),
            "multiclass": eg.Multiclass(classes=classes),
            "multilabel": eg.Multilabel(classes=classes),
            "regression": eg.Regression(),
            "ranking": eg.Ranking(),
        }[self.shape.task]
        default = {"default_label": 0, "default_after": DEFAULT_AFTER} if self.shape.default_label else {}
        client.register(model, task, **default)

    def history(self) -> Iterator[Batch]:
        """Each batch of predictions, followed by the labels that came due meanwhile."""
        for rows in self.history_rows():
            yield self.predictions(rows)
            if labels := self.labels_due(rows):
                yield labels

    def history_rows(self) -> Iterator[np.ndarray]:
        for start in range(0, self.shape.rows, self.shape.batch_rows):
            yield np.arange(start, min(start + self.shape.batch_rows, self.shape.rows))

    def new_rows(self, count: int) -> np.ndarray:
        self._next_row += count
        return np.arange(self._next_row - count, self._next_row)

    def predictions(self, rows: np.ndarray) -> Batch:
        return {"ids": self._ids(rows), **self._outputs(rows)}

    def labels(self, rows: np.ndarray) -> Batch:
        return {"ids": self._ids(rows), "labels": self._truth(rows)}

    def complete(self, rows: np.ndarray) -> Batch:
        """Outputs and labels together, with no ids."""
        return {"labels": self._truth(rows), **self._outputs(rows)}

    def labels_due(self, sent: np.ndarray) -> Batch | None:
        """The labels that come while these consecutive predictions of the history are sent."""
        lags = self._lags[self._labelled]
        first = sent[0] - lags + (self._labelled - sent[0] + lags) % DELAY_PERIOD
        rows = first[:, None] + np.arange(0, len(sent), DELAY_PERIOD)
        rows = rows[(rows >= 0) & (rows + lags[:, None] <= sent[-1])]
        if self.shape.default_label:
            rows = rows[self._truth(rows) == 1]
        times = self._times(rows) + self._delays[rows % DELAY_PERIOD] * (1 - self._uniform(rows, 1) / 1_000)
        order = times.argsort()
        return self.labels(rows[order]) | {"times": np.minimum(times[order], self._end)} if len(rows) else None

    def late_labels(self, count: int) -> Batch:
        """For rows from all over the history that have had no label. With a default label they are all positive."""
        periods = self.shape.rows // DELAY_PERIOD
        available = periods * len(self._unlabelled)
        assert self._late_labels + count <= available, "the history has too few rows for so many late labels"
        chosen = np.arange(self._late_labels, self._late_labels + count) * STRIDE % available
        self._late_labels += count
        batch = self.labels(chosen % periods * DELAY_PERIOD + self._unlabelled[chosen // periods])
        return batch | {"labels": np.ones(count, np.int8)} if self.shape.default_label else batch

    def corrections(self, count: int) -> Batch:
        """Other labels, for random rows that were labelled in the history."""
        rows = self._random.choice(self.shape.rows, min(40 * count + 100, self.shape.rows), replace=False)
        residues = rows % DELAY_PERIOD
        was_labelled = np.isin(residues, self._labelled) & (rows + self._lags[residues] < self.shape.rows)
        if self.shape.default_label:
            was_labelled &= self._truth(rows) == 1
        batch = self.labels(rows[was_labelled][:count])
        choices = {"multiclass": self.shape.classes, "regression": math.inf}.get(self.shape.task, 2)
        return batch | {"labels": (batch["labels"] + 1) % choices}

    def _outputs(self, rows: np.ndarray) -> Batch:
        task, requests = self.shape.task, self._requests(rows)
        batch = {"predictions" if task == "regression" else "scores": self._scores(rows)}
        if task == "ranking":
            batch["groups"] = requests
        if rows[0] < self.shape.rows:
            batch["times"] = self._times(rows)
        if self.slice_columns:
            batch["slices"] = {
                name: self._slice_values.take(self._hash(requests, 10 + number) % self.shape.values)
                for number, name in enumerate(self.slice_columns)
            }
        return batch

    def _requests(self, rows: np.ndarray) -> np.ndarray:
        """The items of a ranking's group share a time and their slices."""
        return rows - rows % RANKING_GROUP if self.shape.task == "ranking" else rows

    def _times(self, rows: np.ndarray) -> np.ndarray:
        requests = self._requests(rows)
        noise = self._uniform(requests, 2)
        progress = noise if self.shape.shuffled else (requests + noise) / self.shape.rows
        return self._end - (1 - progress) * self.shape.days * DAY

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        scores = 0.001 + 0.998 * self._uniform(self._cells(rows), 3) ** 4
        if self.shape.task == "multiclass":
            scores[np.arange(len(rows)), self._truth(rows)] += self._uniform(rows, 4)
            scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def _truth(self, rows: np.ndarray) -> np.ndarray:
        if self.shape.task == "multiclass":
            return (self._hash(rows, 5) % self.shape.classes).astype(np.int32)
        noise = self._uniform(self._cells(rows), 5)
        if self.shape.task == "regression":
            return self._scores(rows) + noise
        return (noise < self._scores(rows)).astype(np.int8)

    def _cells(self, rows: np.ndarray) -> np.ndarray:
        """A number for each score of these rows."""
        if self.shape.task in ("multiclass", "multilabel"):
            return rows[:, None] * self.shape.classes + np.arange(self.shape.classes)
        return rows

    def _ids(self, rows: np.ndarray) -> pa.Array:
        text = np.column_stack([self._hash(rows, 6), self._hash(rows, 7)]).tobytes().hex().encode()
        offsets = np.arange(0, len(text) + 1, 32, dtype=np.int32)
        return pa.StringArray.from_buffers(len(rows), pa.py_buffer(offsets), pa.py_buffer(text))

    def _uniform(self, numbers: np.ndarray, stream: int) -> np.ndarray:
        return (self._hash(numbers, stream) >> 11) / 2**53

    def _hash(self, numbers: np.ndarray, stream: int) -> np.ndarray:
        """SplitMix64. Each seed and stream has a range of inputs to itself."""
        mixed = (numbers.astype(np.uint64) + np.uint64((self._seed * 32 + stream) << 44)) * 0x9E3779B97F4A7C15
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB
        return mixed ^ mixed >> 31
