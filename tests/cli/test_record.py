"""Backfills count every row once."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evalgauge as eg
from evalgauge_service.files.imports import importer
from evalgauge_service.files.imports.calls import ModelOnServer

COLUMNS = "--label y --score s"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(importer, "_BATCH_ROWS", 64)


def table(rows, seed=0):
    scores = np.random.default_rng(seed).random(1000)[:rows]
    return pl.DataFrame({"y": np.arange(rows) % 2, "s": scores})


@pytest.fixture
def record(served, remote, model):
    """Returns how many rows the model then has."""

    def send(frame, options=""):
        assert served.json(f"record {model} - {COLUMNS} {options}", input=frame.write_csv())["rows"] <= frame.height
        return remote.query(model).rows

    return send


def test_the_rows_arrive(record, remote, model, client):
    frame = table(300)
    assert record(frame) == 300
    exact = client.evaluate(eg.Binary(), labels=frame["y"], scores=frame["s"])
    assert remote.query(model)["log_loss"].value == pytest.approx(exact["log_loss"].value)


def test_a_copy_counts_once(served, record, remote, model):
    assert record(table(300)) == record(table(300)) == 300
    Path("copy.gz").write_bytes(gzip.compress(table(300).write_csv(line_terminator="\r\n").encode()))
    assert served(f"record {model} copy.gz {COLUMNS}").stdout == f"Model {model!r} has 300 rows from copy.gz.\n"
    assert remote.query(model).rows == 300


def test_a_file_that_grows(record):
    for rows in (1, 2, 7, 8, 45, 64, 65, 66, 131, 300, 301):
        assert record(table(rows)) == rows


@pytest.mark.parametrize("answer_is_lost", [False, True])
@pytest.mark.parametrize("calls", [1, 3])
def test_a_rerun_after_an_interruption(served, record, remote, model, monkeypatch, calls, answer_is_lost):
    whole, left = ModelOnServer.record, iter(range(calls))

    def interrupted(*arguments, **options):
        if next(left, None) is not None:
            return whole(*arguments, **options)
        if answer_is_lost:
            whole(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(ModelOnServer, "record", interrupted)
        assert served(f"record {model} - {COLUMNS}", input=table(300).write_csv()).exit_code == 130
    assert 0 < remote.query(model).rows < 300
    assert record(table(300)) == 300


def test_other_files_that_begin_alike_count_under_a_name(record):
    files = [pl.concat([table(shared), table(40, seed)]) for seed, shared in enumerate([1, 1, 1, 5, 20, 20], 1)]
    total = 0
    for number, frame in enumerate(files):
        total += frame.height
        assert record(frame, f"--name {number}") == total
    assert [record(frame, f"--name {number}") for number, frame in enumerate(files)] == [total] * len(files)


def test_an_unused_column_tells_files_apart(record):
    assert record(table(9).with_columns(day=1)) == 9
    assert record(table(9).with_columns(day=2)) == 18


def test_a_version_or_a_name_counts_again(record):
    assert [record(table(9), options) for options in ("", "--version v2", "--name again", "")] == [9, 18, 27, 27]


def test_an_edited_file_is_not_doubled(served, record, remote, model):
    record(table(300))
    edited = pl.concat([table(200), table(100, seed=1)]).write_csv()
    assert "edited copy" in served.error(f"record {model} - {COLUMNS}", input=edited)
    assert remote.query(model).rows == 300


@pytest.mark.parametrize(("rows", "at"), [(5, 0), (5, 3), (300, 0), (300, 1), (300, 20)])
def test_no_edit_doubles_a_file(served, record, remote, model, rows, at):
    assert record(with_bad_row(rows, at), "--on-invalid skip") == rows - 1
    before, bad, after = table(at), with_bad_row(rows, at)[at], table(rows)[at + 1 :]
    edits = {"mended": [table(rows)], "removed": [before, after], "inserted": [before, table(1, seed=1), bad, after]}
    if not at:
        del edits["removed"], edits["inserted"]  # those only trim the file or put a row in front
    for pieces in edits.values():
        command = f"record {model} - {COLUMNS} --on-invalid skip"
        assert "edited copy" in served.error(command, input=pl.concat(pieces).write_csv())
    report = remote.query(model)
    assert (report.rows, report.labelling.skipped_rows) == (rows - 1, 1)


@pytest.mark.parametrize("at", [0, 20, 200])
def test_an_edit_is_a_correction_where_rows_have_ids(record, remote, model, at):
    def with_ids(frame):
        return frame.with_columns(id=pl.int_range(frame.height))

    assert record(with_ids(with_bad_row(300, at)), "--id id --on-invalid skip") == 299
    for rows in (300, 300, 320):
        assert record(with_ids(table(rows)), "--id id") == rows


def test_other_columns_do_not_double_a_file(served, record, model):
    record(table(9))
    assert "recorded already" in served.error(f"record {model} - {COLUMNS} --slice y", input=table(9).write_csv())


def with_bad_row(rows, at):
    return table(rows).with_columns(s=pl.when(pl.int_range(rows) == at).then(7).otherwise("s"))


@pytest.mark.parametrize(("frame", "options", "rows"), [(table(300), "", 300), (None, "--on-invalid skip", 299)])
def test_going_on_after_a_bad_row(served, record, remote, model, frame, options, rows):
    bad = with_bad_row(300, 200)
    message = served.error(f"record {model} - {COLUMNS}", input=bad.write_csv())
    assert "line 202, column 's'" in message
    assert remote.query(model).rows == 0
    assert record(bad if frame is None else frame, options) == rows


def test_skipped_rows_are_named(served, remote, model):
    tally = served.json(f"record {model} - {COLUMNS} --on-invalid skip", input=with_bad_row(300, 200).write_csv())
    assert (tally["rows"], tally["skipped_rows"]) == (299, 1)
    assert "line 202, column 's'" in tally["faults"][0]


def test_labels_later(served, remote, model):
    Path("rows.csv").write_text("id,y,s\n007,1,0.9\n7,0,0.2\n")
    served.json(f"record {model} rows.csv --id id --score s")
    served.json(f"record {model} rows.csv --id id --label y")
    report = remote.query(model)
    assert (report.rows, report["accuracy"].value) == (2, 1)


@pytest.mark.parametrize(
    ("time", "options"),
    [
        ("2024-03-05", []),
        ("20240305", []),
        ("2024-03-06T01:00:00+02:00", []),
        ("2024-03-05 10:00:00 UTC", []),
        ("1709632800.5", []),
        ("05/03/2024", ["--time-format", "%d/%m/%Y"]),
    ],
)
def test_times(served, remote, model, time, options):
    served.json(f"record {model} - {COLUMNS} --time t", *options, input=f"y,s,t\n1,0.5,{time}\n")
    assert remote.query(model, start="2024-03-05", end="2024-03-06").rows == 1


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("05/03/2024", "--time-format"),
        ("45356", "--time-format"),
        ("20240305.0", "--time-format"),
        ("2024", "--time-format"),
        ("20240305103000", "a date's digits"),
    ],
)
def test_doubtful_times(served, remote, model, time, cause):
    message = served.error(f"record {model} - {COLUMNS} --time t", input=f"y,s,t\n1,0.5,2024-03-05\n1,0.5,{time}\n")
    assert "line 3, column 't'" in message
    assert cause in message


def test_parquet(served, remote, model):
    table(300).with_columns(t=pl.date(2024, 3, 5), id=pl.int_range(300)).write_parquet("rows.parquet")
    for _ in range(2):
        served.json(f"record {model} rows.parquet {COLUMNS} --time t")
        assert remote.query(model, start="2024-03-05", end="2024-03-06").rows == 300


@pytest.mark.parametrize("order", ["together", "shuffled", "one large group"])
def test_no_ranking_group_is_cut(served, server, client, model, order):
    groups = {
        "together": np.arange(700) // 7,
        "shuffled": np.random.default_rng(0).integers(100, size=700),
        "one large group": np.minimum(np.arange(700) // 7, 20),
    }[order]
    frame = table(700).with_columns(q=groups)
    exact = client.evaluate(eg.Ranking(), labels=frame["y"], scores=frame["s"], groups=groups)
    served.json(f"register {model} --task ranking")
    if order == "together":
        served.json(f"record {model} - {COLUMNS} --group q", input=frame.head(7 * 23).write_csv())
    for _ in range(2):
        served.json(f"record {model} - {COLUMNS} --group q", input=frame.write_csv())
        report = served.json(f"query {model}")
        assert (report["rows"], report["metrics"]["ndcg"]["value"]) == (700, pytest.approx(exact["ndcg"].value))


def test_a_model_with_a_default_label(served, server, model):
    with server.client() as client:
        client.register(model, eg.Binary(), default_label=0, default_after="1h")
        rows = table(9).with_columns(t=pl.date(2024, 3, 5), w=2, zone=pl.lit("n")).write_csv()
        served.json(f"record {model} - {COLUMNS} --time t --weight w --slice zone", input=rows)
        report = client.query(model)
        assert (report.rows, report.weight, report.labelling.predictions, report.start.year) == (9, 18, 9, 2024)


@pytest.mark.parametrize("word", ["NA", "NULL"])
def test_record_and_evaluate_agree_that_a_word_is_not_an_empty_label(served, remote, model, word):
    rows, columns = f"id,y,p\n1,1,0.9\n2,{word},0.2\n3,,0.4\n4,0,0.1\n", "--id id --label y --score p"
    refusal = served.error(f"record {model} - {columns}", input=rows)
    assert f"line 3, column 'y': found '{word}'" in refusal
    assert served.error(f"evaluate - --task binary {columns}", input=rows) == refusal
    tally = served.json(f"record {model} - {columns} --on-invalid skip", input=rows)
    assert (tally["skipped_rows"], tally["empty_labels"], remote.query(model).rows) == (1, 1, 2)
