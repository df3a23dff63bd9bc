"""The losses of probabilities."""

from ..numeric.intervals import Estimate, on_log_scale, wilson
from .context import MetricContext
from .registry import BINARY, MULTICLASS, NOT_NEGATIVE, ONE_CLASS_PER_ROW, metric

NO_PROBABILITIES = "it needs probabilities or logits"
_WORST_BRIER = 2.02  # a row may sum to a little over 1


@metric(
    "log_loss", ONE_CLASS_PER_ROW, "Mean negative log of the probability given to the label.", "lower", NOT_NEGATIVE
)
def log_loss(context: MetricContext) -> Estimate:
    moments = context.part("log_loss", NO_PROBABILITIES)
    return on_log_scale(moments.mean, moments.variance_of_mean(), context.z)


@metric(
    "brier", MULTICLASS, "Mean squared error of the probabilities, summed over classes.", "lower", (0, _WORST_BRIER)
)
@metric("brier", BINARY, "Mean squared error of the probabilities.", "lower")
def brier(context: MetricContext) -> Estimate:
    moments = context.part("brier", NO_PROBABILITIES)
    worst = 1 if context.task.kind == "binary" else _WORST_BRIER
    share = wilson(moments.mean / worst, moments.variance_of_mean() / worst**2, moments.effective_rows, context.z)
    return share.scaled(worst, 0)
