"""Files without ids: known rows are not counted again, and rows that only look known are counted."""

import gzip
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evalgauge as eg

from ..simulation import DAY
from .support import COLUMNS, Refused, table

pytestmark = pytest.mark.embedded

DECISIONS = "--label y --prediction p"


def rows_of(count, seed=0):
    return table(count, seed).drop("id")


def with_flipped(frame, rows):
    return frame.with_columns(y=pl.when(pl.int_range(frame.height).is_in(rows)).then(1 - pl.col("y")).otherwise("y"))


def decisions(rows, seed, positives=0.5, mistakes=0.1, labels=None):
    rng = np.random.default_rng(seed)
    labels = rng.random(rows) < positives if labels is None else labels
    return pl.DataFrame({"y": labels, "p": labels ^ (rng.random(rows) < mistakes)}).cast(int)


@pytest.mark.parametrize("rows", [3, 20, 1_000, 70_000])
def test_rows_put_in_front_are_added(record, rows):
    known, first, second = rows_of(rows), rows_of(3, seed=1), rows_of(1, seed=2)
    for frame in (known, pl.concat([first, known]), pl.concat([second, first, known])):
        record(frame)
        record(frame)
        record.assert_holds(frame)


@pytest.mark.parametrize("rows", [6, 20, 1_000, 70_000])
def test_a_trimmed_file_adds_nothing(record, rows):
    known = rows_of(rows)
    for frame in (known, known[3:], known[:-3]):
        record(frame)
        record.assert_holds(known)


@pytest.mark.parametrize(
    ("rows", "edited"), [(3, [0]), (20, [0, 9]), (1_000, [0, 9]), (70_000, [0, 9]), (70_000, [69_999])]
)
def test_an_edited_file_is_refused_before_any_row_is_stored(record, rows, edited):
    record(rows_of(rows))
    with pytest.raises(Refused, match=r"edited copy.*--name"):
        record(with_flipped(rows_of(rows + 2), edited))
    record.assert_holds(rows_of(rows))


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (rows_of(1_010).with_columns(pl.col("s").round(2)), COLUMNS),
        (decisions(1_010, seed=0), DECISIONS),
        (decisions(20_010, seed=0, positives=0.01, mistakes=0.002), DECISIONS),
    ],
    ids=["rounded scores", "decisions", "rare positives"],
)
def test_rows_that_repeat_are_recognised_by_their_sequence(record, frame, options):
    record(frame[3:-7], options)
    with pytest.raises(Refused, match="edited copy"):
        record(with_flipped(frame[3:-7], [0, 9]), options)
    assert record(frame[6:-7], options) == frame.height - 10
    assert record(frame[:-7], options) == frame.height - 7
    assert record(frame[100:], options) == frame.height


@pytest.mark.parametrize("rows", [30, 1_000, 20_000])
@pytest.mark.parametrize("digits", [1, 2])
def test_a_copy_of_rounded_scores_with_no_long_run_left(record, rows, digits):
    frame = rows_of(rows + 3).with_columns(pl.col("s").round(digits))
    known, middle = frame[3:], rows // 2
    record(known, path="scores.csv")
    for edited in (with_flipped(known, range(0, rows, 10)), pl.concat([known[:middle], known[middle + 1 :]])):
        with pytest.raises(Refused, match="edited copy"):
            record(edited, path="scores.csv")
    assert record(known[3:], path="scores.csv") == rows
    assert record(frame, path="scores.csv") == rows + 3


def test_a_run_in_the_middle_of_both_files_is_found(record):
    known = rows_of(200_000)
    record(known)
    with pytest.raises(Refused, match=r"line 10[0-2],"):
        record(pl.concat([rows_of(100_000, seed=1), known[77_777:79_777], rows_of(50_000, seed=2)]))


@pytest.mark.parametrize(("kept", "step"), [(10, 7), (300, 100), (80_000, 30_011)])
def test_a_rotated_log(record, kept, step):
    log = rows_of(kept + 3 * step)
    for start in range(0, 4 * step, step):
        record(log[start : start + kept])
        record.assert_holds(log[: start + kept])


def test_a_growing_log_is_remembered_past_a_week(record, simulation):
    for days, rows in ((0, 100), (6, 200), (2, 300), (400, 310)):
        simulation.wait(days * DAY)
        simulation.maintain()
        assert record(rows_of(rows), path="log.csv") == rows


def test_recorded_files_that_are_joined(record):
    days = [rows_of(500, seed) for seed in range(4)]
    record(days[0])
    record(days[2])
    with pytest.raises(Refused, match="edited copy"):
        record(pl.concat(days[:3]))
    record(days[1])
    record(pl.concat(days))
    record.assert_holds(pl.concat(days))


