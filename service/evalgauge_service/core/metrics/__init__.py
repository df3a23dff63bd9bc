"""The metrics, a file per subject. Importing a file declares its metrics, in the order that reports show them.

`registry` and `means` have the two ways to declare a metric. A metric reads a summary through a `context`, which keeps
the counts and areas that several metrics share (`derived`).
"""

from . import agreement, ratios, areas, probabilities, calibration, regression, ranking  # noqa: F401, I001
