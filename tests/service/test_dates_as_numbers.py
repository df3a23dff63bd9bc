"""A date that is written as a number is refused, and never taken for a moment in 1970."""

from datetime import UTC, date, datetime

import numpy as np
import pytest

import evalgauge as eg

ROWS = {"labels": [0, 1], "scores": [0.2, 0.9]}
SMALL = [20240131, 20240131.0, 31012024, 1312024, 240131, 202401, 2024, 45322, 45322.5]


@pytest.fixture
def client(simulation):
    simulation.client.register("m", eg.Binary())
    return simulation.client


def test_rows_are_refused(client):
    for number in [*SMALL, 2024013112, 202401311230, 20240131123000]:
        for times in (number, [1.7e9, number], np.array([number, number])):
            with pytest.raises(eg.InvalidInput, match="a date's digits"):
                client.record("m", times=times, **ROWS)
    assert client.query("m").rows == 0


def test_a_skipped_row_is_not_stored_in_1970(client):
    assert client.record("m", times=[1.7e9, 20240131], on_invalid="skip", **ROWS).skipped_rows == 1
    report = client.query("m", start="2023-01-01")
    assert (report.rows, report.labelling.skipped_rows) == (1, 1)


def test_a_range_is_refused(client):
    for number in SMALL:
        with pytest.raises(eg.InvalidInput, match="a date's digits"):
            client.query("m", start=number)


def test_text_is_a_date_only_up_to_eight_digits(client):
    client.record("m", times="20240131", **ROWS)
    assert client.query("m").start == datetime(2024, 1, 31, tzinfo=UTC)
    for text in ("20240131123000", "20240131123000000", "20240131.25"):
        with pytest.raises(eg.InvalidInput, match="ISO 8601"):
            client.record("m", times=text, **ROWS)


def test_true_dates_in_1970_count(client):
    client.record("m", times=[date(1970, 1, 1), date(1970, 8, 23)], **ROWS)
    assert client.query("m", start=0, end=date(1970, 9, 1)).rows == 2
