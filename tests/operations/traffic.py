"""Writers that keep going through a fault, and the check that the store has each of their rows once."""

import threading
import time
from itertools import count

import numpy as np

import evalgauge as eg

ROWS = 40
MODEL = "faults"
SLICE_VALUES = {"half": 2, "zone": 7}


class Traffic:
    """Each writer sends a batch under one id until it is acknowledged, and has a version of its own.

    A row's label is its batch's number and its prediction is 0, so a lost batch and a doubled one would not cancel out
    in the mean absolute error. Half of the writers send ids, with the labels before or after the predictions, and then
    correct some new and some old labels. A correction changes a label's sign, which shows in the bias alone.

    `address` may be a list of replicas. With `dated_labels`, the writer's clock and not the server's says which label
    of a row is the latest.
    """

    def __init__(self, address, writers=4, dated_labels=False):
        self.address = address
        self.acknowledged = [0] * writers
        self.failures = []
        self._dated_labels = dated_labels
        self._labels = [{} for _ in range(writers)]  # The truth, by writer and by the batch's number.
        self._unexpected = []
        self._gives_up = False
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._write, args=(n,), daemon=True) for n in range(writers)]

    def __enter__(self):
        with eg.Client(self.address, timeout=30) as client:
            client.register(MODEL, eg.Regression())
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failure, *_):
        # A test that has failed may have left no server to wait for.
        self._gives_up = failure is not None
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

    def check(self, address=None):
        """Once the writers have stopped. Returns the number of rows."""
        assert not self._unexpected, self._unexpected
        with eg.Client(address or self.address, timeout=120) as client:
            for writer, batches in enumerate(self._labels):
                assert len(batches) == self.acknowledged[writer]
                _check_version(client, str(writer), batches)
            report = client.query(MODEL)
        assert report.rows == report.labelling.predictions == sum(self.acknowledged) * ROWS
        assert (report.labelling.waiting_predictions, report.labelling.unmatched_labels) == (0, 0)
        return report.rows

    def _write(self, writer):
        try:
            with eg.Client(self.address, timeout=5) as client:
                for number in count(1):
                    for step, columns in enumerate(self._batches(writer, number)):
                        self._deliver(client, f"{writer}-{number}-{step}", columns)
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
                if self._gives_up:
                    raise
                self.failures.append(error)

    def _batches(self, writer, number):
        labels = self._labels[writer]
        labels[number] = np.full(ROWS, float(number))
        outputs = {"version": str(writer), "predictions": np.zeros(ROWS), "slices": _slices(number)}
        if number % 5 == 0:
            outputs["times"] = np.full(ROWS, time.time() - number * 7 % 300 * 3_600)
        if writer % 2 == 0:
            yield outputs | {"labels": labels[number]}
            return

        def labels_of(rows):
            """Each row is a batch's number and a place in that batch."""
            columns = {"ids": [f"{writer}-{batch}-{row}" for batch, row in rows]}
            columns["labels"] = [labels[batch][row] for batch, row in rows]
            return columns | ({"times": time.time()} if self._dated_labels else {})

        first_labels = labels_of([(number, row) for row in range(ROWS)])
        halves = [outputs | {"ids": first_labels["ids"]}, first_labels]
        yield from halves if number % 3 else reversed(halves)
        # The old batch's first rows are corrected twice over, which brings their first label back.
        corrected = {(number, number % ROWS), *(((number + 1) // 2, row) for row in range(3 + number % 2 * 4))}
        for batch, row in corrected:
            labels[batch][row] *= -1
        yield labels_of(corrected)


def _slices(number):
    return {column: (np.arange(ROWS) + number) % values for column, values in SLICE_VALUES.items()}


def _check_version(client, version, batches):
    labels = np.concatenate(list(batches.values()))
    slices = {column: np.concatenate([_slices(number)[column] for number in batches]) for column in SLICE_VALUES}
    for clock in ("prediction", "completion"):
        report = client.query(MODEL, version=version, by=list(slices), clock=clock)
        _check_report(report, labels, (version, clock))
        for column, values in slices.items():
            assert len(report.slices[column]) == SLICE_VALUES[column]
            for value, sliced in report.slices[column].items():
                _check_report(sliced, labels[values == int(value)], (version, clock, column, value))
    _check_report(client.query(MODEL, version=version, slice={"zone": 3}), labels[slices["zone"] == 3], version)


def _check_report(report, labels, where):
    found = report.rows, report["mae"].value, report["bias"].value
    expected = len(labels), np.abs(labels).mean(), -labels.mean()
    assert np.allclose(found, expected, rtol=1e-11, atol=1e-11), (where, found, expected)


def kill_repeatedly(server, rounds, seed=0):
    """Returns the traffic. In most rounds the server lives long enough for its background work to start."""
    random = np.random.default_rng(seed)
    with Traffic(server.address) as traffic:
        for _ in range(rounds):
            traffic.advance()
            time.sleep(random.uniform(0.3, 1.8))
            server.kill()
            server.start()
        traffic.advance()
    return traffic
