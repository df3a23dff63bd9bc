"""Keeps old pickles loading: tasks that were pickled with version 0.1.0 look for their classes in this module."""

from evalgauge.tasks import Binary, Multiclass, Multilabel, Ranking, Regression

__all__ = ["Binary", "Multiclass", "Multilabel", "Ranking", "Regression"]
