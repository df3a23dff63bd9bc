"""The chosen threshold against a scan of them all."""

import dataclasses

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit

import evalgauge as eg
from tests.metrics.cases import Case, cases, close_to, pieces, recorded, seeded

FLOORS = st.sampled_from([0, 0.25, 0.5, 0.8, 1])
GOALS = st.one_of(
    st.sampled_from([(1, 1), (1, 10), (3, 0.5), (0, 1), (1, 0)]).map(
        lambda costs: eg.Costs(false_positive=costs[0], false_negative=costs[1])
    ),
    FLOORS.map(eg.MinPrecision),
    FLOORS.map(eg.MinRecall),
    st.sampled_from([0.5, 1, 2]).map(eg.BestF),
)


def outcomes(columns, flagged):
    labels, weights = columns["labels"] == 1, columns.get("weights", np.ones(len(flagged)))
    return [
        weights[rows].sum() for rows in (labels & flagged, ~labels & flagged, labels & ~flagged, ~labels & ~flagged)
    ]


def merit(goal, tp, fp, fn, tn, floors=True):
    """Higher is better."""
    precision, recall = tp / (tp + fp) if tp + fp else -np.inf, tp / (tp + fn)
    match goal:
        case eg.Costs():
            return -goal.false_positive * fp - goal.false_negative * fn
        case eg.MinPrecision(floor):
            return recall if precision >= floor - 1e-12 or not floors else -np.inf
        case eg.MinRecall(floor):
            return precision if recall >= floor - 1e-12 or not floors else -np.inf
        case eg.BestF(beta):
            return tp and (1 + beta**2) * precision * recall / (beta**2 * precision + recall)


@seeded(250)
@given(cases("binary", outputs=("scores", "both")), GOALS)
def test_the_choice_equals_a_scan(client, case, goal):
    task, columns = case
    assume(outcomes(columns, np.ones(case.rows, bool))[0])
    report = client.evaluate(task, **columns, choose_threshold=goal)
    choice = report.threshold
    scan = [outcomes(columns, columns["scores"] >= cut) for cut in [np.inf, *np.unique(columns["scores"])[::-1]]]
    best = max(merit(goal, *each) for each in scan)
    if best == -np.inf:
        assert choice.threshold is None
        assert "no threshold gives a precision" in choice.reason
        return
    highest = next(each for each in scan if merit(goal, *each) >= best - 1e-12 * abs(best))
    assert list(dataclasses.astuple(choice.outcomes)) == close_to(highest)
    assert choice.objective == close_to(abs(best))
    assert choice.present.outcomes == report.classes[1].outcomes
    assert choice.present.threshold == (None if "predictions" in columns else task.threshold)
    present = merit(goal, *dataclasses.astuple(choice.present.outcomes), floors=False)
    assert choice.gain == (None if present == -np.inf else close_to(best - present))

    retuned = dataclasses.replace(task, threshold=choice.threshold)
    again = client.evaluate(retuned, **columns | {"predictions": None})
    assert list(dataclasses.astuple(again.classes[1].outcomes)) == close_to(highest)


@pytest.mark.parametrize(("positives", "score_type"), [(0.5, "probability"), (0.01, "probability"), (0.1, "logit")])
def test_on_a_recorded_range_it_is_within_1_percent(client, positives, score_type):
    rng = np.random.default_rng(0)
    labels = rng.random(200_000) < positives
    logits = rng.normal(size=len(labels)) + 3 * labels - 2
    task = eg.Binary(score_type=score_type)
    columns = {"labels": labels, "scores": logits if score_type == "logit" else expit(logits)}
    model = recorded(client, task, pieces(Case(task, columns), 10))
    for goal in (eg.Costs(false_positive=1, false_negative=20), eg.BestF(), eg.MinPrecision(0.9), eg.MinRecall(0.9)):
        choice = client.query(model, choose_threshold=goal).threshold
        really = merit(goal, *outcomes(columns, expit(logits) >= choice.threshold), floors=False)
        exact = client.evaluate(task, **columns, choose_threshold=goal).threshold
        assert abs(really) == pytest.approx(exact.objective, rel=0.01), goal


def test_without_scores_or_positives_there_is_a_reason(report_of):
    for columns in ({"labels": [0, 1], "predictions": [0, 1]}, {"labels": [0, 0], "scores": [0.1, 0.9]}):
        choice = report_of(eg.Binary(), **columns, choose_threshold=eg.BestF()).threshold
        assert (choice.threshold, choice.reason) == (None, "it needs scores, and positive rows")


@pytest.mark.parametrize(
    ("task", "goal", "cause"),
    [
        (eg.Regression(), eg.BestF(), "only for a binary task"),
        (eg.Binary(), eg.BestF(0), "above 0"),
        (eg.Binary(), eg.MinRecall(90), "from 0 to 1"),
        (eg.Binary(), eg.Costs(false_positive=0, false_negative=0), "not both 0"),
        (eg.Binary(), eg.Costs(false_positive=np.nan, false_negative=1), "finite"),
    ],
)
def test_a_bad_goal_is_refused(report_of, task, goal, cause):
    with pytest.raises(eg.InvalidInput, match=cause):
        report_of(task, labels=[0, 1], predictions=[0, 1], choose_threshold=goal)
