"""Cells as other tools write them: ids, slice values, lists, vectors and booleans."""

import json
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import log_loss

BINARY = "--task binary --label y --score s"
MULTICLASS = "--task multiclass --classes 0,1,2 --label y --score s"
LABELS, SCORES = [0, 1, 2], np.array([[0.7, 0.2, 0.1], [0.0, 1.0, 0.0], [0.25, 0.25, 0.5]])


def value(report, metric):
    return report["metrics"][metric]["value"]


def slice_rows(report):
    return {name: part["rows"] for name, part in report["slices"]["g"].items()}


def test_a_whole_number_is_one_slice_value_however_it_is_written(run):
    values = ["3", "3.0", "3.00", "-0.0", "0", "007", "7", "1.1", "1.10", "30", "3.0.0"]
    report = run.json(f"evaluate - {BINARY} --slice g", input="y,s,g\n" + "".join(f"1,0.5,{v}\n" for v in values))
    assert slice_rows(report) == {"3": 3, "0": 2, "007": 1, "7": 1, "1.1": 1, "1.10": 1, "30": 1, "3.0.0": 1}


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Binary])
def test_invisible_characters_around_a_slice_value(run, dtype):
    frame = pl.DataFrame({"y": 1, "s": 0.5, "g": ["D E", "D E\xa0", "\u200bD\xa0E"]})
    frame.write_csv("rows.csv")
    frame.cast({"g": dtype}).write_parquet("rows.parquet")
    for file in ("rows.csv", "rows.parquet"):
        assert slice_rows(run.json(f"evaluate {file} {BINARY} --slice g")) == {"D E": 3}


def test_a_group_is_one_however_it_is_written(run):
    report = run.json("evaluate - --task ranking --label y --score s --group q", input="q,y,s\n1,0,2\n1.0,1,1\n")
    assert value(report, "mrr") == 0.5


@pytest.mark.parametrize(
    ("predicted", "labelled", "joined"),
    [
        ("101", "101.0", 1),
        ("12345678901234567891.0", "12345678901234567891", 1),
        ("12345678901234567891", "12345678901234567890", 0),
        ("007", "7", 0),
        ("1.10", "1.1", 0),
        ("12e345", "12e345", 1),
    ],
)
def test_which_ids_join(served, remote, model, predicted, labelled, joined):
    served.json(f"record {model} - --id id --score s", input=f"id,s\n{predicted},0.9\n")
    served.json(f"record {model} - --id id --label y", input=f"id,y\n{labelled},1\n")
    assert remote.query(model).rows == joined


@pytest.mark.parametrize(
    "content",
    [
        "id,s\n" + "4.00012E+15,0.5\n" * 6,
        "id;s\n4,00012E+15;0,5\n",
        "id,s\n4E+15,0.5\n",
        "id,s\n1.2345678901234568e+18,0.5\n",
        '{"id": 4.00012E+15, "s": 0.5}\n',
        '[{"id": 4.00012E+15, "s": 0.5}]',
        pl.DataFrame({"id": [1.2345678901234568e18], "s": [0.5]}),
    ],
)
def test_rounded_ids_are_refused(served, remote, model, content):
    Path("rows").write_text(content) if isinstance(content, str) else content.write_parquet("rows")
    assert "has been through a spreadsheet" in served.error(f"record {model} rows --id id --score s --on-invalid skip")


def test_uuids_in_parquet_join_with_their_text(served, remote, model):
    ids = [uuid.UUID(bytes=b"0123456789abcdef"), uuid.uuid5(uuid.NAMESPACE_DNS, "a")]
    pq.write_table(pa.table({"id": pa.array([each.bytes for each in ids], pa.uuid()), "s": [0.9, 0.1]}), "rows")
    served.json(f"record {model} rows --id id --score s")
    remote.record(model, ids=ids, labels=[1, 0])
    assert (remote.query(model).rows, remote.query(model)["accuracy"].value) == (2, 1)


@pytest.mark.parametrize(
    "write",
    [
        np.ndarray.tolist,
        str,
        repr,
        list,
        lambda row: tuple(row.tolist()),
        lambda row: repr(row.astype(np.float32)),
        lambda row: np.array2string(row, max_line_width=10),
        lambda row: "{" + ",".join(map(str, row)) + "}",
    ],
)
def test_a_list_in_a_cell(run, write):
    pd.DataFrame({"y": LABELS, "s": [write(row) for row in SCORES]}).to_csv("rows.csv")
    assert value(run.json(f"evaluate rows.csv {MULTICLASS}"), "log_loss") == pytest.approx(log_loss(LABELS, SCORES))


