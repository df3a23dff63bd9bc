"""Small inputs that metrics tools are known to get wrong."""

import itertools
import math
import time

import numpy as np
import pandas as pd
import pytest

import evalgauge as eg
from tests.metrics.cases import KINDS, assert_alike, make_case, recorded

BINARY, REGRESSION = eg.Binary(), eg.Regression()
LOGITS = eg.Binary(score_type="logit")
THREE = eg.Multiclass(range(3))
TWO_LABELS = eg.Multilabel(range(2))
ONE_ABSENT = [[0.6, 0.3, 0.1], [0.3, 0.5, 0.2], [0.4, 0.35, 0.25], [0.2, 0.7, 0.1]]


def given(task, y, s=None, p=None, w=None, **expected):
    columns = {"labels": y, "scores": s, "predictions": p, "weights": w}
    if isinstance(task, eg.Ranking):
        columns["groups"] = ["q"] * len(y)
    return task, columns, {name.replace("_at_", "@"): value for name, value in expected.items()}


KNOWN = {
    "all tied": given(BINARY, [1] + [0] * 9, [0.3] * 10, average_precision=0.1, roc_auc=0.5),
    "tiny scores": given(BINARY, [0, 0, 1, 0, 1, 1], np.arange(1, 7) * 1e-6, roc_auc=8 / 9, average_precision=11 / 12),
    "scores one float apart": given(BINARY, [0, 1], [0.5, math.nextafter(0.5, 1)], roc_auc=1),
    "both zeros tie": given(LOGITS, [0, 1], [-0.0, 0.0], roc_auc=0.5, recall=1, specificity=0),
    "float32 certainty": given(BINARY, [1, 0], np.float32([1, 0.5]), log_loss=0.346574),
    "certain and wrong": given(BINARY, [0, 1], np.float32([1, 0]), log_loss=36.043653, brier=1, calibration_error=1),
    "huge logits": given(LOGITS, [0, 1, 0], [800, 900, -900], roc_auc=1, log_loss=800 / 3),
    "huge multiclass logits": given(
        eg.Multiclass(range(2), score_type="logit"), [0, 1, 1], [[90, 0], [80, 0], [0, 900]], roc_auc=1, log_loss=80 / 3
    ),
    "at the threshold": given(eg.Binary(threshold=0.3), [1, 0], [0.3, 0.29], accuracy=1),
    "bins close on the right": given(BINARY, [0, 1, 0], [0.3, 0.25, 0.31], calibration_error=(0.45 + 0.31) / 3),
    "rows that sum to 0.999": given(THREE, [0], [[0.333, 0.333, 0.333]], log_loss=-math.log(0.333)),
    "weight 0": given(
        BINARY, [0, 1, 0, 1], [0.99, 0.8, 0.6, 0.4], w=[0, 2, 1, 1], roc_auc=2 / 3, average_precision=11 / 12
    ),
    "no positives": given(BINARY, [0] * 4, [0.1, 0.2, 0.7, 0.4], roc_auc=None, recall=None, accuracy=0.75, brier=0.175),
    "no negatives": given(BINARY, [1] * 3, p=[1] * 3, recall=1, specificity=None, mcc=None, kappa=None),
    "a class with no rows": given(THREE, [0, 0, 1, 1], ONE_ABSENT, roc_auc=0.75, log_loss=0.780324),
    "absent classes": given(eg.Multiclass(range(4)), [0, 0, 1, 1], p=[0, 0, 1, 1], f1=1),
    "an ignored class": given(THREE, [0, 1, 2], p=[0, 1, 1], precision=0.5),
    "a label with no rows": given(
        TWO_LABELS, [[1, 0], [0, 0], [1, 0]], [[0.9, 0.2], [0.6, 0.1], [0.4, 0.3]], average_precision_weighted=5 / 6
    ),
    "a row with no labels": given(
        TWO_LABELS,
        [[0, 0], [1, 0], [1, 1]],
        p=[[0, 0], [1, 0], [1, 0]],
        accuracy=2 / 3,
        hamming_loss=1 / 6,
        f1_micro=0.8,
    ),
    "one label": given(eg.Multilabel(["a"]), [[1], [0]], [[0.9], [0.6]], precision=0.5, roc_auc=1),
    "unsorted classes": given(
        eg.Multiclass(["low", "mid", "high"]),
        ["low", "mid", "high"],
        [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]],
        accuracy=1,
        log_loss=0.363548,
    ),
    "numbers out of order": given(eg.Multiclass([2, 0, 1]), [2, 0, 1], np.eye(3), accuracy=1),
    "positive is 0": given(eg.Binary(positive=0, negative=1), [0, 1, 1], [0.9, 0.6, 0.1], precision=0.5, roc_auc=1),
    "classes -1 and 1": given(eg.Binary(positive=1, negative=-1), np.int8([-1, 1, 1]), p=[-1, 1, -1], recall=0.5),
    "long ids": given(eg.Multiclass([2**62, 2**62 + 1]), [2**62, 2**62 + 1], p=[2**62, 2**62], accuracy=0.5),
    "exact text first": given(eg.Multiclass(["1", "01"]), ["1", "01"], p=["1", "1"], accuracy=0.5),
    "narrow integers": given(
        eg.Multiclass(range(-128, 128)), np.int8(range(-128, 128)), p=np.int8([127] * 256), accuracy=1 / 256
    ),
    "predictions and scores": given(
        BINARY, [1, 0, 1, 0], [0.8, 0.1, 0.4, 0.3], [1, 0, 0, 0], precision=1, recall=0.5, roc_auc=1
    ),
    "weights far apart": given(BINARY, [0, 1, 1, 0], p=[0, 1, 0, 1], w=[1e30, 1, 1, 2], recall=0.5, precision=1 / 3),
    "a constant label": given(REGRESSION, [0.1] * 3, p=[0.1, 0.2, 0], r2=None),
    "a label of 0": given(REGRESSION, [0, 10, 20], p=[1, 11, 18], mape=0.1, wape=4 / 30),
    "every label 0": given(REGRESSION, [0, 0], p=[1, 2], mape=None, wape=None, mae=1.5),
    "unsigned errors": given(REGRESSION, np.uint8([200, 3]), p=np.uint8([0, 5]), bias=-99, mse=20_002),
    "a column matrix": given(REGRESSION, [1, 2, 3], p=[[1], [2], [4]], mae=1 / 3),
    "a ranking of ties": given(eg.Ranking(), [1, 0, 0, 0], [1] * 4, ndcg=0.640402, mrr=25 / 48),
    "negative relevance": given(eg.Ranking(), [-1, 2, 0], [3, 2, 1], ndcg=0.630930),
    "not returned": given(eg.Ranking(k=2), [1, 0, 1], [2, 1, -np.inf], ndcg_at_2=0.613147, recall_at_2=0.5, map=0.5),
    "nothing returned": given(eg.Ranking(k=2), [1, 0], [-np.inf] * 2, ndcg=0, mrr=0, hit_rate_at_2=0),
    "linear gain": given(eg.Ranking(), [1, 3], [0.9, 0.1], ndcg=0.796708),
    "nothing relevant": given(eg.Ranking(), [0, 0], [2, 1], ndcg=None, no_relevant_rate=1),
}


