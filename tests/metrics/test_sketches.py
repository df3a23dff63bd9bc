"""Summaries merged and folded many times over: their error bounds, size and stored form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from evalgauge_service.core import tasks
from evalgauge_service.core.columns.batch import Batch, Column
from evalgauge_service.core.report.report import Options, make_report
from evalgauge_service.core.report.thresholds import Goal
from evalgauge_service.core.summary import codec
from evalgauge_service.core.summary.summary import FULL_POINTS, Summary, compress, merge
from evalgauge_service.core.tasks.binary import Binary
from evalgauge_service.core.tasks.checking import check
from evalgauge_service.core.tasks.regression import Regression
from tests.metrics.cases import KINDS, SEEDS, make_case, pieces, seeded

BINARY = Binary("1", "0")
SHAPES = {
    "ordinary": lambda logits, rng: expit(logits),
    "near 0": lambda logits, rng: expit(logits - 12),
    "saturated": lambda logits, rng: expit(10 * logits + 20),
    "narrow": lambda logits, rng: 0.5 + np.tanh(logits) / 1000,
    "outliers": lambda logits, rng: np.where(rng.random(len(logits)) < 0.01, 1, 0.5 + np.tanh(logits) / 1000),
    "heavy ties": lambda logits, rng: np.where(rng.random(len(logits)) < 0.6, expit(logits.round()), expit(logits)),
    "rounded": lambda logits, rng: expit(logits).round(3),
    "drifting": lambda logits, rng: expit(logits + np.linspace(-4, 4, len(logits))),
}


def summarise(task, columns):
    checked = check(task, Batch({name: Column(values) for name, values in columns.items()}, {}))
    return task.summarise(checked.counted())


def compacted(task, columns, batches, fan_in, points):
    """Folds at every level of a tree of merges, by way of the stored form."""
    split = {name: np.array_split(values, batches) for name, values in columns.items()}
    level = [summarise(task, {name: parts[index] for name, parts in split.items()}) for index in range(batches)]
    while len(level) > 1:
        merged = (merge(level[start : start + fan_in]) for start in range(0, len(level), fan_in))
        level = [codec.decode_summary(codec.encode_summary(compress(summary, points))) for summary in merged]
    return level[0]


def binary_rows(rng, rows, shape, positives, weighted=False, separation=2):
    labels = rng.random(rows) < positives
    columns = {"labels": labels, "scores": SHAPES[shape](rng.normal(size=rows) + separation * labels, rng)}
    return columns | {"weights": rng.lognormal(0, 2, rows)} if weighted else columns


def assert_within_bounds(task, columns, summary):
    exact, report = (make_report(task, each, Options()) for each in (summarise(task, columns), summary))
    for compressed, whole in ((report.metrics, exact.metrics), (report.class_metrics, exact.class_metrics)):
        for name, metric in compressed.items():
            assert np.array_equal(np.isnan(metric.value), np.isnan(whole[name].value)), name
            assert not np.any(
                abs(metric.value - whole[name].value) > metric.error_bound + 1e-9 * (1 + abs(metric.value))
            ), name
    return report, exact


TREES = st.tuples(st.integers(2, 40), st.integers(2, 8), st.sampled_from([64, 100, 512]))


@seeded(150)
@given(SEEDS, st.sampled_from(list(SHAPES)), st.sampled_from([0.002, 0.05, 0.5, 0.98]), st.booleans(), TREES)
def test_areas_lie_within_their_bounds(seed, shape, positives, weighted, tree):
    rng = np.random.default_rng(seed)
    columns = binary_rows(rng, 5_000, shape, positives, weighted, separation=rng.choice([-2, 0, 2, 6]))
    assert_within_bounds(BINARY, columns, compacted(BINARY, columns, *tree))


@seeded(80)
@given(SEEDS, st.sampled_from(list(SHAPES)), st.booleans(), TREES)
def test_quantiles_lie_within_their_bounds(seed, shape, weighted, tree):
    columns = binary_rows(np.random.default_rng(seed), 5_000, shape, 0.3, weighted)
    columns["predictions"] = columns["labels"] + np.tan(1.57 * columns.pop("scores"))
    assert_within_bounds(Regression(), columns, compacted(Regression(), columns, *tree))


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
@seeded(10)
@given(seed=SEEDS, weights=st.sampled_from(["none", "any"]), tree=TREES)
def test_averages_lie_within_their_bounds(kind, seed, weights, tree):
    case = make_case(kind, seed, 3_000, weights)
    task = tasks.KINDS[kind](case.task.classes)
    assert_within_bounds(task, case.columns, compacted(task, case.columns, *tree))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("positives", "weighted"), [(0.5, False), (0.01, False), (0.2, True)])
def test_a_binary_summary_is_small_and_close(shape, positives, weighted):
    columns = binary_rows(np.random.default_rng(0), 200_000, shape, positives, weighted)
    summary = compacted(BINARY, columns, batches=64, fan_in=4, points=FULL_POINTS)
    report, exact = assert_within_bounds(BINARY, columns, summary)
    assert len(codec.encode_summary(summary)) < 160 * 1024
    assert report.metrics["roc_auc"].error_bound < 3e-3
    assert report.metrics["roc_auc"].value == pytest.approx(exact.metrics["roc_auc"].value, abs=2e-5)
    assert report.metrics["roc_auc"].std_error == pytest.approx(exact.metrics["roc_auc"].std_error, rel=0.02)


@seeded(40)
@given(SEEDS, st.sampled_from(list(SHAPES)), st.booleans(), TREES)
def test_a_chosen_thresholds_counts_lie_within_their_bound(seed, shape, weighted, tree):
    columns = binary_rows(np.random.default_rng(seed), 5_000, shape, 0.3, weighted)
    options = Options(threshold_goal=Goal("costs", 1, 3))
    choice = make_report(BINARY, compacted(BINARY, columns, *tree), options).threshold
    flagged = (columns["scores"] >= choice.best.threshold) * columns.get("weights", 1)
    exact = [flagged[columns["labels"]].sum(), flagged[~columns["labels"]].sum()]
    assert choice.best.outcomes[:2] == pytest.approx(exact, abs=choice.error_bound + 1e-6)


@pytest.mark.parametrize("weights", ["none", "any"])
@pytest.mark.parametrize("kind", KINDS)
def test_merging_compressing_and_reporting_change_no_summary(kind, weights):
    case = make_case(kind, 0, 3_000, weights)
    task = tasks.KINDS[kind](*[case.task.classes] if kind.startswith("multi") else []).completed(None)
    summaries = [summarise(task, columns) for columns in pieces(case, 3)]
    summaries.append(compress(summaries[0], 64))
    stored = list(map(codec.encode_summary, summaries))
    for summary in (*summaries, merge(summaries), merge([summaries[1], Summary()]), merge([summaries[1]] * 2)):
        for each in (summary, compress(summary, 64)):
            make_report(task, each, Options(curve_points=20))
    assert list(map(codec.encode_summary, summaries)) == stored
    assert [codec.encode_summary(codec.decode_summary(each)) for each in stored] == stored
