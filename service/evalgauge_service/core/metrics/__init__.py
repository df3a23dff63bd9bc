"""The metrics, a file per family. Importing a family declares its metrics, in the order that reports show them."""

# isort: off
from .registry import CLASS_METRICS, METRICS, Metric, measure, measure_classes, metrics_of, names_of
from . import agreement, ratios, areas, probabilities, calibration, regression, ranking  # noqa: F401

__all__ = ["CLASS_METRICS", "METRICS", "Metric", "measure", "measure_classes", "metrics_of", "names_of"]
