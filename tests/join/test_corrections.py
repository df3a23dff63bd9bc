"""A late label or a correction costs its own rows, and readers apply it to summaries that were made before it."""

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.monitor.join import index, rounds
from evalgauge_service.monitor.query.selection import Selection
from evalgauge_service.monitor.summaries.groupings import BySlice, ByVersion
from evalgauge_service.store import blobs, progress

from ..servers import eventually
from ..simulation import DAY, HOUR, MINUTE
from ..small_store import roll_up_early, small_pieces
from .test_streams import assert_same

IDS = np.arange(1_000)


@pytest.fixture
def client(simulation, monkeypatch):
    """Its model has many segments over 20 days, and its summaries are both stored and cached."""
    small_pieces(monkeypatch)
    roll_up_early(monkeypatch, 1_000)
    client = simulation.client
    client.register("m", eg.Regression())
    client.record(
        "m", ids=IDS, predictions=IDS, labels=IDS, times=simulation.now - IDS % 20 * DAY, slices={"zone": IDS % 3}
    )
    simulation.wait(MINUTE)
    simulation.maintain()
    assert simulation.count("rollups")
    assert client.query("m", by="zone").rows == 1_000
    return client


def rows_summarised(monkeypatch):
    counts = []
    for grouping in (ByVersion, BySlice):

        def counting(self, model, rows, of_rows=grouping.of_rows):
            counts.append(len(rows["time"]))
            return of_rows(self, model, rows)

        monkeypatch.setattr(grouping, "of_rows", counting)
    return counts


def stored_rows(simulation):
    with simulation.monitor.database.read() as cursor:
        return cursor.rows("SELECT sum(row_count) FROM segments WHERE kind = 'joined'")[0][0]


@pytest.mark.parametrize("is_cached", [True, False])
def test_a_correction_writes_and_summarises_only_its_own_rows(client, simulation, monkeypatch, is_cached):
    client.record("m", ids=IDS[:500], labels=IDS[:500] + IDS[:500] % 7)
    client.query("m", by="zone", end=simulation.now - 9 * DAY)
    simulation.wait(MINUTE)
    simulation.maintain()
    client.query("m", by="zone", end=simulation.now - 9 * DAY)
    counts, before = rows_summarised(monkeypatch), stored_rows(simulation)
    if not is_cached:
        simulation.forget_summaries()
    client.record("m", ids=[15, 16], labels=[18, 19])
    report = client.query("m", by="zone", end=simulation.now - 9 * DAY)
    assert (stored_rows(simulation) - before, report.rows) == (4, 550)
    assert sum(counts) <= (8 if is_cached else 8 + 2 * 4 * 50)  # A few days at the end have no roll-up.


def test_a_huge_error_that_is_corrected_leaves_no_trace(client, simulation):
    for label in (1e12, 13):
        client.record("m", ids=[12], labels=[label])
        client.query("m", by="zone")
        simulation.wait(MINUTE)
        simulation.maintain()
        simulation.gauges()
    labels = np.where(IDS == 12, 13, IDS)
    exact = client.evaluate(eg.Regression(), predictions=IDS, labels=labels, slices={"zone": IDS % 3})
    for _ in ("cached", "stored"):
        report = client.query("m", by="zone")
        assert_same(report, exact)
        assert_same(report.slices["zone"][0], exact.slices["zone"][0])
        simulation.forget_summaries()


def test_corrected_rows_are_purged_and_older_summaries_are_then_not_used(client, simulation):
    for error in (2, 6):
        client.record("m", ids=IDS[::2], labels=IDS[::2] + error)
        for _ in ("joined", "purged"):
            simulation.maintain()
            simulation.wait(MINUTE)
        assert (stored_rows(simulation), client.query("m")["mae"].value) == (1_000, pytest.approx(error / 2))


def test_a_round_that_is_cut_short_leaves_nothing_behind(client, simulation, monkeypatch):
    client.record("m", ids=IDS, labels=IDS + 3)

    def killed(*_):
        raise SystemExit

    with monkeypatch.context() as patched:
        patched.setattr(progress, "end_round", killed)
        with pytest.raises(SystemExit), simulation.monitor.snapshot("m", Selection()):
            pass
    assert simulation.count("staged_blobs")
    assert (client.query("m").rows, client.query("m")["mae"].value) == (1_000, pytest.approx(3))
    simulation.wait(HOUR)
    simulation.maintain()
    with simulation.monitor.database.read() as cursor:
        owners = " UNION ".join(f"SELECT id FROM {table}" for table in ("segments", "chunks", "rollups"))
        assert not cursor.rows(f"SELECT id FROM blobs WHERE id NOT IN ({owners})")
        assert cursor.rows("SELECT DISTINCT state FROM runs") == [("live",)]


@pytest.mark.parametrize("fault", ["in the join", "damaged"])
def test_a_record_that_fails_its_round_is_set_aside_and_tried_again_later(client, simulation, monkeypatch, fault):
    for row, label in ((1, 2), (2, 666), (3, 4), (4, 5)):
        client.record("m", ids=[row], labels=[label])
    run, read = rounds.Round.run, blobs.read

    def failing_run(self):
        assert 666 not in self._batch.entries["labels"]["content"]
        run(self)

    def failing_read(*given):
        return [
            blobs.verified(
                b"" if np.float64(666).tobytes() in bytes(it) and len(it) < 400 else blobs.with_checksum(bytes(it))
            )
            for it in read(*given)
        ]

    with monkeypatch.context() as patched:
        patched.setattr(
            *((rounds.Round, "run", failing_run) if fault == "in the join" else (blobs, "read", failing_read))
        )
        assert client.query("m")["mae"].value == pytest.approx(0.003)
        assert simulation.gauges(model="m")["set_aside_rows"] == 1
    simulation.wait(1)
    client.record("m", ids=[5], labels=[6])
    assert client.query("m")["mae"].value == pytest.approx(0.004)
    simulation.monitor.maintenance.start()
    eventually(lambda: not simulation.count("inbox"))
    assert client.query("m")["mae"].value == pytest.approx(0.668)
    assert not simulation.gauges(model="m").get("set_aside_rows")


@pytest.mark.parametrize("round_each", [False, True])
def test_a_correction_stands_although_its_replicas_clock_is_behind(simulation, round_each):
    client = simulation.client
    client.register("m", eg.Binary())
    client.record("m", ids=["a"], scores=[0.9])
    for label in (0, 1, 0, 1):
        simulation.wait(-0.25)
        client.record("m", ids=["a"], labels=[label])
        if round_each:
            assert client.query("m")["accuracy"].value == label
    assert client.query("m")["accuracy"].value == 1


def test_ids_are_found_when_their_filters_do_not_fit_in_memory(client, simulation):
    simulation.monitor._joiner.index.filters = index.MemoryCache(0)
    client.record("m", ids=IDS + 500, labels=IDS + 502)
    report = client.query("m")
    assert (report["mae"].value, report.labelling.unmatched_labels) == (pytest.approx(1), 500)
