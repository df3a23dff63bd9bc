"""Hands a group of options to a command as one object."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from ..failures import reported

Function: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Function], Function]


def bundle(name: str, make: Function, *options: Decorator) -> Decorator:
    """Adds the options to a command, which gets `make(**their_values)` as `name`. Its errors are `reported`."""

    def with_options(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    keys = [option.name for option in click.command(name)(with_options(lambda: None)).params if option.name]

    def decorate(command: Function) -> Function:
        @functools.wraps(command)
        def run(**given: Any) -> Any:
            values = {key: given.pop(key) for key in keys}
            with reported():
                return command(**{name: make(**values)}, **given)

        return with_options(run)

    return decorate
