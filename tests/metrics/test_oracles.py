"""Every metric against scikit-learn and pytrec_eval, and any batching against the whole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import evalgauge as eg
from evalgauge_service.core import tasks
from evalgauge_service.core.metrics.registry import class_metrics_of, declared_name, metrics_of
from evalgauge_service.core.numeric import arrays
from tests.metrics.cases import (
    KINDS,
    SEEDS,
    assert_alike,
    assert_same,
    cases,
    close_to,
    make_case,
    pieces,
    recorded,
    seeded,
    values_of,
)
from tests.metrics.oracles import expected


def assert_as_expected(client, case):
    report = client.evaluate(case.task, **case.columns)
    metrics, by_class = expected(case)
    assert values_of(report.metrics) == close_to(metrics)
    assert [values_of(each.metrics) for each in report.classes.values()] == list(map(close_to, by_class))
    for part in (report, *report.classes.values()):
        for name, metric in part.metrics.items():
            assert (metric.value is None) == bool(metric.reason), name
            assert (metric.low is None) == (metric.high is None), name
            assert metric.low is None or metric.low - 1e-12 <= metric.value <= metric.high + 1e-12, name
            assert metric.error_bound == 0, name


@pytest.mark.parametrize("kind", KINDS)
@seeded(60)
@given(data=st.data())
def test_metrics_agree_with_the_oracles(client, kind, data):
    assert_as_expected(client, data.draw(cases(kind)))


@pytest.mark.parametrize("kind", tasks.KINDS)
def test_every_declared_metric_has_an_oracle(kind):
    metrics, by_class = expected(make_case(kind, seed=1, rows=200))
    assert {declared_name(name)[0] for name, value in metrics.items() if value is not None} == set(
        metrics_of(tasks.KINDS[kind]())
    )
    per_class = set(class_metrics_of(tasks.KINDS[kind]()))
    assert {name for each in by_class for name, value in each.items() if value is not None} == per_class


@pytest.mark.parametrize("kind", KINDS)
@seeded(40)
@given(data=st.data(), count=st.integers(1, 6), seed=SEEDS)
def test_any_split_and_order_equals_the_whole(client, kind, data, count, seed):
    case = data.draw(cases(kind, most_rows=120))
    model = recorded(client, case.task, pieces(case, count, seed))
    assert_same(client.query(model), client.evaluate(case.task, **case.columns))


@pytest.mark.parametrize("kind", KINDS)
@seeded(15)
@given(data=st.data(), factor=st.sampled_from([1e-20, 0.001, 7, 1e20]))
def test_the_unit_of_weight_changes_no_value_or_interval(client, kind, data, factor):
    task, columns = data.draw(cases(kind))
    scaled = columns | {"weights": columns.get("weights", np.ones(len(columns["labels"]))) * factor}
    report, plain = client.evaluate(task, **scaled), client.evaluate(task, **columns)
    for name in plain:
        assert_alike(report[name], plain[name], name)


LARGE = [{}, {"ties": True, "weights": "whole"}, {"score_type": "logit", "weights": "any"}]


@pytest.mark.parametrize("shape", LARGE, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_blocks_and_threads_change_nothing(client, monkeypatch, kind, shape):
    case = make_case(kind, seed=3, rows=300_000, **shape)
    sent = {name: column.copy() for name, column in case.columns.items()}
    monkeypatch.setattr(arrays, "_THREADS", 2)
    report = client.evaluate(case.task, **case.columns)
    monkeypatch.setattr(arrays, "_THREADS", 1)
    for size in ("numeric.arrays._CACHE_SIZED", "metrics.derived.areas._BLOCK_STEPS"):
        monkeypatch.setattr(f"evalgauge_service.core.{size}", 10**9)
    assert_same(report, client.evaluate(case.task, **case.columns))
    np.testing.assert_equal(case.columns, sent)


@pytest.mark.parametrize(("kind", "rows"), [("binary", 200_000), ("regression", 200_000), ("ranking", 5_000)])
def test_large_input_agrees_with_the_oracles(client, kind, rows):
    assert_as_expected(client, make_case(kind, seed=4, rows=rows, weights="whole"))


@pytest.mark.parametrize("kind", KINDS)
@seeded(15)
@given(data=st.data(), dtype=st.sampled_from([np.float32, np.float64]))
def test_the_callers_arrays_are_never_written_to(client, kind, data, dtype):
    task, columns = data.draw(cases(kind))
    columns = {name: each.astype(dtype) if each.dtype.kind == "f" else each for name, each in columns.items()}
    sent = {name: column.copy() for name, column in columns.items()}
    report = client.evaluate(task, **columns, curves=True)
    recorded(client, task, [columns])
    np.testing.assert_equal(columns, sent)
    wide = {name: each.astype(np.float64) for name, each in columns.items()}
    assert_same(report, client.evaluate(task, **wide))


def test_ten_thousand_classes_with_hard_predictions(client):
    rng = np.random.default_rng(0)
    labels = rng.integers(10_000, size=50_000)
    predictions = np.where(rng.random(50_000) < 0.7, labels, rng.integers(10_000, size=50_000))
    task = eg.Multiclass(range(10_000))
    report = client.evaluate(task, labels=labels, predictions=predictions)
    for average, suffix in {"macro": "", "weighted": "_weighted", "micro": "_micro"}.items():
        ratios = sk.precision_recall_fscore_support(labels, predictions, average=average, zero_division=0)[:3]
        assert [report[name + suffix].value for name in ("precision", "recall", "f1")] == close_to(list(ratios))
    halves = [{"labels": labels[half::2], "predictions": predictions[half::2]} for half in (0, 1)]
    queried = client.query(recorded(client, task, halves))
    assert values_of(queried.metrics) == close_to(values_of(report.metrics))
    assert queried.confusion.cells == report.confusion.cells


def test_a_thousand_classes_with_scores(client):
    rng = np.random.default_rng(0)
    labels = np.arange(3_000) % 1_000
    scores = rng.random((3_000, 1_000)) + 0.5 * np.eye(1_000)[labels]
    scores /= scores.sum(1, keepdims=True)
    task = eg.Multiclass(range(1_000))
    report = client.evaluate(task, labels=labels, scores=scores)
    assert report["log_loss"].value == close_to(sk.log_loss(labels, scores))
    assert report["accuracy@5"].value == close_to(sk.top_k_accuracy_score(labels, scores, k=5))
    for index in (0, 127, 128, 999):
        assert report.classes[index]["roc_auc"].value == close_to(sk.roc_auc_score(labels == index, scores[:, index]))
    queried = client.query(recorded(client, task, [{"labels": labels, "scores": scores}]))
    for name, metric in queried.metrics.items():
        assert abs(metric.value - report[name].value) <= metric.error_bound + 1e-9, name
