"""Times in files, and in a query's bounds."""

from datetime import datetime

import polars as pl
import pytest

import evalgauge as eg
from evalgauge_service.files.decoding.times import times_in
from evalgauge_service.files.spec import Notation

ZONED = "%Y-%m-%d %H:%M:%S %Z"


def read(cells, pattern=None, unit=None):
    return times_in(pl.Series(cells), Notation("utf-8", None, pattern, unit)).to_list()


def seconds(iso):
    return datetime.fromisoformat(iso + "Z").timestamp()


def test_unambiguous_times_need_no_option():
    moments = {
        "2026-12-03T00:00": ["2026/12/03", "2026.12.3", "2026-12-3", "3 Dec 2026", "03-DEC-2026", "December 3, 2026"],
        "2026-12-03T14:30": [
            *("2026/12/03 14:30", "3 December 2026 2:30 PM", "Thu, 03 Dec 2026 14:30:00 GMT"),
            *("2026/12/03 06:30:00 -0800", "2026-12-03 06:30:00-08", "2026-12-03 14:30:00 UTC"),
            *("1796308200", "1796308200000", "1.7963082e12", "1796308200000000", "1796308200000000000"),
        ],
    }
    for moment, cells in moments.items():
        assert dict(zip(cells, read(cells), strict=True)) == dict.fromkeys(cells, seconds(moment))


def test_ambiguous_times_are_not_guessed():
    cells = [
        "03/12/2026",
        "26/12/03",
        "3 Dec 26",
        "2026/13/03",
        "2026-12-03 06:30:00 PST",
        "3 Dec 2026 06:30 IST",
        None,
    ]
    assert read(cells) == [None] * len(cells)


@pytest.mark.parametrize(
    ("cell", "pattern", "moment"),
    [
        ("2026-12-03 14:30:00 GMT", ZONED, "2026-12-03T14:30"),
        ("2026-12-03 06:30:00 -0800 PST", "%Y-%m-%d %H:%M:%S %z %Z", "2026-12-03T14:30"),
        ("03/12/2026 14:30:00.25", "%d/%m/%Y %H:%M:%S.%f", "2026-12-03T14:30:00.25"),
        ("03/12/2026 14:30:00,250", "%d/%m/%Y %H:%M:%S,%f", "2026-12-03T14:30:00.25"),
    ],
)
def test_a_pattern(cell, pattern, moment):
    assert read([cell], pattern) == [seconds(moment)]


def test_a_unit():
    assert read([946_684_800_000, 5000], unit="ms") == [seconds("2000-01-01T00:00"), 5]


@pytest.mark.parametrize(
    ("cell", "options", "cause"),
    [
        ("2024-03-05 06:30:00 PST", ["--time-format", ZONED], "names its zone, PST"),
        ("2024-03-05 06:30:00 PST", [], "names its zone, PST"),
        ("2024-03-05", ["--time-format", "%d/%m/%Y"], "'2024-03-05' does not fit --time-format '%d/%m/%Y'"),
        ("946684800000", [], "--time-unit"),
    ],
)
def test_names_the_cause(served, remote, model, cell, options, cause):
    assert cause in served.error(
        f"record {model} - --label y --score s --time t", *options, input=f"y,s,t\n1,1,{cell}\n"
    )


@pytest.mark.parametrize("count", [1_796_308_200_000, 1_796_308_200_000_000_000])
def test_a_query_in_milliseconds(served, remote, model, count):
    assert "looks like milliseconds" in served.error(f"query {model} --start {count}")
    with pytest.raises(eg.InvalidInput, match=r"end: .* looks like milliseconds"):
        remote.query(model, end=count)
