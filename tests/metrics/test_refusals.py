"""Bad input is refused with its cause, and changes nothing; or its rows are skipped."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalgauge as eg
from tests.metrics.cases import KINDS, SEEDS, assert_same, cases, recorded, seeded

NAN, INF = np.nan, np.inf
GOOD = {
    "binary": (eg.Binary(), {"labels": [0, 1, 1], "scores": [0.1, 0.8, 0.6]}),
    "logit": (eg.Binary(score_type="logit"), {"labels": [0, 1, 1], "scores": [-1, 2, 3]}),
    "multiclass": (eg.Multiclass(["a", "b", "c"]), {"labels": ["a", "b", "c"], "scores": np.eye(3)}),
    "top": (eg.Multiclass(range(3)), {"labels": [0, 1, 2], "predictions": [[0, 1], [1, 2], [0, 2]]}),
    "multilabel": (eg.Multilabel(["a", "b"]), {"labels": [[0, 1]] * 3, "scores": [[0.2, 0.7]] * 3}),
    "regression": (eg.Regression(), {"labels": [1, 2, 3], "predictions": [1, 2, 4]}),
    "ranking": (eg.Ranking(), {"labels": [1, 0, 1], "scores": [3, 2, 1], "groups": [7, 7, 8]}),
}

# Each has its first bad value in row 1.
BAD_VALUES = [
    ("binary", "scores", [0.1, NAN, 0.6], "missing"),
    ("binary", "scores", [0.1, None, 0.6], "missing"),
    ("binary", "scores", [0.1, INF, 0.6], "inf is not a probability"),
    ("binary", "scores", [0.1, 1.0000001, 0.6], "1.0000001 is not a probability"),
    ("binary", "scores", [0.1, -2, 0.6], "score_type"),
    ("binary", "scores", ["0.1", "high", "0.6"], "'high' is not a number"),
    ("logit", "scores", [0.1, -INF, 0.6], "-inf is not a finite number"),
    ("logit", "scores", np.float32([0.1, INF, 0.6]), "inf is not a finite number"),
    ("binary", "labels", [0, 0.3, 1], "'0.3'"),
    ("binary", "labels", [0, 2, 1], "'2'"),
    ("binary", "labels", [0, -1, 1], "negative="),
    ("binary", "labels", [0, INF, 1], "'inf'"),
    ("binary", "labels", [0, NAN, 1], "missing"),
    ("binary", "labels", pd.Series([0, None, 1], dtype="Int64"), "missing"),
    ("binary", "predictions", [0, 0.8, 1], "send probabilities as scores"),
    ("binary", "weights", [1, -1, 1], "-1 is not a weight"),
    ("binary", "weights", [1, 1e31, 1], "not a weight"),
    ("binary", "weights", [1, NAN, 1], "missing"),
    ("multiclass", "labels", ["a", "B", "c"], "found 'B', but the classes are 'a', 'b', 'c'"),
    ("multiclass", "labels", ["a", "x\n" * 5_000, "c"], "found 'x"),
    ("multiclass", "labels", ["a", None, "c"], "missing"),
    ("multiclass", "scores", [[1, 0, 0], [0.5, 0.3, 0.1], [1, 0, 0]], "sum to 0.9"),
    ("multiclass", "scores", [[1, 0, 0], [1.5, -0.5, 0], [1, 0, 0]], "1.5 is not a probability"),
    ("top", "labels", [2.0, NAN, NAN], "never a class"),
    ("top", "predictions", [[0, 1], [1, 1], [0, 2]], "twice"),
    ("top", "confidences", [[0.6, 0.3], [60, 30], [0.6, 0.3]], "60 is not a probability"),
    ("multilabel", "labels", [[0, 1], [0, 2], [0, 1]], "0 or 1 for each class"),
    ("multilabel", "scores", [[0, 1], [0, NAN], [0, 1]], "missing"),
    ("regression", "labels", [1, NAN, 3], "missing"),
    ("regression", "predictions", [1, 1e200, 3], "not a finite number from"),
    ("ranking", "scores", [3, INF, 1], "inf is not a finite number"),
    ("ranking", "scores", [3, NAN, 1], "missing"),
    ("ranking", "groups", ["q", None, "r"], "missing"),
    ("ranking", "groups", [7, NAN, 8], "missing"),
    ("ranking", "weights", [1, 2, 1], "one group must have the same value"),
]

BAD_BATCHES = [
    ("binary", {"labels": [0, 1]}, "labels has 2 rows, scores has 3 rows"),
    ("binary", {"labels": [], "scores": []}, "empty"),
    ("binary", {"scores": [[0.9, 0.1]] * 3}, "only the positive class's"),
    ("binary", {"groups": [1, 1, 2]}, "groups: not used"),
    ("binary", {"slices": {"country": ["DE"]}}, "differ in length"),
    ("binary", {"labels": pd.Series([0, 1, 1]), "scores": pd.Series([0.1, 0.8, 0.6], [2, 1, 0])}, "index"),
    ("multiclass", {"scores": np.eye(3)[:, :2]}, "expected 3 values per row, got 2"),
    ("multiclass", {"scores": pd.DataFrame(np.eye(3), columns=["c", "b", "a"])}, "headed 'c', 'b', 'a'"),
    ("multiclass", {"labels": np.eye(3)}, "not a one-hot row"),
    ("multiclass", {"confidences": [0.5] * 3}, "in place of scores"),
    ("top", {"confidences": [0.5] * 3}, "one for each prediction"),
    ("multilabel", {"labels": [0, 1, 1]}, "expected 2 values per row"),
    ("regression", {"predictions": [[1, 2]] * 3}, "expected 1 value per row"),
    ("regression", {"scores": [1, 2, 3]}, "scores: not used"),
    ("ranking", {"groups": None}, "groups"),
]


def refusals(client, name, changes):
    """The errors of `evaluate` and of `record`, after which the model must be as it was."""
    task, columns = GOOD[name]
    model = recorded(client, task, [columns])
    with pytest.raises(eg.InvalidInput) as evaluating:
        client.evaluate(task, **columns | changes)
    with pytest.raises(eg.InvalidInput) as recording:
        client.record(model, **columns | changes)
    assert_same(client.query(model), client.evaluate(task, **columns))
    return evaluating.value, recording.value


@pytest.mark.parametrize(("name", "column", "values", "cause"), BAD_VALUES, ids=range(len(BAD_VALUES)))
def test_a_bad_value_is_named_with_its_column_and_row(client, name, column, values, cause):
    for error in refusals(client, name, {column: values}):
        assert (error.column, error.first_row) == (column, 1)
        assert cause in str(error)
        assert len(str(error)) < 250
        assert "\n" not in str(error)


@pytest.mark.parametrize("on_invalid", ["refuse", "skip"])
@pytest.mark.parametrize(("name", "changes", "cause"), BAD_BATCHES, ids=range(len(BAD_BATCHES)))
def test_a_fault_of_the_whole_batch_is_always_refused(client, name, changes, cause, on_invalid):
    for error in refusals(client, name, changes | {"on_invalid": on_invalid}):
        assert cause in str(error)
        assert len(str(error)) < 250


def test_the_positive_class_is_never_guessed(report_of):
    with pytest.raises(eg.InvalidInput, match=r"'fraud', 'ok'.*positive=.*4 bad rows"):
        report_of(eg.Binary(), labels=["fraud", "ok", "ok", "fraud"], scores=[0.9, 0.1, 0.2, 0.8])


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (eg.Binary(positive="a", negative="a"), "listed twice"),
        (eg.Binary(threshold=2, score_type="logit"), "for logits too"),
        (eg.Binary(threshold=NAN, score_type="raw"), "not a finite number"),
        (eg.Multiclass(["a"]), "at least 2 classes"),
        (eg.Multiclass(), "classes="),
        (eg.Multiclass(range(2), k=0), "k must be 1 or more"),
        (eg.Multiclass(range(10_001)), "over the limit of 10,000"),
        (eg.Multilabel(range(1_001)), "over the limit of 1,000"),
    ],
    ids=range(8),
)
def test_a_bad_task_is_refused(report_of, task, cause):
    with pytest.raises((eg.InvalidInput, eg.LimitExceeded), match=cause):
        report_of(task, labels=[0, 1], scores=[0.2, 0.7])


@pytest.mark.parametrize("kind", KINDS)
@seeded(25)
@given(data=st.data(), seed=SEEDS)
def test_skipping_equals_dropping_the_bad_rows(client, kind, data, seed):
    case, rng = data.draw(cases(kind)), np.random.default_rng(seed)
    spoilt = {name: column.astype(float) for name, column in case.columns.items()}
    bad = np.zeros(case.rows, bool)
    for name in sorted(spoilt.keys() - {"groups"}):
        rows = rng.random(case.rows) < 0.07
        spoilt[name].reshape(case.rows, -1)[rows, -1] = rng.choice([NAN, INF, -1e60], rows.sum())
        bad |= rows
    if kind == "ranking":
        bad = np.isin(spoilt["groups"], spoilt["groups"][bad])
    model = recorded(client, case.task, [])
    receipt = client.record(model, **spoilt, on_invalid="skip")
    assert receipt.skipped_rows == bad.sum()
    for report in (client.evaluate(case.task, **spoilt, on_invalid="skip"), client.query(model)):
        assert sum(warning.figures.get("invalid_rows", 0) for warning in report.warnings) == bad.sum()
        if bad.all():
            assert report.rows == 0
        else:
            assert_same(report, client.evaluate(case.task, **case.take(~bad).columns))
