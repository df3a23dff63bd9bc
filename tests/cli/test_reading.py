"""Untidy files: each reads like its tidy twin, or is refused with the reason."""

import bz2
import gzip
import io
import json
import lzma
import unicodedata
from pathlib import Path

import polars as pl
import pytest
from xopen import xopen

BINARY = "evaluate - --task binary --label label --score score --slice city"
REGRESSION = "evaluate - --task regression --label y --prediction p"
HARD = "evaluate - --task multiclass --label y --prediction p"
CLEAN = "label,score,city\n1,0.7,Köln\n0,0.7,Oslo\n1,0.2,Köln\n0,0.2,Oslo\n0,0.2,Köln\n"
LINES = CLEAN.splitlines(keepends=True)
JSON_LINES = pl.read_csv(CLEAN.encode()).write_ndjson()
JSON_ARRAY = json.dumps(pl.read_csv(CLEAN.encode()).to_dicts(), indent=1)


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.7", '"0,7"').replace("0.2", '"0,2"'),
    "spaces": CLEAN.replace(",", " , "),
    "space before quotes": CLEAN.replace(",Köln", ', "Köln"'),
    "all quoted": "".join('"' + line.strip().replace(",", '","') + '"\n' for line in LINES),
    "header case": CLEAN.replace("label,score,city", " Label ,SCORE,City "),
    "title": 'Label\n"Export, of 3 March"\n\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "".join(["\n", LINES[0], "\n", *LINES[1:3], "  \n,,\n", *LINES[3:], ",,,,\n\n"]),
    "index column": "".join(f"{number - 1 if number else ''},{line}" for number, line in enumerate(LINES)),
    "trailing separator": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "booleans": CLEAN.replace("\n1,", "\nTRUE,").replace("\n0,", "\nFalse,"),
    "labels with a point": CLEAN.replace("\n1,", "\n1.0,"),
    "exponents": CLEAN.replace("0.7", "7E-01"),
    "one accent apart": CLEAN.replace("Köln", unicodedata.normalize("NFD", "Köln"), 1),
    "two files joined": "".join([*LINES[:3], "\ufeff" + LINES[0], *LINES[3:]]),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "JSON Lines": JSON_LINES,
    "JSON Lines, loosely": "\ufeff\n" + JSON_LINES.replace("0.7", '"0.7"', 1).replace(":1,", ":true,", 1) + " \n",
    "JSON Lines with NaN aside": JSON_LINES.replace("}", ',"note":"a NaN","other":NaN}'),
    "JSON array": JSON_ARRAY,
    "JSON array on one line": " ".join(JSON_ARRAY.split()),
    "Parquet": parquet(pl.read_csv(CLEAN.encode())),
    "Parquet, packed": gzip.compress(parquet(pl.read_csv(CLEAN.encode(), infer_schema=False))),
}


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_gives_the_clean_result(run, content):
    Path("my [rows].DAT").write_bytes(as_bytes(content))
    report = run.json(BINARY.replace(" - ", " "), "my [rows].DAT")
    assert report["metrics"]["roc_auc"]["value"] == pytest.approx(7 / 12)
    assert report["metrics"]["brier"]["value"] == pytest.approx(0.26)
    assert {city: part["rows"] for city, part in report["slices"]["city"].items()} == {"Köln": 3, "Oslo": 2}


def test_zstandard(run):
    with xopen("rows.csv.zst", "w", threads=0) as file:
        file.write(CLEAN)
    assert run.json(BINARY.replace(" - ", " rows.csv.zst "))["rows"] == 5


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_asked_for(run, encoding):
    assert "give --encoding" in run.error(BINARY, input=CLEAN.encode(encoding))
    assert "Köln" in run.json(BINARY, "--encoding", encoding, input=CLEAN.encode(encoding))["slices"]["city"]


