"""Which series there are, and that their number is bounded."""

import numpy as np

import evalgauge as eg
from tests.simulation import DAY, HOUR, MINUTE, Simulation

from .support import decisions, rows_of


def values_of(samples, label):
    return {sample.labels[label] for sample in samples if label in sample.labels}


def test_an_empty_window_has_zero_rows_and_no_quality(simulation):
    simulation.client.register("m", eg.Binary())
    simulation.client.record("m", **decisions(9, 1))
    assert "roc_auc" not in simulation.gauges(window="5m")
    simulation.wait(7 * MINUTE)
    gauges = simulation.gauges(version="default", window="5m")
    assert gauges == {"rows": 0, "weight": 0, "predictions": 0, "skipped_rows": 0}


def test_a_version_leaves_when_it_gets_neither_predictions_nor_labels(simulation):
    client = simulation.client
    client.register("m", eg.Binary())
    client.record("m", version="retired", **decisions(9, 1))
    client.record("m", version="awaited", ids=[1, 2], scores=[0.2, 0.9])
    simulation.wait(6 * DAY)
    client.record("m", ids=[1], labels=[0])
    assert values_of(simulation.samples(), "version") == {"retired", "awaited"}
    simulation.wait(DAY + 2 * HOUR)
    assert values_of(simulation.samples(), "version") == {"awaited"}
    simulation.wait(7 * DAY)
    assert values_of(simulation.samples(), "version") == set()
    assert simulation.gauges(window="7d")["model_rows"] == 0
    client.record("m", ids=[2], labels=[1])
    assert values_of(simulation.samples(), "version") == {"awaited"}


def test_an_old_backfill_stays_out(simulation):
    simulation.client.register("m", eg.Binary())
    simulation.client.record("m", version="old", times=simulation.now - 30 * DAY, **decisions(9, 1))
    assert values_of(simulation.samples(), "version") == set()


def test_warnings_have_a_severity_and_can_be_muted(simulation):
    simulation.client.register("m", eg.Binary())
    simulation.client.record("m", labels=[1] * 5 + [0] * 995, predictions=[1] * 5 + [0] * 995)
    assert simulation.gauges(window="1h", code="CLASS_IMBALANCE") == {
        "warning": 1,
        "warning_severity": 3,
        "model_warning": 1,
        "model_warning_severity": 3,
    }
    simulation.client.register("m", eg.Binary(), mute=["CLASS_IMBALANCE"])
    assert values_of(simulation.samples(), "code") == {"FEW_ROWS"}


def test_a_class_that_vanishes_shows_zero(simulation):
    simulation.client.register("m", eg.Multiclass(classes=["a", "b", "c"]))
    simulation.client.record("m", labels=["a", "b", "c"], predictions=["a", "b", "c"])
    simulation.wait(2 * HOUR)
    simulation.client.record("m", labels=["a", "b"], predictions=["a", "c"])
    gauges = simulation.gauges(window="1h", **{"class": "c"})
    assert (gauges["class_rows"], gauges["class_predicted_rows"]) == (0, 1)
    assert "class_recall" not in gauges


def test_the_series_limit_is_visible_and_spares_small_models(database):
    with Simulation(database, most_series=1_000) as simulation:
        for model, versions in (("large", 20), ("small", 1)):
            simulation.client.register(model, eg.Binary(), objectives=["recall >= 0.9"])
            for version in range(versions):
                simulation.client.record(model, version=f"v{version}", **decisions(5, 500))
                simulation.wait(2)
        samples = simulation.samples()
        (omitted,) = (sample for sample in samples if sample.name == "evalgauge_omitted")
        assert (omitted.labels, len(samples)) == ({"model": "large", "what": "series"}, 1_001)
        assert omitted.value > 1_000
        assert "recall" in simulation.gauges(model="large", version="v19")
        assert simulation.gauges(model="large", window="7d")["model_objective_breached"] == 1


def test_the_series_limit_drops_the_smallest_slices_first(database):
    shops = np.repeat([f"shop-{index}" for index in range(20)], np.arange(10, 30))
    with Simulation(database, most_series=1_000) as simulation:
        simulation.client.register("m", eg.Binary())
        simulation.client.record("m", slices={"shop": shops}, **rows_of("binary", np.random.default_rng(0), len(shops)))
        limited = simulation.samples()
        simulation._gauges._most_series = 10**6
        whole = simulation.samples()
    (omitted,) = (sample for sample in limited if sample not in whole)
    assert (omitted.name, omitted.value, len(limited)) == ("evalgauge_omitted", len(whole) - 1_000, 1_001)
    kept = values_of(limited, "value")
    assert 1 < len(kept) < 20
    assert kept == {f"shop-{19 - index}" for index in range(len(kept))}


def test_rows_set_aside_are_shown(simulation, monkeypatch):
    simulation.client.register("m", eg.Binary())
    assert simulation.gauges()["set_aside_rows"] == 0
    windows = simulation.monitor.windows
    monkeypatch.setattr(simulation.monitor, "windows", lambda *given: windows(*given)._replace(set_aside_rows=7))
    assert simulation.gauges()["set_aside_rows"] == 7


def test_classes_and_slice_values_past_their_limits_are_counted(simulation):
    names = [f"name-{index}" for index in range(60)]
    simulation.client.register("m", eg.Multiclass(classes=names))
    labels = np.repeat(names, np.arange(1, 61))
    simulation.client.record("m", labels=labels, predictions=labels, slices={"shop": labels})
    samples = simulation.samples()
    assert values_of(samples, "class") == values_of(samples, "value") == set(names[10:])
    assert simulation.gauges(what="classes") == simulation.gauges(what="slice_values") == {"omitted": 10}


def test_odd_names_stay_text(simulation):
    odd = 'a"b\\c\nd} 1\n模型'
    simulation.client.register(odd, eg.Binary(), objectives=["recall >= 0.5"])
    simulation.client.record(odd, version=odd, slices={odd: [odd] * 9}, **rows_of("binary", np.random.default_rng(), 9))
    samples = simulation.samples()
    assert [values_of(samples, label) for label in ("model", "version", "column", "value")] == [{odd}] * 4
