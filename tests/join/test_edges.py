"""Odd batches that must not stop the join, and the bounds on what it keeps."""

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.monitor.ingest import intake
from evalgauge_service.monitor.join import inbox, joiner, rounds
from evalgauge_service.monitor.segments import segment_writer
from evalgauge_service.monitor.summaries.change import Change

from ..simulation import DAY, HOUR, MINUTE, Simulation
from .test_rules import backlog, outcomes


def column(*values):
    return np.array(values)[:, None]


@pytest.mark.parametrize("default", [{}, {"default_label": 0, "default_after": "1s"}])
@pytest.mark.parametrize(
    ("task", "columns"),
    [
        (eg.Binary(), {"scores": column(0.9, 0.1), "weights": column(1, 2), "labels": column(1, 0)}),
        (eg.Binary(), {"scores": [0.9, 0.1], "weights": [0, 0], "labels": [1, 0]}),
        (eg.Binary(threshold=0.7), {"scores": np.float32([0.7, 0.1]), "labels": [1, 0]}),
        (eg.Binary(score_type="logit"), {"scores": [1e50, -1e50], "predictions": [True, True], "labels": [0, 1]}),
        (eg.Multiclass(classes=[0, 1]), {"predictions": column(0, 1), "confidences": column(0, 1), "labels": [1, 1]}),
        (eg.Multiclass(classes=range(300)), {"predictions": np.uint16([[299, 0], [1, 2]]), "labels": [299, 2]}),
        (eg.Multilabel(classes=["a"]), {"scores": [0.9, 0.1], "labels": [1, 1]}),
        (eg.Regression(), {"predictions": column(1e50, 0), "labels": column(-1e50, 0), "weights": [1e30, 1e-99]}),
        (eg.Ranking(), {"scores": [-np.inf, -np.inf], "groups": column(1, 1), "labels": [-1, 1e50]}),
        (eg.Ranking(), {"scores": [2, 1], "groups": [1, 1], "weights": [0, 2], "labels": [1, 1]}),
        (eg.Ranking(), {"scores": [2, 1], "groups": [1, 1], "weights": [2, 0], "labels": [1, 1]}),
    ],
)
def test_an_odd_batch_is_joined_as_it_is_evaluated(simulation, task, columns, default):
    client = simulation.client
    client.register("m", task, **default)
    client.record("m", ids=column(1, 2), times=column(-2e9, -2e9), slices={"zone": column("n", "n")}, **columns)
    simulation.maintain()
    report = client.query("m", by=["zone"])
    if not np.any(columns.get("weights", 1)):
        assert report.rows == 0
        return
    expected = client.evaluate(task, **columns)
    assert report.rows == expected.rows
    for name, metric in expected.metrics.items():
        assert report[name].value == pytest.approx(metric.value), name


def test_ids_that_share_half_their_hash_stay_apart(simulation, monkeypatch):
    hashes = intake._hashes
    monkeypatch.setattr(intake, "_hashes", lambda column: hashes(column) & np.uint64([3 << 62, 2**64 - 1]))
    client, ids = simulation.client, np.arange(40)
    client.register("m", eg.Binary())
    client.record("m", ids=ids, scores=np.ones(40), labels=np.ones(40))
    for corrected in ids[:10]:
        client.record("m", ids=[corrected], labels=[0])
        simulation.maintain()
    assert outcomes(client.query("m")) == (30, 10, 0, 0)


@pytest.mark.parametrize("rounds_after", [(), (1,), (0, 1, 2)])
def test_a_labels_time_does_not_depend_on_where_rounds_end(simulation, rounds_after):
    client, now = simulation.client, simulation.now
    client.register("m", eg.Binary())
    client.record("m", ids=["a"], scores=[0.9], times=now - HOUR)
    for step, (label, minutes) in enumerate([(1, 30), (1, 10), (0, 20)]):
        client.record("m", ids=["a"], labels=[label], times=now - minutes * MINUTE)
        if step in rounds_after:
            client.query("m")
    assert client.query("m").labelling.delay_median_seconds == 30 * MINUTE


def test_a_new_wait_spares_ids_that_are_still_in_the_inbox(simulation):
    client = simulation.client
    client.register("m", eg.Binary())
    client.record("m", ids=["a"], scores=[0.9])
    client.register("m", eg.Binary(), label_wait="1m")
    simulation.wait(HOUR)
    client.record("m", ids=["a"], labels=[1])
    assert client.query("m").rows == 1


def test_retention_deletes_rows_whose_ids_are_still_held(database):
    with Simulation(database, retention=10 * DAY) as simulation:
        client = simulation.client
        client.register("m", eg.Binary())
        client.record("m", ids=["a", "b"], scores=[0.9, 0.9], labels=[1, 1], slices={"zone": ["n", "n"]})
        simulation.wait(12 * DAY)
        client.record("m", ids=["a"], labels=[0])
        simulation.maintain()
        assert (client.query("m").rows, client.query("m").labelling.predictions) == (0, 0)
        assert client.query("m", slice={"zone": "n"}).rows == 0
        assert outcomes(client.query("m", clock="completion")) == (0, 1, 0, 0)


def sizes_written(monkeypatch, size=lambda rows: len(rows["time"])):
    sizes, add_rows = [], Change.add_rows

    def noting(change, kind, rows, is_removal=0):
        sizes.extend([size(rows)] if rows and not is_removal else [])
        add_rows(change, kind, rows, is_removal=is_removal)

    monkeypatch.setattr(Change, "add_rows", noting)
    return sizes


