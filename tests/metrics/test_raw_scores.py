"""Raw scores make no decisions until a threshold or predictions are given."""

import numpy as np
import pytest
from sklearn import metrics

import evalgauge as eg

RAW, RAW_MULTILABEL = eg.Binary(score_type="raw"), eg.Multilabel(classes=["a", "b", "c"], score_type="raw")
MARGINS = {"scores": [-0.4, -0.1, 0.2, 0.3], "labels": [0, 0, 1, 1]}
REASON = "raw scores need a threshold or predictions"


def margins(shape, seed=0, gap=2):
    rng = np.random.default_rng(seed)
    labels = rng.random(shape) < 0.1
    return {"labels": labels, "scores": rng.normal(size=shape) + gap * labels}


def defined(estimates):
    return {name for name, metric in estimates.items() if metric.value is not None}


def test_margins_have_areas_but_no_decisions(client):
    report = client.evaluate(RAW, **MARGINS, curves=True)
    assert defined(report.metrics) == {"roc_auc", "average_precision"}
    assert report["accuracy"].reason == report.classes["1"]["recall"].reason == REASON
    assert (report.confusion, report.threshold_in_use, report.classes["1"].outcomes) == (None, None, None)
    assert report.classes["1"].support == 2
    assert [warning.code for warning in report.warnings] == ["FEW_ROWS"]
    assert REASON in str(report)
    assert REASON in report.to_html()
    assert report.to_dict()["confusion"] is None


def test_a_threshold_or_predictions_decide(client):
    assert client.evaluate(eg.Binary(score_type="raw", threshold=0), **MARGINS)["accuracy"].value == 1
    assert client.evaluate(RAW, **MARGINS, predictions=[0, 1, 1, 1]).confusion.fp == 1


def test_a_threshold_can_be_chosen(client):
    choice = client.evaluate(RAW, **MARGINS, choose_threshold=eg.BestF()).threshold
    assert (choice.threshold, choice.objective, choice.present, choice.gain) == (0.2, 1, None, None)


def test_multilabel_slices_keep_their_areas_and_the_warnings_about_labels(client):
    rows, zone = margins((900, 3)), np.arange(900) % 3
    rows["labels"][:, 2] = False
    report = client.evaluate(RAW_MULTILABEL, **rows, slices={"zone": zone}, curves=True)
    for own, chosen in ((report, zone >= 0), (report.slices["zone"]["1"], zone == 1)):
        assert defined(own.metrics) == {
            "roc_auc",
            "roc_auc_weighted",
            "average_precision",
            "average_precision_weighted",
        }
        expected = metrics.roc_auc_score(rows["labels"][chosen, :2], rows["scores"][chosen, :2])
        assert own["roc_auc"].value == pytest.approx(expected)
        assert own.classes["a"].support == rows["labels"][chosen, 0].sum()
        assert {warning.code for warning in own.warnings} - {"FEW_ROWS", "CLASS_IMBALANCE"} == {"MISSING_CLASS"}
    assert "average_precision, 0 to 1" in report.to_html()


@pytest.mark.parametrize(("task", "shape"), [(RAW, 900), (RAW_MULTILABEL, (900, 3))])
def test_candidates_are_compared_by_their_scores(client, task, shape):
    good, poor = margins(shape), margins(shape, gap=1)
    result = client.compare(task, labels=good["labels"], scores={"poor": poor["scores"], "good": good["scores"]})
    assert (result.metric, result.winner) == ("roc_auc", "good")
    assert REASON in result.difference("accuracy", "good", "poor").reason


@pytest.mark.parametrize("late", [False, True])
def test_a_running_model_has_no_estimates_or_gauges_of_decisions(simulation, late):
    client, rows = simulation.client, margins(2_000, seed=1)
    client.register("m", RAW, objectives=["roc_auc >= 0.8"])
    client.set_reference("m", **margins(2_000))
    if late:
        client.record("m", ids=np.arange(2_000), scores=rows["scores"])
        assert defined(client.query("m").estimated) == {"roc_auc", "average_precision"}
        client.record("m", ids=np.arange(2_000), labels=rows["labels"])
    else:
        client.record("m", **rows)
    report = client.query("m")
    assert defined(report.metrics) == defined(report.estimated) == {"roc_auc", "average_precision"}
    assert report.drift["prediction_psi"].value < 0.05
    assert [warning.code for warning in report.warnings] == ["CLASS_IMBALANCE"]
    gauges = simulation.gauges(window="1h")
    assert {"roc_auc", "class_rows"} <= gauges.keys()
    assert not {"accuracy", "estimated_accuracy", "class_predicted_rows"} & gauges.keys()


def test_undecided_rows_have_not_drifted_from_a_reference_of_predictions(client):
    rows = margins(2_000)
    client.register("m", RAW)
    client.set_reference("m", predictions=rows["scores"] > 0)
    client.record("m", **rows)
    assert client.query("m").drift["prediction_psi"].value is None


def test_an_objective_on_decisions_needs_a_threshold(client):
    with pytest.raises(eg.InvalidInput, match="give the task a threshold"):
        client.register("m", RAW, objectives=["recall >= 0.9"])
    client.register("m", eg.Binary(score_type="raw", threshold=0), objectives=["recall >= 0.9"])
