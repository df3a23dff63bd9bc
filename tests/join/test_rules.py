"""Which row stands when several are sent for one id, and for how long ids are kept."""

import numpy as np
import pytest

import evalgauge as eg

from ..simulation import DAY, HOUR, MINUTE


@pytest.fixture(params=["in one round", "a round each"])
def send(simulation, request):
    def record(model="m", **columns):
        simulation.client.record(model, **columns)
        simulation.wait(1)
        if request.param == "a round each":
            simulation.client.query(model)

    return record


@pytest.fixture
def client(simulation):
    simulation.client.register("m", eg.Binary())
    return simulation.client


def outcomes(report):
    return report.confusion.tp, report.confusion.fp, report.confusion.fn, report.confusion.tn


def backlog(report):
    it = report.labelling
    return it.waiting_predictions, it.unmatched_labels, it.expired_predictions, it.expired_labels


def test_a_later_label_replaces_an_earlier_one_in_counts_and_curves(client, send):
    send(ids=["a", "b", "c"], scores=[0.9, 0.6, 0.1])
    send(ids=["a", "b", "c"], labels=[0, 1, 0])
    send(ids=["a"], labels=[1])
    report = client.query("m")
    assert outcomes(report) == (2, 0, 0, 1)
    assert report["roc_auc"].value == 1


def test_the_latest_time_wins_whatever_the_order_of_arrival(client, send, simulation):
    now = simulation.now
    send(ids=["a"], scores=[0.9], times=now - 100)
    for label, age in [(1, 30), (1, 10), (0, 20)]:
        send(ids=["a"], labels=[label], times=now - age)
    assert outcomes(client.query("m")) == (1, 0, 0, 0)


def test_of_two_labels_in_one_batch_the_second_wins(client, send):
    send(ids=[7, 7], labels=[0, 1])
    send(ids=[7], scores=[0.9])
    assert outcomes(client.query("m")) == (1, 0, 0, 0)


def test_a_resent_row_does_not_move_in_time(client, send, simulation):
    for _ in range(2):
        send(ids=["a"], scores=[0.9])
        send(ids=["a"], labels=[1])
        simulation.wait(30 * MINUTE)
    simulation.wait(-30 * MINUTE)
    for clock in ("prediction", "completion"):
        assert client.query("m", clock=clock).rows == 1
        assert client.query("m", clock=clock, window="5m").rows == 0


@pytest.mark.parametrize("complete_first", [True, False])
def test_a_complete_row_beats_a_prediction_weight_included(client, send, complete_first):
    sends = [{"weights": [100], "scores": [0.9]}, {"labels": [1], "scores": [0.9]}]
    for columns in sends[:: -1 if complete_first else 1]:
        send(ids=["a"], **columns)
    report = client.query("m")
    assert (report.weight, outcomes(report), report.labelling.predictions) == (1, (1, 0, 0, 0), 1)


def test_a_complete_row_of_weight_zero_takes_the_row_away(client, send):
    send(ids=["a", "b"], labels=[1, 0], scores=[0.9, 0.9])
    send(ids=["a"], labels=[1], scores=[0.9], weights=[0])
    assert outcomes(client.query("m")) == (0, 1, 0, 0)


def test_a_number_is_the_same_id_as_its_text(client, send):
    send(ids=[123, 2**63 - 1, 2**63 - 2], scores=[0.9, 0.9, 0.1])
    send(ids=["123", str(2**63 - 1), "0123"], labels=[1, 1, 1])
    send(ids=np.array([123.0]), labels=[0])
    report = client.query("m")
    assert (outcomes(report), backlog(report)) == ((1, 1, 0, 0), (1, 1, 0, 0))


def test_one_label_scores_every_version_even_one_that_predicts_later(client, send):
    send(version="live", ids=["a"], scores=[0.9])
    send(ids=["a"], labels=[1])
    send(version="shadow", ids=["a"], scores=[0.1])
    assert outcomes(client.query("m", version="live")) == (1, 0, 0, 0)
    assert outcomes(client.query("m", version="shadow")) == (0, 0, 1, 0)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"labels": [1]}, "only labels"),
        ({"ids": ["a"]}, "neither scores nor predictions"),
        ({"ids": ["a", None], "labels": [1, 1]}, r"ids: a value is missing or empty \(row 1"),
        ({"ids": [""], "labels": [1]}, "missing or empty"),
        ({"ids": ["x" * 257], "labels": [1]}, "longer than 256"),
        ({"ids": [0.5], "labels": [1]}, "not a whole number"),
        ({"ids": np.array([2.0**24], np.float32), "labels": [1]}, "holds exactly"),
        ({"ids": ["a"], "labels": [1], "weights": [2]}, "weights: not used here"),
        ({"ids": ["a"], "labels": [1], "slices": {"zone": ["n"]}}, "with the predictions"),
        ({"ids": ["a"], "labels": [2]}, "the classes are"),
    ],
)
def test_a_bad_half_is_refused(client, columns, cause):
    with pytest.raises(eg.InvalidInput, match=cause):
        client.record("m", **columns)
    assert backlog(client.query("m")) == (0, 0, 0, 0)


