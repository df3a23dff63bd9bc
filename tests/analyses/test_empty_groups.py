"""No comparison or objective rewards a ranker for the groups in which it found nothing."""

import numpy as np
import pytest

from ..metrics.test_empty_groups import GOOD, POOR, QUERIES, TASK, retriever


@pytest.mark.parametrize("metric", [None, "ndcg@5", "mrr", "map", "precision@5", "recall@5", "hit_rate@5"])
def test_the_version_that_finds_more_wins(client, metric):
    client.register("m", TASK)
    client.record("m", version="good", **GOOD)
    client.record("m", version="poor", **POOR)
    result = client.compare_versions("m", versions=["poor", "good"], metric=metric)
    assert result.winner == "good"
    assert "count as 0" in result.verdict
    assert result.reports["poor"]["ndcg"].value == pytest.approx(0.29)


def test_the_slice_that_finds_less_is_the_weak_one(client):
    rows = {name: np.append(GOOD[name], POOR[name] + QUERIES * (name == "groups")) for name in GOOD}
    report = client.evaluate(TASK, **rows, slices={"language": np.repeat(["en", "fi"], 5 * QUERIES)})
    assert [(weak.value, weak.metric) for weak in report.weak_slices] == [("fi", "no_relevant_rate")]


def test_a_ranker_that_finds_nothing_breaches_its_hit_rate(simulation):
    simulation.client.register("m", TASK, objectives=["hit_rate@5 >= 0.8"])
    simulation.client.record("m", **retriever(0, 0))
    assert simulation.gauges(window="1h")["objective_breached"] == 1
