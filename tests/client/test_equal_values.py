"""Values that Python finds equal, but that are different times or names."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import evalgauge as eg

# The clocks went back at 03:00, so 02:30 came twice: at 00:30 and at 01:30 UTC.
TWICE = [datetime(2024, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"), fold=fold) for fold in (0, 1)]
HOURS = [datetime(2024, 10, 27, hour, tzinfo=UTC) for hour in (0, 1)]
CONTAINERS = {
    "list": list,
    "iterator": iter,
    "object array": lambda values: np.array(values, object),
    "pandas": pd.Series,
    "pandas objects": lambda values: pd.Series(values, dtype=object),
}


@pytest.fixture
def client(simulation):
    simulation.now = (HOURS[1] + timedelta(hours=1)).timestamp()
    simulation.client.register("m", eg.Regression())
    return simulation.client


def errors_by_hour(client):
    return [(step.start, step["mae"].value) for step in client.history("m", step="1h")]


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_repeated_hour_is_two_times(client, container):
    client.record("m", labels=[0, 0], predictions=[1, 2], times=CONTAINERS[container](TWICE))
    assert errors_by_hour(client) == [(HOURS[0], 1), (HOURS[1], 2)]
    assert client.query("m", start=TWICE[0], end=TWICE[1])["mae"].value == 1


def test_the_recorder_keeps_both_times_and_both_ids(client):
    with client.recorder("m") as recorder:
        for prediction, time in enumerate(TWICE, 1):
            recorder.add(id=time, label=0, prediction=prediction, time=time)
    assert errors_by_hour(client) == [(HOURS[0], 1), (HOURS[1], 2)]


@pytest.mark.parametrize(
    ("values", "names"),
    [(TWICE, {"2024-10-27 02:30:00+02:00", "2024-10-27 02:30:00+01:00"}), ([1, True, "a"], {"1", "true", "a"})],
)
def test_a_slice_value_is_named_as_it_would_be_alone(client, values, names):
    zeros = [0] * len(values)
    report = client.evaluate(eg.Regression(), labels=zeros, predictions=zeros, slices={"s": values})
    assert set(report.slices["s"]) == names
