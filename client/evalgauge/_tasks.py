"""A task that was pickled with version 0.1.0, perhaps beside its model, names this module."""

from evalgauge.tasks import Binary, Multiclass, Multilabel, Ranking, Regression

__all__ = ["Binary", "Multiclass", "Multilabel", "Ranking", "Regression"]