@pytest.mark.parametrize(("task", "columns", "expected"), KNOWN.values(), ids=KNOWN)
def test_known_value(report_of, task, columns, expected):
    report = report_of(task, **columns)
    assert {name: report[name].value for name in expected} == pytest.approx(expected, abs=5e-7)
    assert all(report[name].reason for name, value in expected.items() if value is None)


def test_logits_are_logits_in_every_batch(client):
    batches = [{"labels": [0, 0], "scores": [-2, 0.1]}, {"labels": [1, 1], "scores": [0.3, 0.4]}]
    report = client.query(recorded(client, LOGITS, batches))
    assert [report[name].value for name in ("roc_auc", "accuracy", "log_loss")] == pytest.approx([1, 0.75, 0.484674])
    with pytest.raises(eg.InvalidInput, match="logit"):
        recorded(client, BINARY, batches)


def test_ties_do_not_depend_on_row_order(report_of):
    rows = [(1, 0.7), (0, 0.7), (1, 0.2), (0, 0.2), (0, 0.2)]
    for order in sorted(set(itertools.permutations(rows)))[::4]:
        labels, scores = zip(*order, strict=True)
        report = report_of(BINARY, labels=labels, scores=scores)
        assert [report["roc_auc"].value, report["average_precision"].value] == pytest.approx([7 / 12, 0.45])