def test_narrow_labels_bring_up_only_a_work_batch_of_wide_predictions(simulation, monkeypatch):
    monkeypatch.setattr(inbox, "WORK_BATCH_BYTES", 2**17)
    sizes = sizes_written(monkeypatch, lambda rows: rows["content"].nbytes)
    client, ids = simulation.client, np.arange(1_000)
    client.register("m", eg.Multiclass(classes=range(50)))
    client.record("m", ids=ids, scores=np.full((1_000, 50), 0.02))
    client.record("m", ids=ids, labels=ids % 50)
    assert client.query("m").rows == 1_000
    assert max(sizes) < 2**18


def test_a_work_batch_shrinks_when_its_ids_have_many_predictions(simulation, monkeypatch):
    client, ids = simulation.client, np.arange(4_000)
    client.register("m", eg.Regression())
    for version in "abcde":
        client.record("m", version=version, ids=ids, predictions=ids)
    client.query("m")
    sizes = sizes_written(monkeypatch)
    monkeypatch.setattr(rounds, "_FOUND_BYTES", 2**19)
    client.record("m", ids=ids, labels=ids + 1)
    assert (client.query("m").rows, client.query("m")["mae"].value, sizes) == (20_000, 1, [5_000] * 4)


def test_an_id_that_is_resent_for_ever_takes_bounded_room(simulation):
    simulation.client.register("m", eg.Binary())
    for step in range(40):
        simulation.client.record("m", ids=["a"], scores=[0.9], labels=[step % 2])
        simulation.wait(20)
        simulation.maintain()
    assert outcomes(simulation.client.query("m")) == (1, 0, 0, 0)
    with simulation.monitor.database.read() as cursor:
        assert cursor.rows("SELECT sum(row_count) FROM segments")[0][0] <= 4
    assert simulation.count("entry_pages") < 16


def test_a_round_of_a_deleted_model_does_not_reach_its_successor(simulation, monkeypatch):
    client, run = simulation.client, joiner.Round.run
    client.register("m", eg.Binary())
    client.record("m", ids=["a"], scores=[0.9], labels=[1])

    def replaced_midway(*given):
        client.delete_model("m")
        client.register("m", eg.Regression())
        return run(*given)

    monkeypatch.setattr(joiner.Round, "run", replaced_midway)
    with pytest.raises(eg.NotFound):
        client.query("m")
    assert (client.query("m").rows, simulation.count("segments"), simulation.count("runs")) == (0, 0, 0)


class TestRanking:
    @pytest.fixture
    def client(self, simulation):
        simulation.client.register("r", eg.Ranking(k=1), label_wait="10m")
        return simulation.client

    def test_a_name_that_returns_after_expiry_is_another_group(self, client, simulation):
        for scores, labels in (([2, 1], [1, 0]), ([4, 3], [0, 1])):
            client.record("r", groups=["q", "q"], ids=["a", "b"], scores=scores, labels=labels, times=1e9)
            client.query("r")
            simulation.wait(11 * MINUTE)
        simulation.maintain()
        simulation.forget_summaries()
        assert client.query("r")["mrr"].value == 0.75

    def test_a_click_finds_the_last_group_of_an_item_that_was_first_shown_long_ago(self, client, simulation):
        for group in ("old", "new"):
            client.record("r", groups=[group] * 2, ids=["a", "b"], scores=[2, 1])
            simulation.wait(6 * MINUTE)
        client.record("r", ids=["b"], labels=[1])
        assert (client.query("r")["mrr"].value, backlog(client.query("r"))) == (0.5, (0, 0, 2, 0))

    @pytest.mark.parametrize("round_each", [False, True])
    def test_a_click_that_came_first_joins_its_group_when_that_comes(self, client, round_each):
        sends = [{"labels": [1]}, {"groups": ["q"], "labels": [0]}, {"groups": ["q"], "scores": [1]}]
        for columns in sends:
            client.record("r", ids=["a"], **columns)
            if round_each:
                client.query("r")
        assert client.query("r")["mrr"].value == 1

    def test_a_large_group_is_scored_once_for_all_that_came_together(self, client, monkeypatch):
        ids = np.arange(9_000)
        columns = {"ids": ids, "groups": ids * (ids % 100 == 1), "scores": ids % 89, "labels": ids % 7 == 0}
        client.record("r", **{name: values[:4_000] for name, values in columns.items()})
        client.query("r")
        sizes = sizes_written(monkeypatch)
        monkeypatch.setattr(rounds, "_FOUND_BYTES", 2**12)
        client.record("r", **{name: values[4_000:] for name, values in columns.items()})
        report = client.query("r")
        del columns["ids"]
        assert report["ndcg"].value == pytest.approx(client.evaluate(eg.Ranking(k=1), **columns)["ndcg"].value)
        assert (report.rows, sum(sizes)) == (9_000, 5_000 + 4_000 + 5_000 - 40)

    def test_groups_without_ids_survive_being_cut_into_rounds(self, client, monkeypatch):
        for module, name in (
            (inbox, "_BYTES_PER_RECORD"),
            (inbox, "WORK_BATCH_BYTES"),
            (segment_writer, "SEGMENT_BYTES"),
        ):
            monkeypatch.setattr(module, name, 2_048)
        client.register("r", eg.Ranking(k=1), default_label=0, default_after="1m")
        rng = np.random.default_rng(0)
        columns = {
            "groups": rng.integers(0, 40, 400) % 30,
            "scores": rng.random(400),
            "labels": rng.integers(0, 2, 400),
        }
        columns["groups"][::3] = 0
        client.record("r", **columns)
        report, expected = client.query("r", provisional=True), client.evaluate(eg.Ranking(k=1), **columns)
        assert (report.rows, report["ndcg"].value) == (400, pytest.approx(expected["ndcg"].value))
