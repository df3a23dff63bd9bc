"""How far predictions and labels have moved from the reference."""

from .estimates import Estimate
from .readings.reading import Reading

# Each name, and what it means.
DRIFT_MEASURES: dict[str, str] = {}


def measure_drift(reading: Reading) -> dict[str, Estimate]:
    return {}