@pytest.mark.parametrize("seed", range(5))
def test_equal_rows_of_logits_tie_in_batches_of_any_size(client, seed):
    row = np.random.default_rng(seed).normal(size=40)
    batches = [{"labels": [0], "scores": [row]}, {"labels": np.arange(1, 40), "scores": [row] * 39}]
    report = client.query(recorded(client, eg.Multiclass(range(40), score_type="logit"), batches))
    assert [each["roc_auc"].value for each in report.classes.values()] == pytest.approx([0.5] * 40)


def test_one_long_tie_in_a_ranking(report_of):
    ranks = np.arange(1, 200_001)
    report = report_of(eg.Ranking(), labels=ranks == 1, scores=np.zeros(len(ranks)), groups=np.zeros(len(ranks)))
    expected = {"mrr": 1 / ranks, "map": 1 / ranks, "ndcg": 1 / np.log2(ranks + 1), "hit_rate@10": ranks <= 10}
    for name, by_rank in expected.items():
        assert report[name].value == pytest.approx(by_rank.mean(), rel=1e-6), name


def test_versions_with_their_own_classes_merge_by_name(client):
    client.register("animals", eg.Multiclass(["cat", "dog"]))
    client.register("animals", eg.Multiclass(["fox", "dog", "cat"]), version="new")
    client.record("animals", version="old", labels=["cat", "dog", "fox"], scores=[[0.9, 0.1], [0.3, 0.7], [0.6, 0.4]])
    client.record("animals", version="new", labels=["fox", "cat"], scores=[[0.8, 0.1, 0.1], [0.1, 0.4, 0.5]])
    report = client.query("animals")
    scores = [[0.9, 0.1, 0], [0.3, 0.7, 0], [0.6, 0.4, 0], [0.1, 0.1, 0.8], [0.5, 0.4, 0.1]]
    whole = client.evaluate(
        eg.Multiclass(["cat", "dog", "fox"]), labels=["cat", "dog", "fox", "fox", "cat"], scores=scores
    )
    assert report.confusion.cells == whole.confusion.cells
    for name in ("f1", "mcc", "log_loss", "brier", "calibration_error"):
        assert_alike(report[name], whole[name], name)


def test_batches_without_scores_count_where_they_can(client):
    batches = [{"labels": [0, 1], "scores": [0.2, 0.7]}, {"labels": [1, 1], "predictions": [0, 1]}]
    report = client.query(recorded(client, BINARY, batches))
    assert [report[name].value for name in ("accuracy", "roc_auc", "brier")] == pytest.approx([0.75, 1, 0.065])
    assert {"unscored_rows": 2} in [warning.figures for warning in report.warnings]


def test_classes_with_no_rows_keep_their_place(report_of):
    assert report_of(BINARY, labels=[1, 1, 1], predictions=[1, 1, 1]).confusion.matrix.tolist() == [[0, 0], [0, 3]]
    report = report_of(THREE, labels=[0, 0, 1, 1], scores=ONE_ABSENT)
    assert [each["roc_auc"].value for each in report.classes.values()] == [0.75, 0.75, None]


