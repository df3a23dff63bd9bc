import numpy as np
import pytest

import evalgauge as eg
from benchmarks import alerts
from evalgauge.v1 import service_pb2
from evalgauge_service.api.messages.models import registration_from
from evalgauge_service.core import errors
from tests.simulation import HOUR, MINUTE

from .support import TASKS, decisions, rows_of


def breached(simulation, task, objective, **rows):
    simulation.client.register("m", task, objectives=[objective])
    simulation.client.record("m", **rows)
    return simulation.gauges(window="5m").get("objective_breached")


def test_they_are_kept_until_replaced(client):
    task = TASKS["multiclass"]
    wanted = ("recall >= 0.8", "log_loss <= 0.5", "recall[fox] >= 0.75", "accuracy@2 >= 0.9")
    assert client.register("m", task, objectives=wanted).objectives == wanted
    assert client.register("m", task).objectives == wanted
    assert client.register("m", task, version="v2", objectives=" f1>=.5 ").objectives == ("f1 >= 0.5",)
    assert client.register("m", task, objectives=[]).objectives == ()


@pytest.mark.parametrize(
    ("kind", "objectives", "cause"),
    [
        ("binary", ["rmse <= 3"], "no metric of this binary task; it has .*recall"),
        ("binary", ["recall >= 80"], "above 0 and below 1"),
        ("binary", ["recall >= nan"], "above 0 and below 1"),
        ("binary", ["recall > 0.8"], "such as"),
        ("binary", ["recall >= high"], "such as"),
        ("binary", [0.8], "such as"),
        ("binary", ["recall >= 0.8", "recall >= 0.9"], "repeats"),
        ("regression", ["max_error <= 3"], "has no interval"),
        ("regression", ["rmse <= inf"], "above 0"),
        ("regression", ["rmse[a] <= 3"], "no metric of a class"),
        ("ranking", ["ndcg@3 >= 0.5"], "ndcg@2, ndcg@5"),
        ("multiclass", ["recall[cow] >= 0.5"], "no class of the model"),
    ],
)
def test_bad_ones_are_refused(client, kind, objectives, cause):
    with pytest.raises(eg.InvalidInput, match=cause):
        client.register("m", TASKS[kind], objectives=objectives)
    assert not client.list_models()


def test_too_many_are_refused(client):
    with pytest.raises(eg.LimitExceeded, match="limit of 20"):
        client.register("m", eg.Binary(), objectives=["recall >= 0.5"] * 21)


def test_one_with_no_target_is_refused():
    request = service_pb2.RegisterRequest(task={"regression": {}}, objectives={"objectives": [{"metric": "rmse"}]})
    with pytest.raises(errors.InvalidInput, match="has no target"):
        registration_from(request)


@pytest.mark.parametrize("kind", TASKS)
def test_every_metric_with_an_interval_can_be_breached_on_either_side(simulation, kind):
    client, rows = simulation.client, rows_of(kind, np.random.default_rng(0), 40_000)
    client.register("m", TASKS[kind])
    client.record("m", **rows)
    for name, metric in client.query("m").metrics.items():
        if name == "max_error":
            continue
        # Sixteen standard errors off, or as far as there is room for.
        reach = 4 * (metric.high - metric.low) + 3 * metric.error_bound
        above = min(metric.value + reach, np.inf if kind == "regression" else 0.9999)
        below = metric.value - reach if name == "bias" else max(metric.value - reach, 1e-4)
        for low, high, verdict in ((below, above, 0), (above, below, 1)):
            sides = {f"{name} >= {low:.9f}": low, f"{name} <= {high:.9f}": high}
            sides = [side for side, target in sides.items() if target not in (1e-4, 0.9999)]
            client.register("m", TASKS[kind], objectives=sides)
            found = [it.value for it in simulation.samples(window="5m") if it.name == "evalgauge_objective_breached"]
            assert found == [verdict] * len(sides), sides


