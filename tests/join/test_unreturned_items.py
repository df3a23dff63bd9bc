"""A labelled item that a ranker did not return counts against it."""

import itertools
import lzma
from pathlib import Path

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.store.sqlite import SqliteDatabase
from evalgauge_service.store.sqlite_files import FILE_NAME

from ..metrics.cases import assert_same
from ..simulation import HOUR, Simulation
from .test_rules import backlog

ANSWER = {"groups": ["q", "q"], "ids": ["a", "b"], "scores": [2, 1]}


def label(item, relevance=1):
    return {"groups": ["q"], "ids": [item], "labels": [relevance]}


def recall(client, **selection):
    return client.query("r", **selection)["recall@10"].value


@pytest.mark.parametrize("round_each", [False, True])
def test_recall_is_a_half_in_any_order_of_arrival(client, round_each):
    for order in itertools.permutations([ANSWER, label("a"), label("z")]):
        client.register("r", eg.Ranking())
        for columns in order:
            client.record("r", **columns)
            if round_each:
                client.query("r")
        report = client.query("r")
        assert (report["recall@10"].value, report.rows, backlog(report)) == (0.5, 3, (0, 0, 0, 0))
        client.delete_model("r")


def test_corrections_late_scores_and_other_versions(simulation):
    client = simulation.client
    client.register("r", eg.Ranking())
    client.record("r", version="v1", **ANSWER)
    client.record("r", version="v2", groups=["q"], ids=["z"], scores=[1])
    steps = [
        (label("z"), 0, 1),
        (label("a"), 0.5, 0.5),
        (label("z", 0), 1, 0),
        (label("z"), 0.5, 0.5),
        ({"version": "v1", "groups": ["q"], "ids": ["z"], "scores": [0]}, 1, 0.5),
    ]
    for columns, *expected in steps:
        simulation.wait(HOUR)
        client.record("r", **columns)
        for clock in ("prediction", "completion"):
            assert [recall(client, version=version, clock=clock) for version in ("v1", "v2")] == expected


@pytest.mark.parametrize("default", [{}, {"default_label": 0, "default_after": "1h"}])
def test_the_report_is_that_of_evaluate_with_the_lowest_score(simulation, default):
    client, rng, task = simulation.client, np.random.default_rng(0), eg.Ranking(k=3)
    groups, ids = np.divmod(np.arange(40 * 12), 12)
    labels, scores = rng.integers(0, 3, len(ids)), np.where(ids < 4, rng.random(len(ids)), -np.inf)
    rows = {"groups": groups, "scores": scores, "weights": 1 + groups % 3}
    returned, judged = ids < 4, groups < (40 if default else 10)
    client.register("r", task, **default)
    answers = {name: column[returned] for name, column in rows.items()}
    client.record("r", ids=ids[returned], slices={"zone": groups[returned] % 2}, **answers)
    client.record("r", ids=ids[judged], groups=groups[judged], labels=labels[judged])
    assert client.query("r").labelling.waiting_predictions == (160 if default else 120)
    simulation.wait(2 * HOUR)
    simulation.maintain()
    report = client.query("r", by="zone")
    rows = {name: column[judged] for name, column in rows.items()}
    exact = client.evaluate(task, labels=labels[judged], slices={"zone": groups[judged] % 2}, **rows)
    assert_same(report, exact)
    assert_same(report.slices["zone"][1], exact.slices["zone"][1])
    assert (report.labelling.predictions, report.labelling.coverage) == (160, None if default else 0.25)


def test_groups_that_format_1_stored_are_scored_again_and_not_counted_twice(tmp_path):
    """Release 0.1.0 wrote the sample, with one query after each of these calls, a minute apart:

    groups q and r both return a and b; a is relevant in q; z is relevant in q and in r.
    """
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(Path(__file__).with_name("unreturned_1.db.xz").read_bytes()))
    with Simulation(SqliteDatabase(tmp_path)) as simulation:
        simulation.wait(HOUR)
        client = simulation.client
        steps = [
            (label("z"), 6, 0.25, (0, 0, 0, 0)),
            (label("b", 0), 6, 0.25, (0, 0, 0, 0)),
            (label("a") | {"groups": ["r"]}, 6, 0.5, (0, 0, 0, 0)),
        ]
        for columns, *expected in steps:
            client.record("r", **columns)
            for clock in ("prediction", "completion"):
                report = client.query("r", clock=clock)
                assert [report.rows, report["recall@10"].value, backlog(report)] == [
                    expected[0],
                    pytest.approx(expected[1]),
                    expected[2],
                ]