def test_skipped_halves_are_counted_and_the_rest_are_joined(client, send):
    send(ids=["a", None, "c"], scores=[0.9, 0.9, 7], on_invalid="skip")
    send(ids=["a", "c", "d"], labels=[1, 1, 5], on_invalid="skip")
    send(ids=[None], labels=[1], on_invalid="skip")
    report = client.query("m", version="default")
    assert (outcomes(report), backlog(report), report.labelling.skipped_rows) == ((1, 0, 0, 0), (0, 1, 0, 0), 4)


def test_rows_expire_after_label_wait_and_are_counted(client, send, simulation):
    client.register("m", eg.Binary(), label_wait="1d")
    send(ids=["joined", "waits"], scores=[0.9, 0.9])
    send(ids=["stray"], labels=[1])
    simulation.wait(23 * HOUR)
    send(ids=["joined"], labels=[1])
    assert backlog(client.query("m")) == (1, 1, 0, 0)

    simulation.wait(2 * HOUR)
    assert backlog(client.query("m")) == (0, 0, 1, 1)
    send(ids=["waits", "joined"], labels=[1, 0])
    simulation.maintain()
    report = client.query("m")
    assert (outcomes(report), backlog(report)) == ((1, 0, 0, 0), (0, 2, 1, 1))


def test_a_label_that_came_in_time_counts_even_if_it_is_joined_late(client, simulation):
    client.register("m", eg.Binary(), label_wait="1h")
    client.record("m", ids=["a", "b"], scores=[0.9, 0.9])
    simulation.wait(50 * MINUTE)
    client.record("m", ids=["a"], labels=[1])
    simulation.wait(50 * MINUTE)
    client.record("m", ids=["b"], labels=[1])
    simulation.maintain()
    assert (client.query("m").rows, backlog(client.query("m"))) == (1, (0, 1, 1, 0))


def test_a_backfill_older_than_label_wait_is_still_joined(client, send, simulation):
    send(ids=["a"], scores=[0.9], times=simulation.now - 400 * DAY)
    simulation.maintain()
    send(ids=["a"], labels=[1], times=simulation.now - 390 * DAY)
    assert client.query("m").rows == 1
    assert simulation.gauges(window="7d")["model_rows"] == 0


def test_labels_a_week_late_reach_the_gauges_now_and_history_on_the_days_of_the_predictions(client, simulation):
    first_day, accuracies = simulation.now, [0.9, 0.8, 0.7, 0.6]
    for day in range(11):
        if day < 4:
            client.record("m", ids=np.arange(100) + 100 * day, scores=np.full(100, 0.9))
        if day >= 7:
            client.record("m", ids=np.arange(100) + 100 * (day - 7), labels=np.arange(100) < 100 * accuracies[day - 7])
        simulation.maintain()
        gauges = simulation.gauges(version="default", window="1h")
        assert gauges.get("accuracy") == (pytest.approx(accuracies[day - 7]) if day >= 7 else None)
        assert simulation.gauges(version="default")["waiting_predictions"] == 100 * (min(day + 1, 4) - max(day - 6, 0))
        if day >= 7:
            assert gauges["label_delay_median_seconds"] == 7 * DAY
        simulation.wait(HOUR)
        if day >= 7:
            assert simulation.gauges(version="default", window="24h")["label_coverage_ratio"] == 1
        simulation.wait(23 * HOUR)

    history = client.history("m", step="1d")
    assert [report["accuracy"].value for report in history] == pytest.approx(accuracies)
    assert history[0].start.timestamp() == first_day // DAY * DAY


def test_coverage_is_the_share_of_predictions_with_a_label(client, simulation):
    client.record("m", ids=np.arange(1_000), scores=np.full(1_000, 0.9))
    simulation.wait(10 * MINUTE)
    client.record("m", ids=np.arange(300), labels=np.ones(300))
    report = client.query("m")
    assert report.labelling.coverage == 0.3
    assert "LOW_LABEL_COVERAGE" in [warning.code for warning in report.warnings]
    assert simulation.gauges(version="default", window="5m")["label_coverage_ratio"] == 0.3


def test_a_short_window_has_the_coverage_of_the_whole_hour_whose_labels_were_due(client, simulation):
    simulation.wait(HOUR - simulation.now % HOUR + 10 * MINUTE)
    client.record("m", ids=np.arange(100), scores=np.full(100, 0.9))
    simulation.wait(4 * HOUR)
    client.record("m", ids=np.arange(30), labels=np.ones(30))
    simulation.wait(HOUR)
    client.record("m", ids=["new"], scores=[0.9])
    assert simulation.gauges(version="default", window="5m")["label_coverage_ratio"] == 0.3


