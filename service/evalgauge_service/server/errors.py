"""Why a server does not start."""

import click


class StartupError(click.ClickException):
    """A setting, a port or the store cannot be used. The message is for the operator."""
