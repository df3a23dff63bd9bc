"""Skill, calibration and imbalance where one class has nearly all the labels."""

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from sklearn.metrics import balanced_accuracy_score, roc_curve

import evalgauge as eg
from benchmarks import verdicts
from tests.metrics.cases import codes, recorded
from tests.metrics.test_warnings import both, only


def rare(rows=30_000, shape=(), seed=0):
    """Labels, and their true probabilities: 2% positive, with a roc_auc of 0.75."""
    rng = np.random.default_rng(seed)
    chances = expit(rng.normal(-4.35, 1, (rows, *shape)))
    return rng.random(chances.shape) < chances, chances


def flattened(scores, kept=0.4):
    return scores.mean() + kept * (scores - scores.mean())


@pytest.mark.parametrize("fault", [flattened, lambda it: flattened(it, 0.02), lambda it: 0.6 * it], ids=range(3))
@pytest.mark.parametrize("rare_class", [1, 0])
def test_flattened_or_shrunken_probabilities_are_miscalibrated(report_of, rare_class, fault):
    labels, chances = rare()
    honest, faulty = (
        report_of(eg.Binary(), labels=labels == rare_class, scores=scores if rare_class else 1 - scores)
        for scores in (chances, fault(chances))
    )
    assert "MISCALIBRATED" not in codes(honest)
    assert only(faulty, "MISCALIBRATED").figures == {"calibration_error": faulty["calibration_error"].value}
    assert faulty["calibration_error"].value == pytest.approx(np.abs(chances - fault(chances)).mean(), rel=0.2)
    assert faulty["calibration_error"].low > honest["calibration_error"].high


def test_logits_and_many_classes_too(report_of):
    labels, chances = rare()
    assert "MISCALIBRATED" in codes(
        report_of(eg.Binary(score_type="logit"), labels=labels, scores=logit(flattened(chances)))
    )
    classes = labels * (1 + np.arange(len(labels)) % 2)
    for scores, is_off in ((chances, False), (flattened(chances), True)):
        columns = {"labels": classes, "scores": np.column_stack([1 - scores, scores / 2, scores / 2])}
        report = report_of(eg.Multiclass(range(3)), **columns, curves=True)
        assert ("MISCALIBRATED" in codes(report)) == is_off
        assert report.curves["calibration"].weights == pytest.approx([3_000] * 10, rel=0.02)


def test_the_calibration_curve_has_bins_of_like_size(report_of):
    labels, chances = rare()
    curve = report_of(eg.Binary(), labels=labels, scores=chances, curves=True).curves["calibration"]
    order = chances.argsort()
    assert curve.weights == pytest.approx([3_000] * 10, rel=0.01)
    assert curve.x == pytest.approx(chances[order].reshape(10, -1).mean(1), rel=0.01)
    assert curve.y == pytest.approx(labels[order].reshape(10, -1).mean(1), abs=0.001)


@pytest.mark.parametrize("counts", [[950, 30, 20], [20, 30, 950]])
def test_a_much_tied_probability_has_a_bin_to_itself(report_of, counts):
    scores = np.repeat([0.1, 0.5, 0.9], counts)
    curve = report_of(eg.Binary(), labels=np.arange(1_000) % 2, scores=scores, curves=True).curves["calibration"]
    assert sorted(curve.weights) == [50, 950]


@pytest.mark.parametrize("kept", [1, 0.8, 0.7, 0.3])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_recorded_calibration_error_is_within_its_bound(client, kept, weighted):
    labels, chances = rare(200_000)
    columns = {"labels": labels, "scores": flattened(chances, kept)}
    columns |= {"weights": 1 + np.arange(200_000) % 3} if weighted else {}
    shops = {"shop": np.arange(200_000) % 2}
    batches = [{name: column[start::8] for name, column in columns.items()} for start in range(8)]
    model = recorded(
        client, eg.Binary(), [{**it, "slices": {"shop": [at % 2] * 25_000}} for at, it in enumerate(batches)]
    )
    running, exact = client.query(model, by="shop"), client.evaluate(eg.Binary(), **columns, slices=shops)
    for one, other in [(running, exact), (running.slices["shop"]["1"], exact.slices["shop"]["1"])]:
        distance = abs(one["calibration_error"].value - other["calibration_error"].value)
        assert distance <= min(one["calibration_error"].error_bound + 1e-12, 0.0002)
        assert codes(one) == codes(other)
    assert kept < 1 or running["calibration_error"].error_bound == 0


