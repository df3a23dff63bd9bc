"""Splits data and searches settings. Models run in the caller's process, and every metric comes from a client.

`_sampling` chooses rows, and `_folds` trains and runs a model on each fold of them. `_search` and `_curves` do that
for many settings, and return the classes in `_results` or a `Diagnosis`.
"""

from evalgauge.tuning._curves import fitting_curve, learning_curve
from evalgauge.tuning._methods import Method, Methods, suggest_methods
from evalgauge.tuning._results import Search, Trial
from evalgauge.tuning._sampling import Split, resample, split
from evalgauge.tuning._search import grid_search
from evalgauge.tuning._threshold import ThresholdedModel

__all__ = [
    "Method",
    "Methods",
    "Search",
    "Split",
    "ThresholdedModel",
    "Trial",
    "fitting_curve",
    "grid_search",
    "learning_curve",
    "resample",
    "split",
    "suggest_methods",
]
