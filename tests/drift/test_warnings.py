import math

import numpy as np
import pytest

from evalgauge_service.core.recorded import Labelling, Recorded
from evalgauge_service.core.report.report import Options, make_report
from evalgauge_service.core.summary.summary import Summary, merge

from .support import BINARY, MODELS, REGRESSION, binary, compare, recorded, report, report_on

CODES = {"PREDICTION_DRIFT", "LABEL_DRIFT", "ESTIMATE_DIVERGES"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def raised(found):
    return CODES & found.warnings.keys()


@pytest.mark.parametrize(
    ("rows", "reference_rows"), [(1, 1000), (10, 10), (50, 5000), (300, 300), (5000, 50), (5000, 5000)]
)
@pytest.mark.parametrize("model", MODELS)
def test_unchanged_data_raises_nothing(rng, model, rows, reference_rows):
    task, make = MODELS[model]
    for _ in range(15):
        assert not raised(report(task, make(rng, rows), make(rng, reference_rows), compressed=True))


@pytest.mark.parametrize("rows", [50, 500])
def test_a_handful_of_positives_raises_nothing(rng, rows):
    for _ in range(60):
        assert not raised(report(BINARY, binary(rng, rows, -6), binary(rng, 5000, -6)))


def test_ten_million_rows_raise_nothing_for_a_slight_change(rng):
    window = merge([recorded(BINARY, binary(rng, 1_000_000, 0.1, noise=0.01), compressed=True) for _ in range(10)])
    found = report_on(BINARY, compare(BINARY, window, recorded(BINARY, binary(rng, 1_000_000), compressed=True)))
    assert found.drift["prediction_psi"].low > 0
    assert not raised(found)


def test_many_small_versions_raise_nothing(rng):
    versions = [compare(BINARY, *(recorded(BINARY, binary(rng, rows)) for rows in (30, 500))) for _ in range(100)]
    assert not raised(report_on(BINARY, *versions))


def test_tied_values_survive_compression(rng):
    def sales(rows):
        counts = rng.geometric(0.02, rows) * (rng.random(rows) < 0.6)
        return {"labels": counts, "predictions": counts * rng.lognormal(0, 0.2, rows)}

    found = report(REGRESSION, sales(100_000), sales(30_000), compressed=True)
    assert max(found.drift[name].value for name in ("label_psi", "prediction_psi")) < 0.02


@pytest.mark.parametrize("rows", [2000, 50_000])
@pytest.mark.parametrize("model", MODELS)
def test_a_shift_in_the_inputs_is_drift_and_not_divergence(rng, model, rows):
    task, make = MODELS[model]
    found = report(task, make(rng, rows, 1.5), make(rng, 20_000), compressed=True)
    assert raised(found) == {"PREDICTION_DRIFT", "LABEL_DRIFT"}
    assert found.warnings["PREDICTION_DRIFT"].severity == "warning"


def test_prediction_drift_needs_no_labels(rng):
    found = report(BINARY, binary(rng, 5000, 0.85), binary(rng, 5000), labelled=False)
    assert {code: finding.severity for code, finding in found.warnings.items()} == {"PREDICTION_DRIFT": "info"}


@pytest.mark.parametrize("rows", [1000, 50_000])
@pytest.mark.parametrize("model", ["binary", "multiclass"])
def test_concept_drift_is_divergence(rng, model, rows):
    task, make = MODELS[model]
    found = report(task, make(rng, rows, noise=0.3), make(rng, 20_000), compressed=True)
    assert raised(found) == {"ESTIMATE_DIVERGES"}
    measured, estimated = found.warnings["ESTIMATE_DIVERGES"].figures.values()
    assert measured < estimated - 0.05


def test_labels_for_the_hard_rows_only_are_not_divergence(rng):
    rows = binary(rng, 50_000)
    reviewed = {name: column[abs(rows["scores"] - 0.5) < 0.3] for name, column in rows.items()}
    version = compare(BINARY, recorded(BINARY, rows), recorded(BINARY, binary(rng, 50_000)))
    found = report_on(BINARY, version._replace(labelled=recorded(BINARY, reviewed)))
    assert found.metrics["accuracy"].value < found.estimated["accuracy"].value - 0.1
    assert "ESTIMATE_DIVERGES" not in found.warnings


@pytest.mark.parametrize(("share", "drifts"), [(0.002, True), (0.01, False), (0.015, False), (0.03, True)])
def test_a_rare_class_that_doubles_or_halves_is_label_drift(rng, share, drifts):
    def fraud(share):
        return {"labels": rng.random(50_000) < share, "scores": rng.random(50_000)}

    assert ("LABEL_DRIFT" in report(BINARY, fraud(share), fraud(0.01)).warnings) == drifts


@pytest.mark.parametrize(("coverage", "low"), [(0, True), (0.49, True), (0.5, False), (math.nan, False)])
def test_low_label_coverage(coverage, low):
    found = make_report(BINARY, Summary(), Options(), recorded=Recorded(Labelling(1000, coverage)))
    assert ("LOW_LABEL_COVERAGE" in found.warnings) == low
