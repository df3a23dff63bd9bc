"""Corrections are made ready outside the transaction that puts them in force."""

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.monitor.join import joiner, segment_writer
from evalgauge_service.monitor.query.selection import Selection
from evalgauge_service.store import join_tables

IDS = np.arange(1_000)


@pytest.fixture
def client(simulation, monkeypatch):
    """Its model has many segments, and corrections to all of them wait in the inbox."""
    monkeypatch.setattr(segment_writer, "SEGMENT_BYTES", 2_048)
    monkeypatch.setattr(segment_writer, "_BYTES_PER_WRITE", 4_096)
    monkeypatch.setattr(joiner, "_CHUNKS_IN_MEMORY", 4_096)
    client = simulation.client
    client.register("m", eg.Regression())
    client.record("m", ids=IDS, predictions=IDS, labels=IDS)
    client.query("m")
    client.record("m", ids=IDS[::2], labels=IDS[::2] + 2)
    return client


def unused_segments(simulation):
    model = simulation.monitor.describe("m")[0]
    with simulation.monitor.database.read() as cursor:
        return join_tables.unused_segments(cursor, model.id)


def test_another_model_is_written_meanwhile(client, simulation, monkeypatch):
    summarise, receipts = segment_writer.summarise_segment, []

    def after_a_write(*given):
        receipts.append(client.record("other", labels=[1], predictions=[1]))
        return summarise(*given)

    client.register("other", eg.Regression())
    monkeypatch.setattr(segment_writer, "summarise_segment", after_a_write)
    assert client.query("m")["mae"].value == 1
    assert client.query("other").rows == len(receipts) > 10
    assert not unused_segments(simulation)


@pytest.mark.parametrize("step", ["end_round", "delete_segments"])
def test_a_round_that_is_cut_short_leaves_nothing_behind(client, simulation, monkeypatch, step):
    with monkeypatch.context() as patched:
        patched.setattr(join_tables, step, lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError), simulation.monitor.snapshot("m", Selection()):
            pass
    assert unused_segments(simulation)
    client.record("m", ids=IDS[1::2], labels=IDS[1::2] + 4)
    for _ in range(2):
        assert (client.query("m").rows, client.query("m")["mae"].value) == (1_000, 3)
        simulation.maintain()
    assert not unused_segments(simulation)
