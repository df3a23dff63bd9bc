"""Buckets, windows, history, retention and the memory of batch ids."""

import pytest

import evalgauge as eg
from evalgauge_service.monitor import Monitor
from evalgauge_service.store import StoreError

from ..simulation import DAY, HOUR, MIDNIGHT, MINUTE, Simulation
from ..small_store import summarise_early

NOON = MIDNIGHT + 12 * HOUR


@pytest.fixture
def at_noon(simulation):
    """30 seconds past, with a regression "m"."""
    simulation.now = NOON + 30
    simulation.client.register("m", eg.Regression())
    return simulation


def send(simulation, *times, error=1, **options):
    """A row at each time; by default, one now."""
    rows = max(len(times), 1)
    return simulation.client.record("m", labels=[0] * rows, predictions=[error] * rows, times=times or None, **options)


def covered(report):
    return report.start.timestamp(), report.end.timestamp()


@pytest.mark.parametrize("backfilled", [False, True])
@pytest.mark.parametrize(
    ("age", "width"),
    [(0, MINUTE), (2 * HOUR, MINUTE), (3 * HOUR, HOUR), (8 * DAY, HOUR), (9 * DAY, DAY), (400 * DAY, DAY)],
)
def test_a_range_rounds_outwards_to_buckets_that_widen_with_age(at_noon, age, width, backfilled):
    start = NOON // width * width
    times = (start - 0.5, start, start + width - 0.5, start + width)
    if not backfilled:
        for time in times:
            at_noon.now = time
            send(at_noon)
    at_noon.now = NOON + 30 + age
    if backfilled:
        send(at_noon, *times)
    for _ in ("before maintenance", "after"):
        for asked in ((NOON + 10, NOON + 20), (start, start + width)):
            report = at_noon.client.query("m", start=asked[0], end=asked[1])
            assert (report.rows, covered(report)) == (2, (start, start + width))
        at_noon.maintain()


def test_open_ranges_state_what_they_cover(at_noon):
    send(at_noon, NOON - 20 * DAY, NOON - 5 * MINUTE, NOON - 5 * MINUTE - 1, NOON + 5 * MINUTE)
    whole, window = at_noon.client.query("m"), at_noon.client.query("m", window="5m")
    assert (whole.rows, covered(whole)) == (4, (MIDNIGHT - 20 * DAY, NOON + 6 * MINUTE))
    assert (window.rows, covered(window)) == (2, (NOON - 5 * MINUTE, NOON + 6 * MINUTE))


@pytest.mark.parametrize("as_chunks", [False, True])
def test_slices_have_the_same_rows_as_their_report(at_noon, monkeypatch, as_chunks):
    if as_chunks:
        summarise_early(monkeypatch)
    at_noon.wait(20 * MINUTE)
    send(at_noon, *(at_noon.now - minutes * MINUTE for minutes in (1, 4, 7, 70)), slices={"c": list("abaa")})
    for _ in ("before maintenance", "after"):
        report = at_noon.client.query("m", window="5m", by="c")
        assert (report.rows, {value: it.rows for value, it in report.slices["c"].items()}) == (2, {"a": 1, "b": 1})
        assert covered(report.slices["c"]["a"]) == covered(report) == (NOON + 15 * MINUTE, NOON + 21 * MINUTE)
        steps = at_noon.client.history("m", step="1m", window="10m", slice={"c": "a"})
        assert [step.rows for step in steps] == [1, 0, 0, 0, 0, 0, 1]
        at_noon.maintain()


def test_times_before_1970_are_kept_and_times_in_the_future_refused(at_noon):
    send(at_noon, -DAY - 1)
    at_noon.maintain()
    report = at_noon.client.query("m", end=0)
    assert (report.rows, covered(report)) == (1, (-2 * DAY, 0))
    for time in (at_noon.now + 11 * MINUTE, NOON * 1_000):
        with pytest.raises(eg.InvalidInput, match=r"times: .* in the future"):
            send(at_noon, time)


def test_a_clock_that_steps_back_loses_no_row(at_noon, monkeypatch):
    summarise_early(monkeypatch)
    send(at_noon, NOON - 30 * MINUTE)
    at_noon.wait(4 * HOUR)
    at_noon.maintain()
    at_noon.wait(-4 * HOUR)
    send(at_noon, NOON - 50 * MINUTE)
    at_noon.maintain()
    report = at_noon.client.query("m", window="5m")
    assert (report.rows, covered(report)[0]) == (2, NOON - HOUR)


def test_a_huge_error_leaves_the_window_without_a_trace(at_noon):
    send(at_noon, error=1e10)
    for _ in range(3):
        at_noon.wait(2 * MINUTE)
        assert at_noon.gauges(window="1h")["mse"] > 1e19
        send(at_noon)
    assert at_noon.gauges(window="5m")["mse"] == at_noon.client.query("m", window="5m")["mse"].value == 1


