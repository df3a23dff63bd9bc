"""Reports per slice, and the search for weak ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalgauge as eg
from evalgauge_service.core import limits
from tests.metrics.cases import KINDS, SEEDS, assert_same, cases, close_to, make_case, pieces, recorded, seeded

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


@pytest.mark.parametrize("weights", ["none", "any"])
@pytest.mark.parametrize("kind", KINDS)
def test_slices_of_every_size_get_the_warnings_and_reasons_of_their_rows_alone(client, kind, weights):
    case = make_case(kind, seed=5, rows=90_000, weights=weights, ties=weights == "none")
    owners = case.columns.get("groups", np.arange(case.rows))
    shops = (np.random.default_rng(0).zipf(1.7, case.rows) % 900)[owners]
    reports = client.evaluate(case.task, **case.columns, slices={"shop": shops}).slices["shop"]
    for value in [*reports][:30] + [*reports][30::10]:
        report, alone = reports[value], client.evaluate(case.task, **case.take(shops == int(value)).columns)
        assert_same(report, alone)
        assert [metric.reason for metric in report.metrics.values()] == [it.reason for it in alone.metrics.values()]
        assert report.threshold_in_use == alone.threshold_in_use
        assert [(it.code, it.severity, it.classes, it.figures) for it in report.warnings] == [
            (it.code, it.severity, it.classes, close_to(it.figures)) for it in alone.warnings
        ]


@pytest.mark.parametrize("dtype", [np.int8, np.uint64])
def test_ranking_groups_of_any_integer_type_stay_apart_in_slices(client, dtype):
    groups = np.arange(128).repeat(2)
    columns = {"labels": np.tile([1, 0], 128), "scores": np.tile([1, 0], 128), "groups": groups.astype(dtype)}
    shops = client.evaluate(eg.Ranking(), **columns, slices={"shop": groups % 64}).slices["shop"]
    assert {report["precision@10"].value for report in shops.values()} == {0.1}


def test_slices_that_were_sent_with_different_columns_each_get_their_own_metrics(client):
    labels = np.arange(12) % 2
    batches = [
        {"labels": labels, "scores": labels * 0.8, "slices": {"shop": np.repeat(["a", "b"], 6)}},
        {"labels": labels, "predictions": labels, "slices": {"shop": np.repeat(["b", "c", "d"], 4)}},
    ]
    shops = client.query(recorded(client, eg.Binary(), batches), by="shop").slices["shop"]
    assert {name: (it.rows, it["roc_auc"].value, it.threshold_in_use) for name, it in shops.items()} == {
        "b": (10, 1, None),
        "a": (6, 1, 0.5),
        "c": (4, None, None),
        "d": (4, None, None),
    }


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


def test_a_small_slice_with_most_of_the_positives_cannot_hide_in_its_own_column(client):
    shops = np.repeat(np.arange(50), 2_000)
    labels = np.tile(np.arange(2_000), 50) < np.where(shops == 0, 1_500, 6)
    missed = np.where(shops == 0, np.arange(100_000) % 3 > 0, np.arange(100_000) % 12 == 0)
    columns = {"labels": labels, "predictions": labels & ~missed, "slices": {"shop": shops}}
    [found] = client.evaluate(eg.Binary(), **columns, slice_metrics="recall").weak_slices
    assert (found.value, found.slice_value) == ("0", pytest.approx(1 / 3))


def test_a_column_that_only_some_rows_have_is_judged_among_those(client):
    shops = np.repeat(np.arange(20), 300)
    right = np.arange(6_000) % np.where(shops == 7, 3, 50) > 0
    ones = np.ones(6_000, int)
    batches = [
        {"labels": ones, "predictions": right, "slices": {"shop": shops}},
        {"labels": ones, "predictions": 0 * ones},
    ]
    [found] = client.query(recorded(client, eg.Binary(), batches), by="shop").weak_slices
    assert (found.value, found.rest_value) == ("7", pytest.approx(0.98))
