"""The `evalgauge` command. Commands import what they need when they run, so that `--help` is quick."""

import click

from .serve import health, serve


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="evalgauge")
def main() -> None:
    """Measures the quality of models in production."""


for command in (serve, health):
    main.add_command(command)
