"""A weak slice is more than a base rate, and the list of them is short."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression
from statsmodels.datasets import fair

import evalgauge as eg
from tests.metrics.cases import codes, recorded
from tests.metrics.test_warnings import only

RARE, WIDE = [0.005, 0.01, 0.02, 0.04], [0.002, 0.03, 0.2, 0.5]


def shops(base_rates=RARE, rows=200_000, spread=1.5, seed=0):
    """Each row's shop, its label and its true probability."""
    rng = np.random.default_rng(seed)
    shop = np.arange(rows) % len(base_rates)
    chances = expit(logit(base_rates)[shop] * np.hypot(1, spread / 1.9) + rng.normal(0, spread, rows))
    return shop, rng.random(rows) < chances, chances


def weak_values(report):
    return [weak.value for weak in report.weak_slices]


@pytest.fixture(params=["evaluate", "record"])
def by_shop(client, request):
    def report(task, shop, slice_metrics=None, **columns):
        if request.param == "evaluate":
            return client.evaluate(task, **columns, slices={"shop": shop}, slice_metrics=slice_metrics)
        model = recorded(client, task, [{**columns, "slices": {"shop": shop}}])
        return client.query(model, by="shop", slice_metrics=slice_metrics)

    return report


@pytest.mark.parametrize("slice_metrics", [None, "roc_auc"])
def test_only_the_shuffled_slice_is_weak(by_shop, slice_metrics):
    shop, labels, scores = shops()
    assert by_shop(eg.Binary(), shop, slice_metrics, labels=labels, scores=scores).weak_slices == []
    scores[shop == 1] = scores[shop == 1][::-1]
    report = by_shop(eg.Binary(), shop, slice_metrics, labels=labels, scores=scores)
    [weak] = report.weak_slices
    others = [report.slices["shop"][value]["roc_auc"].value for value in "023"]
    assert (weak.value, weak.metric, weak.slice_value) == ("1", "roc_auc", pytest.approx(0.5, abs=0.04))
    assert min(others) < weak.rest_value < max(others)


@pytest.mark.parametrize("spread", [0.7, 1.5, 3])
@pytest.mark.parametrize("base_rates", [RARE, WIDE, [0.3, 0.5, 0.8]])
def test_no_kind_of_output_makes_a_base_rate_weak(client, base_rates, spread):
    shop, labels, scores = shops(base_rates, 100_000, spread)
    for threshold in (0.5, labels.mean()):
        for task, outputs in [
            (eg.Binary(threshold=threshold), {"scores": scores}),
            (eg.Binary(threshold=0.6 * threshold), {"scores": 0.6 * scores}),
            (eg.Binary(), {"scores": scores, "predictions": scores >= threshold}),
            (eg.Binary(), {"predictions": scores >= threshold}),
        ]:
            report = client.evaluate(task, labels=labels, **outputs, slices={"shop": shop})
            assert report.weak_slices == [], (task, list(outputs))


def test_scores_that_keep_their_order_but_fall_under_the_threshold_are_weak(by_shop):
    shop, labels, scores = shops([0.2, 0.3, 0.3, 0.4], 20_000)
    scores[shop == 2] *= 0.4
    for outputs in ({"scores": scores}, {"predictions": scores >= 0.5}):
        [weak] = by_shop(eg.Binary(), shop, labels=labels, **outputs).weak_slices
        assert (weak.value, weak.metric) == ("2", "balanced_accuracy")


def test_a_slice_that_goes_unanswered_is_weak(by_shop):
    shop, labels, scores = shops([0.2, 0.3, 0.3, 0.4], 20_000)
    scores[(shop == 2) & (np.arange(20_000) % 3 == 0)] = np.nan
    assert weak_values(by_shop(eg.Binary(missing_is_wrong=True), shop, labels=labels, scores=scores)) == ["2"]


def test_many_classes_allow_for_base_rates_too(by_shop):
    shop, labels, scores = shops(rows=120_000)
    columns = {"labels": labels.reshape(3, -1).T, "scores": scores.reshape(3, -1).T}
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (40_000, 3)) + np.outer(shop[:40_000], [1, 0, 0])
    classes = {"labels": (logits + rng.gumbel(size=logits.shape)).argmax(1), "scores": softmax(logits, axis=1)}
    for task, own in ((eg.Multilabel(range(3)), columns), (eg.Multiclass(range(3)), classes)):
        assert by_shop(task, shop[:40_000], **own).weak_slices == []
        own["scores"][1::4] = own["scores"][1::4][::-1].copy()
        assert weak_values(by_shop(task, shop[:40_000], **own)) == ["1"]


def test_r2_is_not_lower_in_every_slice_than_in_the_rest(by_shop):
    rng = np.random.default_rng(0)
    shop = np.arange(20_000) % 4
    predictions = rng.normal(10 * shop)
    columns = {"labels": predictions + rng.normal(0, np.where(shop == 2, 1, 0.5)), "predictions": predictions}
    [weak] = by_shop(eg.Regression(), shop, "r2", **columns).weak_slices
    assert (weak.value, weak.slice_value, weak.rest_value) == ("2", *(pytest.approx(it, abs=0.02) for it in (0.5, 0.8)))


