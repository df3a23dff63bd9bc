"""The `evalgauge` command, made of every command that is defined in `commands`.

A command gets its arguments from `options`, calls the client or the `files` layer, and prints through `output`.
`failures` turns any error into a line or two and an exit status. Nothing heavy is imported until a command runs.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from . import commands
from .failures import Failure


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # Click would put the whole usage above the one line that matters.
            message = error.format_message().replace("\n\t", " ")
            raise Failure(f"{message}\nSee `{(error.ctx or ctx).command_path} --help`.") from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="evalgauge")
def main() -> None:
    """Measures the quality of models in production."""


for module in iter_modules(commands.__path__):
    for defined in vars(import_module(f"{commands.__name__}.{module.name}")).values():
        if isinstance(defined, click.Command):
            main.add_command(defined)
