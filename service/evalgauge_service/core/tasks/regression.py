"""A number."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..columns.checker import Reader
from ..columns.rows import Rows
from ..metrics.regression import ranks_read
from ..numeric.arrays import Array, in_parallel, pick, sort_around
from ..numeric.elementwise import Real
from ..numeric.row_groups import Runs
from ..summary.moments import CentredMoments, Moments
from ..summary.sketch import Sketch
from ..summary.summary import Summary, merge
from ..summary.sums import Maximum, Sums
from .base import Task, Use


@dataclass(frozen=True)
class Regression(Task):
    kind = "regression"
    columns = ("labels", "predictions")
    slice_metrics = ("mae",)

    def read_labels(self, reader: Reader) -> Array:
        return reader.numbers("labels").astype(np.float64, copy=False)

    def read_outputs(self, reader: Reader) -> dict[str, Any]:
        return {"predictions": reader.numbers("predictions").astype(np.float64, copy=False)}

    def _summarise(self, rows: Rows, use: Use) -> Summary:
        labels, predictions, weights, runs = rows.labels, rows.predictions, rows.weights, rows.runs
        assert predictions is not None
        if weights is None:
            centre = runs.sum(labels) / runs.count(rows.count)
        else:
            centre = runs.dot(labels, weights) / runs.sum(weights)

        def absolute_errors() -> Summary:
            errors = predictions - labels
            np.abs(errors, out=errors)
            if use == "one report" and weights is None:
                sort_around(errors, ranks_read(rows.count))
                return {"absolute_errors": Sketch.of_sorted(errors, None)}
            return {"absolute_errors": _sketch(errors, rows)}

        # The sorts go first: each is one long step, beside which another thread can get on with the short ones.
        jobs: list[Callable[[], Summary]] = [absolute_errors]
        if use == "anything":
            jobs.append(lambda: {"residuals": _sketch(predictions - labels, rows)})
        for block in runs.blocks(rows.count, 2):
            jobs.append(partial(_moments, labels[block], predictions[block], pick(weights, block), runs, centre))
        return merge(in_parallel(lambda job: job(), jobs, rows.count))


def _sketch(values: Array, rows: Rows) -> Any:
    return rows.runs.map(Sketch.of_sorted, *rows.runs.sorted(values, rows.weights))


def _moments(labels: Array, predictions: Array, weights: Array | None, runs: Runs, centre: Real) -> Summary:
    # In the order of the variables in metrics/regression.py.
    variables = np.empty((6, len(labels)))
    label, squared_label, squared_error, absolute_label, absolute_error, error = variables
    np.square(np.subtract(labels, runs.for_rows(centre), out=label), out=squared_label)
    np.abs(labels, out=absolute_label)
    np.square(np.subtract(predictions, labels, out=error), out=squared_error)
    np.abs(error, out=absolute_error)
    summary: Summary = {
        "variation": CentredMoments(centre, Moments.of(variables[:3], weights, runs)),
        "sizes": Moments.of(variables[3:5], weights, runs),
        "bias": Moments.of(error, weights, runs),
        "highest_label": Maximum(runs.max(labels)),
        "negated_lowest_label": Maximum(-runs.min(labels)),
    }
    relative = np.divide(absolute_error, absolute_label, out=error)
    if not absolute_label.min():
        kept, count = absolute_label.nonzero()[0], runs.count(len(labels))
        relative, weights, runs = relative.take(kept), pick(weights, kept), runs.among(kept)
        summary["zero_labels"] = Sums(count - runs.count(len(kept)))
    return summary | {"mape": Moments.of(relative, weights, runs)} if len(relative) else summary