def test_lists_of_classes(run):
    rows = pd.DataFrame({"y": ["big cat", "dog"], "p": [["dog", "big cat"], ["dog", "fox"]]}).to_csv()
    report = run.json("evaluate - --task multiclass --label y --prediction p", input=rows)
    assert (value(report, "accuracy"), value(report, "accuracy@2")) == (0.5, 1)
    rows = pd.DataFrame({"y": [[1, 0], [1, 1]], "p": [[True, False], [False, True]]}).to_csv()
    report = run.json("evaluate - --task multilabel --classes a,b --label y --prediction p", input=rows)
    assert value(report, "f1_micro") == pytest.approx(0.8)


def test_a_list_of_one_class(run):
    rows = "y,p\na,['a']\nb,['a']\n"
    assert value(run.json("evaluate - --task multiclass --label y --prediction p", input=rows), "accuracy") == 0.5


def test_a_class_that_is_named_like_a_list(run):
    rows = 'y,p\n"[0, 9]","[0, 9]"\n"[10, 19]","[0, 9]"\n'
    assert value(run.json("evaluate - --task multiclass --label y --prediction p", input=rows), "accuracy") == 0.5


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("[0.5 ... 0.5]", "was shortened"),
        ("[0.5 x 0.5]", "is not a list of numbers"),
        ("n/a", "'n/a' is not a number"),
        ("", "the value is missing"),
    ],
)
def test_a_bad_list_is_one_bad_row(run, cell, cause):
    rows = f"y,s\n0,{cell}\n0,[1. 0. 0.]\n"
    message = run.error(f"evaluate - {MULTICLASS}", input=rows)
    assert "line 2, column 's'" in message
    assert cause in message
    assert run.json(f"evaluate - {MULTICLASS} --on-invalid skip", input=rows)["rows"] == 1


def spark_vector(row):
    if row.all():
        return {"type": 1, "size": None, "indices": None, "values": row.tolist()}
    return {"type": 0, "size": len(row), "indices": row.nonzero()[0].tolist(), "values": row[row != 0].tolist()}


@pytest.mark.parametrize("kept", [[0, 1, 2], [1, 0], [1], [0]])
def test_spark_vectors(run, kept):
    rows = [{"y": LABELS[row], "s": spark_vector(SCORES[row])} for row in kept]
    pq.write_table(pa.Table.from_pylist(rows), "rows.parquet")
    Path("rows.json").write_text("".join(json.dumps(row) + "\n" for row in rows))
    expected = log_loss(kept, SCORES[kept], labels=LABELS)
    for file in ("rows.parquet", "rows.json"):
        assert value(run.json(f"evaluate {file} {MULTICLASS}"), "log_loss") == pytest.approx(expected, abs=1e-12)


def test_both_probabilities_of_a_binary_model(run):
    rows = "y,s\n1,[0.2 0.8]\n0,[0.6 0.4]\n"
    for classes in ("", "--positive 0 --negative 1"):
        assert value(run.json(f"evaluate - {BINARY} {classes}", input=rows), "brier") == pytest.approx(0.1)
    assert "which class is first" in run.error(f"evaluate - {BINARY} --positive a --negative b", input=rows)
    assert "do not sum to 1" in run.error(f"evaluate - {BINARY} --score-type raw", input="y,s\n1,[-2 2]\n")


@pytest.mark.parametrize(
    ("options", "metric", "expected"),
    [
        ("--task binary --prediction p", "recall", 0.5),
        ("--task binary --prediction p --positive f --negative t", "recall", 1),
        ("--task multiclass --prediction p --classes 0,1", "accuracy", 2 / 3),
        ("--task multiclass --prediction p --classes f,t", "accuracy", 2 / 3),
        ("--task ranking --score s --group q", "mrr", 0.5),
    ],
)
def test_postgresql_booleans(run, options, metric, expected):
    report = run.json(f"evaluate - --label y {options}", input="y,p,s,q\nt,t,1,a\nt,f,2,a\nf,f,3,a\n")
    assert value(report, metric) == pytest.approx(expected)


def test_a_letter_is_no_amount(run):
    assert "'T' is not a number" in run.error("evaluate - --task regression --label y --prediction p", input="y,p\nT,1")
