"""Options that several commands share, handed to each as one object."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from ..failures import reported

Function: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Function], Function]


def bundle(name: str, make: Function, *options: Decorator) -> Decorator:
    """The command gets `make(...)` as `name`, in place of the options that `make` has parameters for."""

    def decorate(command: Function) -> Function:
        @functools.wraps(command)
        def run(**given: Any) -> Any:
            own = {key: given.pop(key) for key in inspect.signature(make).parameters if key in given}
            with reported():
                return command(**{name: make(**own)}, **given)

        decorated: Function = run
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
