import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit, softmax
from sklearn import metrics

import evalgauge as eg

STAGES = ("detect", "segment", "read")


def pipeline(spreads, rows=2000):
    """Each stage adds its own noise, and a perfect one adds none."""
    random = np.random.default_rng(0)
    truth = random.normal(size=rows)
    noise = random.normal(size=(4, rows)) * np.array([*spreads, 0.3])[:, None]
    return truth, {name: truth + noise[at:].sum(0) for at, name in enumerate(("as it is", *STAGES))}


@pytest.mark.parametrize("weak", range(3))
def test_a_planted_weak_stage_is_found(client, weak):
    truth, outputs = pipeline([1 if at == weak else 0.3 for at in range(3)])
    result = client.ceiling(eg.Regression(), labels=truth, predictions=outputs, metric="mse")
    assert result.weak_link == STAGES[weak]
    assert result.stages[STAGES[weak]].gain.low < 1 < result.stages[STAGES[weak]].gain.high
    assert f"weak link is '{STAGES[weak]}'" in str(result)
    decided = {name: own > 0 for name, own in outputs.items()}
    assert client.ceiling(eg.Binary(), labels=truth > 0, predictions=decided).weak_link == STAGES[weak]


def test_no_gain_is_no_weak_link(client):
    truth, outputs = pipeline([0, 0, 0])
    result = client.ceiling(eg.Regression(), labels=truth, predictions=outputs)
    assert result.weak_link is None
    assert result.verdict.startswith("No stage")


def test_both_stream(client, server):
    truth, outputs = pipeline([0.3, 1, 0.3], 100_000)
    with server.client() as remote:
        for call in (eg.Client.ceiling, eg.Client.blend):
            there, here = (call(each, eg.Regression(), labels=truth, predictions=outputs) for each in (remote, client))
            assert there.to_dict() == here.to_dict()


def forecasts(kind, random, rows=600):
    spreads = {"a": 1, "b": 1.5, "c": 2, "d": 30}
    if kind == "regression":
        labels = random.normal(size=rows)
        return eg.Regression(), labels, {n: labels + 0.3 + s * random.standard_t(4, rows) for n, s in spreads.items()}
    if kind == "binary":
        labels = random.random(rows) < 0.4
        return (
            eg.Binary(),
            labels,
            {n: expit(2 * labels - 1 + s * random.normal(size=rows)) for n, s in spreads.items()},
        )
    labels = random.integers(3, size=rows)
    scores = {n: softmax(2 * np.eye(3)[labels] + s * random.normal(size=(rows, 3)), 1) for n, s in spreads.items()}
    return eg.Multiclass(classes=range(3)), labels, scores


@pytest.mark.parametrize(
    ("kind", "metric", "loss"),
    [
        ("regression", "mse", metrics.mean_squared_error),
        ("regression", "mae", metrics.mean_absolute_error),
        ("binary", "log_loss", metrics.log_loss),
        ("binary", "brier", metrics.brier_score_loss),
        ("multiclass", "log_loss", metrics.log_loss),
        ("multiclass", "brier", metrics.brier_score_loss),
    ],
)
def test_the_weights_are_as_good_as_scipys(client, kind, metric, loss):
    random = np.random.default_rng(0)
    task, labels, outputs = forecasts(kind, random)
    weights = random.uniform(0.5, 2, len(labels))
    column = {"predictions" if kind == "regression" else "scores": outputs}
    result = client.blend(task, labels=labels, **column, weights=weights, metric=metric)

    def loss_at(shares):
        return loss(labels, np.average(list(outputs.values()), 0, shares), sample_weight=weights)

    best = optimize.minimize(loss_at, [0.25] * 4, bounds=[(1e-9, 1)] * 4, method="SLSQP", tol=1e-10)
    shares = list(result.weights.values())
    assert min(shares) >= 0
    assert sum(shares) == pytest.approx(1)
    assert loss_at(shares) <= best.fun * (1 + 1e-5)
    assert "the best single model, 'a'" in result.verdict
    assert result.comparison.leader == "blend"


@pytest.mark.parametrize("kind", ["smooth", "whole numbers", "a few heavy rows"])
def test_many_rows_blend_to_the_least_absolute_error(client, kind):
    random, rows = np.random.default_rng(0), 60_000
    errors = 0.3 + random.standard_t(4, (2, rows)) * [[1], [2]]
    a, b = errors.round() if kind == "whole numbers" else errors
    weights = np.where(np.arange(rows) < 20, 1e5 if kind == "a few heavy rows" else 1, random.uniform(0.5, 2, rows))
    result = client.blend(
        eg.Regression(), labels=[0] * rows, predictions={"a": a, "b": b}, weights=weights, metric="mae"
    )

    def loss_at(share):
        return np.average(np.abs(share * a + (1 - share) * b), weights=weights)

    best = optimize.minimize_scalar(loss_at, bounds=(0, 1), options={"xatol": 1e-10})
    assert loss_at(result.weights["a"]) <= best.fun * (1 + 1e-6)


def test_many_rows_blend_to_the_least_log_loss_though_a_sample_misses_the_row_that_decides(client):
    a, b = np.full(60_000, 0.9), np.full(60_000, 0.5)
    a[1] = 0
    result = client.blend(eg.Binary(), labels=[1] * len(a), scores={"a": a, "b": b})
    assert result.weights["b"] == pytest.approx(0.9 / 0.4 / len(a), rel=0.02)


def test_a_blend_is_judged_on_rows_that_did_not_choose_it(client):
    predictions = {"a": [1] * 8 + [9, 9], "b": [2] * 8 + [0, 0]}
    result = client.blend(eg.Regression(), labels=[0] * 10, predictions=predictions)
    assert result.weights["b"] > 0.9
    # Without the last two rows "a" looks best, and so the blend makes its mistake on them.
    assert result.comparison.reports["blend"]["max_error"].value == 9


@pytest.mark.parametrize("metric", ["mse", "mae"])
def test_copies_perfect_and_wild_forecasts_blend(client, metric):
    _, labels, outputs = forecasts("regression", np.random.default_rng(0))

    def weights(**predictions):
        return client.blend(eg.Regression(), labels=labels, predictions=predictions, metric=metric).weights

    plain = weights(a=outputs["a"], b=outputs["b"])
    crowded = weights(a=outputs["a"], copy=outputs["a"], b=outputs["b"], wild=outputs["d"] * 1e12)
    assert crowded["b"] == pytest.approx(plain["b"], abs=0.02)
    assert weights(a=outputs["a"], perfect=labels) == {"a": 0, "perfect": 1}


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        (eg.Binary(score_type="raw"), {"scores": {"a": [0] * 10, "b": [0] * 10}}, "probabilities"),
        (eg.Binary(), {"predictions": {"a": [0] * 10, "b": [0] * 10}}, "needs its scores"),
        (eg.Binary(), {"scores": {"a": [0] * 10, "blend": [0] * 10}}, "kept for the result"),
        (eg.Binary(), {"scores": {"a": [0] * 10, "b": [0] * 10}, "metric": "f1"}, "log_loss, brier"),
        (eg.Binary(), {"scores": {"a": [0] * 10, "b": [0] * 10}, "weights": [0] + [1] * 9}, "at least 10 rows"),
    ],
)
def test_what_cannot_be_blended_is_refused(client, task, arguments, message):
    with pytest.raises(eg.InvalidInput, match=message):
        client.blend(task, labels=[0, 1] * 5, **arguments)
