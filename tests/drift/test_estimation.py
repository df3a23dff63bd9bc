import gc
import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

from evalgauge_service.core.estimation import quality
from evalgauge_service.core.estimation.expected import Calibrations
from evalgauge_service.core.estimation.isotonic import Calibration
from evalgauge_service.core.summary.sketch import Sketch
from evalgauge_service.core.summary.summary import Summary, merge

from .support import (
    BINARY,
    MODELS,
    MULTICLASS,
    as_reference,
    binary,
    compare,
    hard,
    multiclass,
    recorded,
    report,
    report_on,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def isotonic(scores, labels, weights=None):
    return IsotonicRegression(out_of_bounds="clip").fit(scores, labels, weights).predict


@pytest.mark.parametrize("decimals", [1, 2, 12])
@pytest.mark.parametrize("rows", [10, 3000])
def test_calibration_is_scikit_learns(rng, rows, decimals):
    labels, scores = binary(rng, rows).values()
    scores, weights = scores.round(decimals), rng.uniform(0.1, 3, rows)
    calibration = Calibration.fit(*(Sketch.of(scores[side], weights[side]) for side in (labels, ~labels)))
    grid = np.concatenate([np.linspace(-1, 2, 1000), scores])
    np.testing.assert_allclose(calibration.chance(grid), isotonic(scores, labels, weights)(grid), atol=1e-9)


def test_binary_is_scikit_learns_on_rows_split_by_their_chances(rng):
    window, reference = binary(rng, 2000, 1), binary(rng, 3000)
    calibrated = isotonic(reference["scores"], reference["labels"])

    def implied(metric, scores, outputs):
        chances = calibrated(scores)
        split = np.concatenate([1 - chances, chances])
        return metric(np.repeat([0, 1], len(scores)), np.tile(outputs, 2), sample_weight=split)

    estimated = report(BINARY, window, reference, labelled=False).estimated
    assert list(estimated) == list(quality.ESTIMATED_METRICS)
    for name, metric in {
        "accuracy": metrics.accuracy_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "precision": metrics.precision_score,
        "recall": metrics.recall_score,
        "f1": metrics.f1_score,
        "mcc": metrics.matthews_corrcoef,
        "kappa": metrics.cohen_kappa_score,
    }.items():
        assert estimated[name].value == pytest.approx(implied(metric, window["scores"], window["scores"] >= 0.5))
    for name, metric in {
        "roc_auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
    }.items():
        labels, scores = reference.values()
        optimism = max(implied(metric, scores, scores) - metric(labels, scores), 0)
        assert estimated[name].value == pytest.approx(implied(metric, window["scores"], window["scores"]) - optimism)


@pytest.mark.parametrize("change", [{"shift": 1}, {"spread": 1}])
@pytest.mark.parametrize("model", ["binary", "multiclass"])
def test_the_estimate_follows_a_change_in_the_inputs(rng, model, change):
    task, make = MODELS[model]
    found = report(task, make(rng, 100_000, **change), make(rng, 100_000), compressed=True)
    for name, estimate in found.estimated.items():
        assert estimate.value == pytest.approx(found.metrics[name].value, abs=0.025), name


@pytest.mark.parametrize(("rows", "reference_rows"), [(300, 10_000), (10_000, 500)])
@pytest.mark.parametrize("model", ["binary", "multiclass"])
def test_intervals_allow_for_noise_on_either_side(rng, model, rows, reference_rows):
    task, make = MODELS[model]
    reports = [report(task, make(rng, rows), make(rng, reference_rows)) for _ in range(40)]
    for name in ("accuracy", "f1", "roc_auc"):
        values, _, lows, highs = np.array([found.estimated[name][:4] for found in reports]).T
        measured = np.array([found.metrics[name].value for found in reports])
        assert np.mean((lows <= measured) & (measured <= highs)) >= 0.85
        assert np.mean(highs - lows) < 10 * np.std(values - measured)


def test_scores_that_the_reference_seldom_had_widen_the_interval(rng):
    reference = binary(rng, 2000, spread=1)
    near, far = (report(BINARY, binary(rng, 50_000, shift, 1), reference).estimated["accuracy"] for shift in (0, 3))
    assert far.std_error > 1.3 * near.std_error


def test_versions_keep_their_own_thresholds_and_references(rng):
    def version(threshold, power):
        task = replace(BINARY, threshold=threshold)
        sides = (binary(rng, 50_000) for _ in range(2))
        return compare(task, *(recorded(task, side | {"scores": side["scores"] ** power}) for side in sides))

    found = report_on(BINARY, version(0.2, 1), version(0.8, 3))
    for name, estimate in found.estimated.items():
        assert estimate.value == pytest.approx(found.metrics[name].value, abs=0.01), name


@pytest.mark.parametrize("model", ["binary", "multiclass"])
def test_versions_that_share_a_reference_are_estimated_as_one_sample(rng, model):
    task, make = MODELS[model]
    reference = as_reference(task, recorded(task, make(rng, 1000)))
    parts = [recorded(task, make(rng, 3000)) for _ in range(10)]
    apart = report_on(task, *(compare(task, part, reference) for part in parts)).estimated
    for name, whole in report_on(task, compare(task, merge(parts), reference)).estimated.items():
        assert apart[name][:4] == pytest.approx(whole[:4], abs=1e-4), name


def test_logits_give_the_estimates_of_their_probabilities(rng):
    sides = multiclass(rng, 3000, 1), multiclass(rng, 3000)
    logits = (side | {"scores": np.log(side["scores"]) + 7} for side in sides)
    from_logits = report(replace(MULTICLASS, score_type="logit"), *logits).estimated
    for name, estimate in report(MULTICLASS, *sides).estimated.items():
        assert from_logits[name].value == pytest.approx(estimate.value, abs=1e-3)


def test_a_class_that_the_reference_never_predicted(rng):
    found = report(MULTICLASS, multiclass(rng, 2000), multiclass(rng, 2000, shift=-20))
    assert all(0 <= estimate.low <= estimate.value <= estimate.high <= 1 for estimate in found.estimated.values())


def test_what_cannot_be_estimated_gives_a_reason(rng):
    def reason(task, window, reference, name="f1"):
        estimate = report_on(task, compare(task, window, reference)).estimated[name]
        assert math.isnan(estimate.value) == bool(estimate.reason)
        return estimate.reason

    rows = multiclass(rng, 500)
    scored, unscored = recorded(MULTICLASS, rows), recorded(MULTICLASS, hard(rng, 500))
    one_class = recorded(MULTICLASS, rows | {"labels": np.zeros(500)})
    wider = recorded(replace(MULTICLASS, classes=tuple("01234")), multiclass(rng, 500, classes=5))
    assert reason(MULTICLASS, scored, {}) == "the reference has no labels"
    assert reason(MULTICLASS, scored, unscored) == "the reference has no scores"
    assert reason(MULTICLASS, unscored, scored) == "it needs a score for every class"
    assert reason(MULTICLASS, Summary(), scored) == "there are no predictions"
    assert "same class" in reason(MULTICLASS, scored, one_class)
    assert "no scores for the class" in reason(MULTICLASS, wider, scored)

    rows = binary(rng, 2000)
    followed = recorded(BINARY, rows | {"predictions": rows["scores"] > 0.8})
    overruled = recorded(BINARY, rows | {"predictions": rng.random(2000) < 0.3})
    assert not reason(BINARY, followed, followed)
    assert reason(BINARY, overruled, overruled) == "the predictions do not follow the scores"
    assert not reason(BINARY, overruled, overruled, "roc_auc")


@pytest.mark.parametrize("model", ["multilabel", "regression", "ranking"])
def test_other_tasks_have_no_estimate(rng, model):
    task, make = MODELS[model]
    assert report(task, make(rng, 100), make(rng, 100)).estimated == {}


def test_a_reference_is_calibrated_once_and_forgotten_with_it(rng, monkeypatch):
    fits, fit = [], Calibrations.fit
    monkeypatch.setattr(Calibrations, "fit", lambda reference: fits.append(1) or fit(reference))
    gc.collect()
    kept = len(quality._learned)
    reference = as_reference(BINARY, recorded(BINARY, binary(rng, 500)))
    for _ in range(3):
        report_on(BINARY, compare(BINARY, recorded(BINARY, binary(rng, 100)), reference))
    assert len(fits) == 1
    del reference
    gc.collect()
    assert len(quality._learned) == kept
