"""Each model's gauges are refreshed on their own, at a pace that follows their cost."""

import gc
import time
import weakref
from contextlib import contextmanager

import pytest
from prometheus_client import CollectorRegistry
from structlog.testing import capture_logs

import evalgauge as eg
from evalgauge_service.core import cancellation
from evalgauge_service.exporter import schedule
from evalgauge_service.exporter.exposition import exposition
from evalgauge_service.exporter.gauges import Gauges
from evalgauge_service.exporter.model_lines import ModelLines
from evalgauge_service.monitor.windows.window_reports import RefreshState
from tests.servers import eventually
from tests.simulation import WINDOWS

from .support import decisions

pytestmark = pytest.mark.embedded


@contextmanager
def refreshing(simulation, names, before_refresh):
    """Yields the gauges, and a function that gives a model's age."""
    for name in names:
        simulation.client.register(name, eg.Binary())
    windows, registry = simulation.monitor.windows, CollectorRegistry()
    simulation.monitor.windows = lambda name, *rest: before_refresh(name) or windows(name, *rest)
    gauges = Gauges(simulation.monitor, WINDOWS, 10_000, registry)
    gauges.start()
    try:
        yield gauges, lambda name: registry.get_sample_value("evalgauge_model_gauges_age_seconds", {"model": name})
    finally:
        gauges.stop()


@pytest.fixture
def hurried(monkeypatch):
    for name in ("_SLOW_SECONDS", "_SHORTEST_PERIOD", "_HEAD_START"):
        monkeypatch.setattr(schedule, name, getattr(schedule, name) / 5)


def test_endless_refreshes_leave_workers_for_other_models_and_end_at_a_stop(simulation, hurried):
    def hang(name):
        while name != "quick":
            cancellation.check()
            time.sleep(0.01)

    with refreshing(simulation, [*(f"endless-{index}" for index in range(5)), "quick"], hang) as (gauges, age):
        eventually(lambda: b'model="quick"' in gauges.text())
        simulation.client.record("quick", **decisions(9, 1))
        eventually(lambda: b'evalgauge_model_rows{model="quick",window="1h"} 10.0' in gauges.text())
        assert b"endless" not in gauges.text()
        assert age("quick") < age("endless-0")


def test_a_model_that_fails_is_withheld_alone_and_its_age_rises(simulation, hurried):
    failures = []

    def fail(name):
        if name == "broken":
            failures.append(name)
            raise ValueError

    with capture_logs() as logs, refreshing(simulation, ["broken", "sound"], fail) as (gauges, age):
        eventually(lambda: len(failures) > 2 and age("sound") < age("broken") / 2)
        assert (b"sound" in gauges.text(), b"broken" in gauges.text()) == (True, False)
    assert [(log["event"], log["model"]) for log in logs] == [("gauges failed", "broken")]


@pytest.mark.parametrize(
    ("models", "cost", "period"), [(5, 0.01, 2), (200, 0.006, 4), (200, 0.02, 7.5), (1, 0.9, 3), (1, 20, 22)]
)
def test_the_period_follows_the_cost(models, cost, period):
    now, starts = 0.0, []
    turns = schedule.Schedule(lambda: False, lambda: now)
    turns.set_models(map(str, range(models)))
    while len(starts) < 4:
        turn = turns.start_next()
        starts += [now] if turn and turn.name == str(models - 1) else []
        now += cost if turn else 0.01
        if turn:
            turns.finish(turn, cost)
    assert starts[-1] - starts[-2] == pytest.approx(period, abs=0.1)


@pytest.mark.parametrize(("is_cpu_busy", "at_once"), [(True, 1), (False, 2)])
def test_late_models_are_refreshed_together_only_while_the_cpu_is_free(is_cpu_busy, at_once):
    now = 0.0
    turns = schedule.Schedule(lambda: is_cpu_busy, lambda: now)
    turns.set_models("abcd")
    now = 5.0
    assert len(list(iter(turns.start_next, None))) == at_once


def test_lines_are_kept_while_their_reports_are_and_keep_no_report_alive(simulation):
    def read():
        return simulation.monitor.windows("m", WINDOWS, RefreshState(), most_slices=100)

    simulation.client.register("m", eg.Binary())
    for version in ("idle", "busy"):
        simulation.client.record("m", version=version, **decisions(9, 1))
    old = read()
    before = ModelLines(old, 10_000)
    simulation.client.record("m", version="busy", **decisions(1, 9))
    new = read()
    new.versions["idle"] = old.versions["idle"]
    after = ModelLines(new, 10_000, before)
    assert exposition(after.lines) == exposition(ModelLines(new, 10_000).lines)
    kept = exposition(lines for lines in after.lines if any(lines is earlier for earlier in before.lines))
    assert (b'version="idle"' in kept, b'version="busy"' in kept) == (True, False)
    report = weakref.ref(old.versions["busy"]["1h"])
    del old
    gc.collect()
    assert report() is None