ONE_ZERO_ONE = [
    ["1", "0", "1"],
    ["1.0", "false", "TRUE"],
    [1.0, 0.0, 1.0],
    [True, False, True],
    *(pd.Series([1, 0, 1]).astype(dtype) for dtype in ("Int64", "boolean", object, "category", "uint64", "float16")),
]


@pytest.mark.parametrize("labels", ONE_ZERO_ONE, ids=range(len(ONE_ZERO_ONE)))
@pytest.mark.parametrize("task", [BINARY, eg.Multiclass([0, 1])], ids=["binary", "multiclass"])
def test_a_class_is_matched_by_value(report_of, task, labels):
    assert report_of(task, labels=labels, predictions=[1, 0, 0])["accuracy"].value == pytest.approx(2 / 3)


def test_evaluate_collects_classes_from_hard_labels(client):
    report = client.evaluate(eg.Multiclass(), labels=["10", "2", "cat"], predictions=[10.0, 2.0, 3.0])
    assert list(report.classes) == ["2", "3", "10", "cat"]
    report = client.evaluate(eg.Binary(positive="fraud"), labels=["fraud", "ok"], scores=[0.9, 0.1])
    assert list(report.classes) == ["ok", "fraud"]


def test_light_rows_still_count_after_a_heavy_one(client):
    batches = [{"labels": [1], "predictions": [1], "weights": np.float32([weight])} for weight in [2**24] + [1] * 100]
    report = client.query(recorded(client, BINARY, batches))
    assert report.weight == report.confusion.tp == 16_777_316


def test_r2_far_from_zero(client):
    labels = 1e9 + np.arange(1, 5)
    predictions = labels + np.array([0.5, -0.5, 0.5, -0.5])
    batches = [{"labels": [y], "predictions": [p]} for y, p in zip(labels, predictions, strict=True)]
    whole = client.evaluate(REGRESSION, labels=labels, predictions=predictions)
    for report in (whole, client.query(recorded(client, REGRESSION, batches))):
        assert report["r2"].value == pytest.approx(0.8, abs=1e-12)


def test_a_huge_error_leaves_no_residue_in_a_later_range(client):
    now = time.time()
    batches = [{"labels": [0], "predictions": [1e10], "times": now - 3_600}, *[{"labels": [0], "predictions": [1]}] * 3]
    assert client.query(recorded(client, REGRESSION, batches), window="10m")["mse"].value == 1


@pytest.mark.parametrize("kind", KINDS)
def test_rows_of_weight_0_give_an_empty_report(report_of, kind):
    task, columns = make_case(kind, seed=0, rows=5)
    report = report_of(task, **columns, weights=[0, -0.0, 0, 1e-300, 1e-101], curves=True)
    assert report.rows == 0
    assert {(metric.value, metric.reason) for metric in report.metrics.values()} == {(None, "there are no rows")}


@pytest.mark.parametrize("weight", [1e-100, 1e30])
@pytest.mark.parametrize("kind", KINDS)
def test_weights_at_the_ends_of_their_range(report_of, kind, weight):
    task, columns = make_case(kind, seed=1, rows=50)
    report, plain = report_of(task, **columns, weights=[weight] * 50), report_of(task, **columns)
    for name in plain:
        assert_alike(report[name], plain[name], name)


@pytest.mark.parametrize("scale", [1e-50, 1e49])
def test_regression_in_any_unit(report_of, scale):
    labels, predictions = np.array([[1, 2, 3, 4, 5], [1.5, 2, 2, 4.5, 5]])
    plain = report_of(REGRESSION, labels=labels, predictions=predictions)
    report = report_of(REGRESSION, labels=labels * scale, predictions=predictions * scale)
    for name, unit in {"r2": 1, "wape": 1, "rmse": scale, "bias": scale}.items():
        assert [report[name].value / unit, report[name].low / unit] == pytest.approx(
            [plain[name].value, plain[name].low]
        )
