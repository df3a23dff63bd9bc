"""Compaction and roll-ups change how rows are stored, and never what a query counts."""

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.core.report.report import Options
from evalgauge_service.monitor.query import queries
from evalgauge_service.monitor.query.selection import Selection
from evalgauge_service.monitor.summaries import contents, merger
from evalgauge_service.store import blobs

from ..simulation import DAY, HOUR, MINUTE
from ..small_store import roll_up_early, small_pieces, summarise_early


class Ledger:
    """Sends rows to a regression "m", and checks answers against its own copy of them."""

    def __init__(self, simulation):
        self.simulation, self.client = simulation, simulation.client
        self.random = np.random.default_rng(11)
        self.rows = np.zeros(0, [("time", float), ("error", float), ("version", "U2"), ("c", "U1")])
        self.client.register("m", eg.Regression())

    def send(self, ages, version="v1"):
        new = np.zeros(len(ages), self.rows.dtype)
        new["time"], new["version"] = self.simulation.now - np.asarray(ages), version
        new["error"], new["c"] = self.random.exponential(size=len(new)), self.random.choice(["a", "b"], len(new))
        columns = {"labels": np.zeros(len(new)), "predictions": new["error"], "times": new["time"]}
        self.client.record("m", version=version, slices={"c": new["c"]}, **columns)
        self.rows = np.concatenate([self.rows, new])

    def check(self, version=None, c=None, start=None, end=None):
        report = self.client.query("m", version=version, slice=c and {"c": c}, start=start, end=end)
        rows, first, last = self.rows, report.start.timestamp(), report.end.timestamp()
        rows = rows[(rows["time"] >= (first if start else 0)) & (rows["time"] < (last if end else np.inf))]
        for field, value in (("version", version), ("c", c)):
            rows = rows[rows[field] == value] if value else rows
        assert first <= (start or first)
        assert last >= (end or last)
        assert report.rows == len(rows)
        assert report["mae"].value == (pytest.approx(rows["error"].mean()) if len(rows) else None)


@pytest.fixture
def ledger(simulation):
    return Ledger(simulation)


@pytest.mark.parametrize("as_chunks", [False, True])
def test_any_range_counts_its_rows_whenever_maintenance_runs(simulation, ledger, monkeypatch, as_chunks):
    small_pieces(monkeypatch)
    roll_up_early(monkeypatch, 2**19 if as_chunks else 200)
    if as_chunks:
        summarise_early(monkeypatch)
    random, spans = ledger.random, [MINUTE, HOUR, DAY, 9 * DAY, 45 * DAY]
    for _ in range(24):
        ledger.send(random.uniform(0, random.choice(spans), 25), random.choice(["v1", "v2"]))
        simulation.wait(random.uniform(0, random.choice(spans[:-1])))
        if random.random() < 0.6:
            simulation.maintain()
        ledger.check()
        for _ in range(3):
            start, end = simulation.now - np.sort(random.uniform(0, random.choice(spans), 2))[::-1]
            ledger.check(random.choice([None, "v1"]), random.choice([None, "a"]), start, end)
    assert simulation.count("rollups")


def test_a_busy_minute_is_kept_to_a_few_segments_and_ends_as_one(simulation):
    simulation.client.register("m", eg.Regression())
    for _ in range(40):
        simulation.client.record("m", labels=[0], predictions=[1])
        simulation.maintain()
        assert simulation.count("segments") <= 8
    simulation.wait(2 * MINUTE)
    simulation.maintain()
    assert (simulation.count("segments"), simulation.client.query("m").rows) == (1, 40)


def test_roll_ups_are_read_and_late_rows_still_count(simulation, ledger, monkeypatch):
    summarise_early(monkeypatch)
    read, pieces = blobs.read, []
    monkeypatch.setattr(blobs, "read", lambda *args: pieces.append(len(args[-1])) or read(*args))

    def pieces_in_a_query():
        ledger.check(c="a")
        ledger.check(start=simulation.now - 70 * DAY, end=simulation.now - 45 * DAY)
        pieces.clear()
        simulation.forget_summaries()
        ledger.check()
        return sum(pieces)

    simulation.now = 320 * 64 * DAY
    ledger.send(np.arange(40, 128) * DAY)
    assert pieces_in_a_query() == 88
    simulation.wait(MINUTE)
    simulation.maintain()
    assert pieces_in_a_query() == 2
    for _ in range(3):
        ledger.send([60 * DAY, 61 * DAY, 100 * DAY])
        assert pieces_in_a_query() <= 2 + 3 * 3
        simulation.wait(DAY)
        simulation.maintain()
    simulation.wait(DAY)
    simulation.maintain()
    assert (pieces_in_a_query(), simulation.count("rollups")) == (2, 4)


def test_more_chunks_than_are_merged_at_once(ledger, monkeypatch):
    summarise_early(monkeypatch)
    monkeypatch.setattr(contents, "_MOST_AT_ONCE", 2)
    monkeypatch.setattr(merger, "_MERGED_AT_ONCE", 1)
    ledger.send(np.arange(10, 71) * DAY)
    ledger.check()


def test_a_query_keeps_its_snapshot_while_its_segments_are_compacted_away(simulation, ledger):
    for _ in range(20):
        ledger.send([0, 0])
    simulation.wait(4 * HOUR)
    with simulation.monitor.snapshot("m") as snapshot:
        before = simulation.count("segments")
        simulation.maintain()
        assert simulation.count("segments") <= 3 < before
        ledger.send([4 * HOUR])
        assert queries.query(snapshot, Selection(), Options()).rows == 40
    ledger.check()
