"""A history shows the gravest warning of each code, and not only the latest."""

import numpy as np
import pytest

import evalgauge as eg
from evalgauge.display import to_text

from ..simulation import HOUR


@pytest.mark.parametrize(("later_shift", "later_severity"), [(0.4, "info"), (0.8, "warning")])
def test_a_large_drift_is_not_hidden_by_a_smaller_one_after_it(simulation, later_shift, later_severity):
    client, rng = simulation.client, np.random.default_rng(0)
    client.register("m", eg.Regression())
    client.set_reference("m", predictions=rng.normal(size=5_000))
    for shift in (2, later_shift):
        client.record("m", predictions=rng.normal(shift, size=5_000))
        simulation.wait(HOUR)
    history = client.history("m", step="1h")
    first, later = (next(each for each in step.warnings if each.code == "PREDICTION_DRIFT") for step in history)
    assert later.severity == later_severity
    when = "PREDICTION_DRIFT in 2 steps, gravest at 2024-10-04 00:00, last at 2024-10-04 01:00"
    for page in (history.to_html(), client.query("m").to_html(history=history)):
        assert f"Warning: {when}" in page
        assert first.message[:70] in page
    assert f"[warning] {when}: {first.message}" in " ".join(to_text(history.to_document()).split())
