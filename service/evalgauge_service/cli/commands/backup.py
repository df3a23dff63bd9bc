"""`evalgauge backup` and `evalgauge restore`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from click.core import ParameterSource

from ..options.common import EXISTING_FILE, data_dir


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@data_dir
def backup(file: Path, data_dir: Path) -> None:
    """Copies the embedded store to a new FILE. The server may be running."""
    from ...store.backup import back_up

    with _embedded_store():
        back_up(data_dir, file)
    click.echo(f"Backed up {data_dir} to {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@click.command()
@click.argument("file", type=EXISTING_FILE)
@data_dir
def restore(file: Path, data_dir: Path) -> None:
    """Makes a backup FILE the store of a data folder that has none."""
    from ...store.backup import restore

    with _embedded_store():
        restore(file, data_dir)
    click.echo(f"Restored {file} to {data_dir}.")


@contextmanager
def _embedded_store() -> Iterator[None]:
    from ...store import StoreError

    is_named = click.get_current_context().get_parameter_source("data_dir") == ParameterSource.COMMANDLINE
    # After a migration the folder still holds a store, and copying that would pass for a backup.
    if os.environ.get("EVALGAUGE_DATABASE_URL") and not is_named:
        raise click.ClickException("the store is in PostgreSQL: use pg_dump and pg_restore, or give --data-dir")
    try:
        yield
    except StoreError as error:
        raise click.ClickException(str(error)) from None
