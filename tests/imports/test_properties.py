"""A file is edited, grown, trimmed and recorded again. The server ends with the right rows, or the command refuses."""

import random

import polars as pl
import pytest

from evalgauge_service.files.imports import importer

from ..simulation import DAY
from .support import COLUMNS, Refused

pytestmark = pytest.mark.embedded

# The first few, and some that once showed a fault. After a change to imports, try some hundreds.
SEEDS = [*range(3), 36, 39, 52, 75, 164]
STEPS = 14
# After these, the file is known rows with new ones at its ends, so there is no reason to refuse it.
SAFE_CHANGES = ("nothing", "grow", "put in front", "trim start", "trim end", "rotate")
OTHER_CHANGES = ("edit", "insert", "remove", "shuffle", "undo")


class Log:
    """Rows are (id, label, score). No two have the same id or score."""

    def __init__(self, rng):
        self.rng, self.made = rng, 0
        self.rows = self.new_rows(rng.choice([12, 40, 300, 1_500]))
        self.earlier = [self.rows]

    def new_rows(self, count):
        self.made += count
        return [(key, self.rng.randrange(2), self.rng.random()) for key in range(self.made - count, self.made)]

    def change(self, kind):
        rng, rows = self.rng, list(self.rows)
        few, at = rng.choice([1, 3, len(rows) // 5]), rng.randrange(1, len(rows) - 1)
        if kind in ("trim start", "rotate") and len(rows) - few >= 12:
            del rows[:few]
        if kind == "trim end" and len(rows) - few >= 12:
            del rows[-few:]
        if kind in ("grow", "rotate"):
            rows += self.new_rows(few)
        if kind in ("put in front", "insert"):
            at = at if kind == "insert" else 0
            rows[at:at] = self.new_rows(few)
        if kind == "remove" and len(rows) > 12:
            del rows[at]
        if kind == "edit":
            for row in {rng.choice([0, at, -1]) for _ in range(2)}:
                rows[row] = rows[row][0], 1 - rows[row][1], rows[row][2]
        if kind == "shuffle":
            rng.shuffle(rows)
        self.rows = rng.choice(self.earlier) if kind == "undo" else rows
        self.earlier.append(self.rows)


def frame_of(rows):
    return pl.DataFrame(list(rows), schema=["id", "y", "s"], orient="row")


def refusal_of(record, frame, options):
    try:
        record(frame, options, "log.csv")
    except Refused as refusal:
        return str(refusal)
    return None


@pytest.mark.parametrize("ids", ["none", "held", "expiring"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_server_has_the_right_rows_or_the_command_refuses(recording, simulation, monkeypatch, seed, ids):
    rng = random.Random(seed)
    monkeypatch.setattr(importer, "_BATCH_ROWS", rng.choice([256, 65_536]))
    record, log = recording(label_wait="10d" if ids == "expiring" else "1000d"), Log(rng)
    options = COLUMNS if ids == "none" else f"{COLUMNS} --id id"
    standing, expiry, history, accepted = {}, {}, [], log.rows
    for _ in range(STEPS):
        if refusal := refusal_of(record, frame_of(log.rows), options):
            assert ids != "held", history
            assert "edited copy" in refusal, history
            # Rows that were trimmed off still stand, so new ones in their place are an edit.
            assert set(history) & {*OTHER_CHANGES, "trim end", "put in front"}, history
            log.rows = rng.choice([accepted, log.rows])
        else:
            accepted = log.rows
            for row in log.rows:
                expiry.setdefault(row[0], simulation.now + (10 if ids == "expiring" else 1_000) * DAY)
                assert ids != "none" or standing.get(row[0], row) == row, history
                if simulation.now < expiry[row[0]]:
                    standing[row[0]] = row
        try:
            record.assert_holds(frame_of(standing.values()))
        except AssertionError as error:
            raise AssertionError(history) from error
        for _ in range(rng.choice([1, 1, 2])):
            history.append(rng.choice(SAFE_CHANGES * 2 + OTHER_CHANGES))
            log.change(history[-1])
        simulation.wait(rng.choice([60, 3 * DAY]))