def test_a_folder_that_gains_a_part(record):
    Path("parts").mkdir()
    for number in range(3):
        rows_of(100, number).write_parquet(f"parts/{number}.parquet")
        assert record(None, path="parts") == 100 * (number + 1)
    assert record(None, path="parts/1.parquet") == 300


@pytest.mark.parametrize("rows", [3, 20, 5_000])
def test_a_copy_in_another_order(record, rows):
    record(rows_of(rows))
    assert record(rows_of(rows).sort("s")) == rows
    with pytest.raises(Refused, match="edited copy"):
        record(rows_of(rows + 1).sort("s"))


@pytest.mark.parametrize("rows", [3, 1_000])
def test_the_same_data_saved_in_other_ways(record, rows):
    frame = table(rows).with_columns(day=pl.date(2024, 3, 5), zone=pl.col("id") % 3)
    options = f"{COLUMNS} --slice zone"
    record(frame, options)
    Path("copy.gz").write_bytes(gzip.compress(frame.write_csv(line_terminator="\r\n").encode()))
    frame.select(reversed(frame.columns)).write_csv("reversed.csv", separator="\t")
    frame.cast({"y": pl.Boolean, "s": pl.Float32}).write_parquet("copy.parquet")
    frame.cast({"y": pl.Float64, "zone": pl.Float64}).write_ndjson("copy.jsonl")
    frame.drop("day").write_csv("narrower.csv")
    for path in ("copy.gz", "reversed.csv", "copy.parquet", "copy.jsonl", "narrower.csv"):
        assert record(None, options, path) == rows, path


def test_a_long_file_that_differs_only_in_an_unused_column_is_refused(record):
    record(rows_of(100).with_columns(exported=1))
    with pytest.raises(Refused, match="not used; give it a --name"):
        record(rows_of(100).with_columns(exported=2))
    assert record(rows_of(110).with_columns(exported=3)) == 110


def test_adding_ids_to_a_recorded_file_is_refused(record):
    record(table(100))
    with pytest.raises(Refused, match="with other columns"):
        record(table(100), f"{COLUMNS} --id id")


@pytest.mark.parametrize("path", ["-", "day-{}.csv"])
@pytest.mark.parametrize(("rows", "positives"), [(2_000, 0.003), (20_000, 0.001), (60, 0.5)])
def test_days_of_zeros_and_ones_all_count(record, path, rows, positives):
    for day in range(12):
        frame = decisions(rows, day, positives, mistakes=positives / 2)
        assert record(frame, DECISIONS, path.format(day)) == rows * (day + 1)


def test_a_quiet_day_is_not_taken_for_the_start_of_the_next(record):
    quiet = decisions(500, seed=0, positives=0, mistakes=0)
    assert record(quiet, DECISIONS, "monday.csv") == 500
    assert record(pl.concat([quiet, decisions(100, seed=1)]), DECISIONS, "tuesday.csv") == 1_100
    assert record(quiet[:400], DECISIONS, "wednesday.csv") == 1_500


@pytest.mark.parametrize("rows", [3, 1_000])
def test_days_that_start_with_the_same_row_all_count(record, rows):
    for day in range(1, 6):
        assert record(pl.concat([rows_of(1), rows_of(rows - 1, day)])) == rows * day


def test_days_with_the_same_labels_all_count(record):
    labels = np.random.default_rng(0).random(5_000) < 0.5
    for day in range(1, 9):
        assert record(decisions(5_000, day, mistakes=0.02, labels=labels), DECISIONS) == 5_000 * day


@pytest.mark.parametrize("classes", [2, 10])
def test_no_day_loses_rows_when_the_labels_take_turns(recording, classes):
    record, labels = recording(eg.Multiclass(classes=range(classes))), np.arange(300) % classes
    for day in range(30):
        predictions = (labels + (np.random.default_rng(day).random(300) < 0.03)) % classes
        with suppress(Refused):
            record(pl.DataFrame({"y": labels, "p": predictions}), DECISIONS)
            assert record.tally["new_rows"] == 300
    assert record.report().rows >= 300 * 10


@pytest.mark.parametrize("rows", [12, 400])
@pytest.mark.parametrize("in_order", [False, True])
def test_days_of_few_distinct_scores_all_count(record, rows, in_order):
    for day in range(1, 21):
        frame = rows_of(rows, day).with_columns(pl.col("s").round(2))
        assert record(frame.sort("s") if in_order else frame) == rows * day


def test_a_ranking_group_cannot_be_added_to_without_ids(recording):
    record, frame = recording(eg.Ranking()), rows_of(100).with_columns(q=pl.int_range(100) // 10)
    assert record(frame[:55], f"{COLUMNS} --group q") == 55
    with pytest.raises(Refused, match="edited copy"):
        record(frame, f"{COLUMNS} --group q")
