"""Every gauge family: its name, labels and meaning. Those of metrics follow from the metrics' declarations."""

from collections.abc import Iterator
from typing import NamedTuple

from ..core.drift.measures import DRIFT_MEASURES
from ..core.estimation.quality import ESTIMATED_METRICS
from ..core.metrics.registry import METRICS, Metric
from ..core.tasks import kinds_in

# The label names of a gauge at each level.
VERSION = ("model", "version", "window")
MODEL = ("model", "window")
CLASS = (*VERSION, "class")
SLICE = (*MODEL, "column", "value")
_WITHOUT_INTERVAL = {metric.name for metric in METRICS if not metric.has_interval}


class Family(NamedTuple):
    """The gauges that share a name."""

    name: str  # after "evalgauge_"
    labels: tuple[str, ...]
    meaning: str


def family_name(metric: str) -> str:
    return metric.replace("@", "_at_")


def _meanings(per_class: bool = False) -> dict[str, str]:
    """Returns each metric's help text by name. A name that several task families declare gets the text of each."""
    by_name: dict[str, list[Metric]] = {}
    for metric in METRICS:
        if metric.per_class == per_class:
            by_name.setdefault(metric.name, []).append(metric)
    return {
        name: " ".join(f"{', '.join(kinds_in(it.family)).capitalize()}: {it.meaning}" for it in same)
        if same[1:]
        else same[0].meaning
        for name, same in by_name.items()
    }


def _of_metrics(prefix: str, labels: tuple[str, ...], meanings: dict[str, str], scope: str) -> Iterator[Family]:
    for metric, meaning in meanings.items():
        name, label_names = prefix + family_name(metric), (*labels, "k") if metric.endswith("@k") else labels
        yield Family(name, label_names, f"{meaning} {scope}".strip())
        if labels != CLASS and metric not in _WITHOUT_INTERVAL:
            yield Family(f"{name}_low", label_names, f"Lower end of the 95% interval of evalgauge_{name}.")
            yield Family(f"{name}_high", label_names, f"Upper end of the 95% interval of evalgauge_{name}.")


def _of_reports(prefix: str, labels: tuple[str, ...], scope: str) -> Iterator[Family]:
    yield from _of_metrics(prefix, labels, _meanings(), scope)
    yield from _of_metrics(f"{prefix}estimated_", labels, ESTIMATED_METRICS, scope)
    plain = {f"drift_{name}": meaning for name, meaning in DRIFT_MEASURES.items()} | {
        "rows": "Rows that became complete in the window.",
        "weight": "Total weight of the rows that became complete in the window.",
        "predictions": "Predictions made in the window, labelled or not.",
        "defaulted_rows": "Rows in the window that have the default label for want of a real one.",
        "skipped_rows": "Rows in the window that were skipped as invalid.",
        "label_coverage_ratio": "Share of the predictions whose labels were due in the window that have one.",
        "label_delay_median_seconds": "Median time from a prediction to its label.",
        "label_delay_p90_seconds": "Time from a prediction within which 90% of labels came.",
    }
    yield from (Family(prefix + name, labels, f"{meaning} {scope}".strip()) for name, meaning in plain.items())
    target, breached = "The bound that an objective sets.", "1 if the window's rows prove a breach, 0 if they do not."
    yield Family(f"{prefix}objective_target", (*labels[:-1], "objective", "metric"), f"{target} {scope}".strip())
    yield Family(f"{prefix}objective_breached", (*labels, "objective", "metric"), f"{breached} {scope}".strip())
    yield Family(f"{prefix}warning", (*labels, "code"), f"1 while the warning is raised; else absent. {scope}".strip())
    yield Family(f"{prefix}warning_severity", (*labels, "code"), f"1 info, 2 warning, 3 critical. {scope}".strip())


_FAMILIES = [
    *_of_reports("", VERSION, ""),
    *_of_reports("model_", MODEL, "All versions together."),
    *_of_metrics("class_", CLASS, _meanings(per_class=True), "One class against the rest."),
    Family("class_rows", CLASS, "Weight of the rows in the window that have this label."),
    Family("class_predicted_rows", CLASS, "Weight of the labelled rows in the window that were predicted as this."),
    *_of_metrics("slice_", SLICE, _meanings(), "One slice, all versions together."),
    Family("slice_rows", SLICE, "Rows of the slice that became complete in the window."),
    Family("model_info", ("model", "task"), "1 for every registered model."),
    Family("last_batch_timestamp_seconds", ("model", "version"), "When the version's last predictions arrived."),
    Family("model_last_batch_timestamp_seconds", ("model",), "When the model's last predictions arrived."),
    Family(
        "waiting_predictions", ("model", "version"), "Predictions that wait for a label, or for the default's delay."
    ),
    Family("unmatched_labels", ("model",), "Labels that wait for a prediction."),
    Family("expired_predictions", ("model",), "Predictions that got no label within label_wait, in all."),
    Family("expired_labels", ("model",), "Labels that met no prediction within label_wait, in all."),
    Family("set_aside_rows", ("model",), "Acknowledged rows that the join could not process, and has set aside."),
    Family("omitted", ("model", "what"), "Classes, slice values or series that the limits keep out of the gauges."),
]
FAMILIES = {family.name: family for family in _FAMILIES}