@pytest.mark.parametrize("score_type", ["probability", "logit"])
@pytest.mark.parametrize("decimals", [2, 12])
def test_good_scores_at_a_poor_threshold_get_a_better_one(report_of, score_type, decimals):
    labels, chances = rare()
    chances = chances.round(decimals).clip(0.001, 0.49)
    scores = logit(chances) if score_type == "logit" else chances
    report = report_of(eg.Binary(score_type=score_type), labels=labels, scores=scores)
    assert "NO_BETTER_THAN_BASELINE" not in codes(report)
    assert "critical" not in {warning.severity for warning in report.warnings}
    warning = only(report, "POOR_THRESHOLD")
    threshold = warning.figures["threshold"]
    assert "rank well" in warning.message
    assert f" {threshold} " in warning.message

    mended = report_of(eg.Binary(score_type=score_type, threshold=threshold), labels=labels, scores=scores)
    false_alarms, recall, _ = roc_curve(labels, chances)
    assert mended["balanced_accuracy"].value == pytest.approx((1 + (recall - false_alarms).max()) / 2, abs=0.002)
    assert mended["balanced_accuracy"].value == pytest.approx(
        warning.figures["balanced_accuracy_at_threshold"], abs=0.001
    )
    assert codes(mended) == {"CLASS_IMBALANCE"}


def test_a_poor_threshold_for_many_classes(report_of):
    labels, chances = rare(shape=(3,))
    report = report_of(eg.Multilabel(list("abc")), labels=labels, scores=chances)
    assert "NO_BETTER_THAN_BASELINE" not in codes(report)
    for index, threshold in enumerate(only(report, "POOR_THRESHOLD").class_figures["threshold"].values()):
        assert balanced_accuracy_score(labels[:, index], chances[:, index] >= threshold) > 0.66

    rng = np.random.default_rng(0)
    logits = rng.normal([0, -5, -5], [0, 1, 1], (30_000, 3))
    classes = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    report = report_of(eg.Multiclass(range(3)), labels=classes, scores=softmax(logits, axis=1))
    assert codes(report) & {"POOR_THRESHOLD", "NO_BETTER_THAN_BASELINE"} == {"POOR_THRESHOLD"}


def test_a_weak_model_of_many_even_classes_has_no_poor_threshold(client):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 0.7, (10_000, 100))
    classes = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    report = client.evaluate(eg.Multiclass(range(100)), labels=classes, scores=softmax(logits, axis=1))
    assert (report["balanced_accuracy"].value < 0.1, codes(report)) == (True, set())


def test_useless_scores_are_still_no_better_than_the_baseline(report_of):
    labels, chances = rare()
    for task, columns in [
        (eg.Binary(), {"labels": labels, "scores": chances[::-1]}),
        (eg.Binary(score_type="raw"), {"labels": labels, "scores": chances[::-1]}),
        (eg.Binary(), {"labels": [0] * 99 + [1], "scores": [0.01] * 100}),
        (eg.Binary(), {"labels": labels, "scores": chances, "predictions": chances < 0.02}),
    ]:
        assert "NO_BETTER_THAN_BASELINE" in codes(report_of(task, **columns))


def test_two_positives_with_the_commonest_score_prove_nothing(report_of):
    scores = np.where(np.arange(1_000) < 800, 0.001, 0.006)
    report = report_of(eg.Binary(), labels=np.arange(1_000) < 2, scores=scores)
    assert report["roc_auc"].value < 0.45
    assert not codes(report) & {"INVERTED_SCORES", "NO_BETTER_THAN_BASELINE", "MISCALIBRATED"}


def test_each_multilabel_class_counts_against_its_own_negatives(report_of):
    labels = (np.arange(1_000)[:, None] + 30 * np.arange(6)) % 1_000 < 30
    warning = only(report_of(eg.Multilabel(list("abcdef")), **both(labels)), "CLASS_IMBALANCE")
    assert (warning.severity, warning.figures["minority_share"]) == ("warning", 0.03)
    assert warning.class_figures["class_weight"] == dict.fromkeys("abcdef", pytest.approx(97 / 3))
    assert "hamming_loss" in warning.message
    assert "down to" not in warning.message
    near_even = np.arange(1_000)[:, None] < [400, 600]
    assert "CLASS_IMBALANCE" not in codes(report_of(eg.Multilabel(list("ab")), **both(near_even)))


def test_a_class_of_one_row_gets_advice_that_can_be_followed(report_of):
    labels = np.arange(135).repeat(1 + 3 * np.arange(135))
    warning = only(report_of(eg.Multiclass(range(135)), **both(labels)), "CLASS_IMBALANCE")
    assert "down to" not in warning.message
    assert "collect more of them, or merge them" in warning.message
    assert [warning.class_figures["undersample_to"][name] for name in ("0", "10", "134")] == [1, 10, 10]


def test_weights_are_not_taken_for_rows_to_resample(report_of):
    report = report_of(eg.Binary(), **both(np.arange(1_000) < 100), weights=np.full(1_000, 0.001))
    assert "resample" not in only(report, "CLASS_IMBALANCE").message


@pytest.mark.parametrize("case", [(0.002, 1_000, False), (0.02, 1_000, True), (0.5, 1_000, True)])
def test_true_probabilities_seldom_raise_an_alarm(client, case):
    assert verdicts.false_alarms(client, verdicts.Case(*case), runs=40)["any"] <= 0.05


@pytest.mark.parametrize("is_tied", [False, True])
def test_planted_faults_are_found_with_300_positives(client, is_tied):
    found = verdicts.faults_found(client, verdicts.Case(0.05, 6_000, is_tied), runs=10)
    assert min(found.values()) >= 0.9, found
