"""`evalgauge migrate`."""

import time
from pathlib import Path

import click

from ..options.common import setting


@click.command()
@setting("--data-dir", default="evalgauge-data", type=click.Path(path_type=Path), help="The embedded store.")
@setting("--database-url", required=True, help="The PostgreSQL database to copy it into.")
def migrate(data_dir: Path, database_url: str) -> None:
    """Copies an embedded store into PostgreSQL.

    Stop its server first. Waiting rows and batch ids go along. The folder is kept, in today's format.
    """
    from ...monitor.migration import convert_format_1
    from ...store import StoreError, StoreUnavailable

    try:
        from ...store.transfer import copy_to_postgres
    except ImportError:
        raise click.ClickException('PostgreSQL needs an extra: in a clone, run pip install ".[postgres]"') from None
    try:
        copied = copy_to_postgres(data_dir, database_url, lambda store: convert_format_1(store, time.time()))
    except (StoreError, StoreUnavailable) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Models copied: {copied['models']:,}. Now run `evalgauge serve` with the same --database-url.")
