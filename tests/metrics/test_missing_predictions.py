"""With missing_is_wrong, a row for which the model gave no answer is a mistake."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

import evalgauge as eg

from .cases import assert_same, close_to, codes, values_of

ROWS, CLASSES = 300, ["a", "b", "c", "d"]
ANSWERS = {"labels": list("abcabc"), "predictions": ["a", "b", None, "a", "", "c"]}
TASKS = {
    "binary": eg.Binary(missing_is_wrong=True),
    "multiclass": eg.Multiclass(classes=range(4), k=2, missing_is_wrong=True),
    "multilabel": eg.Multilabel(classes=CLASSES, missing_is_wrong=True),
}
# The columns that are sent, and those that are empty in a row with no answer.
FORMS = [("predictions", "predictions"), ("scores", "scores"), ("predictions scores", "predictions scores")]
FORMS += [("predictions scores", "predictions")]


def sample(kind, sent, emptied, seed=0):
    """The columns, the same with no gaps, and which rows have no answer. All those of zone 0 have none."""
    rng = np.random.default_rng(seed)
    if kind == "multiclass":
        scores = rng.dirichlet([1] * 4, ROWS)
        labels, predictions = (scores + rng.random(scores.shape)).argmax(1), scores.argmax(1)
    else:
        scores = rng.random(ROWS if kind == "binary" else (ROWS, 4))
        labels, predictions = rng.random(scores.shape) < scores, scores >= 0.5
    whole = {"labels": labels, "scores": scores, "predictions": predictions, "weights": rng.integers(1, 4, ROWS)}
    is_missing = (rng.random(ROWS) < 0.2) | (np.arange(ROWS) % 5 == 0)
    columns = {name: whole[name].astype(float) for name in ["labels", "weights", *sent.split()]}
    for name in emptied.split():
        columns[name][is_missing] = np.nan
    return columns, whole, is_missing


def taken(columns, rows):
    return {name: values[rows] for name, values in columns.items()}


def test_they_are_refused_skipped_or_counted(client):
    answers = ANSWERS | {"predictions": [answer or None for answer in ANSWERS["predictions"]]}
    with pytest.raises(eg.InvalidInput, match="missing_is_wrong=True"):
        client.evaluate(eg.Multiclass(), **answers)
    assert client.evaluate(eg.Multiclass(), **answers, on_invalid="skip")["accuracy"].value == 1
    report = client.evaluate(eg.Multiclass(missing_is_wrong=True), **ANSWERS)
    assert values_of({name: report[name] for name in ("accuracy", "recall", "precision")}) == close_to(
        {"accuracy": 2 / 3, "recall": 2 / 3, "precision": 1}
    )
    assert report.confusion["c", "(missing)"] == 1
    assert codes(report) == {"FEW_ROWS", "MISSING_PREDICTIONS"}


@pytest.mark.parametrize(("sent", "emptied"), FORMS)
@pytest.mark.parametrize("kind", TASKS)
def test_values_are_those_of_scikit_learn_with_mistakes_filled_in(client, kind, sent, emptied):
    columns, whole, is_missing = sample(kind, sent, emptied)
    report = client.evaluate(TASKS[kind], **columns, slices={"zone": np.arange(ROWS) % 5}, curves=True)
    labels, weights, filled = whole["labels"], whole["weights"], whole["predictions"].copy()
    filled[is_missing] = 9 if kind == "multiclass" else ~labels[is_missing]
    average = {} if kind == "binary" else {"average": "macro", "labels": range(4)}
    assert report["accuracy"].value == close_to(metrics.accuracy_score(labels, filled, sample_weight=weights))
    assert report["f1"].value == close_to(metrics.f1_score(labels, filled, sample_weight=weights, **average))
    assert report.threshold_in_use == (0.5 if sent == "scores" and kind != "multiclass" else None)
    if "scores" in sent:
        scored = ~is_missing | ("scores" not in emptied)
        plain = client.evaluate(replace(TASKS[kind], missing_is_wrong=None), **taken(whole, scored))
        assert report["roc_auc"].value == close_to(plain["roc_auc"].value)
        if kind == "multiclass":
            expected = plain["accuracy@2"].value * plain.weight / report.weight
            assert report["accuracy@2"].value == close_to(expected)
    for zone in (0, 1):
        alone = client.evaluate(TASKS[kind], **taken(columns, np.arange(ROWS) % 5 == zone))
        assert_same(report.slices["zone"][zone], alone)
    assert "MISSING_PREDICTIONS" in report.to_html()


@pytest.mark.parametrize(("sent", "emptied"), FORMS)
@pytest.mark.parametrize("kind", TASKS)
def test_recorded_rows_agree_with_evaluate_whenever_their_labels_come(client, kind, sent, emptied):
    columns, _, _ = sample(kind, sent, emptied)
    exact, ids = client.evaluate(TASKS[kind], **columns), np.arange(ROWS)
    client.register("m", TASKS[kind])
    client.set_reference("m", **columns)
    client.record("m", version="together", **columns)
    labels = columns.pop("labels")
    client.record("m", version="apart", ids=ids, **columns)
    client.record("m", ids=ids, labels=labels)
    for version in ("together", "apart"):
        report = client.query("m", version=version)
        assert_same(report, exact)
        assert report.drift["prediction_psi"].value == pytest.approx(0, abs=1e-9)
        assert all(metric.value is None for metric in report.estimated.values())


def test_the_recorder_counts_them_at_every_cut_off(client):
    client.register("m", eg.Multiclass(classes=CLASSES, missing_is_wrong=True))
    client.set_reference("m", predictions=CLASSES)
    with client.recorder("m") as recorder:
        recorder.add(id=1, prediction=None)
        recorder.add(id=1, label="a", prediction=None)
        recorder.add(label="a", prediction=None)
        recorder.add(id=2, label="a", prediction=math.nan)
        assert recorder.flush()
        assert client.query("m").drift["prediction_psi"].value is None
        recorder.add(label="a", prediction=["b", "a"], confidences=[0.6, 0.4])
    report = client.query("m")
    assert (report.rows, report["accuracy"].value, report["accuracy@2"].value) == (4, 0, 0.25)


@pytest.mark.parametrize(("sent", "emptied"), FORMS)
@pytest.mark.parametrize("kind", TASKS)
def test_a_candidate_that_gives_no_answer_loses(client, kind, sent, emptied):
    columns, whole, is_missing = sample(kind, sent, emptied)
    outputs = {name: {"shy": columns[name], "bold": whole[name]} for name in sent.split()}
    result = client.compare(TASKS[kind], labels=whole["labels"], **outputs)
    assert result.winner == "bold"
    if kind != "multilabel":
        lost = int((is_missing & (whole["labels"] == whole["predictions"])).sum())
        gap = result.difference("accuracy", "bold", "shy")
        assert (gap.value, gap.p_value) == pytest.approx((lost / ROWS, binomtest(0, lost).pvalue), rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("task", "columns", "message"),
    [
        (TASKS["binary"], {"labels": [0, None], "predictions": [0, None]}, "labels: a value is missing"),
        (TASKS["binary"], {"labels": [0, 1], "predictions": [0, 1], "scores": [0, None]}, "scores: a value is missing"),
        (TASKS["binary"], {"labels": [0, 1], "predictions": [0, None], "scores": [0, 7]}, "not a probability"),
        (TASKS["multiclass"], {"labels": [0, 1], "predictions": [None, 7]}, r"found '7'.*row 1; 1 bad row"),
        (TASKS["multilabel"], {"labels": [[0] * 4], "predictions": [[0, 0, 0, None]]}, "a value is missing"),
        (eg.Multiclass(missing_is_wrong=True), {"labels": ["(missing)"], "predictions": ["a"]}, "is kept for"),
    ],
)
def test_other_faults_are_still_refused(client, task, columns, message):
    with pytest.raises(eg.InvalidInput, match=message):
        client.evaluate(task, **columns)


def test_muting_the_warning_does_not_change_which_version_wins(client):
    labels = np.arange(400) % 2
    scores = np.where(np.arange(400) < 40, 0.5, labels)
    client.register("muted answers", eg.Binary(missing_is_wrong=True), mute="MISSING_PREDICTIONS")
    client.record("muted answers", version="answers all", labels=labels, scores=scores)
    client.record(
        "muted answers", version="picks", labels=labels, scores=np.where(np.arange(400) < 200, np.nan, labels)
    )
    assert client.compare_versions("muted answers", versions=["answers all", "picks"]).winner == "answers all"
