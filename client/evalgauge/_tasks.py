"""Lets pickles that name this module load, such as a tuned `ThresholdedModel` that was saved by an older client."""

from evalgauge.tasks import Binary, Multiclass, Multilabel, Ranking, Regression

__all__ = ["Binary", "Multiclass", "Multilabel", "Ranking", "Regression"]
