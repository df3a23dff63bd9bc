"""Batches that share a commit, and batches that meet a model which has changed."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

import evalgauge as eg
from evalgauge_service.monitor.ingest import batch_writer
from evalgauge_service.store import StoreUnavailable
from evalgauge_service.store.group_commit import GroupCommit

from ..servers import eventually
from ..simulation import Simulation

ROW = {"version": "v1", "labels": [1], "scores": [0.6]}


def written_together(work, items):
    """What each write raised, when they all arrive during another commit."""
    commits, entered, release = GroupCommit(nullcontext), threading.Event(), threading.Event()
    with ThreadPoolExecutor(len(items) + 1) as pool:
        pool.submit(commits.write, lambda *_: (entered.set(), release.wait(20)), None)
        entered.wait(20)
        writes = [pool.submit(commits.write, work, item) for item in items]
        eventually(lambda: len(commits._waiting) == len(items))
        release.set()
    return [write.exception() for write in writes]


def test_writes_that_wait_together_are_one_call():
    calls = []
    assert written_together(lambda _, items: calls.append(sorted(items)), [1, 2, 3]) == [None] * 3
    assert calls == [[1, 2, 3]]


def test_a_write_fails_only_on_its_own():
    errors = written_together(lambda _, items: [1 / item for item in items], [1, 0, 3])
    assert [error and type(error) for error in errors] == [None, ZeroDivisionError, None]


def test_an_interrupted_commit_is_neither_acknowledged_nor_written_again():
    calls = []

    def interrupted(_, items):
        calls.append(items)
        raise KeyboardInterrupt

    errors = written_together(interrupted, [1, 2])
    assert ({type(error) for error in errors}, len(calls)) == ({KeyboardInterrupt, StoreUnavailable}, 1)


def test_a_batch_with_new_names_is_checked_once(simulation, monkeypatch):
    take_in, checks = batch_writer.take_in, []
    monkeypatch.setattr(batch_writer, "take_in", lambda *given: checks.append(1) or take_in(*given))
    simulation.client.register("m", eg.Binary())
    for value in "aabb":
        simulation.client.record("m", **ROW, slices={"c": [value]})
    assert (len(checks), simulation.client.query("m", slice={"c": "b"}).rows) == (4, 2)


@pytest.fixture
def two_replicas(simulation):
    """The first has seen the model "m" as it is now."""
    simulation.client.register("m", eg.Binary())
    simulation.client.record("m", **ROW)
    simulation.client.get_model("m")
    return simulation.client, Simulation(simulation.monitor.database).client


def test_a_batch_follows_a_task_that_another_replica_has_just_registered(two_replicas):
    client, other = two_replicas
    other.register("m", eg.Binary(threshold=0.7), version="v1")
    client.record("m", **ROW)
    assert other.query("m")["recall"].value == 0.5


@pytest.mark.parametrize("columns", [ROW, {"labels": [7], "predictions": [5]}], ids=["fits the old", "fits the new"])
def test_a_batch_goes_to_the_model_that_has_the_name_now(two_replicas, columns):
    client, other = two_replicas
    other.delete_model("m")
    other.register("m", eg.Regression())
    with pytest.raises(eg.InvalidInput, match="scores") if columns is ROW else nullcontext():
        client.record("m", **columns)
    assert other.query("m").rows == (columns is not ROW)


def test_a_batch_for_a_model_that_another_replica_has_deleted_is_refused(two_replicas):
    client, other = two_replicas
    other.delete_model("m")
    with pytest.raises(eg.NotFound, match="'m'"):
        client.record("m", **ROW)
