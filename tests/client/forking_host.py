"""Uses a client, forks two workers that use it too, and uses it again. Arguments: address, model and scenario."""

import asyncio
import os
import signal
import sys
import threading

import numpy as np

import evalgauge as eg

address, model, scenario = sys.argv[1:]
client = (eg.AsyncClient if scenario == "async" else eg.Client)(address, timeout=20)


def record(rows, version="counted"):
    receipt = client.record(model, version=version, labels=np.zeros(rows), predictions=np.ones(rows))
    assert (asyncio.run(receipt) if scenario == "async" else receipt).rows == rows


def work():
    signal.alarm(30)  # A hang ends as a failure.
    for rows in (1, 200_000, 3):
        record(rows)


def keep_busy():
    while not done.is_set():
        record(1, "background")


work()
done = threading.Event()
if scenario == "busy":
    threading.Thread(target=keep_busy).start()
workers = []
for _ in range(2):
    if (pid := os.fork()) == 0:
        work()
        if scenario != "async":
            client.close()
        sys.exit()
    workers.append(pid)
statuses = [os.waitpid(pid, 0)[1] for pid in workers]
done.set()
work()
assert statuses == [0, 0], statuses
