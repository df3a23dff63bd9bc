"""Gauges are what Query says on the completion clock, whatever has been remembered between refreshes."""

import numpy as np
import pytest

import evalgauge as eg
from tests.simulation import DAY, HOUR, MINUTE

from .support import TASKS, assert_gauges_equal_queries, decisions, gauges_in, metric_gauges, report_gauges, rows_of

VERSIONS = ["v1", "v2"]
STEPS = [7, 20, 41, MINUTE, 3 * MINUTE, 11 * MINUTE, 50 * MINUTE, 5 * HOUR, DAY]


def backfill(simulation, kind, random, version, count=40):
    """Rows in many minutes and hours, so that each window has a core, ended buckets and a filling one."""
    for span in (2 * HOUR, 7 * DAY):
        times = np.repeat(simulation.now - random.uniform(0, span, count), 10)
        simulation.client.record("m", version=version, times=times, **rows_of(kind, random, 10 * count))


@pytest.mark.parametrize("kind", TASKS)
def test_as_time_moves_and_compaction_runs(simulation, kind):
    random, client = np.random.default_rng(1), simulation.client
    client.register("m", TASKS[kind])
    client.set_reference("m", **rows_of(kind, random, 500))
    for version in VERSIONS:
        backfill(simulation, kind, random, version)
    for step, seconds in enumerate([*random.choice(STEPS[:6], 9), *STEPS[6:]]):
        simulation.wait(float(seconds))
        for _ in range(step % 3):
            client.record("m", version=VERSIONS[step % 2], **rows_of(kind, random, 20))
        if step % 4 == 1:
            late = simulation.now - random.uniform(0, 3 * HOUR)
            client.record("m", version="v1", times=late, **rows_of(kind, random, 10))
        if step % 2:
            simulation.maintain()
        assert_gauges_equal_queries(simulation, "m", VERSIONS, tolerance=1e-3)


def test_minute_by_minute_with_equal_batches(simulation):
    """Each minute that enters a window is as large as the one that leaves it."""
    simulation.client.register("m", eg.Binary())
    for minute in range(140):
        simulation.client.record("m", version="v1", **decisions(minute % 7, 10 - minute % 7))
        simulation.wait(MINUTE)
        if minute % 10 == 0:
            simulation.maintain()
        gauges = simulation.gauges(version="v1", window="1h")
        in_window = range(max(minute - 59, 0), minute + 1)
        assert gauges["rows"] == 10 * len(in_window)
        assert gauges["recall"] == pytest.approx(np.mean([it % 7 / 10 for it in in_window]))
    assert_gauges_equal_queries(simulation, "m", ["v1"])


def test_full_sketches_stay_close(simulation):
    random = np.random.default_rng(2)
    simulation.client.register("m", eg.Binary())
    for _ in range(40):
        simulation.client.record("m", version="v1", **rows_of("binary", random, 30_000))
        simulation.wait(2 * MINUTE)
        simulation.gauges()
    assert_gauges_equal_queries(simulation, "m", ["v1"], tolerance=1e-4)


@pytest.mark.parametrize("rows", [2_000, 100_000])
def test_auc_with_rare_positives_is_as_close_as_a_query(simulation, rows):
    random = np.random.default_rng(8)
    labels = (np.arange(rows) % 500 == 0).astype(int)
    batch = {"labels": labels, "scores": 1e-4 * np.exp(random.normal(labels))}
    simulation.client.register("m", eg.Binary())
    simulation.client.record("m", **batch)
    exact = simulation.client.evaluate(eg.Binary(), **batch)["roc_auc"].value
    for _ in range(2):
        assert simulation.gauges(window="1h")["roc_auc"] == pytest.approx(exact, abs=2e-5)
        simulation.wait(2 * MINUTE)


