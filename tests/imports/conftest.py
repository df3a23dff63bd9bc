import pytest

import evalgauge as eg

from .support import COLUMNS, record_file


class Recording:
    """A model, and the files that are recorded for it."""

    def __init__(self, simulation, task, name, **settings):
        self.simulation, self.task, self.name = simulation, task, name
        simulation.client.register(name, task, **settings)

    def __call__(self, content, options=COLUMNS, path="-"):
        """Returns how many labelled rows the model then has."""
        self.tally = record_file(self.simulation, self.name, content, options, path)
        return self.report().rows

    def report(self, **options):
        return self.simulation.client.query(self.name, **options)

    def assert_holds(self, frame):
        report, brier = self.report(), ((frame["y"] - frame["s"]) ** 2).mean()
        assert (report.rows, report["brier"].value) == (frame.height, pytest.approx(brier, rel=1e-9))


@pytest.fixture
def recording(simulation, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda task=None, name="model", **settings: Recording(simulation, task or eg.Binary(), name, **settings)


@pytest.fixture
def record(recording):
    return recording()
