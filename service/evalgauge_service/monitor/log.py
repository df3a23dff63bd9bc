"""The monitor's logger."""

import sys
from typing import Any


def log() -> Any:
    """In a program that has not set up logging, it writes to standard error and leaves the program's output alone."""
    # Importing structlog can take a tenth of the time of `evalgauge evaluate`, which never logs.
    import structlog

    return (
        structlog.get_logger()
        if structlog.is_configured()
        else structlog.wrap_logger(structlog.PrintLogger(sys.stderr))
    )
