"""Small tools for arrays: threads, cache-sized blocks, fast sorts, runs of equal neighbours, and scalar arithmetic."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import cancellation

Array: TypeAlias = NDArray[Any]
# A number, or an array with one for each class, or for each summary of a stack, or both.
Numeric: TypeAlias = Any

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_THREADS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
_WORTH_THREADS = 150_000
_CACHE_SIZED = 131_072
_BLAS_PIECE = 10_000
# Dividing these by 0 gives NaN or infinity, where Python's floats would raise.
ZERO, ONE = np.float64(0), np.float64(1)


class _ThreadState(threading.local):
    is_worker = False  # A worker of `in_parallel` starts no more threads.


_this_thread = _ThreadState()


def in_parallel(work: Callable[[_Item], _Result], items: Sequence[_Item], values: int) -> list[_Result]:
    """Maps `work` over `items`, with more threads if the job has enough `values` to repay starting them.

    It stops between items once the result is no longer wanted.
    """

    def checked(item: _Item) -> _Result:
        cancellation.check()
        return work(item)

    if values < _WORTH_THREADS or min(_THREADS, len(items)) < 2 or _this_thread.is_worker:
        return [checked(item) for item in items]
    results: list[Any] = [None] * len(items)
    turns = iter(range(len(items)))

    @np.errstate(all="ignore")  # NumPy keeps this setting per thread.
    def take_turns() -> None:
        _this_thread.is_worker = True
        try:
            for turn in turns:
                results[turn] = checked(items[turn])
        finally:
            deque(turns, 0)  # After an error, the other threads start nothing more.
            _this_thread.is_worker = False

    # Each call has a new pool, so that neither a fork nor another request can leave it waiting.
    with ThreadPoolExecutor(_THREADS - 1) as pool:
        helpers = [pool.submit(take_turns) for _ in range(min(_THREADS, len(items)) - 1)]
        take_turns()
    for helper in helpers:
        helper.result()
    return results


def sort_in_place(values: Array) -> None:
    if len(values) < 2 * _WORTH_THREADS or _THREADS < 2 or _this_thread.is_worker:
        values.sort()
    else:
        values.partition(middle := len(values) // 2)
        in_parallel(np.ndarray.sort, (values[:middle], values[middle:]), len(values))


def blocks(rows: int, width: int = 1, fewest: int = 256) -> list[slice]:
    """Cuts rows into blocks whose temporaries stay in the processor's cache."""
    step = max(_CACHE_SIZED // width, fewest)
    return [slice(start, start + step) for start in range(0, rows, step)]


def dot(left: Array, right: Array) -> float:
    product: float = left.dot(right) if len(left) <= _BLAS_PIECE else dots(left, right)
    return product


def dots(rows: Array, right: Array) -> Numeric:
    """Computes `rows @ right` in pieces too short to start BLAS's threads, which spin and take others' cores."""
    whole = len(right) - len(right) % _BLAS_PIECE
    pieces = rows[..., :whole].reshape(*rows.shape[:-1], -1, 1, _BLAS_PIECE) @ right[:whole].reshape(-1, _BLAS_PIECE, 1)
    return pieces.sum((-3, -2, -1)) + (rows[..., None, whole:] @ right[whole:, None])[..., 0, 0]


def order_by_value(values: Array) -> Array:
    """Returns an argsort of finite floats."""
    return values.argsort() if len(values) < _WORTH_THREADS else order_with_ties(values)[0]


def order_with_ties(values: Array) -> tuple[Array, Array | None]:
    """Returns an argsort of finite floats and, if any values are equal, where each run of equal ones starts in it.

    A plain sort is far faster than an argsort, so each row's index rides in the low bits of its value.
    """
    low_bits = (1 << len(values).bit_length()) - 1
    keys = np.add(values, 0.0, dtype=np.float64).view(np.int64)  # The sum turns -0 into 0.
    keys &= ~low_bits
    spare = np.arange(len(values), dtype=np.int64)
    keys |= spare
    sort_in_place(keys.view(np.float64))
    # Only neighbours that agree in all the other bits can be equal, or out of place.
    is_close = np.bitwise_xor(keys[1:], keys[:-1], out=spare[1:]).view(np.uint64) <= low_bits
    keys &= low_bits
    is_rare = np.count_nonzero(is_close) < len(values) // 8
    positions = (np.append(is_close, False) | np.append(False, is_close)).nonzero()[0] if is_rare else slice(None)
    close = values.take(keys[positions])
    if (close[1:] < close[:-1]).any():
        mended = close.argsort(kind="stable")
        keys[positions], close = keys[positions].take(mended), close.take(mended)
    is_new = np.ones(len(values), bool)
    is_new[positions] = np.append(True, close[1:] != close[:-1])[: len(close)]
    return keys, None if is_new.all() else is_new.nonzero()[0]


def pick(values: Array | None, index: Array | slice) -> Array | None:
    """Takes some rows of a column that may be absent."""
    if values is None:
        return None
    return values[index] if isinstance(index, slice) else values.take(index, axis=0)


def run_starts(values: Array) -> Array:
    """Returns the index at which each run of equal neighbours begins."""
    changed = np.empty(len(values), bool)
    changed[:1] = True
    np.not_equal(values[1:], values[:-1], out=changed[1:])
    return changed.nonzero()[0]


def run_lengths(starts: Array, end: int) -> Array:
    lengths = np.empty_like(starts)
    np.subtract(starts[1:], starts[:-1], out=lengths[:-1])
    lengths[-1:] = end - starts[-1:]
    return lengths


def order_by_code(codes: Array) -> Array:
    """Returns a stable argsort of whole numbers from 0 to 2**31, by way of NumPy's much faster plain sort."""
    keys = codes.astype(np.int64) << 32
    keys |= np.arange(len(codes))
    sort_in_place(keys)
    keys &= 0xFFFFFFFF
    return keys


def rows_by_code(codes: Array) -> Iterator[tuple[int, Array]]:
    """Yields each code that occurs, with the indices of the rows that have it."""
    order = order_by_code(codes)
    starts = run_starts(codes.take(order))
    return zip(codes[order[starts]].tolist(), np.split(order, starts[1:]), strict=False)


def sum_of_others(values: Array) -> Array:
    """Sums, for each entry on the first axis, all the others. The total minus the entry would lose small ones."""
    others = np.zeros(values.shape)
    others[1:] = values[:-1].cumsum(0)
    others[:-1] += values[:0:-1].cumsum(0)[::-1]
    return others


# The functions below take a number or an array alike. NumPy's would do, but take ten times as long on one number,
# and a report calls them hundreds of times.


def at_least(value: Numeric, floor: Numeric = ZERO) -> Numeric:
    if type(value) is np.ndarray or type(floor) is np.ndarray:
        return np.maximum(value, floor)
    return floor if floor > value else value


def at_most(value: Numeric, cap: Numeric = ONE) -> Numeric:
    if type(value) is np.ndarray or type(cap) is np.ndarray:
        return np.minimum(value, cap)
    return cap if cap < value else value


def if_else(condition: Numeric, value: Numeric, otherwise: Numeric) -> Numeric:
    if type(condition) is np.ndarray:
        return np.where(condition, value, otherwise)
    return value if condition else otherwise


def inner(left: Array, right: Array) -> Numeric:
    """Sums the products of two arrays down their first axis."""
    return np.einsum("i...,i...->...", left, right) if left.ndim > 1 else dot(left, right)


def sigmoid(logits: Numeric) -> Numeric:
    return 1 / (1 + np.exp(-logits))
