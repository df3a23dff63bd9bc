"""Rows for every task, and the gauges that a report stands for."""

import numpy as np
import pytest

import evalgauge as eg

CLASSES = ["cat", "dog", "fox"]
TASKS = {
    "binary": eg.Binary(),
    "multiclass": eg.Multiclass(classes=CLASSES, k=[2]),
    "multilabel": eg.Multilabel(classes=CLASSES),
    "regression": eg.Regression(),
    "ranking": eg.Ranking(k=[2, 5]),
}


def rows_of(kind, random, count):
    if kind == "regression":
        labels = random.normal(10, 3, count)
        return {"labels": labels, "predictions": labels + random.normal(0, 1, count)}
    if kind == "multiclass":
        scores = random.dirichlet([1, 1, 1], count)
        labels = (random.random((count, 1)) > scores.cumsum(1)[:, :-1]).sum(1)
        return {"labels": np.array(CLASSES)[labels], "scores": scores}
    scores = random.random((count, 3) if kind == "multilabel" else count)
    rows = {"labels": (random.random(scores.shape) < scores).astype(int), "scores": scores}
    return rows | {"groups": np.arange(count) // 10} if kind == "ranking" else rows


def decisions(right, wrong):
    return {"labels": [1] * (right + wrong), "predictions": [1] * right + [0] * wrong}


def metric_gauges(metrics, prefix="", intervals=True, tolerance=0):
    """By name and cut-off."""
    expected = {}
    for name, metric in metrics.items():
        stem, at, k = name.partition("@")
        ends = {"_low": metric.low, "_high": metric.high} if intervals else {}
        for suffix, value in ({"": metric.value} | ends).items():
            if value is not None:
                expected[f"{prefix}{stem}{at and '_at_k'}{suffix}", k] = pytest.approx(value, 1e-9, tolerance + 1e-12)
    return expected


def report_gauges(report, prefix, tolerance):
    """`tolerance` is for what may be read from a sketch."""
    expected = {(f"{prefix}rows", ""): report.rows}
    for name, metric in report.metrics.items():
        # A quantile moves by the gap between neighbouring rows, where an area averages over them.
        scale = 30 if name.startswith(("median", "p95")) else name.startswith(("roc_auc", "average_precision"))
        expected |= metric_gauges({name: metric}, prefix, tolerance=tolerance * scale)
    if prefix == "slice_":
        return expected
    expected |= metric_gauges(report.estimated, f"{prefix}estimated_", tolerance=tolerance)
    expected |= metric_gauges(report.drift, f"{prefix}drift_", intervals=False, tolerance=30 * tolerance)
    labelling = report.labelling
    plain = {
        "weight": report.weight,
        "predictions": labelling.predictions,
        "skipped_rows": labelling.skipped_rows,
        "defaulted_rows": labelling.defaulted_rows or None,
        "label_coverage_ratio": labelling.coverage,
        "label_delay_median_seconds": labelling.delay_median_seconds,
        "label_delay_p90_seconds": labelling.delay_p90_seconds,
    }
    return expected | {(prefix + name, ""): pytest.approx(it) for name, it in plain.items() if it is not None}


def gauges_in(samples, **labels):
    """Those with exactly these labels, a cut-off aside."""
    return {
        (sample.name.removeprefix("evalgauge_"), sample.labels.get("k", "")): sample.value
        for sample in samples
        if {name: value for name, value in sample.labels.items() if name != "k"} == labels
    }


def assert_gauges_equal_queries(simulation, model, versions, tolerance=0, windows=("5m", "1h", "24h", "7d")):
    samples = simulation.samples(model=model)
    for window in windows:
        for version in (None, *versions):
            report = simulation.client.query(model, version=version, window=window, clock="completion")
            labels, prefix = {"model": model, "window": window}, "" if version else "model_"
            labels |= {"version": version} if version else {}
            assert gauges_in(samples, **labels) == report_gauges(report, prefix, tolerance), (labels, simulation.now)
            codes = {
                sample.labels["code"]
                for sample in samples
                if sample.name == f"evalgauge_{prefix}warning" and labels.items() <= sample.labels.items()
            }
            assert tolerance or codes == {warning.code for warning in report.warnings}
