"""Curves against scikit-learn's."""

import numpy as np
import pytest
from hypothesis import assume, given
from scipy.special import expit, softmax
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import evalgauge as eg
from tests.metrics.cases import cases, make_case, seeded


def assert_like_scikit_learn(curves, labels, scores, weights):
    fpr, tpr, thresholds = sk.roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
    roc = curves["roc"]
    np.testing.assert_allclose([roc.x, roc.y], [fpr, tpr], atol=1e-9)
    np.testing.assert_allclose(roc.thresholds[1:], thresholds[1:], atol=1e-9)
    precision, recall, thresholds = sk.precision_recall_curve(labels, scores, sample_weight=weights)
    ours = curves["precision_recall"]
    np.testing.assert_allclose([ours.x, ours.y, ours.thresholds], [recall[-2::-1], precision[-2::-1], thresholds[::-1]])


@seeded(60)
@given(cases("binary", outputs=("scores", "both")))
def test_binary_curves(client, case):
    task, columns = case
    kept = case.take(columns.get("weights", np.ones(case.rows)) > 0).columns
    assume(np.ptp(kept["labels"]))
    scores = expit(kept["scores"]) if task.score_type == "logit" else kept["scores"]
    curves = client.evaluate(task, **columns, curves=100).curves
    assert_like_scikit_learn(curves, kept["labels"], scores, kept.get("weights"))


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
def test_each_class_has_its_curves(report_of, kind):
    task, columns = make_case(kind, seed=2, rows=90, weights="any", score_type="logit")
    report = report_of(task, **columns, curves=100)
    scores = expit(columns["scores"]) if kind == "multilabel" else softmax(columns["scores"], axis=1)
    labels = columns["labels"] if kind == "multilabel" else np.eye(len(task.classes))[columns["labels"]]
    for index, each in enumerate(report.classes.values()):
        assert_like_scikit_learn(each.curves, labels[:, index], scores[:, index], columns["weights"])


def test_the_calibration_curve(report_of):
    task, columns = make_case("binary", seed=2, rows=500)
    curve = report_of(task, **columns, curves=True).curves["calibration"]
    observed, expected = calibration_curve(columns["labels"], columns["scores"], n_bins=10, strategy="quantile")
    np.testing.assert_allclose([curve.x, curve.y], [expected, observed])
    assert curve.weights.sum() == 500


def test_the_distribution_of_residuals(report_of):
    report = report_of(eg.Regression(), labels=[1, 1, 1, 1], predictions=[0, 3, 1, 1], weights=[1, 4, 2, 1], curves=9)
    assert report.curves["residuals"].x.tolist() == [-1, 0, 2]
    assert report.curves["residuals"].y.tolist() == [1 / 8, 4 / 8, 1]


def test_a_row_of_weight_0_gives_no_threshold(report_of):
    report = report_of(eg.Binary(), labels=[0, 1, 0, 1], scores=[0.99, 0.8, 0.6, 0.4], weights=[0, 2, 1, 1], curves=9)
    assert report.curves["precision_recall"].thresholds.tolist() == [0.8, 0.6, 0.4]
    assert report.curves["roc"].thresholds.tolist() == [np.nextafter(0.8, 1), 0.8, 0.6, 0.4]


@pytest.mark.parametrize("points", [2, 3, 50])
def test_thinning_keeps_the_ends_and_true_points(client, points):
    task, columns = make_case("binary", seed=2, rows=20_000)
    report = client.evaluate(task, **columns, curves=points)
    assert all(2 <= len(curve.x) <= points for curve in report.curves.values())
    roc = report.curves["roc"]
    assert (roc.x[0], roc.y[0], roc.x[-1], roc.y[-1]) == (0, 0, 1, 1)
    flagged = columns["scores"] >= roc.thresholds[:, None]
    np.testing.assert_allclose([roc.x, roc.y], [flagged[:, columns["labels"] == label].mean(1) for label in (0, 1)])
    assert sk.auc(roc.x, roc.y) == pytest.approx(report["roc_auc"].value, abs=2 / points**2)


@pytest.mark.parametrize("points", [1, 100_001])
def test_a_size_out_of_range_is_refused(report_of, points):
    with pytest.raises(eg.InvalidInput, match="from 2 to 100,000"):
        report_of(eg.Binary(), labels=[0, 1], scores=[0.2, 0.7], curves=points)