@pytest.mark.parametrize("slice_metrics", [None, "accuracy", "balanced_accuracy", "roc_auc", "f1"])
def test_at_most_one_of_two_values_is_weak_on_survey_data(client, slice_metrics):
    survey = fair.load_pandas().data
    labels, features = survey.pop("affairs") > 0, survey
    scores = LogisticRegression(max_iter=1_000).fit(features, labels).predict_proba(features)[:, 1]
    halves = features > features.median()
    report = client.evaluate(eg.Binary(), labels=labels, scores=scores, slices=halves, slice_metrics=slice_metrics)
    columns = [weak.column for weak in report.weak_slices]
    assert len(columns) == len(set(columns))
    assert columns or slice_metrics in (None, "roc_auc")


def test_a_column_of_90_values_gives_a_short_list_with_the_largest_gap_first(by_shop):
    rng = np.random.default_rng(0)
    shop = rng.choice(90, 300_000, p=np.arange(100, 10, -1) / np.arange(100, 10, -1).sum())
    labels = rng.random(len(shop)) < 0.5
    report = by_shop(eg.Binary(), shop, labels=labels, predictions=labels ^ (rng.random(len(shop)) < 0.05 + shop / 300))
    gaps = [weak.rest_value - weak.slice_value for weak in report.weak_slices]
    assert (len(gaps), gaps) == (10, sorted(gaps, reverse=True))
    assert min(map(int, weak_values(report))) > 70


def test_a_gap_that_is_certain_but_slight_is_not_weak(client):
    shop = np.arange(400_000) % 2
    report = client.evaluate(eg.Regression(), labels=0 * shop, predictions=1 + 0.02 * shop, slices={"shop": shop})
    assert report.weak_slices == []


def test_a_continuous_column_is_named_and_other_is_never_a_finding(by_shop):
    income = np.random.default_rng(0).lognormal(10, 1, 3_000)
    errors = np.where(income > np.sort(income)[1_000], 5, 1)
    report = by_shop(eg.Regression(), income, labels=0 * errors, predictions=errors)
    assert report.slices["shop"]["(other)"]["mae"].value > 4
    assert report.weak_slices == []
    assert "'shop'" in only(report, "TOO_MANY_SLICE_VALUES").message
    assert "looks continuous" in only(report, "TOO_MANY_SLICE_VALUES").message
    ids = by_shop(eg.Regression(), [f"user-{at}" for at in range(3_000)], labels=errors, predictions=errors)
    assert "an id" in only(ids, "TOO_MANY_SLICE_VALUES").message
    shop = np.arange(3_000) % 90
    assert "TOO_MANY_SLICE_VALUES" not in codes(by_shop(eg.Regression(), shop, labels=errors, predictions=errors))


SIZES, SOLD = ["S", "M", "L", "XL"], ["L"] * 3 + ["M"] * 2 + [None] * 4 + ["S"]
ORDERED = pd.Series(pd.Categorical(SOLD, SIZES, ordered=True))


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (ORDERED, ["S", "M", "L", "(missing)"]),
        (pl.Series(SOLD, dtype=pl.Enum(SIZES)), ["S", "M", "L", "(missing)"]),
        (pa.chunked_array([pa.array(ORDERED)]), ["S", "M", "L", "(missing)"]),
        (ORDERED.cat.as_unordered(), ["(missing)", "L", "M", "S"]),
        (pd.cut(np.arange(10) * 12 + 1, [0, 9, 30, 120]), ["(0, 9]", "(9, 30]", "(30, 120]"]),
        (pd.Categorical([1.5] * 7 + [2] * 2 + [10], [10, 2, 1.5], ordered=True), ["10", "2", "1.5"]),
    ],
)
def test_ordered_categories_keep_their_order(by_shop, column, expected):
    assert list(by_shop(eg.Regression(), column, labels=range(10), predictions=range(10)).slices["shop"]) == expected


def test_a_server_remembers_the_order_for_rows_that_come_without_it(server, model):
    with eg.Client(server.address) as client:
        client.register(model, eg.Regression())
        client.record(model, ids=range(10), predictions=range(10), slices={"size": ORDERED})
        client.record(model, ids=range(10), labels=range(10))
        client.record(model, labels=range(30), predictions=range(30), slices={"size": ["XXL"] * 25 + ["XL"] * 5})
        assert list(client.query(model, by="size").slices["size"]) == [*SIZES, "XXL", "(missing)"]
        streamed = pd.concat([ORDERED] * 100_000)
        report = client.evaluate(
            eg.Regression(), labels=np.ones(10**6), predictions=np.ones(10**6), slices={"size": streamed}
        )
        assert list(report.slices["size"]) == ["S", "M", "L", "(missing)"]
