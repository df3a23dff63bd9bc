"""Several files, or a folder of parts, as one table; and files that are still being written."""

import gzip
from pathlib import Path

import polars as pl
import pytest

from evalgauge_service.files.errors import FileError
from evalgauge_service.files.formats.headers import Wanted
from evalgauge_service.files.formats.source import Source
from evalgauge_service.files.spec import Notation

OPTIONS = "--task regression --label y --prediction p"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pl.DataFrame):
            content.write_parquet(name)
        else:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("paths", ["out", "out/_SUCCESS out/part-0.csv out/part-1.csv out/part-10.gz out/part-2.csv"])
def test_parts_are_one_table(run, paths):
    write(
        {
            "out/_SUCCESS": '{"committer": "magic"}',
            "out/.part-0.csv.crc": b"crc\0\xff",
            "out/_temporary/part-3.csv": "y,p\n100,0\n",
            "out/part-0.csv": "",
            "out/part-1.csv": "y,p\n1,2\n1,3",
            "out/part-2.csv": "y,p\n",
            "out/part-10.gz": gzip.compress(b"p,other,y\n7,a,1\n"),
        }
    )
    report = run.json(f"evaluate {paths} {OPTIONS}")
    assert (report["rows"], report["metrics"]["mae"]["value"]) == (3, 3)


def test_folders_give_columns_and_types_may_differ(run):
    write(
        {
            "out/city=New%20York/a.parquet": pl.DataFrame({"y": [1, 2], "p": [1, 2]}),
            "out/city=Oslo/a.parquet": pl.DataFrame({"y": [1.5], "p": [1.0]}),
            "out/city=Oslo/b.jsonl": '{"y": 1, "p": 2.5}\n',
            "out/city=__HIVE_DEFAULT_PARTITION__/a.csv": "y,p\n1,4\n",
        }
    )
    slices = run.json(f"evaluate out {OPTIONS} --slice city")["slices"]["city"]
    errors = {city: part["metrics"]["mae"]["value"] for city, part in slices.items()}
    assert errors == {"New York": 0, "Oslo": 1, "(missing)": 3}


@pytest.mark.parametrize(
    ("files", "paths", "cause"),
    [
        ({"d/b.csv": "y,p\n1,1\n1,x\n", "d/c.csv": "y,p\n1,1\n"}, "d", "d/b.csv, line 3, column 'p': 'x' is not"),
        ({"d/b.csv": "y,q\n1,1\n"}, "d", "d/b.csv: there is no column 'p'"),
        ({"d/b.csv": "y;p\n1.250;1\n"}, "d", "decimal marks may differ"),
        ({"d/_delta_log/0.json": "{}"}, "d", "Delta Lake"),
        ({}, "d d/a.csv", "d/a.csv is named twice"),
        ({"e/_SUCCESS": ""}, "e", "the folder has no data files"),
        ({"e/part-0": "", "e/part-1": "y,p\n"}, "e", "e: it has no rows"),
    ],
)
def test_names_the_file_and_the_cause(run, files, paths, cause):
    write({"d/a.csv": "y,p\n1,0.5\n"} | files)
    assert cause in run.error(f"evaluate {paths} {OPTIONS}")


def growing(text):
    Path("log").write_text(text)
    return Source(["log"], Wanted(["y", "p"]), Notation("utf-8", None), may_grow=True)


@pytest.mark.parametrize(
    ("text", "rows", "unended"),
    [
        ("y,p\n", [], []),
        ("y,p\n1,2\n", [(2, "1", "2")], []),
        ("y,p\n1,2\n1,0.", [(2, "1", "2"), (3, "1", "0.")], [3]),
        ("y,p\n1,2\n1", [(2, "1", "2"), (3, "1", None)], [3]),
        ('y,p\n1,2\n1,"0.', [(2, "1", "2")], [3]),
        ('y,p\n1,"a\nb"', [(2, "1", "a\nb")], [2]),
        ('{"y": 1, "p": 2}\n{"y": 1, "p', [(1, "1", "2")], [2]),
    ],
)
def test_a_last_line_with_no_line_end(run, text, rows, unended):
    source = growing(text)
    assert [row for block in source.blocks() for row in block.rows()] == rows
    assert source.unended_lines == unended


def test_the_rest_of_a_line_that_is_written_meanwhile_is_no_row(run):
    blocks = growing("y,p\n1,0.").blocks()
    with open("log", "a") as log:
        log.write("5\n")
    assert [block.rows() for block in blocks] == [[(2, "1", "0.")]]


def test_a_stray_quote_is_no_unfinished_line(run):
    with pytest.raises(FileError, match="a quote is not closed"):
        list(growing('y,p\n1,"2\n1,3\n1,4').blocks())
