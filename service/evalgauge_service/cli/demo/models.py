"""The demo's simulated models. Each sends a row for every time that it is given, as an application would."""

import uuid
from abc import ABC, abstractmethod

import numpy as np

import evalgauge as eg

from ...core.numeric.arrays import Array

_REFERENCE_ROWS = 50_000


class Simulated(ABC):
    name: str
    story: str
    headline: str  # the metric to watch
    rows_per_second: int
    window = "5m"  # of the report that is shown
    by: tuple[str, ...] = ()

    def __init__(self, client: eg.Client, began: float) -> None:
        self._client, self._began = client, began
        self._random = np.random.default_rng(7)

    @abstractmethod
    def register(self) -> None: ...

    @abstractmethod
    def send(self, times: Array, now: float) -> None: ...


class Fraud(Simulated):
    name = "demo-fraud"
    story = "2% of payments are fraud, and labels come minutes later. v2 beats v1, and both are weak in Brazil."
    headline = "average_precision"
    rows_per_second = 200
    window = "24h"
    by = ("country",)

    _FRAUD_SHARE = 0.02
    _SEPARATIONS = (("v1", 2.0), ("v2", 2.8))

    def __init__(self, client: eg.Client, began: float) -> None:
        super().__init__(client, began)
        self._id_prefix, self._sent = uuid.uuid4().hex[:8], 0
        self._waiting: dict[str, Array] = {"ids": np.zeros(0, str), "labels": np.zeros(0, str), "times": np.zeros(0)}

    def register(self) -> None:
        task = eg.Binary(positive="fraud", negative="ok")
        self._client.register(self.name, task, label_wait="1d", objectives=["roc_auc >= 0.85"])
        for version, separation in self._SEPARATIONS:
            labels, scores, _ = self._payments(_REFERENCE_ROWS, separation)
            self._client.set_reference(self.name, version=version, labels=labels, scores=scores)

    def send(self, times: Array, now: float) -> None:
        for turn, (version, separation) in enumerate(self._SEPARATIONS):
            served = times[turn :: len(self._SEPARATIONS)]
            labels, scores, slices = self._payments(len(served), separation)
            ids = np.array([f"{self._id_prefix}-{self._sent + row}" for row in range(len(served))])
            self._sent += len(served)
            self._client.record(self.name, version=version, ids=ids, scores=scores, slices=slices, times=served)
            later = {"ids": ids, "labels": labels, "times": served + self._random.gamma(3, 30, len(served))}
            self._waiting = {name: np.concatenate([self._waiting[name], later[name]]) for name in later}
        due = self._waiting["times"] <= now
        if due.any():
            ids, labels, known = (self._waiting[name][due] for name in ("ids", "labels", "times"))
            self._client.record(self.name, ids=ids, labels=labels, times=known)
            self._waiting = {name: column[~due] for name, column in self._waiting.items()}

    def _payments(self, rows: int, separation: float) -> tuple[Array, Array, dict[str, Array]]:
        country = self._random.choice(["US", "DE", "IN", "BR"], rows, p=[0.4, 0.25, 0.2, 0.15])
        is_fraud = self._random.random(rows) < self._FRAUD_SHARE
        signal = self._random.normal(is_fraud * separation * np.where(country == "BR", 0.6, 1))
        odds = np.exp(separation * signal - separation**2 / 2) * self._FRAUD_SHARE / (1 - self._FRAUD_SHARE)
        return np.where(is_fraud, "fraud", "ok"), odds / (1 + odds), {"country": country}


class Tickets(Simulated):
    name = "demo-tickets"
    story = "It routes support tickets. An outage began an hour ago: the mix has drifted, and the model is degrading."
    headline = "accuracy"
    rows_per_second = 40

    _CLASSES = ("billing", "login", "shipping", "outage")
    _USUAL_MIX = np.array([0.35, 0.25, 0.25, 0.15])
    _OUTAGE_MIX = np.array([0.12, 0.18, 0.1, 0.6])
    _SEPARATION = 2.6

    def register(self) -> None:
        self._client.register(self.name, eg.Multiclass(classes=self._CLASSES), objectives=["accuracy >= 0.85"])
        labels, scores = self._tickets(np.zeros(_REFERENCE_ROWS))
        self._client.set_reference(self.name, labels=labels, scores=scores)

    def send(self, times: Array, now: float) -> None:
        labels, scores = self._tickets(np.interp(times - self._began, [-3_600, 900], [0, 1]))
        self._client.record(self.name, version="v1", labels=labels, scores=scores, times=times)

    def _tickets(self, trouble: Array) -> tuple[Array, Array]:
        """Draws a label and scores for each value of `trouble`, which runs from 0 on a usual day to 1."""
        mix = self._USUAL_MIX + trouble[:, None] * (self._OUTAGE_MIX - self._USUAL_MIX)
        classes = (np.log(mix) + self._random.gumbel(size=mix.shape)).argmax(axis=1)
        signal = self._random.normal(np.eye(mix.shape[1])[classes] * self._SEPARATION * (1 - 0.45 * trouble[:, None]))
        odds = np.exp(self._SEPARATION * signal) * self._USUAL_MIX
        return np.array(self._CLASSES)[classes], odds / odds.sum(axis=1, keepdims=True)


class Delivery(Simulated):
    name = "demo-delivery"
    story = "It predicts delivery times in minutes, and is healthy."
    headline = "rmse"
    rows_per_second = 20

    def register(self) -> None:
        self._client.register(self.name, eg.Regression(), objectives=["rmse <= 5"])

    def send(self, times: Array, now: float) -> None:
        predicted = 15 + self._random.gamma(4, 5, len(times))
        minutes = predicted * self._random.normal(1, 0.1, len(times))
        self._client.record(self.name, version="v1", labels=minutes, predictions=predicted, times=times)


SIMULATED = (Fraud, Tickets, Delivery)