def test_quality_gauges_go_as_their_windows_empty(at_noon):
    send(at_noon)
    windows = ["5m", "1h", "24h", "7d"]
    for pause in (0, 6 * MINUTE, HOUR, DAY, 6 * DAY):
        at_noon.wait(pause)
        at_noon.maintain()
        samples = at_noon.samples(model="m")
        for family in ("evalgauge_rmse", "evalgauge_model_rmse"):
            assert {sample.labels["window"] for sample in samples if sample.name == family} == {*windows}
        rows = {sample.labels["window"]: sample.value for sample in samples if sample.name == "evalgauge_model_rows"}
        assert rows == {window: window in windows for window in ("5m", "1h", "24h", "7d")}
        windows = windows[1:]
    assert at_noon.gauges(model="m")["model_last_batch_timestamp_seconds"] == NOON + 30


def test_a_backfill_never_reaches_todays_gauges(at_noon):
    send(at_noon, NOON - 300 * DAY)
    assert at_noon.gauges(window="7d")["model_rows"] == 0


def test_history_has_a_report_per_step_with_the_empty_ones(at_noon):
    send(at_noon, NOON - 5 * HOUR, NOON - 5 * HOUR + 1, error=2)
    send(at_noon, NOON - 30 * MINUTE, error=3)
    reports = at_noon.client.history("m", step="2h")
    assert [(report.rows, report["mae"].value) for report in reports] == [(2, 2), (0, None), (1, 3)]
    assert list(map(covered, reports)) == [(NOON - hours * HOUR, NOON - (hours - 2) * HOUR) for hours in (6, 4, 2)]
    assert [report.rows for report in at_noon.client.history("m", step="1m", window="1h")] == [1]
    assert at_noon.client.history("m", step="1m", window="5m") == []


@pytest.mark.parametrize(
    ("age", "step", "unit"),
    [(0, 0, "minutes"), (0, 90, "minutes"), (5 * HOUR, "30m", "hours"), (20 * DAY, "36h", "days")],
)
def test_history_refuses_a_step_finer_than_what_is_stored(at_noon, age, step, unit):
    send(at_noon, NOON - age, NOON)
    with pytest.raises(eg.InvalidInput, match=f"whole number of {unit}"):
        at_noon.client.history("m", step=step)


def test_history_refuses_too_many_steps(at_noon):
    send(at_noon, NOON - 6_000 * DAY, NOON)
    with pytest.raises(eg.LimitExceeded, match="6,001 steps"):
        at_noon.client.history("m", step="1d")


def test_batch_ids_are_remembered_for_seven_days_and_a_backfills_for_good(at_noon):
    def send_both():
        at_noon.maintain()
        send(at_noon, batch_id="live")
        send(at_noon, NOON - 2 * HOUR, error=3, batch_id="backfill")
        return at_noon.client.query("m").rows

    assert send_both() == 2
    at_noon.wait(7 * DAY)
    assert send_both() == 2
    at_noon.wait(1_000 * DAY)
    at_noon.maintain()
    assert at_noon.count("batches") == 1
    assert send_both() == 3


@pytest.mark.parametrize("as_chunks", [False, True])
def test_retention_deletes_whole_buckets_and_then_their_batch_ids(database, monkeypatch, as_chunks):
    if as_chunks:
        summarise_early(monkeypatch)
    with Simulation(database, retention=40 * DAY) as simulation:
        simulation.now = NOON
        simulation.client.register("m", eg.Regression())
        send(simulation, *range(NOON - 34 * DAY, NOON + 1, DAY), batch_id="backfill", slices={"c": ["a"] * 35})
        for pause, left in ((0, 35), (6, 35), (1, 34), (13, 21), (20, 1), (1, 0)):
            simulation.wait(pause * DAY)
            simulation.maintain()
            assert simulation.client.query("m").rows == simulation.client.query("m", slice={"c": "a"}).rows == left
            assert simulation.count("batches") == 1
        simulation.wait(8 * DAY)
        simulation.maintain()
        assert [simulation.count(table) for table in ("segments", "chunks", "blobs", "batches")] == [0] * 4


def test_a_retention_that_would_delete_rows_before_their_default_label_counts_is_refused(database):
    with Simulation(database, retention=14 * DAY) as simulation:
        client = simulation.client
        client.register("m", eg.Binary(), default_label=0, default_after="13d")
        for name in ("m", "new"):
            with pytest.raises(eg.InvalidInput, match=r"30 days old .* deletes them at 14 days"):
                client.register(name, eg.Binary(), default_label=0, default_after="30d")
        with pytest.raises(StoreError, match="model 'm' count once they are 13 days old"):
            Monitor(database, retention=7 * DAY)
