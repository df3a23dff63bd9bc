"""Forks and exits, each in a program of its own."""

import subprocess
import sys

import evalgauge as eg

FORKS = """
import multiprocessing, os, sys
import evalgauge as eg

recorder = eg.Client(sys.argv[1]).recorder(sys.argv[2], interval="1h")

def add(rows):
    for _ in range(rows):
        recorder.add(label=1, prediction=1)

add(1)
assert recorder.flush()
add(10)
if (pid := os.fork()) == 0:
    add(100)
    sys.exit()
assert os.waitpid(pid, 0)[1] == 0
worker = multiprocessing.get_context("fork").Process(target=add, args=[1000])
worker.start()
worker.join()
"""

LOCAL = """
import sys
import evalgauge as eg

recorder = eg.Client.local(sys.argv[1]).recorder("m", interval="1h")
recorder.add(label=1, prediction=1)
assert recorder.flush()
recorder.add(label=1, prediction=1)
"""

NEVER_STORED = """
import logging
import evalgauge as eg
from evalgauge._recorder import recorder

recorder._WAIT_SECONDS = 0.2
eg.Client.local().recorder("unregistered").add(label=1, prediction=1)
assert not logging.root.handlers and not logging.getLogger("evalgauge.recorder").handlers
"""


def run(program, *arguments):
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    return result.stderr


def test_each_process_sends_its_own_rows_once_at_exit(server, model):
    with server.client() as client:
        client.register(model, eg.Regression())
        run(FORKS, server.address, model)
        assert client.query(model).rows == 1111


def test_a_local_store_is_flushed_to_before_it_closes_at_exit(tmp_path):
    with eg.Client.local(tmp_path) as client:
        client.register("m", eg.Regression())
    assert run(LOCAL, tmp_path) == ""
    with eg.Client.local(tmp_path) as client:
        assert client.query("m").rows == 2


def test_the_wait_at_exit_is_bounded_and_the_loss_is_told():
    assert "1 row dropped at close" in run(NEVER_STORED)
