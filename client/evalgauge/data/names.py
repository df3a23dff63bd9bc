"""Turns a value into the text that names a class, slice or group, and says which values count as missing."""

import enum
import numbers
import sys
from collections.abc import Collection
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

EXACT_IN_FLOAT64 = 2**53
NUMBER_TYPES = (numbers.Real, Decimal, np.bool_)


def missing_types() -> set[type]:
    """Returns the types whose only value means "missing"."""
    types: set[type] = {type(None), type(np.ma.masked)}
    if pandas := sys.modules.get("pandas"):
        types |= {type(pandas.NA), type(pandas.NaT)}
    return types


def text_of(value: Any) -> str | None:
    """Returns the name of a class, slice or group, or None if it is missing. 1 and 1.0 are both "1"."""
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
    # Dates, UUIDs and intervals have a text of their own. The default text, an address in memory, is no name.
    if isinstance(value, Collection) or not any("__str__" in vars(base) for base in type(value).__mro__[:-1]):
        raise TypeError(f"expected a number, a boolean or text, got {type(value).__name__}")
    return str(value)


def name_of(value: Any) -> str:
    """Returns `text_of(value)`, and raises ValueError if the value is missing."""
    text = text_of(value)
    if text is None:
        raise ValueError(f"{value} is a missing value, and cannot be a name")
    text.encode()  # Protobuf takes only valid Unicode.
    return text


def number_in(name: str) -> Decimal | None:
    """Returns the number that a name spells, if any. "false" is 0 and "true" is 1."""
    try:
        value = Decimal({"false": "0", "true": "1"}.get(name.lower(), name))
    except InvalidOperation:
        return None
    return None if value.is_nan() else value
