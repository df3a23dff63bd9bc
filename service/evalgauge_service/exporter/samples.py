"""Turns a model's reports into Prometheus samples. An undefined value has no sample."""

from collections.abc import Iterator, Mapping
from math import isfinite
from typing import TypeAlias

import numpy as np

from ..core.metrics.registry import declared_name
from ..core.numeric.intervals import Estimate
from ..core.report.report import Report
from ..monitor.windows.window_reports import ModelWindows
from .families import family_name

# The family's name, its label values, and the value.
Sample: TypeAlias = tuple[str, tuple[str, ...], float]

CLASSES_SHOWN = 50
_SEVERITIES = {"info": 1, "warning": 2, "critical": 3}


def samples_of(windows: ModelWindows) -> list[Sample]:
    """Returns the samples in the order that a limit keeps them: the model's, then versions', classes' and slices'."""
    return [sample for sample in _all_samples(windows) if isfinite(sample[2])]


def omissions(windows: ModelWindows, series: int) -> list[Sample]:
    """Returns the samples that say how much the limits have kept out of the gauges."""
    omitted = {
        "series": series,
        "classes": max(len(windows.model.settings.classes) - CLASSES_SHOWN, 0),
        "slice_values": windows.slices.values_omitted,
    }
    return [("omitted", (windows.model.name, what), count) for what, count in omitted.items() if count]


def _all_samples(windows: ModelWindows) -> Iterator[Sample]:
    model, last_batches = windows.model.name, windows.last_batches
    yield "model_info", (model, windows.model.settings.task.kind), 1
    if last_batches:
        yield "model_last_batch_timestamp_seconds", (model,), max(last_batches.values())
    if backlog := next(iter(windows.overall.values())).labelling:
        for name in ("unmatched_labels", "expired_predictions", "expired_labels"):
            yield name, (model,), getattr(backlog, name)
    yield from _of_objectives("model_", (model,), windows, "")
    for window, report in windows.overall.items():
        yield from _of_report("model_", (model, window), report)
    newest_first = sorted(windows.versions.items(), key=lambda item: -last_batches.get(item[0], 0))
    for version, reports in newest_first:
        if version in last_batches:
            yield "last_batch_timestamp_seconds", (model, version), last_batches[version]
        if backlog := next(iter(reports.values())).labelling:
            yield "waiting_predictions", (model, version), backlog.waiting_predictions
        yield from _of_objectives("", (model, version), windows, version)
        for window, report in reports.items():
            yield from _of_report("", (model, version, window), report)
    for version, reports in newest_first:
        yield from _of_classes((model, version), reports)
    for window, column, value, rows, metrics in windows.slices.shown:
        yield "slice_rows", (model, window, column, value), rows
        yield from _of_metrics("slice_", (model, window, column, value), metrics)


def _of_objectives(prefix: str, labels: tuple[str, ...], windows: ModelWindows, version: str) -> Iterator[Sample]:
    for objective in windows.model.settings.objectives:
        yield f"{prefix}objective_target", (*labels, str(objective), objective.metric), objective.target
    for (window, objective), breached in windows.breaches[version].items():
        yield f"{prefix}objective_breached", (*labels, window, str(objective), objective.metric), int(breached)


def _of_report(prefix: str, labels: tuple[str, ...], report: Report) -> Iterator[Sample]:
    yield f"{prefix}rows", labels, report.rows
    yield f"{prefix}weight", labels, report.weight
    yield from _of_metrics(prefix, labels, report.metrics)
    yield from _of_metrics(f"{prefix}estimated_", labels, report.estimated)
    for name, estimate in report.drift.items():
        yield f"{prefix}drift_{name}", labels, estimate.value
    for code, finding in report.warnings.items():
        yield f"{prefix}warning", (*labels, code), 1
        yield f"{prefix}warning_severity", (*labels, code), _SEVERITIES[finding.severity]
    if labelling := report.labelling:
        yield f"{prefix}predictions", labels, labelling.predictions
        yield f"{prefix}skipped_rows", labels, labelling.skipped_rows
        yield f"{prefix}label_coverage_ratio", labels, labelling.coverage
        yield f"{prefix}label_delay_median_seconds", labels, labelling.delay_median_seconds
        yield f"{prefix}label_delay_p90_seconds", labels, labelling.delay_p90_seconds
        if labelling.defaulted_rows:
            yield f"{prefix}defaulted_rows", labels, labelling.defaulted_rows


def _of_metrics(prefix: str, labels: tuple[str, ...], metrics: Mapping[str, Estimate]) -> Iterator[Sample]:
    for metric, estimate in metrics.items():
        if isfinite(estimate.value):
            declared, cutoff = declared_name(metric)
            name, label_values = prefix + family_name(declared), (*labels, *map(str, cutoff))
            yield name, label_values, estimate.value
            yield f"{name}_low", label_values, estimate.low
            yield f"{name}_high", label_values, estimate.high


def _of_classes(labels: tuple[str, str], reports: Mapping[str, Report]) -> Iterator[Sample]:
    """Shows the commonest classes of the longest window, so that one which vanishes from a shorter window shows 0."""
    longest = next(iter(reports.values()))
    if longest.counts is None:
        return
    shown = {longest.classes[index] for index in np.argsort(-longest.counts.support, kind="stable")[:CLASSES_SHOWN]}
    for window, report in reports.items():
        if report.counts is None:
            continue
        columns = {"rows": report.counts.support}
        if report.has_decisions:
            columns["predicted_rows"] = report.counts.predicted
        if report.task.positive_class is None:
            size = len(report.classes)
            columns |= {name: np.broadcast_to(estimate.value, size) for name, estimate in report.class_metrics.items()}
        for index, name in enumerate(report.classes):
            if name in shown:
                yield from ((f"class_{it}", (*labels, window, name), values[index]) for it, values in columns.items())