def test_late_labels_and_corrections(simulation):
    random, client = np.random.default_rng(3), simulation.client
    client.register("m", eg.Binary())
    for step in range(30):
        for version in VERSIONS:
            client.record("m", version=version, ids=np.arange(20) + 20 * step, scores=random.random(20))
        simulation.wait(2 * MINUTE)
        for _ in range(2):
            # The second round corrects the first within the second, and changes no count.
            ids = np.arange(15) + 20 * (step // 2 if step % 3 == 0 else step)
            client.record("m", ids=ids, labels=random.integers(0, 2, 15), times=simulation.now - 80)
            simulation.gauges()
        if step % 10 == 9:
            assert_gauges_equal_queries(simulation, "m", VERSIONS, windows=["7d"])
            for window in ("5m", "1h"):
                report = client.query("m", version="v1", window=window, clock="completion")
                gauges = simulation.gauges(version="v1", window=window)
                assert (gauges["rows"], gauges["brier"]) == (report.rows, pytest.approx(report["brier"].value))
            simulation.maintain()


def test_a_default_label_comes_of_age(simulation):
    random, client = np.random.default_rng(4), simulation.client
    client.register("m", eg.Binary(), default_label=0, default_after="10m")
    for step in range(24):
        client.record("m", version="v1", ids=np.arange(10) + 10 * step, scores=random.random(10))
        client.record("m", ids=[10 * step], labels=[1])
        simulation.wait(100)
        if step % 4 == 0:
            simulation.maintain()
        assert_gauges_equal_queries(simulation, "m", ["v1"])
    assert simulation.gauges(version="v1", window="1h")["defaulted_rows"] == 9 * 18


@pytest.mark.parametrize("days", [2, 30])
def test_windows_behind_a_long_delay_keep_their_lengths(simulation, days):
    client = simulation.client
    client.register("m", eg.Binary(), default_label=0, default_after=days * DAY, label_wait=days * DAY)
    simulation.wait(15 * HOUR + 40 * MINUTE)
    ages = np.arange(2 * 24 * 60)
    rows = {"ids": ages, "scores": ages % 10 / 10, "slices": {"zone": ages % 2}}
    client.record("m", version="v1", times=simulation.now - 1 - ages * MINUTE, **rows)
    client.record("m", version="v1", ids=["bad"], scores=[7], times=simulation.now - 9 * HOUR, on_invalid="skip")
    simulation.wait(days * DAY)
    for hours_on, expected in ((0, [6, 61, 24 * 60 + 41]), (2, [0, 0, 22 * 60 + 41])):
        simulation.wait(hours_on * HOUR)
        simulation.maintain()
        assert [simulation.gauges(version="v1", window=it)["rows"] for it in ("5m", "1h", "24h")] == expected
        assert simulation.gauges(value="0", window="24h")["slice_rows"] == (expected[2] + 1) // 2
        assert_gauges_equal_queries(simulation, "m", ["v1"])
        report = client.query("m", window="5m")
        assert (report.end - report.start).total_seconds() == 330


def test_skipped_rows_in_an_ended_minute(simulation):
    client, past = simulation.client, simulation.now - 2 * MINUTE
    client.register("m", eg.Binary())
    for skipped in (1, 2, 3):
        client.record("m", version="v1", labels=[1], scores=[np.nan], times=past, on_invalid="skip")
        assert simulation.gauges(version="v1", window="5m")["skipped_rows"] == skipped


def test_a_clock_that_steps_back(simulation):
    simulation.client.register("m", eg.Binary())
    backfill(simulation, "binary", np.random.default_rng(5), "v1")
    for seconds in (0, 3 * HOUR, -3 * HOUR, -10 * MINUTE):
        simulation.wait(seconds)
        simulation.maintain()
        assert_gauges_equal_queries(simulation, "m", ["v1"])


def test_a_name_that_returns_is_a_new_model(simulation):
    for right in (9, 2):
        simulation.client.register("m", eg.Binary())
        simulation.client.record("m", times=simulation.now - 2 * MINUTE, **decisions(right, 10 - right))
        assert simulation.gauges(window="1h")["recall"] == right / 10
        simulation.client.delete_model("m")
    assert simulation.gauges() == {}


@pytest.mark.parametrize("kind", TASKS)
def test_slices(simulation, kind):
    random, client = np.random.default_rng(6), simulation.client
    client.register("m", TASKS[kind])
    for step in range(20):
        country = np.repeat(["DE", "FR"], 10)
        client.record("m", version=VERSIONS[step % 2], slices={"country": country}, **rows_of(kind, random, 20))
        simulation.wait(100 * MINUTE if step < 18 else MINUTE)
        if step % 6 == 1:
            simulation.maintain()
            samples = simulation.samples()
            for window in ("1h", "24h", "7d"):
                report = client.query("m", window=window, slice={"country": "FR"}, clock="completion")
                found = gauges_in(samples, model="m", window=window, column="country", value="FR")
                assert found == report_gauges(report, "slice_", 0)


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
def test_classes(simulation, kind):
    simulation.client.register("m", TASKS[kind])
    simulation.client.record("m", version="v1", **rows_of(kind, np.random.default_rng(7), 300))
    for name, of_class in simulation.client.query("m").classes.items():
        counts = {
            ("class_rows", ""): of_class.support,
            ("class_predicted_rows", ""): of_class.outcomes.tp + of_class.outcomes.fp,
        }
        found = gauges_in(simulation.samples(), model="m", version="v1", window="1h", **{"class": name})
        assert found == counts | metric_gauges(of_class.metrics, "class_", intervals=False)
