"""AUC from stored sketches stays close to the exact one, however long a model runs."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import evalgauge as eg

from ..simulation import DAY, HOUR

# The sketches are the same on either store.
pytestmark = pytest.mark.embedded

LARGEST_ERROR, LARGEST_BOUND, LARGEST_SUMMARY = 2e-5, 3e-3, 160 * 1024


def _with_outliers(signal, age, random):
    return np.where(random.random(len(signal)) < 0.01, random.random(len(signal)), 0.5 + 0.001 * np.tanh(signal / 2))


# The share of positives, and the scores for a signal. `age` goes from 0 to 1 over the run.
SHAPES = {
    "ordinary": (0.3, lambda signal, age, random: expit(signal - 1)),
    "fraud-like": (0.002, lambda signal, age, random: expit(signal - 10)),
    "saturated": (0.5, lambda signal, age, random: expit(signal + 10)),
    "narrow": (0.3, lambda signal, age, random: 0.5 + 0.001 * np.tanh(signal / 2)),
    "narrow with outliers": (0.3, _with_outliers),
    "drifting": (0.3, lambda signal, age, random: expit(signal * (1.5 - age) + 8 * age - 4)),
}


class Scenario:
    def __init__(self, simulation, shape):
        self.simulation, self.shape = simulation, shape
        self.random = np.random.default_rng(2)
        self.labels, self.scores = [], []
        self.most_chunks = 0
        simulation.client.register("m", eg.Binary())

    def send(self, rows, age, times=None):
        share, scores_for = SHAPES[self.shape]
        labels = self.random.random(rows) < share
        scores = scores_for(self.random.normal(1.5 * labels), age, self.random)
        self.simulation.client.record("m", labels=labels, scores=scores, times=times)
        self.labels.append(labels)
        self.scores.append(scores)

    def maintain(self):
        self.simulation.maintain()
        self.most_chunks = max(self.most_chunks, self.simulation.count("chunks"))

    def check(self):
        labels, scores = np.concatenate(self.labels), np.concatenate(self.scores)
        report = self.simulation.client.query("m")
        error, bound = abs(report["roc_auc"].value - roc_auc_score(labels, scores)), report["roc_auc"].error_bound
        with self.simulation.monitor.database.read() as cursor:
            sizes = cursor.rows("SELECT size FROM chunks UNION ALL SELECT size FROM rollups")
        largest = max(size for (size,) in sizes)
        print(f"{self.shape}: error {error:.1e}, bound {bound:.1e}, {largest:,} bytes, {self.most_chunks} chunks")
        assert report.rows == len(labels)
        assert report.confusion.tp == np.sum(labels & (scores >= 0.5))
        assert error <= LARGEST_ERROR
        assert error <= bound + 1e-12
        assert 0 < bound <= LARGEST_BOUND
        assert largest < LARGEST_SUMMARY


@pytest.mark.parametrize("shape", SHAPES)
def test_after_2000_batches_and_compaction(simulation, shape):
    run = Scenario(simulation, shape)
    for batch in range(2_000):
        run.send(500, age=batch / 2_000)
        simulation.wait(0.5)
        if batch % 8 == 7:  # the soonest that a bucket is crowded
            run.maintain()
    for pause in (120, HOUR, 3 * HOUR, 10 * DAY):
        simulation.wait(pause)
        run.maintain()
    run.check()
    assert run.most_chunks < 60
    assert simulation.count("chunks") <= 2


def live_a_year(run, every, rows, late_batches):
    """Half of each arrival is from the time since the last one, and the rest comes in batches up to 30 days late."""
    simulation = run.simulation
    began = simulation.now
    for _ in range(365 * DAY // every):
        delays = np.concatenate([run.random.uniform(0, longest, late_batches) for longest in (every, 30 * DAY)])
        times = simulation.now - np.repeat(delays, rows // len(delays))
        run.send(len(times), (times - began) / (365 * DAY), times)
        simulation.wait(every)
        run.maintain()


@pytest.mark.parametrize("shape", SHAPES)
def test_after_a_year_of_late_rows(simulation, shape):
    run = Scenario(simulation, shape)
    live_a_year(run, every=5 * DAY, rows=48_000, late_batches=12)
    run.check()
    assert run.most_chunks < 3 * 400
