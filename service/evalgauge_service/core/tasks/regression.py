"""A number."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array, blocks, dot, in_parallel, pick
from ..inputs.reader import Reader
from ..inputs.rows import Rows
from ..metrics.regression import Variable
from ..parts.moments import CentredMoments, Moments
from ..parts.sketch import Sketch
from ..parts.sums import Maximum, Sums
from ..summary import Summary, merge
from .base import Task


@dataclass(frozen=True)
class Regression(Task):
    kind = "regression"
    columns = ("labels", "predictions")
    slice_metrics = ("mae",)

    def read_labels(self, reader: Reader) -> Array:
        return reader.numbers("labels").astype(np.float64, copy=False)

    def read_outputs(self, reader: Reader) -> dict[str, Any]:
        return {"predictions": reader.numbers("predictions").astype(np.float64, copy=False)}

    def _summarise(self, rows: Rows) -> Summary:
        labels, predictions, weights = rows.labels, rows.predictions, rows.weights
        assert predictions is not None
        centre = float(labels.mean() if weights is None else dot(labels, weights) / weights.sum())

        def sketch() -> Summary:
            errors = predictions - labels
            return {"absolute_errors": Sketch.of(np.abs(errors, out=errors), weights)}

        # The sort goes first: it is one long step, beside which another thread can get on with the short ones.
        jobs: list[Callable[[], Summary]] = [sketch]
        for run in blocks(rows.count, 2):
            jobs.append(partial(_moments, labels[run], predictions[run], pick(weights, run), centre))
        return merge(in_parallel(lambda job: job(), jobs, rows.count))

    def _for_curves(self, rows: Rows) -> Summary:
        assert rows.predictions is not None
        return {"residuals": Sketch.of(rows.predictions - rows.labels, rows.weights)}


def _moments(labels: Array, predictions: Array, weights: Array | None, centre: float) -> Summary:
    variables = np.empty((len(Variable), len(labels)))
    label, squared_label, absolute_label, error, squared_error, absolute_error = variables
    np.square(np.subtract(labels, centre, out=label), out=squared_label)
    np.abs(labels, out=absolute_label)
    np.square(np.subtract(predictions, labels, out=error), out=squared_error)
    np.abs(error, out=absolute_error)
    summary: Summary = {
        "errors": CentredMoments(centre, Moments.of(variables, weights)),
        "highest_label": Maximum(float(labels.max())),
        "negated_lowest_label": Maximum(-float(labels.min())),
    }
    relative = absolute_error / absolute_label
    if not absolute_label.min():
        kept = absolute_label.nonzero()[0]
        relative, weights = relative.take(kept), pick(weights, kept)
        summary["zero_labels"] = Sums(len(labels) - len(kept))
    return summary | {"mape": Moments.of(relative, weights)} if len(relative) else summary
