"""A number."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..columns.checker import ColumnChecker
from ..columns.rows import Rows
from ..metrics.regression import ranks_read
from ..numeric.arrays import Array, in_parallel, pick, sort_around
from ..numeric.elementwise import Real
from ..numeric.row_groups import RowGroups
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

    def read_labels(self, checker: ColumnChecker) -> Array:
        return checker.numbers("labels").astype(np.float64, copy=False)

    def read_outputs(self, checker: ColumnChecker) -> dict[str, Any]:
        return {"predictions": checker.numbers("predictions").astype(np.float64, copy=False)}

    def _summarise(self, rows: Rows, use: Use) -> Summary:
        labels, predictions, weights, row_groups = rows.labels, rows.predictions, rows.weights, rows.row_groups
        assert predictions is not None
        if weights is None:
            centre = row_groups.sum(labels) / row_groups.count(rows.count)
        else:
            centre = row_groups.dot(labels, weights) / row_groups.sum(weights)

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
        for block in row_groups.blocks(rows.count, 2):
            jobs.append(partial(_moments, labels[block], predictions[block], pick(weights, block), row_groups, centre))
        return merge(in_parallel(lambda job: job(), jobs, rows.count))


def _sketch(values: Array, rows: Rows) -> Any:
    return rows.row_groups.map(Sketch.of_sorted, *rows.row_groups.sorted(values, rows.weights))


def _moments(labels: Array, predictions: Array, weights: Array | None, row_groups: RowGroups, centre: Real) -> Summary:
    # In the order of the variables in metrics/regression.py.
    variables = np.empty((6, len(labels)))
    label, squared_label, squared_error, absolute_label, absolute_error, error = variables
    np.square(np.subtract(labels, row_groups.for_rows(centre), out=label), out=squared_label)
    np.abs(labels, out=absolute_label)
    np.square(np.subtract(predictions, labels, out=error), out=squared_error)
    np.abs(error, out=absolute_error)
    summary: Summary = {
        "variation": CentredMoments(centre, Moments.of(variables[:3], weights, row_groups)),
        "sizes": Moments.of(variables[3:5], weights, row_groups),
        "bias": Moments.of(error, weights, row_groups),
        "highest_label": Maximum(row_groups.max(labels)),
        "negated_lowest_label": Maximum(-row_groups.min(labels)),
    }
    relative = np.divide(absolute_error, absolute_label, out=error)
    if not absolute_label.min():
        kept, count = absolute_label.nonzero()[0], row_groups.count(len(labels))
        relative, weights, row_groups = relative.take(kept), pick(weights, kept), row_groups.among(kept)
        summary["zero_labels"] = Sums(count - row_groups.count(len(kept)))
    return summary | {"mape": Moments.of(relative, weights, row_groups)} if len(relative) else summary
