import json
from collections import Counter

import numpy as np
import pytest
from numpy.polynomial import Polynomial

import evalgauge as eg


def cubic(random, rows):
    x = random.uniform(-2, 2, rows)
    return x, x**3 - x + 0.5 * random.normal(size=rows)


def fitted(degree, training, validation):
    model = Polynomial.fit(*training, degree)
    return [{"labels": y, "predictions": model(x)} for x, y in (training, validation)]


def sets(seed, rows=40):
    random = np.random.default_rng(seed)
    return cubic(random, rows), cubic(random, 300)


def test_on_a_cubic_degree_1_is_underfit_15_overfit_and_the_optimum_near_3(client):
    found = Counter()
    for seed in range(100):
        fits = {degree: fitted(degree, *sets(seed)) for degree in range(1, 16)}
        curve = client.diagnose(eg.Regression(), complexities=fits)
        assert 3 <= curve.optimum <= 5
        found["curve", curve.fits[0].fit, curve.fits[-1].fit] += 1
        for degree in (1, 3, 15):
            training, validation = fits[degree]
            found[degree, client.diagnose(eg.Regression(), training=training, validation=validation).fit] += 1
    # Now and then degree 15 is lucky with its 40 rows, and does as well as degree 3.
    assert found["curve", "underfit", "overfit"] >= 95, found
    assert min(found[1, "underfit"], found[3, "good"], found[15, "overfit"]) >= 90, found


def test_the_errors_are_those_of_evaluate(client):
    training, validation = fitted(15, *sets(0, 25))
    result = client.diagnose(eg.Regression(), training=training, validation=validation, metric="r2")
    seen, unseen = (client.evaluate(eg.Regression(), **each)["r2"].value for each in (training, validation))
    assert (result.bias_error.value, result.variance_error.value) == pytest.approx((1 - seen, seen - unseen))
    assert "Regularise more." in result.remedies
    assert (result.optimum, result.more_data_helps, result.warnings) == (None, None, [])


def test_the_order_of_complexities_does_not_matter(client):
    curve = client.diagnose(eg.Regression(), complexities={str(d): fitted(d, *sets(0)) for d in (15, 3, 1)})
    assert [(fit.step, fit.fit) for fit in curve.fits] == [("15", "overfit"), ("3", "good"), ("1", "underfit")]


@pytest.mark.parametrize(("degree", "sizes", "helps"), [(15, (20, 25, 30), True), (1, (500, 2000, 1000), False)])
def test_more_data_helps_only_where_there_is_variance(client, degree, sizes, helps):
    (x, y), validation = sets(0, 2000)
    fits = {size: fitted(degree, (x[:size], y[:size]), validation) for size in np.array(sizes)}
    curve = client.diagnose(eg.Regression(), sizes=fits)
    assert curve.more_data_helps is helps
    assert ("Train on more rows." in curve.remedies) is helps
    assert [fit["step"] for fit in json.loads(json.dumps(curve.to_dict()))["fits"]] == sorted(sizes)


def decided(rows, wrong, names=("cat", "dog")):
    labels = np.arange(rows) % 2
    return {"labels": np.take(names, labels), "predictions": np.take(names, labels ^ (np.arange(rows) < wrong * rows))}


@pytest.mark.parametrize(
    ("errors", "target", "fit"),
    [
        ((0.01, 0.11), None, "overfit"),
        ((0.15, 0.16), 0.99, "underfit"),
        ((0.15, 0.16), 0.86, "good"),
        ((0.15, 0.20), 0.99, "underfit"),
        ((0.15, 0.20), 0.86, "overfit"),
        ((0.47, 0.48), None, "underfit"),
        ((0, 0), None, "good"),
    ],
)
def test_a_classifier_is_judged_against_its_target(client, errors, target, fit):
    training, validation = decided(5000, errors[0]), decided(2000, errors[1])
    assert client.diagnose(eg.Multiclass(), training=training, validation=validation, target=target).fit == fit


@pytest.mark.parametrize(("features", "severity"), [(4, None), (12, "warning"), (40, "critical")])
def test_too_few_rows_for_the_features_are_warned_of(client, features, severity):
    training, validation = fitted(3, *sets(0))
    result = client.diagnose(eg.Regression(), training=training, validation=validation, features=features)
    assert {each.code: each.severity for each in result.warnings}.get("TOO_MANY_FEATURES") == severity


def test_large_sets_of_different_types_stream(client, server):
    training, validation = decided(400_000, 0.01, ("0", "1")), decided(100_000, 0.1, (0.0, 1.0))
    with server.client() as remote:
        result = remote.diagnose(eg.Binary(), training=training, validation=validation)
    assert (result.bias_error.value, result.validation_error.value) == pytest.approx((0.01, 0.1))
    assert result == client.diagnose(eg.Binary(), training=training, validation=validation)


GOOD = {"labels": [1, 2], "predictions": [1, 3]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give training="),
        ({"training": GOOD}, "validation: expected a dict"),
        ({"training": GOOD, "validation": GOOD | {"labels": [1]}}, "validation: columns must have the same number"),
        ({"training": GOOD, "validation": GOOD | {"labels": [1, None]}}, "the validation rows: labels.*row 1"),
        ({"training": GOOD, "validation": GOOD | {"weights": [1, 1]}}, "the same columns"),
        ({"training": GOOD, "validation": GOOD, "metric": "bias"}, "cannot rank"),
        ({"training": GOOD, "validation": GOOD | {"labels": [1, 1]}, "metric": "r2"}, "undefined on the validation"),
        ({"training": GOOD, "validation": GOOD, "features": -1}, "features"),
        ({"sizes": {"few": (GOOD, GOOD), 5: (GOOD, GOOD)}}, "not a number of training rows"),
        ({"complexities": {1: (GOOD, GOOD)}}, "at least 2 steps"),
        ({"complexities": dict.fromkeys(range(101), (GOOD, GOOD))}, "over the limit of 100"),
    ],
)
def test_bad_input_is_refused(client, arguments, message):
    with pytest.raises((eg.InvalidInput, eg.LimitExceeded), match=message):
        client.diagnose(eg.Regression(), **arguments)