def test_gauges_per_version_and_for_all(simulation):
    client = simulation.client
    client.register("m", eg.Binary(), objectives=["recall >= 0.8"])
    assert simulation.gauges(objective="recall >= 0.8", metric="recall") == {"model_objective_target": 0.8}
    client.record("m", version="good", **decisions(9_000, 1_000))
    client.record("m", version="bad", **decisions(600, 400))
    assert simulation.gauges(version="bad", metric="recall") == {"objective_target": 0.8, "objective_breached": 1}
    assert simulation.gauges(version="good", metric="recall")["objective_breached"] == 0
    assert simulation.gauges(window="5m")["model_objective_breached"] == 0
    client.record("m", version="bad", **decisions(6_000, 4_000))
    assert simulation.gauges(window="5m")["model_objective_breached"] == 1
    simulation.wait(10 * MINUTE)
    assert simulation.gauges(window="5m", metric="recall") == {}
    assert simulation.gauges(version="bad", window="1h")["objective_breached"] == 1


@pytest.mark.parametrize(
    ("right", "wrong", "verdict"), [(0, 1, 0), (0, 2, 0), (0, 3, 1), (95, 5, 0), (88, 12, 1), (98_900, 1_100, 0)]
)
def test_a_few_misses_prove_nothing(simulation, right, wrong, verdict):
    assert breached(simulation, eg.Binary(), "recall >= 0.99", **decisions(right, wrong)) == verdict


@pytest.mark.parametrize(
    ("task", "objective", "rows"),
    [
        (eg.Regression(), "rmse <= 3", {"labels": [0, 0, 0], "predictions": [4, 4, 4]}),
        (eg.Regression(), "median_absolute_error <= 1", {"labels": [0] * 400, "predictions": [1] * 170 + [2] * 230}),
        (
            eg.Binary(),
            "roc_auc >= 0.9",
            {"labels": [1, 1] + [0] * 5_000, "scores": [0.5, 0.501, *np.linspace(0, 1, 5_000)]},
        ),
        (
            eg.Binary(),
            "recall >= 0.9",
            {"labels": [1] * 100, "predictions": [0] + [1] * 99, "weights": [1e4] + [1] * 99},
        ),
        (eg.Ranking(), "mrr >= 0.8", {"labels": [0, 1] * 3, "scores": [2, 1] * 3, "groups": [1, 1, 2, 2, 3, 3]}),
    ],
)
def test_few_rows_that_happen_to_agree_prove_nothing(simulation, task, objective, rows):
    assert breached(simulation, task, objective, **rows) == 0


def test_one_class(simulation):
    rows = {"labels": ["cat"] * 5_000 + ["fox"] * 100, "predictions": ["cat"] * 5_060 + ["fox"] * 40}
    assert breached(simulation, TASKS["multiclass"], "recall[fox] >= 0.8", **rows) == 1
    assert breached(simulation, TASKS["multiclass"], "recall[cat] >= 0.8", **rows) == 0
    assert breached(simulation, TASKS["multiclass"], "recall[dog] >= 0.8", **rows) is None


def test_a_sketch_gets_the_benefit_of_its_error_bound(simulation):
    random, client = np.random.default_rng(1), simulation.client
    client.register("m", eg.Binary())
    for _ in range(4):
        client.record("m", **rows_of("binary", random, 1_000_000))
    auc = client.query("m")["roc_auc"]
    for gap, verdict in ((5.5 * auc.std_error, 0), (0.01, 1)):
        client.register("m", eg.Binary(), objectives=[f"roc_auc >= {auc.value + gap}"])
        assert simulation.gauges(window="1h")["objective_breached"] == verdict


@pytest.mark.parametrize("name", alerts.SCENARIOS)
def test_a_model_at_its_objective_raises_a_false_alert_on_at_most_1_day_in_100(name):
    assert alerts.false_alert_days(alerts.SCENARIOS[name], 1, 200) <= 2
    assert alerts.false_alert_days(alerts.SCENARIOS[name], 30, 100) <= 1


def test_a_fall_is_caught_within_an_hour():
    minutes = alerts.minutes_to_catch(20)
    assert 0 < minutes.min() <= minutes.max() < 60


def test_a_fall_reaches_the_gauges_within_an_hour(simulation):
    random, client, verdicts = np.random.default_rng(2), simulation.client, []
    client.register("m", eg.Binary(), objectives=["accuracy >= 0.9"])
    for accuracy in np.repeat([0.9, 0.85], HOUR // MINUTE):
        right = int(random.binomial(100, accuracy))
        client.record("m", **decisions(right, 100 - right))
        simulation.wait(MINUTE)
        verdicts.append(max(it.value for it in simulation.samples() if it.name == "evalgauge_objective_breached"))
    assert 60 <= verdicts.index(1) < 100
