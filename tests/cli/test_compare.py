from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evalgauge as eg

random = np.random.default_rng(0)
LABELS = random.integers(2, size=400)
TABLE = pl.DataFrame({"y": LABELS, "old": random.random(400), "new": 0.3 * LABELS + 0.7 * random.random(400)})
ROWS = TABLE.write_csv()
FILE = "compare - --task binary --label y --score old --score new"


def test_columns_of_a_file(run, client):
    expected = client.compare(eg.Binary(), labels=LABELS, scores=TABLE.drop("y"), metric="brier")
    assert expected.winner == "new"
    assert run.json(f"{FILE} --metric brier", input=ROWS) == expected.to_dict()
    assert run(f"{FILE} --metric brier --html page.html", input=ROWS).stdout == f"{expected}\n"
    assert "brier" in Path("page.html").read_text("utf-8")


def test_a_column_per_class(run):
    rows = TABLE.with_columns(not_old=1 - pl.col("old"), not_new=1 - pl.col("new")).write_csv()
    command = "compare - --task multiclass --classes 0,1 --label y --score a=not_old,old --score b=not_new,new"
    assert run.json(command, input=rows)["winner"] == "b"


def test_recorded_versions(served, model):
    served.json(f"register {model} --task binary")
    for version in ("old", "new"):
        served.json(f"record {model} - --label y --score {version} --version {version}", input=ROWS)
    assert served.json(f"compare {model} --version old --version new --window 1h")["winner"] == "new"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (FILE, "line 402, column 'new': 7 is not a probability"),
        (f"{FILE} --score newer", "no column 'newer'"),
        (f"{FILE} --score old", "repeats a candidate"),
        (f"{FILE} --window 1h", "--window is for a recorded model"),
        (f"{FILE} --version v1", "--task is for a file"),
        (FILE.replace(" - ", " nowhere.csv "), "nowhere.csv: No such file"),
        (FILE.replace("--label y", ""), "give --label"),
        (FILE.replace("--score new", ""), "at least two"),
        ("compare -", "give --task"),
    ],
)
def test_mistakes(run, command, cause):
    assert cause in run.error(command, input=ROWS + "1,0.5,7\n")
