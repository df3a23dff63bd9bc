"""Standard errors against plain implementations, and a quick run of the coverage simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evalgauge as eg
from benchmarks import coverage
from evalgauge_service.core.tasks.binary import Binary
from tests.metrics.cases import KINDS, SEEDS, close_to, make_case, seeded


@seeded(40)
@given(SEEDS, st.integers(2, 60), st.integers(2, 60), st.booleans())
def test_auc_has_delongs_standard_error(client, seed, positives, negatives, ties):
    labels = np.arange(positives + negatives) < positives
    scores = (np.random.default_rng(seed).normal(size=len(labels)) + labels).round(0 if ties else 12)
    wins = (np.sign(scores[labels, None] - scores[~labels]) + 1) / 2
    variance = wins.mean(1).var(ddof=1) / positives + wins.mean(0).var(ddof=1) / negatives
    report = client.evaluate(eg.Binary(score_type="raw"), labels=labels, scores=scores)
    assert report["roc_auc"].std_error ** 2 == close_to(variance)


@seeded(40)
@given(st.lists(st.integers(0, 40), min_size=4, max_size=4).filter(any), st.sampled_from([0.5, 0.95, 0.9999]))
def test_proportions_have_wilsons_interval(client, cells, confidence):
    tp, fp, fn, tn = cells
    columns = {"labels": np.repeat([1, 0, 1, 0], cells), "predictions": np.repeat([1, 1, 0, 0], cells)}
    report = client.evaluate(eg.Binary(), **columns, confidence=confidence)
    counts = {
        "accuracy": (tp + tn, fp + fn),
        "precision": (tp, fp),
        "recall": (tp, fn),
        "specificity": (tn, fp),
        "false_positive_rate": (fp, tn),
        "f1": (tp, fp + fn),
    }
    for name, (hits, misses) in counts.items():
        if hits + misses:
            ends = np.array(stats.binomtest(hits, hits + misses).proportion_ci(confidence, "wilson"))
            ends = 2 * ends / (1 + ends) if name == "f1" else ends
            assert [report[name].low, report[name].high] == close_to(list(ends)), name


def test_a_heavy_mistake_that_has_not_come_yet_is_allowed_for(client):
    labels = np.repeat([1, 0], [500, 200])
    report = client.evaluate(eg.Binary(), labels=labels, predictions=labels, weights=np.where(labels, 1, 100))
    # Two false positives among 200 negatives would be no surprise, and they would weigh 200.
    assert report["precision"].low < 500 / 700 < report["recall"].low


@pytest.mark.parametrize("classes", [3, 6, 7, 10, 49])
def test_a_perfect_model_has_narrow_intervals_however_its_averages_round(client, classes):
    labels = np.arange(classes).repeat(200)
    report = client.evaluate(eg.Multiclass(), labels=labels, predictions=labels, weights=np.full(len(labels), 0.1))
    assert all(0.98 < metric.low < 1 for metric in report.metrics.values() if metric.value)


def test_few_heavy_negatives_do_not_narrow_the_intervals():
    [scenario] = [each for each in coverage.SCENARIOS[Binary()] if each.rows == 4_000]
    assert min(coverage.simulate(Binary(), scenario, runs=400).shares.values()) > 0.9


def test_a_rare_class_with_no_mistake_yet_widens_the_averages(client):
    labels = np.arange(10_000) < 10
    report = client.evaluate(eg.Binary(), labels=labels, predictions=labels)
    assert report["balanced_accuracy"].low == pytest.approx((1 + report["recall"].low) / 2, abs=0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_every_metric_but_the_maximum_has_an_interval(client, kind):
    task, columns = make_case(kind, seed=1, rows=500)
    report = client.evaluate(task, **columns)
    assert {name for name in report if None in (report[name].std_error, report[name].low)} <= {"max_error"}


QUICK = [(task, scenario) for task, scenarios in coverage.SCENARIOS.items() for scenario in scenarios[:2]]


@pytest.mark.parametrize(("task", "scenario"), QUICK, ids=[f"{task.kind}, {each.name}" for task, each in QUICK])
def test_intervals_cover_the_truth(task, scenario):
    runs = 400
    chance = 2.5 * (0.95 * 0.05 / runs) ** 0.5
    low, high = coverage.TARGET
    shares = coverage.simulate(task, scenario._replace(rows=1_000), runs).shares
    conservative = coverage.CONSERVATIVE.get(task.kind, ())
    assert not {name: share for name, share in shares.items() if share < low - chance}
    assert not {name: share for name, share in shares.items() if share > high + chance and name not in conservative}
    assert low < np.mean([share for name, share in shares.items() if name not in conservative]) < high


@pytest.mark.parametrize("rows", [1, 2, 39, 1_000, 250_001])
def test_quantiles_and_their_widest_intervals_need_no_whole_sort(client, rows):
    columns = {"labels": np.zeros(rows), "predictions": np.random.default_rng(rows).normal(size=rows)}
    quick, whole = (client.evaluate(eg.Regression(), **columns, confidence=0.9999, curves=it) for it in (False, True))
    assert dict(quick.metrics) == dict(whole.metrics)


@pytest.mark.parametrize("seed", range(10))
def test_rounding_does_not_pass_for_a_variance(client, seed):
    weights = np.random.default_rng(seed).lognormal(0, 2, 6)
    # Each row finds a third of its classes, and there are two kinds of row.
    labels, predictions = [[1] * 6, [1, 1, 1, 0, 0, 0]] * 3, [[1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0]] * 3
    recall = client.evaluate(eg.Multilabel(), labels=labels, predictions=predictions, weights=weights)["recall_micro"]
    assert recall.low < 0.2 < 0.6 < recall.high
    perfect = client.evaluate(eg.Binary(), labels=[0, 1] * 3, scores=[0.1, 0.7, 0.2, 0.8, 0.3, 0.9], weights=weights)
    assert 0.2 < perfect["average_precision"].low < 0.5
