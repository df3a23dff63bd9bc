"""Turns a model's reports into Prometheus samples. `labels` is the text of the labels that they all begin with."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import compress, repeat
from math import isfinite

import numpy as np

from ..core.metrics.registry import declared_name
from ..core.numeric.intervals import Estimate
from ..core.report.report import Report
from ..monitor.windows.slice_windows import SliceWindows
from ..monitor.windows.window_reports import ModelWindows
from .exposition import Sample, label
from .families import family_name

CLASSES_SHOWN = 50
_SEVERITIES = {"info": 1, "warning": 2, "critical": 3}


def of_model(labels: str, windows: ModelWindows) -> Iterator[Sample]:
    """Yields the model's samples that have no window, and those of its objectives."""
    yield "model_info", f"{labels},{label('task', windows.model.settings.task.kind)}", 1
    yield "set_aside_rows", labels, windows.set_aside_rows
    if windows.last_batches:
        yield "model_last_batch_timestamp_seconds", labels, max(windows.last_batches.values())
    if backlog := next(iter(windows.overall.values())).labelling:
        for name in ("unmatched_labels", "expired_predictions", "expired_labels"):
            yield name, labels, getattr(backlog, name)
    yield from _of_objectives("model_", labels, windows, "")


def of_version(labels: str, windows: ModelWindows, version: str) -> Iterator[Sample]:
    """Yields the version's samples that have no window, and those of its objectives."""
    if version in windows.last_batches:
        yield "last_batch_timestamp_seconds", labels, windows.last_batches[version]
    if backlog := next(iter(windows.versions[version].values())).labelling:
        yield "waiting_predictions", labels, backlog.waiting_predictions
    yield from _of_objectives("", labels, windows, version)


def of_reports(prefix: str, labels: str, reports: Mapping[str, Report]) -> Iterator[Sample]:
    for window, report in reports.items():
        yield from _of_report(prefix, f"{labels},{label('window', window)}", report)


def of_classes(labels: str, reports: Mapping[str, Report]) -> Iterator[Sample]:
    """Shows the commonest classes of the longest window, so that one which vanishes from a shorter window shows 0."""
    longest = next(iter(reports.values()))
    if longest.counts is None:
        return
    commonest = np.argsort(-longest.counts.support, kind="stable")[:CLASSES_SHOWN].tolist()
    shown = {longest.classes[index]: label("class", longest.classes[index]) for index in commonest}
    for window, report in reports.items():
        if report.counts is None:
            continue
        columns = {"class_rows": report.counts.support}
        if report.has_decisions:
            columns["class_predicted_rows"] = report.counts.predicted
        if report.task.positive_class is None:
            size = len(report.classes)
            columns |= {f"class_{name}": np.broadcast_to(it.value, size) for name, it in report.class_metrics.items()}
        in_window = f"{labels},{label('window', window)}"
        for index, name in enumerate(report.classes):
            if name in shown:
                of_class = f"{in_window},{shown[name]}"
                yield from ((family, of_class, values[index]) for family, values in columns.items())


def of_slices(labels: str, slices: SliceWindows, most: int) -> tuple[list[Sample], int]:
    """Returns the defined samples of the first slices, `most` at most, and how many all the slices have."""
    families, columns = [("slice_rows", "")], [slices.rows]
    for metric, estimates in slices.metrics.items():
        *names, cutoff = _families_of("slice_", metric)
        families += [(name, cutoff) for name in names]
        columns += list(np.where(np.isfinite(estimates[0]), estimates, np.nan))
    values = np.column_stack(columns)
    is_defined = np.isfinite(values)
    is_kept = is_defined & (np.cumsum(is_defined).reshape(values.shape) <= most)
    count = int(np.flatnonzero(is_kept.any(axis=1)).max(initial=-1)) + 1
    of_each = [
        f"{labels},{label('window', window)},{label('column', column)},{label('value', value)}"
        for window, column, value in slices.labels[:count]
    ]
    samples: list[Sample] = []
    for (name, cutoff), numbers, kept in zip(
        families, values[:count].T.tolist(), is_kept[:count].T.tolist(), strict=True
    ):
        samples += compress(zip(repeat(name), [it + cutoff for it in of_each] if cutoff else of_each, numbers), kept)
    return samples, int(is_defined.sum())


def omissions(labels: str, windows: ModelWindows, series: int) -> list[Sample]:
    """Returns the samples that say how much the limits have kept out of the gauges."""
    omitted = {
        "series": series,
        "classes": max(len(windows.model.settings.classes) - CLASSES_SHOWN, 0),
        "slice_values": windows.slices.values_omitted,
    }
    return [("omitted", f"{labels},{label('what', what)}", count) for what, count in omitted.items() if count]


def _of_objectives(prefix: str, labels: str, windows: ModelWindows, version: str) -> Iterator[Sample]:
    named = {
        objective: f"{label('objective', str(objective))},{label('metric', objective.metric)}"
        for objective in windows.model.settings.objectives
    }
    for objective, text in named.items():
        yield f"{prefix}objective_target", f"{labels},{text}", objective.target
    for (window, objective), breached in windows.breaches[version].items():
        yield f"{prefix}objective_breached", f"{labels},{label('window', window)},{named[objective]}", int(breached)


def _of_report(prefix: str, labels: str, report: Report) -> Iterator[Sample]:
    yield f"{prefix}rows", labels, report.rows
    yield f"{prefix}weight", labels, report.weight
    yield from _of_metrics(prefix, labels, report.metrics)
    yield from _of_metrics(f"{prefix}estimated_", labels, report.estimated)
    for name, estimate in report.drift.items():
        yield f"{prefix}drift_{name}", labels, estimate.value
    for code, finding in report.warnings.items():
        with_code = f"{labels},{label('code', code)}"
        yield f"{prefix}warning", with_code, 1
        yield f"{prefix}warning_severity", with_code, _SEVERITIES[finding.severity]
    if labelling := report.labelling:
        yield f"{prefix}predictions", labels, labelling.predictions
        yield f"{prefix}skipped_rows", labels, labelling.skipped_rows
        yield f"{prefix}label_coverage_ratio", labels, labelling.coverage
        yield f"{prefix}label_delay_median_seconds", labels, labelling.delay_median_seconds
        yield f"{prefix}label_delay_p90_seconds", labels, labelling.delay_p90_seconds
        if labelling.defaulted_rows:
            yield f"{prefix}defaulted_rows", labels, labelling.defaulted_rows


def _of_metrics(prefix: str, labels: str, metrics: Mapping[str, Estimate]) -> Iterator[Sample]:
    for metric, estimate in metrics.items():
        if isfinite(estimate.value):
            value, low, high, cutoff = _families_of(prefix, metric)
            with_cutoff = labels + cutoff
            yield value, with_cutoff, estimate.value
            yield low, with_cutoff, estimate.low
            yield high, with_cutoff, estimate.high


@lru_cache(maxsize=4_096)
def _families_of(prefix: str, metric: str) -> tuple[str, str, str, str]:
    """Returns the families of a metric's value and interval, and the text that its cut-off adds to the labels."""
    declared, cutoff = declared_name(metric)
    name = prefix + family_name(declared)
    return name, f"{name}_low", f"{name}_high", "".join(f',k="{k}"' for k in cutoff)
