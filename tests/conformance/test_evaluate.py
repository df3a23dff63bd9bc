"""`evaluate`, with weights, slices, curves and bad rows, in process and over gRPC."""

import numpy as np
import pytest

import evalgauge as eg

from .agreement import assert_same, assert_same_quality, values_of
from .samples import BLOCK, BLOCKS, ROWS, Columns

pytestmark = pytest.mark.embedded


def test_a_server_gives_the_local_report(local, remote, sample):
    arguments = sample.full_rows() | {"curves": True, "confidence": 0.9}
    report = remote.evaluate(sample.task, **arguments)
    assert (report.task, report.rows, report.confidence) == (sample.task.kind, ROWS, 0.9)
    assert_same(report, local.evaluate(sample.task, **arguments))


def test_the_order_of_rows_does_not_matter(local, sample):
    rows = sample.full_rows()
    shuffled = rows.take(np.random.default_rng(0).permutation(ROWS))
    assert_same(local.evaluate(sample.task, **shuffled), local.evaluate(sample.task, **rows))


def test_a_weight_counts_like_copies_of_the_row(local, sample):
    weights = BLOCKS % 3
    copies = sample.rows().take(np.concatenate([np.flatnonzero(weights > copy) for copy in range(2)]))
    if sample.task.has_groups:
        copies["groups"] = np.arange(weights.sum()) // BLOCK
    weighted, copied = (
        local.evaluate(sample.task, **sample.rows(), weights=weights),
        local.evaluate(sample.task, **copies),
    )
    assert weighted.rows == np.count_nonzero(weights)
    assert weighted.weight == copied.weight
    assert values_of(weighted) == pytest.approx(values_of(copied))


def test_a_slice_has_the_report_of_its_rows_alone(local, sample):
    rows = sample.full_rows()
    slices = local.evaluate(sample.task, **rows).slices["shop"]
    assert set(slices) == {"north", "south"}
    for shop, report in slices.items():
        alone = rows.take(rows["slices"]["shop"] == shop).without("slices")
        assert_same_quality(report, local.evaluate(sample.task, **alone))


def test_a_slice_with_a_poor_model_is_weak(local, sample):
    is_poor = BLOCKS % 2 == 1
    rows = Columns({name: values.copy() for name, values in sample.rows().items()})
    for name, values in sample.outputs["poor"].items():
        rows[name][is_poor] = values[is_poor]
    report = local.evaluate(sample.task, **rows, slices={"model": np.where(is_poor, "poor", "good")})
    (weak,) = report.weak_slices
    assert (weak.value, weak.slice_value) == ("poor", pytest.approx(report.slices["model"]["poor"][weak.metric].value))


def test_curves_come_if_the_task_declares_them_and_change_no_metric(local, sample):
    plain, report = (local.evaluate(sample.task, **sample.rows(), curves=curves) for curves in (False, 12))
    curves = [
        *report.curves.values(),
        *(curve for of_class in report.classes.values() for curve in of_class.curves.values()),
    ]
    assert not plain.curves
    assert bool(curves) == (sample.task.curves_title is not None)
    assert all(2 <= len(curve.x) == len(curve.y) <= 12 for curve in curves)
    assert values_of(report) == pytest.approx(values_of(plain))


def test_a_bad_row_is_refused_or_skipped(local, sample):
    rows = sample.rows()
    column = next(iter(sample.outputs["good"]))
    spoilt = rows.plus(**{column: rows[column].copy()})
    spoilt[column][7] = np.nan
    with pytest.raises(eg.InvalidInput) as refusal:
        local.evaluate(sample.task, **spoilt)
    assert (refusal.value.column, refusal.value.first_row, refusal.value.rows) == (column, 7, 1)

    # A group is scored whole, so one bad row takes its group with it.
    rest = rows.take(BLOCKS[7] != BLOCKS if sample.task.has_groups else np.arange(ROWS) != 7)
    report, expected = local.evaluate(sample.task, **spoilt, on_invalid="skip"), local.evaluate(sample.task, **rest)
    assert report.rows == expected.rows
    assert values_of(report) == pytest.approx(values_of(expected))


def test_a_missing_column_is_refused(local, sample):
    for names in (*([name] for name in sample.shared), list(sample.outputs["good"])):
        with pytest.raises(eg.InvalidInput, match=names[0]):
            local.evaluate(sample.task, **sample.rows().without(*names))
