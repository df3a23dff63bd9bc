import json
import math
import pickle
from datetime import UTC, datetime

import pytest

import evalgauge as eg
from evalgauge.v1 import analysis_pb2, report_pb2

OUTCOMES = {"true_positives": 4, "false_positives": 2, "false_negatives": 1, "true_negatives": 93}


@pytest.fixture
def report():
    message = report_pb2.Report(
        task="binary",
        rows=100,
        weight=100,
        confidence=0.95,
        start={"seconds": 0},
        end={"seconds": 3600},
        metrics={"f1": {"value": 0.0, "low": 0.0, "high": 0.25}, "roc_auc": {"reason": "no scores"}},
        metric_order=["roc_auc", "f1"],
        classes=[{"name": "0"}, {"name": "1", "outcomes": OUTCOMES, "metrics": {"recall": {"value": 0.8}}}],
        confusion={"labels": [0, 0, 1, 1], "predictions": [0, 1, 0, 1], "weights": [93, 2, 1, 4]},
        warnings=[
            {
                "code": "CLASS_IMBALANCE",
                "severity": report_pb2.SEVERITY_WARNING,
                "message": "Few positives.",
                "classes": ["0", "1"],
                "class_figures": {"class_weight": {"values": [0.5, 10]}},
            }
        ],
        curves={"roc": {"x": [0, 1], "y": [0, 1], "thresholds": [math.inf, 0.1]}},
        threshold={"best": {"threshold": 0.3, "outcomes": OUTCOMES, "precision": 0.5, "recall": 0.8, "objective": 7}},
        slices=[{"column": "country", "value": "D\x1bE\n", "report": {"rows": 7, "metrics": {"f1": {"value": 0.5}}}}],
        weak_slices=[
            {"column": "country", "value": "FR", "metric": "f1", "rest_value": 0.5, "rows": 9, "p_value": 0.01}
        ],
    )
    return eg.Report(message)


def test_zero_and_undefined_differ(report):
    assert report["f1"] == eg.Metric(0.0, None, 0.0, 0.25, 0.0, None)
    assert (report["roc_auc"].value, report["roc_auc"].reason) == (None, "no scores")
    assert math.isnan(float(report["roc_auc"]))
    assert f"{report['f1']:.2f}" == "0.00"


def test_an_unknown_name_lists_the_known_ones(report):
    assert "auc" not in report
    with pytest.raises(KeyError, match="'roc_auc', 'f1'"):
        report["auc"]


def test_the_parts(report):
    assert [report.classes[key]["recall"].value for key in ("1", 1, 1.0, True)] == [0.8] * 4
    assert report.classes[1].support == 5
    confusion = report.confusion
    assert (confusion.tp, confusion.fp, confusion.fn, confusion.tn, confusion[0, 1]) == (4, 2, 1, 93, 2)
    assert report.warnings[0].class_figures == {"class_weight": {"0": 0.5, "1": 10}}
    assert (report.threshold.threshold, report.threshold.outcomes.fn, report.threshold.present) == (0.3, 1, None)
    assert report.slices["country"]["D\x1bE\n"].rows == 7
    assert report.end == datetime(1970, 1, 1, 1, tzinfo=UTC)


def test_the_dict_is_strict_json(report):
    data = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert data == report.to_dict()
    assert data["metrics"]["f1"]["value"] == 0
    assert data["curves"]["roc"]["thresholds"] == ["Infinity", 0.1]
    assert data["confusion"]["matrix"] == [[93, 2], [1, 4]]


def test_a_report_and_its_parts_pickle(report):
    expected = report.to_dict()
    copy, slices, confusion = pickle.loads(pickle.dumps((report, report.slices, report.confusion)))
    assert (copy.to_dict(), slices, confusion.fp) == (expected, report.slices, 2)


