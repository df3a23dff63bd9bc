import pytest

import evalgauge as eg

from ..simulation import DAY, HOUR
from .reading import chart, charts, headings, rows, section
from .samples import binary_columns


@pytest.fixture
def client(simulation):
    """Rows in the hours 0, 1 and 3 of a model with a reference."""
    client, reference = simulation.client, binary_columns()
    client.register("fraud", eg.Binary())
    client.set_reference("fraud", labels=reference["labels"], scores=reference["scores"])
    for hours in (0, 1, 2):
        simulation.wait(hours * HOUR)
        client.record("fraud", **binary_columns(500, seed=hours + 1))
    return client


def test_estimates_and_drift_stand_apart_from_measured_values(client, show):
    client.record("fraud", ids=["late"], scores=[0.5])
    report = client.query("fraud")
    page = show(report.to_html(history=client.history("fraud", step="1h")))
    apart = page.locator(".eg-apart h2").all_inner_texts()
    assert apart == ["Drift", "Estimated quality", "Drift over time", "Estimated quality over time"]
    for title, metric in (("Metrics", report["f1"]), ("Estimated quality", report.estimated["f1"])):
        assert ["f1", f"{metric:.4f}"] in [row[:2] for row in rows(section(page, title))]
    assert ["predictions waiting now", "1"] in rows(section(page, "Labels"))
    assert {"f1", "estimated f1", "prediction_psi", "labelled rows"} <= set(charts(page))


def test_a_step_with_no_rows_is_a_gap_and_not_a_zero(client, show):
    page = show(client.history("fraud", step="1h").to_html())
    assert headings(page)[:2] == ["Warnings", "Over time"]
    assert "CLASS_IMBALANCE in 3 steps" in section(page, "Warnings").inner_text()
    f1 = chart(page, "f1")
    assert f1.locator(".series use").count() == 3
    assert f1.locator(".band > path, .band use").count() == 2


@pytest.mark.parametrize(("days", "step"), [(0, "1d"), (6, "1h"), (400, "1d")])
def test_the_time_axis_suits_any_range(client, simulation, show, days, step):
    simulation.wait(days * DAY)
    client.record("fraud", **binary_columns(100))
    assert "f1" in charts(show(client.history("fraud", step=step).to_html()))


def test_other_reports_are_refused_as_a_history(client):
    report = client.evaluate(eg.Binary(), labels=[1], scores=[1])
    for history in ([report], client.history("fraud", step="1h")[::-1]):
        with pytest.raises(eg.InvalidInput, match="oldest first"):
            report.to_html(history=history)
