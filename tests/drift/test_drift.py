import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy, ks_2samp

from evalgauge_service.core.drift.measures import DRIFT_MEASURES
from evalgauge_service.core.recorded import VersionRows
from evalgauge_service.core.summary.summary import Summary, merge

from .support import (
    BINARY,
    MODELS,
    MULTICLASS,
    MULTILABEL,
    RANKING,
    REGRESSION,
    binary,
    compare,
    hard,
    multiclass,
    multilabel,
    ranking,
    recorded,
    regression,
    report,
    report_on,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def of_counts(window, reference):
    return {"psi": entropy(window, reference) + entropy(reference, window), "js": jensenshannon(window, reference, 2)}


def of_classes(*sides):
    return of_counts(*(np.bincount(side) for side in sides))


def of_values(window, reference):
    edges = np.quantile(reference, np.arange(1, 10) / 10, method="averaged_inverted_cdf")
    bins = (edges.searchsorted(side) for side in (window, reference))
    return of_classes(*bins) | {"ks": ks_2samp(window, reference).statistic}


def of_flags(window, reference):
    return of_classes(window, reference) | {"ks": abs(window.mean() - reference.mean())}


def largest(*views):
    return {name: max(view.get(name, 0) for view in views) for name in ("psi", "js", "ks")}


def assert_drift(drift, side, expected):
    assert {name: drift[f"{side}_{name}"].value for name in expected} == pytest.approx(expected, abs=1e-9)


def columns(name, *sides):
    return [side[name] for side in sides]


def test_binary(rng):
    sides = binary(rng, 3000, 1), binary(rng, 2000)
    drift = report(BINARY, *sides).drift
    assert list(drift) == list(DRIFT_MEASURES)
    assert_drift(drift, "prediction", of_values(*columns("scores", *sides)))
    assert_drift(drift, "label", of_flags(*columns("labels", *sides)))
    for estimate in drift.values():
        assert 0 < estimate.low < estimate.value < estimate.high
        assert estimate.error_bound == 0


def test_multiclass_shows_the_view_that_moved_most(rng):
    for window in multiclass(rng, 3000, shift=1), multiclass(rng, 3000, spread=1):
        sides = window, multiclass(rng, 2000)
        drift, scores = report(MULTICLASS, *sides).drift, columns("scores", *sides)
        views = of_classes(*(side.argmax(1) for side in scores)), of_values(*(side.max(1) for side in scores))
        assert_drift(drift, "prediction", largest(*views))
        assert_drift(drift, "label", of_classes(*columns("labels", *sides)))
        assert drift["label_ks"].reason == "classes have no order"


def test_hard_predictions_drift_by_class_shares(rng):
    sides = hard(rng, 3000, 1), hard(rng, 2000)
    assert_drift(report(MULTICLASS, *sides).drift, "prediction", of_classes(*columns("predictions", *sides)))

    window, reference = {"labels": rng.random(500) < 0.5, "predictions": rng.random(500) < 0.2}, binary(rng, 900)
    expected = of_flags(window["predictions"], reference["scores"] >= 0.5)
    assert_drift(report(BINARY, window, reference).drift, "prediction", expected)


def test_multilabel_shows_the_class_that_moved_most(rng):
    sides = multilabel(rng, 3000, 1), multilabel(rng, 2000)
    drift = report(MULTILABEL, *sides).drift
    assert_drift(drift, "prediction", of_values(*(side["scores"][:, 0] for side in sides)))
    assert_drift(drift, "label", of_flags(*(side["labels"][:, 0] for side in sides)))


def test_regression(rng):
    sides = regression(rng, 1000, 1), regression(rng, 2000)
    drift = report(REGRESSION, *sides).drift
    assert_drift(drift, "prediction", of_values(*columns("predictions", *sides)))
    assert_drift(drift, "label", of_values(*columns("labels", *sides)))


def test_ranking_reads_finite_scores_and_relevance(rng):
    sides = ranking(rng, 3000, 1), ranking(rng, 2000)
    drift, labels = report(RANKING, *sides).drift, columns("labels", *sides)
    assert_drift(drift, "prediction", of_values(*(side[np.isfinite(side)] for side in columns("scores", *sides))))
    assert_drift(drift, "label", of_classes(*labels) | {"ks": ks_2samp(*labels).statistic})


@pytest.mark.parametrize("model", [model for model in MODELS if model != "ranking"])
def test_a_weight_counts_as_repeated_rows(rng, model):
    task, make = MODELS[model]
    window, reference, weights = make(rng, 2000, 1), make(rng, 2000), rng.integers(0, 4, 2000)
    weighted = report(task, window | {"weights": weights}, reference).drift
    repeated = report(task, {name: column.repeat(weights, 0) for name, column in window.items()}, reference).drift
    for name in DRIFT_MEASURES:
        assert weighted[name].value == pytest.approx(repeated[name].value, nan_ok=True)


@pytest.mark.parametrize("model", MODELS)
def test_compressed_values_stay_close_and_within_their_bound(rng, model):
    task, make = MODELS[model]
    sides = make(rng, 30_000, 0.7), make(rng, 30_000)
    exact, compressed = report(task, *sides).drift, report(task, *sides, compressed=True).drift
    for name, estimate in exact.items():
        if not estimate.reason:
            assert abs(compressed[name].value - estimate.value) <= min(compressed[name].error_bound + 1e-9, 0.025)


@pytest.mark.parametrize(("usual", "other"), [(0.0, 1.0), (1.0, 0.0)])
def test_a_move_away_from_a_constant_is_seen_in_either_direction(usual, other):
    def constant(value):
        return {"labels": np.full(1000, value), "predictions": np.full(1000, value)}

    same, moved = (report(REGRESSION, constant(value), constant(usual)).drift for value in (usual, other))
    assert [estimate.value for estimate in same.values()] == [0] * 6
    assert (moved["prediction_js"].value, moved["prediction_ks"].value) == (1, 1)
    assert 10 < moved["prediction_psi"].value < math.inf


def test_versions_with_their_own_references_are_each_compared_with_their_own(rng):
    steady = compare(BINARY, recorded(BINARY, binary(rng, 9000, 3)), recorded(BINARY, binary(rng, 5000, 3)))
    moved = compare(BINARY, recorded(BINARY, binary(rng, 3000, 1)), recorded(BINARY, binary(rng, 5000)))
    apart = [report_on(BINARY, version).drift["prediction_psi"].value for version in (steady, moved)]
    assert apart[0] < 0.01
    assert report_on(BINARY, steady, moved).drift["prediction_psi"].value == pytest.approx(np.dot(apart, [0.75, 0.25]))


def test_versions_that_share_a_reference_are_one_sample(rng):
    whole = compare(BINARY, Summary(), recorded(BINARY, binary(rng, 5000)))
    parts = [recorded(BINARY, binary(rng, 20)) for _ in range(50)]

    def drift(summaries):
        versions = (whole._replace(labelled=part, outputs=BINARY.outputs_of(part)) for part in summaries)
        return [estimate[:5] for estimate in report_on(BINARY, *versions).drift.values()]

    np.testing.assert_allclose(drift(parts), drift([merge(parts)]))


def test_a_version_with_its_own_threshold_has_not_drifted(rng):
    rows = binary(rng, 1000)
    version = compare(BINARY, recorded(replace(BINARY, threshold=0.9), rows), recorded(BINARY, rows))
    assert report_on(BINARY, version).drift["prediction_psi"].value == 0


@pytest.mark.parametrize("model", MODELS)
def test_what_is_missing_gives_a_reason(rng, model):
    task, make = MODELS[model]
    full = compare(task, recorded(task, make(rng, 500)), recorded(task, make(rng, 500)))
    for version, reason in (
        (full._replace(labelled=Summary()), "there are no labels yet"),
        (full._replace(reference=replace(full.reference, labelled=Summary())), "the reference has no labels"),
    ):
        drift = report_on(task, version).drift
        assert drift["prediction_psi"].value == report_on(task, full).drift["prediction_psi"].value
        assert math.isnan(drift["label_psi"].value)
        assert drift["label_psi"].reason == reason
    empty = report_on(task, VersionRows(Summary(), Summary(), full.reference))
    assert empty.drift["prediction_js"].reason == "there are no predictions to compare"
    assert not empty.warnings