def test_the_table(report):
    assert str(report).splitlines() == [
        "Binary report: 100 rows, 1970-01-01 00:00 to 1970-01-01 01:00 UTC",
        "",
        "[warning] CLASS_IMBALANCE: Few positives.",
        "",
        "metric       value  95% interval",
        "roc_auc  undefined  (no scores)",
        "f1          0.0000  0.0000 to 0.2500",
        "",
        "label \\ predicted   0  1",
        "0                  93  2",
        "1                   1  4",
        "",
        "      threshold  precision  recall  false pos.  false neg.  objective",
        "best        0.3     0.5000  0.8000           2           1          7",
        "",
        "country   rows      f1",
        "D\\x1bE\\n     7  0.5000",
        "",
        "weak slice    metric   value  the rest  rows  p-value",
        "country = FR  f1      0.0000    0.5000     9     0.01",
        "",
        "In report.curves: roc",
    ]


def test_many_classes_are_cut_short_and_stay_sparse():
    classes = [{"name": str(number)} for number in range(10_000)]
    confusion = {"labels": [9999], "predictions": [3], "weights": [1]}
    report = eg.Report(report_pb2.Report(task="multiclass", rows=1, classes=classes, confusion=confusion))
    assert str(report).endswith("... and 9,980 more in report.classes")
    assert report.to_dict()["confusion"]["cells"] == [{"label": "9999", "prediction": "3", "weight": 1}]
    assert not hasattr(report.confusion, "tp")


def test_estimates_drift_and_labelling_stand_apart_from_measured_values():
    message = report_pb2.Report(
        task="binary",
        confidence=0.95,
        metrics={"f1": {"reason": "no rows"}},
        estimated={"f1": {"value": 0.75}},
        drift={"label_psi": {"reason": "no labels"}, "prediction_psi": {"value": 0.25}},
        labelling={"predictions": 1200, "coverage": 0, "waiting_predictions": 1200},
    )
    report = eg.Report(message)
    assert str(report).splitlines()[2:] == [
        "Every metric is undefined: no rows",
        "",
        "labelling",
        "predictions              1,200",
        "coverage                  0.0%",
        "predictions waiting now  1,200",
        "",
        "drift measure       value",
        "prediction_psi     0.2500",
        "label_psi       undefined  (no labels)",
        "",
        "Estimated from the scores and the reference, not measured against labels:",
        "estimate   value",
        "f1        0.7500",
    ]
    data = report.to_dict()
    assert (data["estimated"]["f1"]["value"], data["drift"]["prediction_psi"]["value"]) == (0.75, 0.25)
    assert (data["labelling"]["coverage"], data["labelling"]["delay_p90_seconds"]) == (0, None)


@pytest.fixture
def local():
    with eg.Client.local() as client:
        yield client


def test_the_service_says_which_way_each_metric_is_better(local):
    report = local.evaluate(eg.Regression(), labels=[1, 2, 4], predictions=[1, 3, 3], slices={"shop": list("aab")})
    shop = report.slices["shop"]["a"]
    for each in (report, shop, pickle.loads(pickle.dumps(shop))):
        assert [each.better(name) for name in ("r2", "mae", "bias")] == ["higher", "lower", "nearer 0"]


def test_no_direction_is_guessed_for_an_unknown_metric_or_an_older_server(local):
    message = local.evaluate(eg.Regression(), labels=[1, 2, 4], predictions=[1, 3, 3])._message
    assert eg.Report(message).better("mea") is None
    message.ClearField("metric_traits")
    assert eg.Report(message).better("mae") is None


@pytest.mark.parametrize(("said", "error"), [(True, "1 minus r2"), (False, "r2"), (None, "based on r2")])
def test_a_diagnosis_says_only_what_the_server_said_of_its_error(said, error):
    message = analysis_pb2.DiagnoseResponse(metric="r2", fits=[{"fit": "good"}], higher_is_better=said)
    diagnosis = eg.Diagnosis.from_message(message, None, {})
    assert diagnosis.higher_is_better is said
    assert diagnosis.to_document().scope == f"The error is {error}"


def test_a_slice_equals_the_report_on_its_rows(local):
    columns = {"labels": [1, 2, 4], "predictions": [1, 2, 4]}
    whole = local.evaluate(eg.Regression(), **columns, slices={"shop": list("aaa")})
    assert whole.slices["shop"]["a"] == local.evaluate(eg.Regression(), **columns)
