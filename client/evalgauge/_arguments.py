"""Reading a call's plain arguments, and reporting a bad one under its name."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from evalgauge._data.naming import name_of
from evalgauge.errors import InvalidInput

Names: TypeAlias = str | Iterable[str]


@contextlib.contextmanager
def argument(name: str, *, is_column: bool = False) -> Iterator[None]:
    """Reports a value that cannot be encoded as `InvalidInput`, under the argument's name."""
    try:
        yield
    except InvalidInput:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name}: {error}", name if is_column else None) from None


def one_or_many(value: Any) -> list[Any]:
    """A list, from either one value or several."""
    if hasattr(value, "tolist"):
        # As a Python float, a float32 of 0.1 would be named 0.10000000149011612.
        value = np.ravel(value) if str(getattr(value, "dtype", "")) == "float32" else value.tolist()
    if value is None:
        return []
    return [value] if isinstance(value, str | bytes) or not isinstance(value, Iterable) else list(value)


def required_name(title: str, value: object) -> str:
    with argument(title):
        return name_of(value)


def optional_name(title: str, value: object) -> str:
    return "" if value is None else required_name(title, value)


def name_list(title: str, values: Names | None) -> list[str]:
    return [required_name(title, value) for value in one_or_many(values)]
