"""However rows are recorded, and on either store, a query gives what `evaluate` gives on the same rows."""

import time

import numpy as np
import pytest

import evalgauge as eg
from evalgauge.columns import COLUMNS

from ..simulation import DAY, HOUR
from .agreement import assert_same_quality, values_of
from .samples import BLOCKS, KINDS_WITH_DECISIONS, ROWS, decisions_of, sample_of

IDS = np.arange(ROWS)


def halves(rows):
    """Returns the predictions and the labels as they are sent apart."""
    rows = rows.plus(ids=IDS)
    return rows.without("labels"), rows.only("ids", "groups", "labels")


def test_a_registered_model_has_its_task_and_no_values(registered, model, sample):
    task = registered.get_model(model).task
    assert type(task) is type(sample.task)
    assert sample.task.settings.items() <= task.settings.items()
    assert registered.register(model, task).task == task
    report = registered.query(model)
    assert (report.task, report.rows) == (sample.task.kind, 0)
    assert all(metric.value is None and metric.reason for metric in report.metrics.values())
    assert set(sample.task.headline_metrics) <= set(report.metrics)


def test_a_deleted_model_leaves_no_rows(registered, model, sample):
    registered.record(model, **sample.full_rows(), ids=IDS)
    assert registered.query(model).rows == ROWS
    registered.delete_model(model)
    with pytest.raises(eg.NotFound):
        registered.query(model)
    registered.register(model, sample.task)
    registered.record(model, **halves(sample.rows())[1])
    assert registered.query(model).rows == 0


@pytest.mark.parametrize("batches", [1, 7])
def test_any_batching_gives_the_report_of_evaluate(registered, model, sample, local, batches):
    rows = sample.full_rows()
    batch_of_row = np.random.default_rng(batches).permutation(BLOCKS[-1] + 1)[BLOCKS] % batches
    # Batches are spread over recent minutes, hours and days, which are each stored differently.
    for batch, age in zip(range(batches), [0, 0, 300, 5 * HOUR, DAY, 20 * DAY, 0], strict=False):
        columns = rows.take(batch_of_row == batch)
        if sample.task.has_groups:
            # Without ids, a group's name means nothing outside its batch.
            columns["groups"] = np.unique(columns["groups"], return_inverse=True)[1]
        assert registered.record(model, times=time.time() - age, **columns).rows == len(columns["labels"])
    expected = local.evaluate(sample.task, **rows, curves=True)
    assert_same_quality(registered.query(model, by="shop", curves=True), expected)
    assert_same_quality(registered.query(model, slice={"shop": "north"}), expected.slices["shop"]["north"])


def test_compaction_and_roll_ups_change_nothing(simulation, sample, local):
    rows = sample.full_rows()
    simulation.client.register("m", sample.task)
    times = simulation.now - BLOCKS // 2 * DAY
    simulation.client.record("m", **rows.plus(times=times).take(BLOCKS % 4 < 2))
    simulation.client.record("m", **rows.plus(times=times, ids=IDS).take(BLOCKS % 4 >= 2))
    simulation.wait(200 * DAY)
    simulation.maintain()
    assert_same_quality(simulation.client.query("m", by="shop"), local.evaluate(sample.task, **rows))


def test_each_version_has_its_rows(registered, model, sample, local):
    for version in ("good", "poor"):
        registered.record(model, version=version, **sample.rows(version))
    for version in ("good", "poor"):
        assert_same_quality(
            registered.query(model, version=version), local.evaluate(sample.task, **sample.rows(version))
        )
    assert registered.query(model).rows == 2 * ROWS


def test_skipped_rows_are_counted_and_left_out(registered, model, sample, local):
    rows, is_bad = sample.full_rows(), BLOCKS == 3
    receipt = registered.record(model, **rows.plus(weights=np.where(is_bad, -1, rows["weights"])), on_invalid="skip")
    report = registered.query(model)
    assert receipt.skipped_rows == report.labelling.skipped_rows == is_bad.sum()
    assert values_of(report) == pytest.approx(values_of(local.evaluate(sample.task, **rows.take(~is_bad))))


