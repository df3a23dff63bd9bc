"""A last line with no line end is right whether it was finished or still being written."""

from contextlib import suppress

import polars as pl
import pytest

import evalgauge as eg

from ..simulation import DAY, MIDNIGHT
from .support import COLUMNS, Refused, run_record, table

pytestmark = pytest.mark.embedded


def cuts(text, line):
    """The text up to each place within one line."""
    start = len("".join(text.splitlines(keepends=True)[:line]))
    return [text[:end] for end in range(start + 1, text.index("\n", start) + 1)]


def log(columns, rows=130):
    frame = table(rows).with_columns(pl.col("s").round(4), t=MIDNIGHT - DAY + pl.col("id"), zone=pl.lit("north"))
    return frame.select(columns.split())


@pytest.mark.parametrize("options", [COLUMNS, f"{COLUMNS} --id id", "--score s"])
def test_a_finished_file_gives_the_report_of_one_with_a_line_end(recording, options):
    text, ended, unended = log("id y s").write_csv(), recording(name="ended"), recording(name="unended")
    ended(text, options)
    for content in (text.rstrip(), text.rstrip(), text):
        unended(content, options)
        found, expected = unended.report(), ended.report()
        assert (found.rows, found.labelling) == (expected.rows, expected.labelling)
        assert found["log_loss"].value == pytest.approx(expected["log_loss"].value)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ("y s", ""),
        ("y s", "--on-invalid skip"),
        ("s y zone", "--slice zone"),
        ("id y s", "--id id"),
        ("id s y", "--id id"),
        ("y s id", "--id id"),
        ("y s t", "--time t"),
    ],
)
def test_a_log_that_is_cut_anywhere_in_a_line_ends_right(recording, columns, options):
    frame = log(columns)
    text = frame.write_csv()
    for number, cut in enumerate(cuts(text, 124)):
        record = recording(name=str(number))
        record(cut, f"{COLUMNS} {options}", "log.csv")
        record(text, f"{COLUMNS} {options}", "log.csv")
        record.assert_holds(frame)
        report = record.report(by="zone" if "zone" in columns else None)
        assert (report.labelling.predictions, report.labelling.skipped_rows) == (130, 0), cut[-20:]
        assert "zone" not in columns or report.slices["zone"]["north"].rows == 130


@pytest.mark.parametrize("line", [1, 2, 124])
def test_a_line_that_is_recorded_at_every_stage(record, line):
    frame = log("y s")
    for cut in cuts(frame.write_csv(), line)[:: 1 if line > 1 else 3]:
        record(cut, path="log.csv")
    record(frame, path="log.csv")
    record.assert_holds(frame)


def test_a_line_that_looks_cut_is_left_out_and_named(record, simulation):
    result = run_record(simulation, record.name, "y,s\n0,0.25\n1,0.")
    assert "Left out standard input, line 3" in result.stderr
    assert record.report().rows == 1


def test_an_invalid_last_line_is_refused_like_any_other(record):
    with pytest.raises(Refused, match="line 3, column 's'"):
        record("y,s\n0,0.25\n1,7")


def test_short_files_with_no_line_end_do_not_replace_each_other(record):
    for number, text in enumerate(["y,s\n1,0.9", "y,s\n0,0.2", "y,s\n1,0.7"], 1):
        assert record(text, path="today.csv") == number


def test_json_lines(record):
    frame = log("y s")
    for cut in cuts(frame.write_ndjson(), 124):
        record(cut, path="log.jsonl")
    record(frame.write_ndjson(), path="log.jsonl")
    record.assert_holds(frame)


@pytest.mark.parametrize("line", [124, 130, 131])
def test_a_ranking_group_that_is_being_written(recording, client, line):
    frame = log("y s", 150).select(pl.format("q{}", 10 + pl.int_range(150) // 10).alias("q"), "y", "s")
    exact = client.evaluate(eg.Ranking(), labels=frame["y"], scores=frame["s"], groups=frame["q"])
    for number, cut in enumerate(cuts(frame.write_csv(), line)):
        record = recording(eg.Ranking(), name=str(number))
        with suppress(Refused):
            record(cut, f"{COLUMNS} --group q")
        assert record(frame, f"{COLUMNS} --group q") == 150
        assert record.report()["ndcg"].value == pytest.approx(exact["ndcg"].value)


def test_a_cut_line_in_an_earlier_part_is_refused(record, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/1.jsonl").write_text('{"y": 1, "s": 0.9}\n{"y": 0, "s"')
    (tmp_path / "parts/2.jsonl").write_text('{"y": 1, "s": 0.8}\n')
    with pytest.raises(Refused, match=r"1\.jsonl, line 2 is cut short"):
        record(None, path="parts")
