"""Warnings that the rows are too few, or not all counted."""

from ..errors import count_of, listing
from ..metrics import measure
from ..readings.reading import Reading
from ..summary import counter
from .registry import Finding, warning

_FEW_ROWS = 200
_FEW_OF_A_CLASS = 30
_ROWS_PER_SQUARED_KURTOSIS = 20


@warning(
    "FEW_ROWS",
    None,
    f"There are under {_FEW_ROWS} rows (ranking: groups) or under {_FEW_OF_A_CLASS} of some class, allowing for "
    f"weights; or errors are heavy-tailed, and the rows are under {_ROWS_PER_SQUARED_KURTOSIS} times the square of "
    "their kurtosis.",
)
def few_rows(reading: Reading) -> Finding | None:
    advice = "Treat the metrics and their intervals as rough, and use more rows or a longer window."
    if reading.task.kind == "ranking":
        noun, rows = (
            "judged group",
            reading.summary["whole_map"].effective_rows if "whole_map" in reading.summary else 0,
        )
    else:
        noun, rows = "row", reading.effective_rows
    figures = {"effective_rows": rows}
    if rows < _FEW_ROWS - 0.5:
        return Finding("warning", f"The metrics rest on only {count_of(rows, noun)}. {advice}", figures)
    if reading.classes:
        support = reading.counts.effective_support
        thin = ((support > 0) & (support < _FEW_OF_A_CLASS - 0.5)).nonzero()[0]
        if len(thin):
            names = [reading.classes[index] for index in thin.tolist()]
            message = f"Under {_FEW_OF_A_CLASS} rows have the label {listing(names)}. {advice}"
            return Finding("warning", message, figures, names, {"effective_rows": support[thin].tolist()})
    if reading.task.kind == "regression":
        mse = measure(reading, "mse")
        unsteadiness = mse.std_error / mse.value if mse.value else 0
        kurtosis = 1 + rows * unsteadiness**2
        # Cochran's rule for the mean of skewed values. Squared errors are about as skewed as the errors' kurtosis.
        if kurtosis > 5 and rows < _ROWS_PER_SQUARED_KURTOSIS * kurtosis**2 and unsteadiness > 0.02:
            message = f"A few large errors decide mse, rmse and r2, and larger ones may be unseen. {advice}"
            return Finding("warning", message, figures | {"kurtosis": kurtosis, "relative_std_error": unsteadiness})
    return None


@warning(
    "ROWS_LEFT_OUT",
    None,
    "Invalid rows were skipped (warning), or some metrics leave out rows with no scores, labels of 0 or groups with "
    "nothing relevant (info).",
    needs_rows=False,
)
def rows_left_out(reading: Reading) -> Finding | None:
    summary = reading.summary
    scored = counter(summary, "scored_rows")
    causes = {
        "invalid_rows": ("row", "skipped as invalid: the sender's receipt or log names the cause"),
        "unscored_rows": ("row", "without scores, and so not in the metrics that need them: send scores with all"),
        "zero_labels": ("row", "with the label 0, and so not in mape: read wape, which counts them"),
        "groups_left_out": ("group", "with no relevant item, and so in no metric: watch no_relevant_rate"),
    }
    figures = {name: counter(summary, name) for name in causes} | {"unscored_rows": scored and reading.rows - scored}
    figures = {name: count for name, count in figures.items() if count}
    if not figures:
        return None
    message = " ".join(f"{count_of(count, causes[name][0])} {causes[name][1]}." for name, count in figures.items())
    return Finding("warning" if "invalid_rows" in figures else "info", message, figures)
