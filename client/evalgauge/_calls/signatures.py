"""Gives a call its column arguments from the table of columns, so that no call has to list them."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Collection
from typing import ParamSpec, TypeVar

from evalgauge.columns import COLUMNS, Data

P = ParamSpec("P")
T = TypeVar("T")


def takes_columns(
    *, without: Collection[str] = (), is_recorded: bool = False
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Makes a call's `**columns` behave like one named argument for each column in the table.

    help() lists them after `labels`, and any other keyword is a TypeError. In the call's docstring, the line
    "{columns}" becomes their descriptions.

    Args:
        without: The columns that this call has no use for.
        is_recorded: Whether the call also takes the columns that only `record` takes.
    """
    specs = [spec for spec in COLUMNS.values() if spec.name not in without and (is_recorded or not spec.is_record_only)]
    descriptions = "\n    ".join(
        textwrap.fill(f"{spec.name}: {spec.help}", 112, subsequent_indent=" " * 8) for spec in specs
    )

    def decorate(call: Callable[P, T]) -> Callable[P, T]:
        signature = _with_columns(inspect.signature(call), [spec.name for spec in specs])
        keywords = tuple(signature.parameters)

        @functools.wraps(call)
        def checked(*args: P.args, **kwargs: P.kwargs) -> T:
            if unknown := kwargs.keys() - keywords:
                raise TypeError(f"{call.__name__}() got an unexpected keyword argument {min(unknown)!r}")
            # The columns go on in the signature's order, so that an error does not depend on the caller's.
            return call(*args, **{name: kwargs[name] for name in keywords if name in kwargs})  # type: ignore[arg-type]

        checked.__signature__ = signature  # type: ignore[attr-defined]
        checked.__doc__ = inspect.cleandoc(call.__doc__ or "").replace("{columns}", descriptions)
        return checked

    return decorate


def _with_columns(signature: inspect.Signature, names: list[str]) -> inspect.Signature:
    parameters = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    after_labels = list(signature.parameters).index("labels") + 1
    parameters[after_labels:after_labels] = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Data)
        for name in names
        if name not in signature.parameters
    ]
    return signature.replace(parameters=parameters)
