"""Ranking groups with no relevant item, which a retriever that is judged on what it returns has when it fails."""

import numpy as np
import pytest
from sklearn import metrics

import evalgauge as eg

from .cases import assert_same

TASK, COUNTING = eg.Ranking(k=5), eg.Ranking(k=5, count_empty_groups=True)
QUERIES = 200


def retriever(hits, place):
    """The first `hits` queries have one relevant item, at this place of five."""
    labels = np.zeros((QUERIES, 5))
    labels[:hits, place] = 1
    scores = np.tile([5, 4, 3, 2, 1], QUERIES)
    return {"labels": labels.ravel(), "scores": scores, "groups": np.arange(QUERIES).repeat(5)}


GOOD, POOR = retriever(178, place=1), retriever(58, place=0)


def left_out(report):
    return next((each.severity for each in report.warnings if each.code == "ROWS_LEFT_OUT"), None)


def test_hit_rate_counts_every_group(client):
    good, poor, useless = (client.evaluate(TASK, **rows) for rows in (GOOD, POOR, retriever(0, 0)))
    assert [each["hit_rate@5"].value for each in (good, poor, useless)] == pytest.approx([0.89, 0.29, 0])
    as_accuracy = client.evaluate(eg.Binary(), labels=np.ones(QUERIES), predictions=np.arange(QUERIES) < 58)["accuracy"]
    assert (poor["hit_rate@5"].low, poor["hit_rate@5"].high) == pytest.approx((as_accuracy.low, as_accuracy.high))
    assert (poor["ndcg"].value, useless["ndcg"].value) == (1, None)


def test_many_groups_left_out_are_a_warning(client):
    reports = [
        client.evaluate(*task, **rows) for *task, rows in ((TASK, retriever(195, 0)), (TASK, POOR), (COUNTING, POOR))
    ]
    assert list(map(left_out, reports)) == ["info", "warning", None]


def test_the_option_counts_them_as_0_with_weights_and_slices(client):
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(1, 3, (QUERIES, 8)) * (rng.random((QUERIES, 8)) < 0.1), rng.random((QUERIES, 8))
    weights, zone = rng.random(QUERIES) + 0.1, np.arange(QUERIES) % 4
    labels[zone == 3] = 0
    rows = {"labels": labels.ravel(), "scores": scores.ravel(), "groups": np.arange(QUERIES).repeat(8)}
    rows |= {"weights": weights.repeat(8), "slices": {"zone": zone.repeat(8)}}
    report = client.evaluate(COUNTING, **rows)
    client.register("m", COUNTING)
    client.record("m", **rows)
    running = client.query("m", by="zone")
    assert_same(running, report)
    for value in range(4):
        own = zone == value
        expected = metrics.ndcg_score(labels[own], scores[own], k=5, sample_weight=weights[own])
        assert report.slices["zone"][value]["ndcg@5"].value == pytest.approx(expected)
        assert_same(running.slices["zone"][value], report.slices["zone"][value])
    assert report["ndcg"].value == pytest.approx(metrics.ndcg_score(labels, scores, sample_weight=weights))


def test_a_cut_off_that_one_version_has_covers_only_its_groups(client):
    for version, k, rows in (("good", 5, GOOD), ("poor", 3, POOR)):
        client.register("m", eg.Ranking(k=k), version=version)
        client.record("m", version=version, **rows)
    report = client.query("m")
    assert (report["hit_rate@5"].value, report["hit_rate@3"].value) == pytest.approx((0.89, 0.29))


@pytest.mark.parametrize("task", [TASK, COUNTING])
def test_a_paired_test_covers_the_groups_of_its_metric(client, task):
    scores = {"right": POOR["scores"], "absent": np.where(POOR["labels"], -np.inf, 1)}
    result = client.compare(task, labels=POOR["labels"], groups=POOR["groups"], scores=scores)
    std_error = np.std(np.arange(QUERIES) < 58, ddof=1) / QUERIES**0.5
    for name in ["hit_rate@5", "mrr"] if task is COUNTING else ["hit_rate@5"]:
        gap = result.difference(name, "right", "absent")
        assert (gap.value, gap.std_error) == pytest.approx((0.29, std_error))


def test_a_diagnosis_sees_validation_queries_that_find_nothing(client):
    result = client.diagnose(TASK, training=retriever(QUERIES, 0), validation=POOR)
    assert (result.fit, result.variance_error.value) == ("overfit", pytest.approx(0.71))
