"""The use cases of running models: register, record, query, and the upkeep behind them."""

from .models.catalog import Limits
from .monitor import Monitor

__all__ = ["Limits", "Monitor"]
