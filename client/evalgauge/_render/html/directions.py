"""Written by scripts/generate_reference.py: which way each metric is better, if not higher."""

BETTER = {
    "bias": "nearer 0",
    "brier": "lower",
    "calibration_error": "lower",
    "false_positive_rate": "lower",
    "hamming_loss": "lower",
    "log_loss": "lower",
    "mae": "lower",
    "mape": "lower",
    "max_error": "lower",
    "median_absolute_error": "lower",
    "mse": "lower",
    "no_relevant_rate": "lower",
    "p95_absolute_error": "lower",
    "rmse": "lower",
    "wape": "lower",
}
