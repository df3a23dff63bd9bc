"""Maintenance jobs take turns, so any of them can meet what another has just changed."""

import tracemalloc

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.monitor.buckets import EVER
from evalgauge_service.monitor.maintenance import chunk_merging, purging, retention, rollups, segment_merging
from evalgauge_service.monitor.maintenance.job import Job
from evalgauge_service.monitor.summaries import sizes

from ..simulation import DAY, HOUR, MIDNIGHT, MINUTE
from ..small_store import roll_up_early, summarise_early

pytestmark = pytest.mark.embedded


def job_of(simulation):
    monitor = simulation.monitor
    return Job(monitor.database, monitor._catalog, monitor.describe("m")[0], monitor.clock)


def send(client, rows, minute):
    client.record("m", scores=[0.1] * rows, labels=[0] * rows, times=MIDNIGHT - HOUR + minute * MINUTE)


@pytest.mark.parametrize("earlier", [120, 0])
def test_a_purge_leaves_alone_the_rows_that_record_has_just_written(simulation, earlier):
    client, then = simulation.client, simulation.now - 600
    client.register("m", eg.Binary())
    for ids, score, times in ((list("abcd"), 0.1, [then, then, then + 300, then + 300]), (list("ab"), 0.9, then)):
        client.record("m", ids=ids, scores=[score] * len(ids), times=times)
        client.query("m")
    simulation.wait(20)
    client.record("m", scores=[0.5] * 2, times=[then - earlier, then])
    for _ in ("before", "after"):
        assert client.query("m", start=then + 200).labelling.predictions == 2
        list(purging.purge(job_of(simulation)))


def test_a_minute_is_sealed_while_a_cached_summary_has_only_its_first_rows(simulation, monkeypatch):
    summarise_early(monkeypatch)
    client = simulation.client
    client.register("m", eg.Binary(), default_label=0, default_after=60, label_wait=60)
    client.record("m", ids=["a", "b"], scores=[0.1, 0.2], times=[simulation.now - 20, simulation.now])
    simulation.wait(50)
    assert client.query("m").rows == 1
    simulation.wait(120)
    simulation.maintain()
    assert client.query("m").rows == 2


def test_minutes_become_an_hour_while_they_are_being_rolled_up(simulation, monkeypatch):
    summarise_early(monkeypatch)
    roll_up_early(monkeypatch)
    client = simulation.client
    client.register("m", eg.Binary())
    for minute in (21, 22, 23):
        send(client, 10, minute)
    simulation.now = MIDNIGHT + 2 * HOUR - 30
    list(chunk_merging.number_chunks(job_of(simulation)))
    with monkeypatch.context() as patched:
        patched.setattr(sizes, "bytes_worth_summarising", lambda *_: np.inf)
        send(client, 1, 22)
        list(segment_merging.number_segments(job_of(simulation), thorough=True))
    rolling_up = rollups.roll_up(job_of(simulation), -EVER)
    for _ in ("the", "three", "minutes"):
        next(rolling_up)
    simulation.wait(MINUTE)
    list(chunk_merging.merge_chunks(job_of(simulation), simulation.now))
    list(rolling_up)
    for _ in range(3):
        assert client.query("m").rows == 31
        simulation.wait(HOUR)
        simulation.maintain()
        simulation.forget_summaries()


def test_the_clock_steps_back_while_minutes_become_an_hour(simulation, monkeypatch):
    summarise_early(monkeypatch)
    simulation.client.register("m", eg.Binary())
    for minute in (5, 50):
        send(simulation.client, 10, minute)
    simulation.maintain()
    simulation.now = MIDNIGHT + 2 * HOUR - 4
    list(chunk_merging.merge_chunks(job_of(simulation), simulation.now + 5))
    report = simulation.client.query("m", start=MIDNIGHT - 30 * MINUTE)
    assert (report.rows, report.start.timestamp()) == (20, MIDNIGHT - HOUR)


@pytest.mark.parametrize("kept", [HOUR, 2.5 * HOUR, 8.5 * DAY])
def test_what_retention_has_hidden_stays_hidden(kept):
    edges = [retention.kept_from(kept, MIDNIGHT + minute * MINUTE) for minute in range(3_000)]
    assert min(np.diff(edges)) >= 0


@pytest.mark.parametrize("with_ids", [False, True])
def test_one_wide_row_does_not_widen_the_others(simulation, with_ids):
    client, rows = simulation.client, np.arange(4_000)
    client.register("m", eg.Multiclass(classes=range(1_000)))
    narrow = {"predictions": rows % 999, "labels": rows % 997, "times": simulation.now - rows * HOUR}
    client.record("m", version="a", ids=rows if with_ids else None, **narrow)
    client.record("m", version="b", ids=["b"] if with_ids else None, scores=np.full((1, 1_000), 0.001), labels=[1])
    simulation.maintain()
    tracemalloc.start()
    assert client.query("m").rows == 4_001
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    segments = [segment for of_kind in job_of(simulation).segments().values() for segment in of_kind]
    assert (sum(segment.size for segment in segments) < 2**19, peak < 2**24) == (True, True)
