"""No model takes all of the server, and work stops when its caller has gone."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from structlog.testing import capture_logs

import evalgauge as eg
from evalgauge_service.api import work_slots
from evalgauge_service.api.admission import Admission, Capacity
from evalgauge_service.core import cancellation, priority
from evalgauge_service.monitor import Monitor

from ..servers import Server, eventually
from .test_pipeline import BINARY, ROWS, Caller, JsonServer

MIB = 2**20
# A server whose queries never end. Those of the model "deaf" do not even ask whether they are still wanted.
ENDLESS = """
import time
from evalgauge_service.cli import main
from evalgauge_service.core import cancellation
from evalgauge_service.monitor import Monitor
from evalgauge_service.server import grpc_server, process

def query(self, name, *_):
    self.delete(name)
    while True:
        time.sleep(0.01)
        name == "deaf" or cancellation.check()

Monitor.query, grpc_server._GRACE_SECONDS, process._LONGEST_STOP = query, 0.1, 0.5
main()
"""


@pytest.fixture
def api(database):
    monitor = Monitor(database)
    yield JsonServer(monitor, Admission(Capacity(calls=16, bytes=MIB, read_timeout=30)))
    monitor.close()


def test_a_flood_of_queries_slows_only_itself_and_ends_with_its_callers(api, monkeypatch):
    working, query, flooder = [], Monitor.query, Caller()

    def endless(monitor, name, *rest):
        if name != "flooded":
            return query(monitor, name, *rest)
        working.append(name)
        while True:
            cancellation.check()
            time.sleep(0.01)

    monkeypatch.setattr(Monitor, "query", endless)
    for name in ("flooded", "other"):
        api.call("Register", model=name, task=BINARY)
    with capture_logs() as logs, ThreadPoolExecutor(9) as pool, ExitStack() as stack:
        stack.callback(setattr, flooder, "waits", False)
        for _ in range(9):
            pool.submit(api.call, "Query", flooder, selection={"model": "flooded"})
        eventually(lambda: api.count("Query", "UNAVAILABLE") == 1 and len(working) == 2)
        for name in ("flooded", "other"):
            assert api.call("Record", model=name, rows=ROWS) == {"rows": "3"}
        assert api.call("Query", selection={"model": "other"})["report"]["rows"] == "3"
        assert len(working) == 2
    assert (api.count("Query", "CANCELLED"), api.count("Query", "DEADLINE_EXCEEDED")) == (2, 6)
    assert "error" not in {log["log_level"] for log in logs}


def admit(admission, stack, model, size=0):
    """Returns whether the call got in. If so, it stays until the stack closes."""
    with suppress(eg.Unavailable), ExitStack() as own:
        call = own.enter_context(admission.admitted(Caller()))
        admission.assign(call, model, is_heavy=False)
        admission.reserve(call, size)
        stack.push(own.pop_all())
        return True
    return False


def test_each_busy_model_leaves_calls_for_the_next():
    admission = Admission(Capacity(calls=128, bytes=MIB, read_timeout=30))
    for _ in range(2):
        with ExitStack() as stack:
            assert [sum(admit(admission, stack, model) for _ in range(200)) for model in "abc"] == [64, 32, 16]


@pytest.mark.parametrize(("size", "admitted"), [(10, 5), (70, 1), (500, 1)])
def test_a_model_leaves_half_of_the_bytes_to_others(size, admitted):
    admission = Admission(Capacity(calls=128, bytes=100 * MIB, read_timeout=30))
    with ExitStack() as stack:
        assert sum(admit(admission, stack, "a", size * MIB) for _ in range(20)) == admitted
        assert admit(admission, stack, "b", 45 * MIB)
        assert not admit(admission, stack, "c", 10 * MIB)


def test_eight_light_calls_work_at_once_until_one_proves_costly(monkeypatch):
    slots = work_slots.WorkSlots()

    def take(count):
        """Returns how many got in before one had to wait."""
        with cancellation.while_wanted(lambda: False), ExitStack() as stack:
            for taken in range(count):
                try:
                    stack.enter_context(slots.taken("m", is_heavy=False))
                except cancellation.Abandoned:
                    return taken

    monkeypatch.setattr(work_slots, "_LIGHT_CPU_SECONDS", 1e9)
    with slots.taken("m", is_heavy=False):
        assert take(20) == 7
        monkeypatch.setattr(work_slots, "_LIGHT_CPU_SECONDS", -1)
        take(1)
        monkeypatch.setattr(work_slots, "_LIGHT_CPU_SECONDS", 1e9)
        assert take(20) == 1
        assert take(20) == 7


@pytest.mark.parametrize(("is_cpu_busy", "working"), [(True, 2), (False, 8)])
def test_a_flood_gets_fewer_slots_unless_it_is_waiting_for_the_store(monkeypatch, is_cpu_busy, working):
    monkeypatch.setattr(work_slots.CpuMeter, "is_busy", lambda _: is_cpu_busy)
    monkeypatch.setattr(work_slots, "_LIGHT_CPU_SECONDS", 1e9)
    slots, may_end, inside = work_slots.WorkSlots(), threading.Semaphore(0), set()

    def call(number):
        with slots.taken("m", is_heavy=False):
            inside.add(number)
            may_end.acquire()
            inside.remove(number)

    with ThreadPoolExecutor(40) as pool:
        calls = [pool.submit(call, number) for number in range(40)]
        try:
            eventually(lambda: len(inside) == 8 and slots._of_model["m", False].waiting == 32)
            may_end.release(8)
            eventually(lambda: sum(it.done() for it in calls) == 8 and len(inside) == working)
            assert slots._of_model["m", False].waiting == 32 - working
        finally:
            may_end.release(40)


def test_long_work_pauses_for_a_quick_call_but_no_longer_than_it_has_worked(monkeypatch):
    now, pauses = time.monotonic() + 1, []

    def pause(_, seconds):
        nonlocal now
        pauses.append(seconds)
        now += seconds

    monkeypatch.setattr(priority, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(priority, "_quick_threads", set())
    monkeypatch.setattr(priority, "_quick_call_ended", MagicMock(wait_for=pause))
    with priority.quick_call():
        cancellation.check()
    with priority.long_work():
        cancellation.check()
        assert pauses == []
        with priority.quick_call():
            for worked in (0, 0, 0.003, 60):
                now += worked
                cancellation.check()
    assert pauses == pytest.approx([0.01, 0, 0.003, 0.01], abs=1e-6)


def test_a_query_ends_at_its_deadline_and_sigterm_ends_one_that_never_looks(tmp_path):
    with Server(tmp_path, command=[sys.executable, "-c", ENDLESS]) as server, ThreadPoolExecutor() as pool:
        client = server.client()
        for name in ("polite", "deaf"):
            client.register(name, eg.Binary())
        with pytest.raises(eg.DeadlineExceeded):
            server.client(timeout=0.5).query("polite")
        eventually(lambda: server.gauge("evalgauge_requests_total", method="Query", code="CANCELLED"))
        pool.submit(server.client(timeout=1).query, "deaf")
        eventually(lambda: "deaf" not in [model.name for model in client.list_models()])
        assert server.stop() == 0
        assert server.log()[-1]["event"].startswith("stopped without waiting")
        assert "error" not in {entry["level"] for entry in server.log()}
