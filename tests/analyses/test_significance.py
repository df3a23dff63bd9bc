"""The tests of `compare`, against independent implementations and by simulation."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

import evalgauge as eg
from evalgauge_service.core.numeric.distributions import sign_test_p_value, t_critical, t_p_value

from . import cases


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.parametrize("freedom", [1, 2.5, 9, 300, 10**6, 10**8])
def test_students_t_is_scipys(freedom):
    for statistic in (0, 0.01, 1, 1.8, 4, 20):
        assert t_p_value(statistic, freedom) == pytest.approx(2 * stats.t.sf(statistic, freedom), rel=1e-3, abs=0)
    assert t_critical(0.001, freedom) == pytest.approx(stats.t.isf(0.0005, freedom), rel=1e-6)


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (5, 0), (4, 4), (3, 12), (480, 530), (500_000, 502_000)])
def test_the_sign_test_is_scipys(wins, losses):
    assert sign_test_p_value(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, rel=1e-7)


def delong(labels, a, b):
    """From the definition, over every pair of a positive and a negative row."""
    wins = [(np.sign(own[labels][:, None] - own[~labels]) + 1) / 2 for own in (a, b)]
    gaps = wins[0] - wins[1]
    error = np.hypot(stats.sem(gaps.mean(0)), stats.sem(gaps.mean(1)))
    return gaps.mean(), error, 2 * stats.norm.sf(abs(gaps.mean()) / error)


def with_a_few_close(scores):
    return np.concatenate([np.nextafter(scores[-10:], 99), scores[-5:], [0.0, -0.0] * 3, scores[21:]])


@pytest.mark.parametrize(
    "change",
    [lambda s: s, np.round, np.float32, lambda s: 1 + s * 1e-14, lambda s: s.round() * -0.5, with_a_few_close],
)
def test_auc_has_delongs_test(client, random, change):
    _, columns = cases.logits(random, 500)
    scores = {name: change(own) for name, own in columns["scores"].items()}
    result = client.compare(eg.Binary(score_type="raw"), labels=columns["labels"], scores=scores)
    found = result.difference("roc_auc", "a", "b")
    assert (found.value, found.std_error, found.p_value) == pytest.approx(delong(columns["labels"], *scores.values()))
    assert found.test == "DeLong"
    assert found.high - found.value == pytest.approx(1.959964 * found.std_error)


@pytest.mark.parametrize("rows", [30, 3000])
@pytest.mark.parametrize("weight", [None, 2.5])
def test_accuracy_and_recall_have_mcnemars_test(client, random, rows, weight):
    task, columns = cases.binary(random, rows)
    result = client.compare(task, **columns, weights=weight and np.full(rows, weight))
    labels = columns["labels"]
    a, b = ((own >= 0.5) == labels for own in columns["scores"].values())
    for metric, among in (("accuracy", slice(None)), ("recall", labels), ("specificity", ~labels)):
        table = metrics.confusion_matrix(a[among], b[among], labels=[False, True])
        assert result.difference(metric, "a", "b").p_value == pytest.approx(mcnemar(table).pvalue)


@pytest.mark.parametrize("rows", [8, 2000])
def test_losses_have_the_paired_t_test(client, random, rows):
    losses = {
        cases.binary: {"brier": lambda y, s: (s - y) ** 2, "log_loss": lambda y, s: -np.log(np.where(y, s, 1 - s))},
        cases.regression: {"mse": lambda y, p: (p - y) ** 2, "mape": lambda y, p: np.abs(p / y - 1)},
    }
    for make, by_name in losses.items():
        task, columns = make(random, rows)
        result = client.compare(task, **columns)
        labels, outputs = columns.values()
        for name, loss in by_name.items():
            expected = stats.ttest_rel(*(loss(labels, own) for own in outputs.values()))
            found = result.difference(name, "a", "b")
            assert (found.p_value, found.low, found.high) == pytest.approx(
                (expected.pvalue, *expected.confidence_interval())
            )
    assert result.difference("r2", "a", "b").p_value == result.difference("mse", "a", "b").p_value


def test_f1_agrees_with_a_permutation_test(client, random):
    def f1(decided):
        return 2 * (decided * labels).sum(-1) / (decided.sum(-1) + labels.sum())

    for _ in range(4):
        task, columns = cases.binary(random, 1000)
        labels, decided = columns["labels"], [1.0 * (own >= 0.5) for own in columns["scores"].values()]
        expected = stats.permutation_test(
            decided, lambda a, b, axis: f1(a) - f1(b), permutation_type="samples", n_resamples=4000, rng=random
        )
        found = client.compare(task, **columns).difference("f1", "a", "b")
        assert found.value == pytest.approx(expected.statistic)
        assert found.p_value == pytest.approx(expected.pvalue, abs=0.04)


def test_many_candidates_get_bonferronis_correction(client, random):
    labels = random.normal(size=200)
    predictions = {name: labels + spread * random.normal(size=200) for name, spread in enumerate((1, 1.1, 1.2, 1.4))}
    result = client.compare(eg.Regression(), labels=labels, predictions=predictions)
    pairs = [each for each in result.differences if each.metric == "mae"]
    alone = [stats.ttest_rel(*(abs(predictions[int(n)] - labels) for n in (each.a, each.b))) for each in pairs]
    assert [each.p_value for each in pairs] == pytest.approx(multipletests([t.pvalue for t in alone], method="b")[1])
    assert pairs[0].low == pytest.approx(alone[0].confidence_interval(1 - 0.05 / 6).low)


@pytest.mark.parametrize("make", cases.EVERY_TASK)
def test_every_paired_error_follows_from_how_evaluate_answers_to_weights(client, random, make):
    """A row's influence is measured by nudging its weight, which ties the paired tests to the metrics' own code."""
    rows, step = 60, 1e-6
    task, columns = make(random, rows)
    units, weights = columns.get("groups", np.arange(rows)), random.uniform(0.5, 2, rows)

    def gaps(weights):
        a, b = (client.evaluate(task, **cases.of_candidate(columns, name), weights=weights[units]) for name in "ab")
        return np.array([float(a[name]) - float(b[name]) for name in a])

    result, values = client.compare(task, **columns, weights=weights[units]), gaps(weights)
    errors = np.linalg.norm([(gaps(weights * (1 + step * nudge)) - values) / step for nudge in np.eye(rows)], axis=0)
    assert [each.value for each in result.differences] == pytest.approx(values)
    for each, error in zip(result.differences, errors, strict=True):
        if each.test == "McNemar":
            assert error <= each.std_error <= error + 0.1, each
        elif each.test == "paired t" or each.metric.startswith("roc_auc"):
            # These divide by one row fewer.
            assert error - 1e-8 <= each.std_error <= 1.08 * error + 1e-8, each
        elif each.test == "paired delta method":
            assert each.std_error == pytest.approx(error, rel=1e-4), each
        else:
            assert each.metric in {"calibration_error", "max_error", "median_absolute_error", "p95_absolute_error"}


@pytest.mark.parametrize(("rows", "share"), [(200, 0.3), (500, 0.02)])
def test_equal_models_are_called_different_at_most_6_percent_of_the_time(client, random, rows, share):
    trials, called, verdicts = 1000, Counter(), 0
    for _ in range(trials):
        task, columns = cases.binary(random, rows, share)
        result = client.compare(task, **columns)
        called.update(each.metric for each in result.differences if each.better)
        verdicts += result.winner is not None
    assert 0.03 <= verdicts / trials <= 0.06
    assert max(called.values()) / trials <= 0.06, called