class TestDefaultLabel:
    @pytest.fixture(autouse=True)
    def with_default(self, client):
        client.register("m", eg.Binary(), default_label=0, default_after="30d")

    def test_reports_cover_only_predictions_older_than_the_delay(self, client, send, simulation):
        send(ids=["fraud", "fine"], scores=[0.9, 0.8], slices={"zone": ["n", "n"]})
        send(ids=["fraud"], labels=[1])
        simulation.wait(HOUR)
        send(ids=["young"], scores=[0.7], slices={"zone": ["n"]})
        assert (client.query("m").rows, backlog(client.query("m"))) == (0, (3, 0, 0, 0))
        assert outcomes(client.query("m", provisional=True)) == (1, 2, 0, 0)
        assert simulation.gauges(window="7d")["model_rows"] == 0

        simulation.wait(30 * DAY - 30 * MINUTE)
        simulation.maintain()
        for report in (client.query("m"), client.query("m", window="1h"), client.query("m", slice={"zone": "n"})):
            assert outcomes(report) == (1, 1, 0, 0)
            assert report.end.timestamp() == simulation.now - 30 * DAY
        assert (client.query("m").labelling.defaulted_rows, backlog(client.query("m"))) == (1, (1, 0, 0, 0))
        assert simulation.gauges(window="24h")["model_precision"] == 0.5

    def test_a_real_label_beats_it_even_after_the_delay(self, client, send, simulation):
        send(ids=["a"], scores=[0.9])
        simulation.wait(40 * DAY)
        assert outcomes(client.query("m")) == (0, 1, 0, 0)
        send(ids=["a"], labels=[1], times=simulation.now - 41 * DAY)
        assert outcomes(client.query("m")) == (1, 0, 0, 0)

    def test_rows_without_ids_are_held_back_too(self, client, send, simulation):
        send(labels=[1, 0, 0], scores=[0.9, 0.9, 0.1])
        with pytest.raises(eg.InvalidInput, match="need ids"):
            send(scores=[0.9])
        assert "provisional=True" in client.query("m")["f1"].reason
        assert client.query("m").rows == 0
        simulation.wait(200 * DAY)
        simulation.maintain()
        assert (outcomes(client.query("m")), backlog(client.query("m"))) == ((1, 1, 0, 1), (0, 0, 0, 0))

    def test_its_delay_can_change_but_not_its_label(self, client, send, simulation):
        send(ids=["a"], scores=[0.9])
        with pytest.raises(eg.Conflict, match="default label"):
            client.register("m", eg.Binary(), default_label=1, default_after="30d")
        client.register("m", eg.Binary(), default_label=0, default_after="1s")
        simulation.wait(1)
        assert outcomes(client.query("m")) == (0, 1, 0, 0)

    @pytest.mark.parametrize(("label", "after", "cause"), [("x", "1d", "does not fit"), (0, "101d", "label_wait")])
    def test_one_that_cannot_work_is_refused(self, client, label, after, cause):
        with pytest.raises(eg.InvalidInput, match=cause):
            client.register("other", eg.Binary(), default_label=label, default_after=after)


class TestRanking:
    @pytest.fixture(autouse=True)
    def ranker(self, client):
        client.register("r", eg.Ranking(k=1))

    def test_a_group_is_scored_whole_and_again_when_a_label_comes(self, client, send):
        send("r", groups=["q", "q", "idle"], ids=["a", "b", "z"], scores=[3, 2, 1])
        send("r", groups=["q"], ids=["c"], scores=[1])
        send("r", ids=["c"], labels=[1])
        report = client.query("r")
        assert (report.rows, report["mrr"].value, backlog(report)) == (3, pytest.approx(1 / 3), (1, 0, 0, 0))
        send("r", ids=["b"], labels=[1])
        assert (client.query("r").rows, client.query("r")["mrr"].value) == (3, pytest.approx(1 / 2))

    def test_an_id_may_be_an_item_that_many_groups_show(self, client, send):
        send("r", groups=[1, 1, 2, 2], ids=["a", "b", "a", "b"], scores=[2, 1, 2, 1])
        send("r", groups=[1, 2], ids=["a", "b"], labels=[1, 1])
        assert client.query("r")["mrr"].value == 0.75

    def test_a_click_without_a_group_goes_to_the_one_that_last_showed_its_item(self, client, send):
        send("r", groups=[1, 1], ids=["a", "b"], scores=[2, 1])
        send("r", ids=["a"], labels=[1])
        send("r", groups=[2, 2], ids=["a", "b"], scores=[2, 1])
        send("r", groups=[3, 3], ids=["a", "b"], scores=[1, 2])
        send("r", ids=["a"], labels=[1])
        report = client.query("r")
        assert (report.rows, report["mrr"].value, backlog(report)) == (4, 0.75, (2, 0, 0, 0))

    def test_groups_and_items_may_have_the_same_names(self, client, send):
        send("r", groups=[3, 3, 7, 7], ids=[3, 7, 3, 7], scores=[2, 1, 2, 1], labels=[1, 0, 0, 1])
        send("r", groups=[3], ids=[7], labels=[1])
        assert (client.query("r").rows, client.query("r")["mrr"].value) == (4, 0.75)
