"""Steps of a formula that take a number or an array alike.

NumPy's own functions would do, but take ten times as long on one number, and a report calls them hundreds of times.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

from .arrays import Array, dot

# A number, or an array with one for each class, or for each summary of a stack, or both.
Numeric: TypeAlias = Any

# Dividing these by 0 gives NaN or infinity, where Python's floats would raise.
ZERO, ONE = np.float64(0), np.float64(1)


def at_least(value: Numeric, floor: Numeric = ZERO) -> Numeric:
    if type(value) is ndarray or type(floor) is ndarray:
        return np.maximum(value, floor)
    return floor if floor > value else value


def at_most(value: Numeric, cap: Numeric = ONE) -> Numeric:
    if type(value) is ndarray or type(cap) is ndarray:
        return np.minimum(value, cap)
    return cap if cap < value else value


def if_else(condition: Numeric, value: Numeric, otherwise: Numeric) -> Numeric:
    if type(condition) is ndarray:
        return np.where(condition, value, otherwise)
    return value if condition else otherwise


def inner(left: Array, right: Array) -> Numeric:
    """Sums the products of two arrays down their first axis."""
    return np.einsum("i...,i...->...", left, right) if left.ndim > 1 else dot(left, right)


def sigmoid(logits: Numeric) -> Numeric:
    return 1 / (1 + np.exp(-logits))
