import os
import resource
import sys
import time

import grpc
import pytest

import evalgauge as eg

from ..servers import Server, eventually
from . import shifted_clock
from .support import ROWS, SERVICE, health_of
from .traffic import MODEL, Traffic, kill_repeatedly

on_both_stores = pytest.mark.parametrize("store", ["embedded", "postgres"])


def errors_logged(server):
    return [entry for entry in server.log() if entry["level"] == "error"]


@on_both_stores
def test_kill_loses_and_doubles_nothing(own_server):
    assert kill_repeatedly(own_server, rounds=3).check() > 0


@on_both_stores
def test_sigterm_under_load_ends_cleanly(own_server):
    with Traffic(own_server.address) as traffic:
        for _ in range(2):
            traffic.advance(10)
            assert own_server.stop() == 0
            assert own_server.log()[-1]["event"] == "stopped"
            assert not errors_logged(own_server)
            own_server.start()
        traffic.advance()
    assert traffic.check() > 0


@pytest.mark.embedded
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("room", [0, 100_000], ids=["log too", "store only"])
def test_a_full_disk_refuses_writes_until_there_is_room(own_server, room):
    pid = own_server.process.pid
    with Traffic(own_server.address) as traffic, grpc.insecure_channel(own_server.address) as channel:
        traffic.advance(10)
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, before[1]))
        eventually(lambda: any("the store cannot be used for now" in str(error) for error in traffic.failures))
        assert health_of(channel) == "SERVING"
        assert own_server.gauge("evalgauge_requests_total", method="Record", code="UNAVAILABLE") > 0
        assert own_server.client().get_model(MODEL).name == MODEL
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
        traffic.advance(5)
    rows = traffic.check()
    eventually(lambda: own_server.samples("evalgauge_mae", model=MODEL))
    own_server.kill()
    own_server.start()
    assert traffic.check() == rows


@on_both_stores
def test_a_clock_that_steps_back_loses_and_doubles_nothing(tmp_path, store_options):
    offset = tmp_path / "offset"

    def set_clock(seconds):
        (tmp_path / "next").write_text(str(seconds))
        (tmp_path / "next").replace(offset)

    set_clock(3 * 86_400)
    env = os.environ | {"CLOCK_OFFSET_FILE": str(offset)}
    command = [sys.executable, shifted_clock.__file__]
    with Server(tmp_path / "server", *store_options, command=command, env=env) as server:
        with Traffic(server.address, dated_labels=True) as traffic:
            for seconds in (3 * 86_400 - 90, 4 * 3_600, 0):
                traffic.advance(10)
                time.sleep(1.2)
                set_clock(seconds)
            traffic.advance(10)
        assert traffic.check() > 0
        assert not errors_logged(server)
        eventually(lambda: server.samples("evalgauge_mae", model=MODEL, window="5m"))
        with grpc.insecure_channel(server.address) as channel:
            assert health_of(channel, SERVICE.full_name) == "SERVING"


@pytest.mark.parametrize("lead", [3_600, 1e12, 1e300])
def test_times_far_in_the_future_are_refused(server, model, lead):
    client = server.client()
    client.register(model, eg.Binary())
    with pytest.raises(eg.InvalidInput, match="future") as refusal:
        client.record(model, times=[time.time(), time.time() + lead], **ROWS)
    assert (refusal.value.column, refusal.value.first_row) == ("times", 1)
    assert client.query(model).rows == 0
