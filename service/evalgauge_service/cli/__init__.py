"""The `evalgauge` command, made of every command that is defined in `commands/`."""

from importlib import import_module
from pkgutil import iter_modules

import click

from . import commands


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="evalgauge")
def main() -> None:
    """Measures the quality of models in production."""


for module in iter_modules(commands.__path__):
    for defined in vars(import_module(f"{commands.__name__}.{module.name}")).values():
        if isinstance(defined, click.Command):
            main.add_command(defined)
