"""Runs the code of docs/recipes.md, and compares its reports with the values on the full data."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics

import evalgauge as eg

from ..simulation import DAY, HOUR

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()


def recipe(heading, client):
    names = {"eg": eg, "client": client}
    exec(re.search(rf"## {heading}.*?```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    return SimpleNamespace(**names)


def test_fraud(simulation):
    rng, steps, size = np.random.default_rng(0), recipe("Fraud", simulation.client), 100_000
    days = []
    for day, threshold in enumerate([0.2, 0.3, 0.25, 0.35]):
        scores = rng.beta(0.3, 12, size)
        labels, ids = rng.random(size) < scores, np.array([f"{day}-{number}" for number in range(size)])
        times = simulation.now - rng.random(size) * HOUR
        steps.release(f"day-{day}", threshold)
        steps.served(f"day-{day}", ids, scores, times)
        days.append((labels, scores, scores >= threshold, ids, times))
        simulation.wait(DAY)
    simulation.wait(10 * DAY)
    for day, (labels, scores, _, ids, times) in enumerate(days):
        steps.charged_back(f"day-{day}", ids[labels], scores[labels], times[labels])
    assert simulation.client.query("fraud").rows == 0

    simulation.wait(20 * DAY)
    simulation.maintain()
    report = simulation.client.query("fraud")
    labels, scores, flagged = (np.concatenate([day[column] for day in days]) for column in range(3))
    assert report["recall"].value == pytest.approx(metrics.recall_score(labels, flagged), abs=1e-12)
    assert report.confusion.tp + report.confusion.fn == labels.sum()
    truth = {
        "precision": metrics.precision_score(labels, flagged),
        "f1": metrics.f1_score(labels, flagged),
        "roc_auc": metrics.roc_auc_score(labels, scores),
        "average_precision": metrics.average_precision_score(labels, scores),
        "log_loss": metrics.log_loss(labels, scores),
    }
    for name, value in truth.items():
        assert report[name].low <= value <= report[name].high, name


def test_a_classifier_that_gains_classes(simulation):
    rng, steps = np.random.default_rng(0), recipe("A classifier", simulation.client)
    classes = np.array(["billing", "login", "refund"])
    ids, topics = np.arange(500), rng.choice(classes, 500)
    old, new = rng.dirichlet([1, 1], 500), rng.dirichlet([1, 1, 1], 500)
    steps.served("v1", ids, old)
    steps.served("v2", ids, new[:, [2, 0, 1]])
    steps.reviewed(ids, topics)

    old = np.c_[old, np.zeros(500)]
    for version, labels, scores in [
        ("v1", topics, old),
        ("v2", topics, new),
        (None, np.tile(topics, 2), np.r_[old, new]),
    ]:
        report, predicted = simulation.client.query("topics", version=version), classes[scores.argmax(1)]
        assert report["f1"].value == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
        assert report["log_loss"].value == pytest.approx(metrics.log_loss(labels, scores))
    assert report.classes["refund"]["roc_auc"].value == pytest.approx(
        metrics.roc_auc_score(topics == "refund", new[:, 2])
    )


def test_a_forecast_with_one_version_per_horizon(simulation):
    rng, steps, stores = np.random.default_rng(0), recipe("A forecast", simulation.client), range(20)
    sold = rng.gamma(5, 20, (21, 20))
    forecasts = {ahead: sold + rng.normal(0, ahead, sold.shape) for ahead in (1, 7)}
    for day in range(14):
        for ahead, units in forecasts.items():
            steps.forecast(stores, day, ahead, units[day + ahead])
        steps.observed(stores, day, sold[day])
        simulation.wait(DAY)

    for ahead, units in forecasts.items():
        report = simulation.client.query("demand", version=f"{ahead}d")
        truth, predicted = sold[ahead:14].ravel(), units[ahead:14].ravel()
        assert report["rmse"].value == pytest.approx(metrics.root_mean_squared_error(truth, predicted))
        assert report["r2"].value == pytest.approx(metrics.r2_score(truth, predicted))
        assert report.labelling.waiting_predictions == 20 * ahead


def test_a_ranker_with_clicks(simulation):
    rng, steps = np.random.default_rng(0), recipe("A ranker", simulation.client)
    scores = rng.random((60, 8))
    clicks = rng.random((60, 8)) < 0.3 * scores
    for request in range(60):
        products = rng.choice(20, 8, replace=False)
        steps.shown(request, products, scores[request])
        simulation.wait(5)
        simulation.client.query("search")
        for product in products[clicks[request]]:
            steps.clicked(request, product)
    simulation.wait(HOUR)

    report, some = simulation.client.query("search"), clicks.any(1)
    assert report["ndcg@5"].value == pytest.approx(metrics.ndcg_score(clicks[some], scores[some], k=5))
    assert report["no_relevant_rate"].value == pytest.approx(1 - some.mean())
