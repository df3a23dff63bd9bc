"""Splitting data and searching settings. Models run in the caller's process; every metric comes from the engine."""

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
