"""Sets up the server's log, which is readable on a terminal and is JSON lines anywhere else."""

import logging
import sys
from contextlib import suppress

import structlog
from structlog.typing import Processor


class _StderrLogger:
    def write(self, line: str) -> None:
        # A log that shares a full disk must not take calls and background threads down with it.
        with suppress(OSError):
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = exception = critical = write


def configure_logging(level: str) -> None:
    rendering: list[Processor] = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    if sys.stderr.isatty():
        # With repr, a line break in a model's name cannot pass for a line of the log.
        plain = structlog.dev.plain_traceback
        rendering = [structlog.dev.ConsoleRenderer(repr_native_str=True, exception_formatter=plain)]
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), *rendering],
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=lambda *_: _StderrLogger(),
    )