@pytest.mark.parametrize("first", ["predictions", "labels"])
def test_late_halves_are_joined_by_id_and_can_be_corrected(registered, model, sample, local, first):
    rows = sample.full_rows()
    predictions, labels = halves(rows)
    early, late = (predictions, labels) if first == "predictions" else (labels, predictions)
    registered.record(model, **early, times=time.time() - HOUR)
    waiting = registered.query(model)
    counts = {"predictions": waiting.labelling.waiting_predictions, "labels": waiting.labelling.unmatched_labels}
    assert (waiting.rows, counts.pop(first), *counts.values()) == (0, ROWS, 0)

    registered.record(model, **late.take(IDS[::-1]))
    for clock in ("prediction", "completion"):
        assert_same_quality(registered.query(model, by="shop", clock=clock), local.evaluate(sample.task, **rows))

    # The half that came first is sent again, with other values in some rows.
    is_corrected = BLOCKS < 10
    other = sample.outputs["poor"] if first == "predictions" else {"labels": np.roll(rows["labels"], 1, axis=0)}
    corrected = rows.plus(
        **{name: np.concatenate([it[is_corrected], rows[name][~is_corrected]]) for name, it in other.items()}
    )
    registered.record(model, **halves(corrected)[first == "labels"].take(is_corrected))
    report = registered.query(model, by="shop")
    assert_same_quality(report, local.evaluate(sample.task, **corrected))
    assert values_of(report) != values_of(local.evaluate(sample.task, **rows))


@pytest.mark.parametrize("kind", KINDS_WITH_DECISIONS)
def test_decisions_can_stand_in_for_scores(remote, model, local, kind):
    sample = sample_of(kind)
    rows = sample.full_rows().without("scores").plus(predictions=decisions_of(sample))
    expected = local.evaluate(sample.task, **rows)
    defined = {name: value for name, value in values_of(expected).items() if value is not None}
    from_scores = values_of(local.evaluate(sample.task, **sample.full_rows()))
    assert defined
    assert defined == pytest.approx({name: from_scores[name] for name in defined})

    remote.register(model, sample.task)
    remote.record(model, **rows.take(BLOCKS % 4 < 2))
    for half in halves(rows):
        remote.record(model, **half.take(BLOCKS % 4 >= 2))
    assert_same_quality(remote.query(model, by="shop"), expected)


def test_a_default_label_stands_in_for_those_that_never_came(remote, model, sample, local):
    remote.register(model, sample.task, default_label=sample.default_label, default_after="1h")
    rows, is_unlabelled = sample.full_rows(), BLOCKS % 5 == 0
    predictions, labels = halves(rows)
    is_young = BLOCKS >= 30
    remote.record(model, **predictions, times=time.time() - np.where(is_young, 0, 3 * HOUR))
    remote.record(model, **labels.take(~is_unlabelled))

    rows["labels"] = rows["labels"].copy()
    rows["labels"][is_unlabelled] = sample.default_label
    report = remote.query(model)
    assert (report.rows, report.labelling.defaulted_rows) == ((~is_young).sum(), (is_unlabelled & ~is_young).sum())
    assert values_of(report) == pytest.approx(values_of(local.evaluate(sample.task, **rows.take(~is_young))))
    assert values_of(remote.query(model, provisional=True)) == pytest.approx(
        values_of(local.evaluate(sample.task, **rows))
    )


@pytest.mark.embedded
@pytest.mark.parametrize("with_late_labels", [False, True])
def test_the_recorder_sends_rows_one_at_a_time(registered, model, sample, local, with_late_labels):
    rows = sample.full_rows()
    with registered.recorder(model) as recorder:
        for columns in halves(rows) if with_late_labels else [rows.plus(ids=IDS)]:
            for row in range(ROWS):
                recorder.add(**{COLUMNS[name].singular: value for name, value in columns.take(row).items()})
        assert recorder.flush()
    assert_same_quality(registered.query(model, by="shop"), local.evaluate(sample.task, **rows))


def test_each_step_of_a_history_has_its_rows(registered, model, sample, local):
    rows, start = sample.full_rows().without("slices"), 19_000 * DAY
    days = BLOCKS % 2 * 2
    registered.record(model, **rows, times=start + days * DAY + HOUR)
    history = registered.history(model, step="1d")
    assert [step.start.timestamp() for step in history] == [start, start + DAY, start + 2 * DAY]
    assert history[1].rows == 0
    for day in (0, 2):
        assert_same_quality(history[day], local.evaluate(sample.task, **rows.take(days == day)))


@pytest.mark.parametrize("source", ["given", "recorded"])
def test_drift_is_zero_on_the_rows_of_the_reference_and_not_on_others(registered, model, sample, source):
    registered.record(model, version="same", **sample.rows())
    registered.record(model, version="moved", **sample.rows("poor").without("labels"))
    reference = sample.rows() if source == "given" else {"from_version": "same", "window": "1h"}
    assert registered.set_reference(model, **reference) == ROWS

    same, moved = (registered.query(model, version=version) for version in ("same", "moved"))
    for measure in ("prediction_psi", "prediction_js", "label_psi", "label_js"):
        assert same.drift[measure].value == pytest.approx(0, abs=1e-6), measure
    assert not [warning.code for warning in same.warnings if "DRIFT" in warning.code]
    assert moved.drift["prediction_psi"].value > 0.25
    assert "PREDICTION_DRIFT" in [warning.code for warning in moved.warnings]
    assert moved.drift["label_psi"].value is None
