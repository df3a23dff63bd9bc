"""Tests for a model. For the fixtures, put `pytest_plugins = ["evalgauge.testing.fixtures"]` in conftest.py."""

from evalgauge._estimators.models import Model
from evalgauge.testing._assertions import assert_no_regression, assert_quality
from evalgauge.testing._extremes import Extremes, Probe, try_extremes
from evalgauge.testing._server import Server, throwaway_server

__all__ = [
    "Extremes",
    "Model",
    "Probe",
    "Server",
    "assert_no_regression",
    "assert_quality",
    "throwaway_server",
    "try_extremes",
]
