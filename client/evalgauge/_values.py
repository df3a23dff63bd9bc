"""Single values: which are missing, how they are named, and how a bad argument is reported."""

import contextlib
import enum
import numbers
import sys
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from typing import Any

import numpy as np

from evalgauge.errors import InvalidInput

EXACT_IN_FLOAT64 = 2**53
NUMBER_TYPES = (numbers.Real, Decimal, np.bool_)


@contextlib.contextmanager
def argument(name: str, *, is_column: bool = False) -> Iterator[None]:
    """Reports a value that cannot be encoded as `InvalidInput`, under the argument's name."""
    try:
        yield
    except InvalidInput:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name}: {error}", name if is_column else None) from None


def missing_types() -> set[type]:
    """The types whose only value means "missing"."""
    types: set[type] = {type(None), type(np.ma.masked)}
    if pandas := sys.modules.get("pandas"):
        types |= {type(pandas.NA), type(pandas.NaT)}
    return types


def text_of(value: Any) -> str | None:
    """The name of a class, slice or group, or None if it is missing. 1 and 1.0 are both "1"."""
    if type(value) is str:
        return value
    if isinstance(value, enum.Enum):
        return text_of(value.value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer):
        return str(value)
    if type(value) in missing_types() or (isinstance(value, (*NUMBER_TYPES, np.datetime64)) and value != value):
        return None
    if isinstance(value, NUMBER_TYPES):
        number: Any = value
        if abs(float(number)) <= EXACT_IN_FLOAT64 and number == int(number):
            return str(int(number))
    if isinstance(value, (*NUMBER_TYPES, str, np.datetime64)):
        return str(value)
    if getattr(value, "ndim", None) == 0:
        return text_of(value.item())
    # Dates, UUIDs and intervals have a text of their own; an address in memory is none.
    if isinstance(value, Collection) or not any("__str__" in vars(base) for base in type(value).__mro__[:-1]):
        raise TypeError(f"expected a number, a boolean or text, got {type(value).__name__}")
    return str(value)


def name_of(value: Any) -> str:
    """`text_of`, where a missing value is an error."""
    text = text_of(value)
    if text is None:
        raise ValueError(f"{value} is a missing value, and cannot be a name")
    text.encode()  # Protobuf takes only valid Unicode.
    return text


def one_or_many(value: Any) -> list[Any]:
    """A list, from either one value or several."""
    if hasattr(value, "tolist"):
        # As a Python float, a float32 of 0.1 would be named 0.10000000149011612.
        value = np.ravel(value) if str(getattr(value, "dtype", "")) == "float32" else value.tolist()
    if value is None:
        return []
    return [value] if isinstance(value, str | bytes) or not isinstance(value, Iterable) else list(value)
