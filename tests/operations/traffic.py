"""Writers that keep going through a fault, and the check that the store has each of their rows once."""

import threading
import time
from itertools import count

import numpy as np

import evalgauge as eg

ROWS = 40
MODEL = "faults"


class Traffic:
    """Each writer sends a batch under one id until it is acknowledged, and has a version of its own.

    Half of them send ids, with the labels in a second batch. A row's label is its batch's number and its prediction
    is 0, so a lost batch and a doubled one would not cancel out in the mean error.
    """

    def __init__(self, address, writers=4):
        self.address = address
        self.acknowledged = [0] * writers
        self.failures = []
        self._unexpected = []
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._write, args=(n,), daemon=True) for n in range(writers)]

    def __enter__(self):
        with eg.Client(self.address, timeout=30) as client:
            client.register(MODEL, eg.Regression())
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join(60)

    def advance(self, batches=2):
        """Returns when every writer has had so many more acknowledged."""
        targets, deadline = [done + batches for done in self.acknowledged], time.monotonic() + 60
        while any(done < target for done, target in zip(self.acknowledged, targets, strict=True)):
            assert not self._unexpected, self._unexpected
            assert time.monotonic() < deadline, self.failures[-3:]
            time.sleep(0.02)

    def check(self):
        """Once the writers have stopped. Returns the number of rows."""
        assert not self._unexpected, self._unexpected
        with eg.Client(self.address, timeout=120) as client:
            for writer, batches in enumerate(self.acknowledged):
                report = client.query(MODEL, version=str(writer))
                assert report.rows == batches * ROWS, (writer, report.rows, batches * ROWS)
                assert np.isclose(report["mae"].value, (batches + 1) / 2, rtol=1e-11, atol=0), writer
                sliced = client.query(MODEL, version=str(writer), slice={"half": "0"})
                assert sliced.rows == batches * ROWS // 2, (writer, sliced.rows)
        return sum(self.acknowledged) * ROWS

    def _write(self, writer):
        try:
            with eg.Client(self.address, timeout=5) as client:
                for number in count(1):
                    for half, columns in enumerate(_batches(writer, number)):
                        self._deliver(client, f"{writer}-{number}-{half}", columns)
                    self.acknowledged[writer] = number
                    if self._stopping.wait(0.005):
                        return
        except Exception as error:
            self._unexpected.append(error)

    def _deliver(self, client, batch_id, columns):
        while True:
            try:
                return client.record(MODEL, batch_id=batch_id, **columns)
            except (eg.Unavailable, eg.DeadlineExceeded) as error:
                self.failures.append(error)


def _batches(writer, number):
    labels = np.full(ROWS, float(number))
    outputs = {"version": str(writer), "predictions": np.zeros(ROWS), "slices": {"half": np.arange(ROWS) % 2}}
    if number % 5 == 0:
        outputs["times"] = np.full(ROWS, time.time() - number % 72 * 3_600)
    if writer % 2:
        ids = [f"{writer}-{number}-{row}" for row in range(ROWS)]
        return [outputs | {"ids": ids}, {"ids": ids, "labels": labels}]
    return [outputs | {"labels": labels}]


def kill_repeatedly(server, rounds, seed=0):
    """Returns the traffic. The server lives long enough each time for compaction, which starts after a second."""
    random = np.random.default_rng(seed)
    with Traffic(server.address) as traffic:
        for _ in range(rounds):
            traffic.advance()
            time.sleep(random.uniform(0.3, 1.8))
            server.kill()
            server.start()
        traffic.advance()
    return traffic
