"""Quality before the labels come."""

from .estimates import Estimate
from .readings.reading import Reading

# Each name, and what it means.
ESTIMATED_METRICS: dict[str, str] = {}


def estimate_quality(reading: Reading) -> dict[str, Estimate]:
    return {}
