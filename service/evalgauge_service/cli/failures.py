"""Turns errors into a line or two on standard error, and into exit statuses."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import click

from ..files.errors import FileError, explain

GATE_FAILED, ERROR, INTERRUPTED = 1, 2, 130


class Failure(click.ClickException):
    exit_code = ERROR


@contextmanager
def reported() -> Iterator[None]:
    """Turns any error into a Failure. Python and Click would exit with 1, which is the status of a failed gate."""
    from evalgauge.errors import Error

    try:
        yield
    except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
        raise
    except (KeyboardInterrupt, click.Abort):
        click.echo("\nInterrupted.", err=True)
        raise click.exceptions.Exit(INTERRUPTED) from None
    except FileError as error:
        raise Failure(str(error)) from None
    except Error as error:
        raise Failure(explain(error)) from None
    except OSError as error:
        raise Failure(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None
    except Exception as error:
        raise Failure(f"unexpected {error!r:.300}") from error


def require_files_extra(purpose: str, *libraries: str) -> None:
    if not all(map(find_spec, libraries)):
        raise Failure(f'{purpose} needs the "files" extra: in a clone of evalgauge, run pip install ".[files]"')


def require_file_readers() -> None:
    require_files_extra("Reading a file", "polars", "rich", "xopen")
