"""A metric that a later release adds never reports on only some of the rows."""

import numpy as np
import pytest
from sklearn.metrics import mean_squared_log_error

import evalgauge as eg
from evalgauge_service.core.metrics import means, ranking, registry
from evalgauge_service.core.metrics.context import NOT_COVERED
from evalgauge_service.core.metrics.probabilities import NO_PROBABILITIES, probability_mean
from evalgauge_service.core.summary import summary
from evalgauge_service.core.warnings import registry as warnings

from ..simulation import DAY
from ..small_store import summarise_early

NEGATIVE = "a label or a prediction is -1 or less"


@pytest.fixture(autouse=True)
def as_summaries(monkeypatch):
    """Rows that are still rows give any metric, so these tests have theirs summarised at once."""
    summarise_early(monkeypatch)


@pytest.fixture(autouse=True)
def scratch_registry(monkeypatch):
    """What a test declares is gone after it."""
    monkeypatch.setattr(registry, "METRICS", list(registry.METRICS))
    monkeypatch.setattr(means, "_STORED_MEANS", dict(means._STORED_MEANS))
    monkeypatch.setattr(ranking, "_WHOLE_LIST", dict(ranking._WHOLE_LIST))
    monkeypatch.setattr(summary, "_KEYS", dict(summary._KEYS))
    yield
    registry._declared_for.cache_clear()


def add_msle():
    @means.row_mean("msle", registry.REGRESSION, "", "lower", registry.NOT_NEGATIVE, undefined=NEGATIVE)
    def msle(errors):
        return (np.log1p(errors.predictions) - np.log1p(errors.labels)) ** 2


def prices(rows, seed):
    rng = np.random.default_rng(seed)
    labels = rng.lognormal(3, 1, rows)
    return {"labels": labels, "predictions": labels * rng.lognormal(0, 0.8, rows)}


def test_it_is_undefined_wherever_older_rows_are_among_the_rest(simulation):
    client, new = simulation.client, prices(300, seed=1)
    client.register("m", eg.Regression())
    client.record("m", **prices(50_000, seed=0), slices={"shop": np.arange(50_000) % 2}, times=simulation.now - 2 * DAY)
    add_msle()
    assert client.query("m")["msle"].reason == NOT_COVERED

    client.record("m", **new, slices={"shop": np.arange(300) % 3})
    report = client.query("m", by="shop")
    assert (report["msle"].value, report["msle"].reason) == (None, NOT_COVERED)
    assert [report.slices["shop"][shop]["msle"].reason for shop in "01"] == [NOT_COVERED] * 2
    assert report["mae"].value > 0

    only_new = report.slices["shop"]["2"]["msle"].value
    assert only_new == pytest.approx(mean_squared_log_error(new["labels"][2::3], new["predictions"][2::3]))
    assert client.query("m", window="1h")["msle"].value == pytest.approx(mean_squared_log_error(*new.values()))


def test_it_stays_undefined_once_old_and_new_rows_are_compacted_together(simulation):
    client, then = simulation.client, simulation.now - 20 * DAY
    client.register("m", eg.Regression())
    client.record("m", **prices(5_000, seed=0), times=then)
    add_msle()
    for seed in range(1, 4):
        client.record("m", **prices(5_000, seed), times=then)
    simulation.wait(2 * DAY)
    simulation.maintain()
    assert simulation.count("chunks") == 1
    assert client.query("m")["msle"].reason == NOT_COVERED


def test_one_declaration_gives_a_value_an_interval_and_a_paired_test(client):
    add_msle()
    rows = prices(2_000, seed=0)
    metric = client.evaluate(eg.Regression(), **rows)["msle"]
    assert metric.low < metric.value < metric.high
    assert metric.value == pytest.approx(mean_squared_log_error(*rows.values()))
    assert client.evaluate(eg.Regression(), labels=[1, 2], predictions=[-3, 2])["msle"].reason == NEGATIVE

    predictions = {"far": rows["predictions"], "near": np.sqrt(rows["predictions"] * rows["labels"])}
    comparison = client.compare(eg.Regression(), labels=rows["labels"], predictions=predictions, metric="msle")
    assert comparison.winner == "near"
    assert [each.test for each in comparison.differences if each.metric == "msle"] == ["paired t"]


def test_older_rows_that_could_not_have_had_it_do_not_count_against_it(simulation):
    client, long_ago = simulation.client, simulation.now - DAY
    for model in ("unscored", "scored"):
        client.register(model, eg.Binary())
    client.record("unscored", labels=[0, 1], predictions=[0, 1], times=long_ago)
    client.record("scored", labels=[0, 1], scores=[0.1, 0.7], times=long_ago)
    probability_mean("mean_probability", registry.BINARY, "")(lambda rows: rows.probabilities)
    assert client.query("unscored")["mean_probability"].reason == NO_PROBABILITIES

    for model in ("unscored", "scored"):
        client.record(model, labels=[0, 1], scores=[0.2, 0.6])
    assert client.query("unscored")["mean_probability"].value == pytest.approx(0.4)
    assert client.query("scored")["mean_probability"].reason == NOT_COVERED


def test_a_ranking_metric_is_undefined_on_older_groups(simulation):
    client, rows = simulation.client, {"labels": [0, 1, 1, 0], "scores": [2, 1, 2, 1], "groups": [0, 0, 1, 1]}
    client.register("m", eg.Ranking())
    client.record("m", **rows, times=simulation.now - DAY)
    ranking._whole_list("first_is_relevant", "", lambda groups: groups.hits(1))
    client.record("m", **rows)
    assert client.query("m")["first_is_relevant"].reason == NOT_COVERED
    assert client.query("m", window="1h")["first_is_relevant"].value == 0.5


def test_its_name_cannot_change_what_another_tasks_entry_covers():
    with pytest.raises(ValueError, match="another key is named 'recall'"):
        means.row_mean("recall", registry.REGRESSION, "")


def test_candidates_that_leave_out_different_rows_are_tested_as_unpaired(client):
    @means.row_mean(
        "log_ratio", registry.REGRESSION, "", "lower", registry.NOT_NEGATIVE, left_out=summary.counter("not_positive")
    )
    def log_ratio(errors):
        return np.abs(np.log(errors.predictions / errors.labels))

    labels, predictions = prices(200, seed=0).values()
    gappy = np.where(np.arange(200) % 10, predictions, -1)
    for other, test in ((gappy * 2, "paired t"), (predictions * 2, "unpaired")):
        comparison = client.compare(eg.Regression(), labels=labels, predictions={"a": gappy, "b": other})
        assert [each.test for each in comparison.differences if each.metric == "log_ratio"] == [test]


def test_a_warning_that_reads_it_is_silent_on_older_rows(simulation, monkeypatch):
    client = simulation.client
    client.register("m", eg.Regression())
    client.record("m", **prices(500, seed=0), times=simulation.now - DAY)
    add_msle()
    monkeypatch.setattr(warnings, "CHECKS", dict(warnings.CHECKS))

    @warnings.warning("HAS_MSLE", registry.REGRESSION)
    def has_msle(context):
        context.require(summary.Key("msle"))
        yield 0, warnings.Finding("info", "", {})

    client.record("m", **prices(500, seed=1))
    assert "HAS_MSLE" not in [each.code for each in client.query("m").warnings]
    assert "HAS_MSLE" in [each.code for each in client.query("m", window="1h").warnings]
