"""Reports per slice, and the search for weak ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalgauge as eg
from evalgauge_service.core import limits
from tests.metrics.cases import KINDS, SEEDS, assert_same, cases, pieces, recorded, seeded

EVEN = np.full(50, 1 / 50)
UNEVEN = np.arange(1, 51) ** -1.5 / (np.arange(1, 51) ** -1.5).sum()


@pytest.mark.parametrize("kind", KINDS)
@seeded(15)
@given(data=st.data(), seed=SEEDS)
def test_a_slice_equals_its_rows_alone(client, kind, data, seed):
    case = data.draw(cases(kind, most_rows=80))
    owners = case.columns.get("groups", np.arange(case.rows))
    country = np.random.default_rng(seed).choice(np.array(["DE", "FR", None]), case.rows)[owners]
    batches = pieces(case._replace(columns=case.columns | {"country": country}), 3)
    model = recorded(client, case.task, [{"slices": {"country": each.pop("country")}, **each} for each in batches])
    counted = case.columns.get("weights", np.ones(case.rows)) > 0
    whole = client.evaluate(case.task, **case.columns, slices={"country": country})
    for report in (whole, client.query(model, by="country")):
        assert set(report.slices["country"]) == {value or "(missing)" for value in country[counted]}
        for value in set(country[counted]):
            alone = client.evaluate(case.task, **case.take(country == value).columns)
            assert_same(report.slices["country"][value or "(missing)"], alone)


def test_the_rarest_values_past_the_limit_go_to_other(client):
    values = np.concatenate([np.arange(30), np.arange(30, 30 + limits.SLICE_VALUES).repeat(2)])
    report = client.evaluate(eg.Regression(), labels=values, predictions=values + (values < 30), slices={"id": values})
    assert len(report.slices["id"]) == limits.SLICE_VALUES + 1
    assert (report.slices["id"]["(other)"].rows, report.slices["id"]["(other)"]["mae"].value) == (30, 1)


def binary(rng, weak, positives=0.5, mistakes=0.15):
    labels = rng.random(len(weak)) < positives
    return eg.Binary(), {"labels": labels, "predictions": labels ^ (rng.random(len(weak)) < mistakes + 0.25 * weak)}


def sampled(rng, weak):
    task, columns = binary(rng, weak, mistakes=0.05)
    return task, columns | {"weights": np.where(columns["labels"], 1, 100)}


def multiclass(rng, weak):
    labels = rng.integers(4, size=len(weak))
    predictions = (labels + (rng.random(len(weak)) < 0.1 + 0.25 * weak)) % 4
    return eg.Multiclass(range(4)), {"labels": labels, "predictions": predictions}


def multilabel(rng, weak):
    labels = rng.random((len(weak), 3)) < 0.3
    wrong = rng.random(labels.shape) < 0.02 + 0.25 * weak[:, None]
    return eg.Multilabel(range(3)), {"labels": labels, "predictions": labels ^ wrong}


def regression(rng, weak, skew=0):
    labels = rng.normal(size=len(weak))
    errors = rng.lognormal(0, skew, len(weak)) if skew else rng.normal(size=len(weak))
    return eg.Regression(), {"labels": labels, "predictions": labels + errors * (1 + weak * (1 + 4 * skew))}


def ranking(rng, weak, items=5):
    labels = rng.random((len(weak), items)) < 0.3
    scores = rng.normal(size=labels.shape) + labels * np.where(weak, 0, 3)[:, None]
    return eg.Ranking(), {"labels": labels.ravel(), "scores": scores.ravel(), "groups": np.arange(labels.size) // items}


MODELS = {
    "binary": binary,
    "accurate": lambda rng, weak: binary(rng, weak, mistakes=0.005),
    "rare positives": lambda rng, weak: binary(rng, weak, positives=0.03, mistakes=0.05),
    "sampled negatives": sampled,
    "multiclass": multiclass,
    "multilabel": multilabel,
    "regression": regression,
    "skewed errors": lambda rng, weak: regression(rng, weak, skew=1.5),
    "ranking": ranking,
}


def weak_slices(client, model, shares, seed, planted=None, rows=5_000, **options):
    rng = np.random.default_rng(seed)
    shops = rng.choice(len(shares), rows, p=shares)
    task, columns = MODELS[model](rng, shops == planted)
    return client.evaluate(task, **columns, slices={"shop": shops.repeat(len(columns["labels"]) // rows)}, **options)


@pytest.mark.parametrize("model", MODELS)
def test_a_planted_weak_slice_among_50_is_found(client, model):
    report = weak_slices(client, model, EVEN, seed=0, planted=17, rows=10_000)
    [found] = report.weak_slices
    assert (found.column, found.value) == ("shop", "17")
    assert found.slice_value == report.slices["shop"]["17"][found.metric].value
    assert found.p_value < 0.05


@pytest.mark.parametrize("shares", [EVEN, UNEVEN], ids=["even", "uneven"])
@pytest.mark.parametrize("model", MODELS)
def test_at_most_5_percent_of_runs_report_a_slice_that_is_not_weak(client, model, shares):
    assert sum(bool(weak_slices(client, model, shares, seed).weak_slices) for seed in range(40)) <= 2


@pytest.mark.parametrize("model", ["accurate", "skewed errors", "ranking"])
def test_a_large_slice_is_not_weak_for_a_small_rests_luck(client, model):
    found = [weak_slices(client, model, [0.97, 0.02, 0.01], seed, rows=2_000).weak_slices for seed in range(200)]
    assert sum(map(bool, found)) <= 10


def test_the_caller_chooses_the_metrics_that_judge_a_slice(client):
    [found] = weak_slices(client, "regression", EVEN, 0, 17, 10_000, slice_metrics="median_absolute_error").weak_slices
    assert (found.value, found.metric) == ("17", "median_absolute_error")
    with pytest.raises(eg.InvalidInput, match="no metric 'f1'; it has mse"):
        weak_slices(client, "regression", EVEN, 0, slice_metrics="f1")


def test_the_rest_is_every_other_row_of_the_column(client):
    right = np.concatenate([np.arange(200) < 100, np.arange(300) < 270, np.arange(100) < 90])
    shops = np.repeat(["a", "b", "c"], [200, 300, 100])
    report = client.evaluate(eg.Multiclass(), labels=np.ones(600), predictions=right * 1, slices={"shop": shops})
    [found] = report.weak_slices
    assert (found.value, found.rows, found.slice_value, found.rest_value) == ("a", 200, 0.5, 0.9)
