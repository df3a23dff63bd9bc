"""Regression: the label and the prediction are numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any, ClassVar

import numpy as np

from ..columns.rows import Rows
from ..metrics.context import TaskFamily
from ..metrics.means import mean_terms, summarise_means
from ..metrics.registry import REGRESSION
from ..metrics.regression import ABSOLUTE_ERRORS, RESIDUALS, Errors, ranks_in_reports
from ..numeric.arrays import Array, in_parallel, pick
from ..summary.sketch import OrderStatistics
from ..summary.sketch_stack import sketch_sorted
from ..summary.summary import Summary, merge, union
from .base import Purpose, RowTerms, Task

_PATTERN_DEGREE = 3
_PATTERN_BY_CHANCE = 18.5  # chi-squared with 4 degrees of freedom, at 0.1%


@dataclass(frozen=True)
class Regression(Task):
    kind = "regression"
    families: ClassVar[tuple[TaskFamily, ...]] = (REGRESSION,)
    deciding_metrics = ("rmse",)
    diagnosis_metric = "mse"
    slice_metrics = ("mae",)

    @property
    def blend_losses(self) -> tuple[str, ...]:
        return "mse", "rmse", "mae"

    def _summarise(self, rows: Rows, purpose: Purpose) -> Summary:
        labels, predictions, weights, row_groups = rows.labels, rows.predictions, rows.weights, rows.row_groups
        assert predictions is not None
        centre = row_groups.dot(labels, weights) / row_groups.weight(rows.count, weights)

        def absolute_errors() -> Summary:
            errors = predictions - labels
            np.abs(errors, out=errors)
            if purpose == "one report" and weights is None:
                return ABSOLUTE_ERRORS.of(OrderStatistics.of(errors, ranks_in_reports(rows.count)))
            return ABSOLUTE_ERRORS.of(_sketch(errors, rows))

        def moments(block: slice) -> Summary:
            errors, block_weights = Errors(labels[block], predictions[block]), pick(weights, block)
            means = summarise_means(self, errors, block_weights, row_groups)
            return errors.summarise(block_weights, row_groups, centre) | means

        sorts: list[Callable[[], Summary]] = [absolute_errors]
        if purpose == "anything":
            sorts.append(lambda: RESIDUALS.of(_sketch(predictions - labels, rows)))
        # The sorts go first: each is one long step, beside which another thread can get on with the short ones.
        jobs = sorts + [partial(moments, block) for block in row_groups.blocks(rows.count, 2)]
        results = in_parallel(call, jobs, rows.count)
        return union(results[: len(sorts)]) | merge(results[len(sorts) :])

    def row_terms(self, rows: Rows) -> RowTerms:
        assert rows.predictions is not None
        errors = Errors(rows.labels, rows.predictions)
        return RowTerms(mean_terms(self, errors, rows.weights), errors.influences(rows.weights))

    def patterned_error_share(self, rows: Rows) -> float:
        """Ramsey's RESET test: the share of the squared error that a cubic in the predictions explains."""
        assert rows.predictions is not None
        roots = np.ones(rows.count) if rows.weights is None else np.sqrt(rows.weights / rows.weights.max())
        errors = (rows.predictions - rows.labels) * roots
        spread = rows.predictions.std()
        if not np.abs(errors).max() > 1e-9 * spread > 0:
            return 0
        powers = np.vander((rows.predictions - rows.predictions.mean()) / spread, _PATTERN_DEGREE + 1) * roots[:, None]
        explained = powers @ np.linalg.lstsq(powers, errors, rcond=None)[0]
        share = float(explained @ explained / (errors @ errors))
        effective_rows = (roots**2).sum() ** 2 / (roots**4).sum()
        return share if share * (effective_rows - _PATTERN_DEGREE - 1) > _PATTERN_BY_CHANCE * (1 - share) else 0


def _sketch(values: Array, rows: Rows) -> Any:
    """Returns a sketch, or for several row groups a stack."""
    return sketch_sorted(*rows.row_groups.sorted(values, rows.weights), rows.row_groups)