REFUSED = {
    "wrong name": ("Title\n" + CLEAN.replace("score", "p"), "no column 'score'. The columns are 'label', 'p', 'city'"),
    "all names wrong": ("Title\na;b\n0,5;1,5\n", "The columns are 'a', 'b'"),
    "same name twice": (CLEAN.replace("city", "city,score"), "columns 2 and 4 are both called 'score'"),
    "empty": ("", "it is empty"),
    "header only": (LINES[0], "it has no rows"),
    "word for a number": ("Title\n\n" + CLEAN + "\n1,n/a,Oslo\n", "line 10, column 'score': 'n/a' is not a number"),
    "footnote mark": (CLEAN + "1,0.5\N{SUPERSCRIPT TWO},Oslo\n", "line 7, column 'score'"),
    "after a line break": (CLEAN + '1,0.5,"New\nYork"\n2,0.5,Oslo\n', "line 9, column 'label': found '2'"),
    "empty cell": (CLEAN + "1,,Oslo\n0,,Oslo\n", "line 7, column 'score': the value is missing (and 1 more such row)"),
    "no probability": (CLEAN + "1,7,Oslo\n", "give --score-type logit or raw"),
    "other classes": (CLEAN.replace("\n1,", "\nyes,"), "--positive and --negative"),
    "bare decimal comma": (CLEAN + "1,0,5,Oslo\n", "line 7 has more cells than the header's 3"),
    "open quote": (CLEAN + '1,0.5,"Oslo\n0,0.1,Oslo\n', "at line 7 or after, a quote is not closed"),
    "mixed marks": (CLEAN.replace(",", ";").replace("0.2", "0,2"), "'0.7' is not a number with a decimal comma"),
    "cut short": (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
    "cut Parquet": (SAME["Parquet"][:-9], "damaged or cut short"),
    "spreadsheet": (b"PK\3\4....", "a spreadsheet or a ZIP archive"),
    "cut JSON array": (JSON_ARRAY[:-9], "it is not one JSON array"),
    "fenced JSON array": (f"```json\n{JSON_ARRAY}\n```", "not one JSON array: Expecting value, at line 1,"),
    "JSON columns": ('{"label":{"0":1,"1":0},"score":{"0":0.5,"1":0.1}}', "orient='records'"),
    "JSON around the records": ('{\n "data": ' + JSON_ARRAY + "}", "neither an array of records"),
    "empty JSON array": ("[ ]", "it has no rows"),
    "bad record": (JSON_ARRAY.replace("0.2", '"x"', 1), "record 3, column 'score': 'x' is not a number"),
    "no record": (JSON_ARRAY[:-1] + ", 7]", "record 6 is not a JSON object"),
    "row names": (LINES[0] + "".join(f'"{n}",{line}' for n, line in enumerate(LINES[1:])), "row.names=FALSE"),
    "write.table": ('"label" "score" "city"\n"1" 1 0.7 "Oslo"\n', "separated by spaces, as R's write.table"),
    "JSON comment": ("// export\n" + JSON_LINES, "line 1 is not one JSON object"),
    "broken JSON": (JSON_LINES + '\n{"label": 1, "sco', "line 7 is not one JSON object"),
    "JSON NaN": (JSON_LINES + '\n{"label": 1, "score": NaN}', "line 7, column 'score': the value is missing"),
    "Parquet null": (
        parquet(pl.read_csv((CLEAN + ",0.5,a\n").encode())),
        "row 6, column 'label': the value is missing",
    ),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_names_the_cause(run, content, cause):
    assert cause in run.error(BINARY, input=as_bytes(content))


@pytest.mark.parametrize(
    "rows",
    [
        'y,p\n"1,200.5",1200\n\N{MINUS SIGN}3,-3.5\n',
        "y;p\n1.200,5;1.200\n-3;-3,5\n",
        "y\tp\n1\N{NO-BREAK SPACE}200,5\t1200\n-3\t-3,5\n",
    ],
)
def test_thousands(run, rows):
    assert run.json(REGRESSION, input=rows.encode())["metrics"]["bias"]["value"] == -0.5


@pytest.mark.parametrize(
    ("rows", "as_point", "as_comma"), [("y;p\n1.250;1\n", 0.25, 1249), ('y,p\n"1,250",1\n', 1249, 0.25)]
)
def test_a_doubtful_mark_is_asked_for(run, rows, as_point, as_comma):
    assert "give --decimal" in run.error(REGRESSION, input=rows)
    for mark, error in (("point", as_point), ("comma", as_comma)):
        assert run.json(REGRESSION, "--decimal", mark, input=rows)["metrics"]["mae"]["value"] == error


def test_a_row_of_totals_is_not_a_prediction(run):
    assert "line 4 looks like a row of totals" in run.error(REGRESSION, input="shop,y,p\na,1,2\nb,3,3\nTotal,4,5\n\n")


@pytest.mark.parametrize(("header", "row"), [("y,p\n", "{},1\n"), ("", '{{"y":{},"p":1}}\n')])
def test_first_rows_that_look_like_integers(run, header, row):
    report = run.json(REGRESSION, input=header + row.format(1) * 300_000 + row.format(1.5))
    assert (report["rows"], report["metrics"]["max_error"]["value"]) == (300_001, 0.5)


def test_quoted_line_breaks_across_blocks(run):
    rows = "y,note,p\n" + f'1,"{"a" * 500}\n2,b,9\n",1\n' * 12_000
    assert run.json(REGRESSION, input=rows)["rows"] == 12_000
    assert "line 36,002, column 'p'" in run.error(REGRESSION, input=rows + "1,a,b\n")


def test_classes_called_na_and_none(run):
    report = run.json(HARD, input="y,p\nNA,NA\nEU,NA\nNone,None\n")
    assert list(report["classes"]) == ["EU", "NA", "None"]
    assert report["metrics"]["accuracy"]["value"] == pytest.approx(2 / 3)


def test_leading_zeros_stay(run):
    report = run.json(HARD, "--slice", "zip", input="y,p,zip\n01,01,007\n1,01,7\n")
    assert report["metrics"]["accuracy"]["value"] == 0.5
    assert set(report["slices"]["zip"]) == {"007", "7"}


def test_look_alike_classes_are_pointed_out(run):
    result = run(HARD, input="y,p\ncat,Cat\nTRUE,True\n")
    assert result.stderr == "Note: 'Cat' and 'cat' are spelled differently, and count as two classes.\n"


def test_names_that_differ_only_in_case(run):
    assert run.json(REGRESSION, input="Y,y,p\n9,1,1\n")["metrics"]["mae"]["value"] == 0
