"""Each warning fires when it should, with its figures and advice, and a good model raises none."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.utils.class_weight import compute_class_weight

import evalgauge as eg
from evalgauge_service.core.warnings import CHECKS
from tests.metrics.cases import KINDS, codes


def only(report, code):
    [warning] = [warning for warning in report.warnings if warning.code == code]
    return warning


def perfect(report_of, counts):
    labels = np.arange(len(counts)).repeat(counts)
    return report_of(eg.Binary() if len(counts) == 2 else eg.Multiclass(range(len(counts))), **both(labels))


def both(labels):
    return {"labels": labels, "predictions": labels}


def good(kind, rng, rows, classes=4):
    """Accurate and calibrated, on balanced data."""
    match kind:
        case "binary" | "multilabel":
            labels = rng.random(rows if kind == "binary" else (rows, classes)) < 0.5
            task = eg.Binary() if kind == "binary" else eg.Multilabel(range(classes))
            return task, {"labels": labels, "scores": expit(2 * (rng.normal(size=labels.shape) + 2 * labels - 1))}
        case "multiclass":
            labels = rng.integers(classes, size=rows)
            logits = 2.5 * (rng.normal(size=(rows, classes)) + 2.5 * (labels[:, None] == np.arange(classes)))
            return eg.Multiclass(range(classes)), {"labels": labels, "scores": softmax(logits, axis=1)}
        case "regression":
            predictions = rng.normal(50, 10, rows)
            return eg.Regression(), {"labels": predictions + rng.normal(0, 2, rows), "predictions": predictions}
    labels = np.arange(rows) % 4 == 0
    return eg.Ranking(), {
        "labels": labels,
        "scores": rng.normal(size=rows) + 2 * labels,
        "groups": np.arange(rows) // 4,
    }


@pytest.mark.parametrize(("kind", "classes"), [*((kind, 4) for kind in KINDS), ("multiclass", 10)])
def test_a_good_model_raises_nothing_at_a_thousand_rows(client, kind, classes):
    for seed in range(100):
        task, columns = good(kind, np.random.default_rng(seed), 1_000, classes)
        assert client.evaluate(task, **columns).warnings == [], seed


@pytest.mark.parametrize("kind", KINDS)
def test_a_good_model_raises_nothing_at_ten_million_rows(client, kind):
    rng = np.random.default_rng(0)
    client.register(f"good {kind}", good(kind, rng, 4, classes=2)[0])
    for _ in range(10):
        client.record(f"good {kind}", **good(kind, rng, 1_000_000, classes=2)[1])
    report = client.query(f"good {kind}")
    assert (report.rows, report.warnings) == (10_000_000, [])


@pytest.mark.parametrize(
    ("counts", "severity"),
    [
        ([600, 400], None),
        ([601, 399], "info"),
        ([200, 800], "info"),
        ([199, 801], "warning"),
        ([990, 10], "warning"),
        ([991, 9], "critical"),
        ([100] * 10, None),
        ([100] * 9 + [20], "warning"),
        ([100] * 99 + [15], "warning"),
        ([500, 500, 0], None),
    ],
    ids=range(10),
)
def test_the_levels_of_imbalance(report_of, counts, severity):
    found = {warning.code: warning.severity for warning in perfect(report_of, counts).warnings}
    assert found.get("CLASS_IMBALANCE") == severity


def test_imbalance_says_how_to_balance(report_of):
    warning = only(perfect(report_of, [900, 50, 300]), "CLASS_IMBALANCE")
    assert warning.figures == pytest.approx({"ratio": 18, "minority_share": 50 / 950, "majority_accuracy": 0.72})
    weights = compute_class_weight("balanced", classes=np.arange(3), y=np.arange(3).repeat([900, 50, 300]))
    assert list(warning.class_figures["class_weight"].values()) == pytest.approx(weights)
    assert (warning.class_figures["undersample_to"]["0"], warning.class_figures["oversample_to"]["1"]) == (50, 900)
    assert all(text in warning.message for text in ("18.0 to 1", "72.0%", "balanced_accuracy", "down to 50"))


def test_missing_and_ignored_classes_are_named(report_of):
    report = report_of(eg.Multiclass(list("abcd")), labels=list("aabbb"), predictions=list("aaaaa"))
    assert only(report, "MISSING_CLASS").classes == ("c", "d")
    assert "'c', 'd'" in only(report, "MISSING_CLASS").message
    assert only(report, "NEVER_PREDICTED").class_figures == {"support": {"b": 3}}
    assert "threshold" in only(report, "NEVER_PREDICTED").message
    assert report.warnings[0].severity == "critical"


@pytest.mark.parametrize(
    ("task", "labels", "guess", "figures"),
    [
        (eg.Binary(), [0] * 99 + [1], 0, {"balanced_accuracy": 0.5, "baseline": 0.5}),
        (eg.Multiclass(range(5)), [0, 1, 2, 3], 0, {"balanced_accuracy": 0.25, "baseline": 0.25}),
        (eg.Multilabel(range(2)), [[0, 1], [1, 0]], [1, 1], {"balanced_accuracy": 0.5, "baseline": 0.5}),
        (eg.Regression(), [1, 2, 3], 2, {"r2": 0, "baseline": 0}),
    ],
)
def test_a_constant_guess_is_no_better_than_the_baseline(report_of, task, labels, guess, figures):
    warning = only(report_of(task, labels=labels, predictions=[guess] * len(labels)), "NO_BETTER_THAN_BASELINE")
    assert (warning.severity, warning.figures) == ("critical", pytest.approx(figures))
    assert "retrain" in warning.message


def test_a_useful_fraud_model_beats_the_baseline_and_a_lucky_coin_does_not(report_of):
    labels, predictions = [1, 0, 1, 0], [1, 1, 0, 0]
    for cells, raised in (([80, 500, 20, 9_400], False), ([255, 245, 245, 255], True)):
        report = report_of(eg.Binary(), labels=np.repeat(labels, cells), predictions=np.repeat(predictions, cells))
        assert ("NO_BETTER_THAN_BASELINE" in codes(report)) == raised


def test_few_rows(report_of):
    assert "FEW_ROWS" not in codes(perfect(report_of, [100, 100]))
    assert only(perfect(report_of, [100, 99]), "FEW_ROWS").figures == {"effective_rows": 199}
    assert only(perfect(report_of, [5_000, 29]), "FEW_ROWS").class_figures == {"effective_rows": {"1": 29}}
    lopsided = report_of(eg.Binary(), **both(np.arange(1_000) % 2), weights=[1e6] + [1] * 999)
    assert "only 1 row." in only(lopsided, "FEW_ROWS").message
    task, columns = good("ranking", np.random.default_rng(0), 400)
    assert "100 judged groups" in only(report_of(task, **columns), "FEW_ROWS").message


def test_heavy_tailed_errors_need_more_rows(report_of):
    task, columns = good("regression", np.random.default_rng(0), 1_000)
    columns["predictions"][0] += 50
    assert "large errors" in only(report_of(task, **columns), "FEW_ROWS").message


def test_inverted_scores(report_of):
    task, columns = good("binary", np.random.default_rng(0), 1_000)
    report = report_of(task, labels=columns["labels"], scores=1 - columns["scores"])
    assert only(report, "INVERTED_SCORES").figures == {"roc_auc": report["roc_auc"].value}
    assert "positive class" in only(report, "INVERTED_SCORES").message
    assert "INVERTED_SCORES" not in codes(report_of(task, labels=[0, 1], scores=[0.9, 0.1]))


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_overconfidence_is_miscalibration(report_of, kind):
    task, columns = good(kind, np.random.default_rng(0), 2_000)
    scores = columns["scores"]
    scores = scores**5 / (scores**5 + (1 - scores) ** 5 if kind == "binary" else (scores**5).sum(1, keepdims=True))
    report = report_of(task, labels=columns["labels"], scores=scores)
    assert only(report, "MISCALIBRATED").figures == {"calibration_error": report["calibration_error"].value}
    assert "recalibrate" in only(report, "MISCALIBRATED").message


@pytest.mark.parametrize(("shift", "words"), [(1, "too high"), (-1, "too low"), (0.1, None)])
def test_bias_must_be_large_as_well_as_significant(report_of, shift, words):
    task, columns = good("regression", np.random.default_rng(0), 50_000)
    report = report_of(task, labels=columns["labels"], predictions=columns["predictions"] + shift)
    assert codes(report) == ({"BIASED"} if words else set())
    if words:
        assert words in report.warnings[0].message
        assert report.warnings[0].figures["bias"] == pytest.approx(shift, abs=0.03)


def test_a_skewed_target(report_of):
    labels = 1e6 + (np.arange(1_000) < 10)
    warning = only(report_of(eg.Regression(), **both(labels)), "SKEWED_TARGET")
    assert warning.figures["kurtosis"] == pytest.approx(((labels - labels.mean()) ** 4).mean() / labels.var() ** 2)
    assert "median_absolute_error" in warning.message


def test_rows_left_out(report_of):
    report = report_of(eg.Regression(), labels=[0, 10, 20], predictions=[1, 11, 18])
    assert (only(report, "ROWS_LEFT_OUT").severity, only(report, "ROWS_LEFT_OUT").figures) == (
        "info",
        {"zero_labels": 1},
    )
    report = report_of(eg.Ranking(), labels=[0, 1, 0], scores=[1, 2, 3], groups=["a", "b", "c"])
    assert only(report, "ROWS_LEFT_OUT").figures == {"groups_left_out": 2}
    report = report_of(eg.Binary(), labels=[0, 1, 7], predictions=[0, 1, 1], on_invalid="skip")
    assert only(report, "ROWS_LEFT_OUT").severity == "warning"


def test_a_model_mutes_the_codes_it_lives_with(client):
    client.register("muted", eg.Binary(), mute="CLASS_IMBALANCE")
    client.record("muted", **both([0] * 9 + [1]), slices={"shop": ["a"] * 10})
    report = client.query("muted", by="shop")
    assert codes(report) == codes(report.slices["shop"]["a"]) == {"FEW_ROWS"}
    client.register("muted", eg.Binary(), mute=list(CHECKS))
    assert client.query("muted").warnings == []
    with pytest.raises(eg.InvalidInput, match=r"no warning 'IMBALANCE'.*CLASS_IMBALANCE"):
        client.register("muted", eg.Binary(), mute="IMBALANCE")


def test_errors_too_small_to_square_raise_no_bias(client):
    report = client.evaluate(eg.Regression(), labels=np.zeros(50), predictions=np.full(50, 1e-170))
    assert report["bias"].value == pytest.approx(1e-170, abs=0)
    assert "BIASED" not in codes(report)
