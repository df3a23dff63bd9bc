"""A store of every format opens whole: with the reports that it gave, and with its ids still ready to be joined."""

import hashlib

import pytest

from evalgauge_service.core.summary.codec import ACCUMULATORS
from evalgauge_service.store import schema
from evalgauge_service.store.sqlite import SqliteDatabase

from ..simulation import Simulation
from .sample import FOLDER, check_answers, unpack

# What each release wrote. Writing one of these again would hide a change that breaks users' stores.
RELEASED = {
    "format_1.db.xz": "7caa3807c89fb54add0eb1fdaecb8f7dd5badf37b5ba0bd1b2d464fb99de0de4",
    "format_1.json": "e4c5b7bc6bdea909b4ef5a022073f1fd109012becc3523c9785aa038145ebbf3",
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_sample_is_untouched(name):
    assert hashlib.sha256((FOLDER / name).read_bytes()).hexdigest() == RELEASED[name]


@pytest.mark.parametrize("number", range(1, schema.FORMAT + 1))
def test_a_stored_sample_gives_the_values_that_it_gave_when_it_was_written(tmp_path, number):
    with Simulation(SqliteDatabase(unpack(number, tmp_path))) as simulation:
        check_answers(simulation, number)


def test_accumulators_keep_the_order_of_fields_that_they_are_stored_in():
    assert {tag: accumulator._fields for tag, accumulator in ACCUMULATORS.items()} == {
        "centred": ("centre", "moments"),
        "confusion": ("classes", "labels", "predictions", "sums"),
        "maximum": ("value", "ties"),
        "moments": ("plain", "squared"),
        "sketch": ("values", "weights", "errors", "weight", "squared_weight"),
        "spread": ("weight", "mean", "squares"),
        "sums": ("values",),
    }
