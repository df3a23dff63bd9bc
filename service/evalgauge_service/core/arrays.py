"""Small array tools that several parts of the core share."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A float, or an array with one per class: the formulas that take one take the other.
Real: TypeAlias = Any

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_THREADS = min(os.cpu_count() or 1, 8)
_WORTH_THREADS = 150_000
_CACHE_SIZED = 65_536


def in_parallel(work: Callable[[_Item], _Result], items: Sequence[_Item], values: int) -> list[_Result]:
    """Maps `work` over `items`, on threads if the job has enough `values` to repay starting them."""
    if values < _WORTH_THREADS or min(_THREADS, len(items)) < 2:
        return [work(item) for item in items]
    # The error state is per thread.
    guarded = lambda item: np.errstate(all="ignore")(work)(item)  # noqa: E731
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(guarded, items))


def blocks(rows: int, width: int = 1) -> list[slice]:
    """Cuts rows into runs whose temporaries stay in the processor's cache."""
    step = max(_CACHE_SIZED // width, 256)
    return [slice(start, start + step) for start in range(0, rows, step)]


def dot(left: Array, right: Array) -> float:
    # Not BLAS: its threads spin, and take the cores from other requests.
    return float(np.einsum("i,i", left, right))


def pick(values: Array | None, index: Array | slice) -> Array | None:
    """The given rows of a column that may be absent."""
    if values is None:
        return None
    return values[index] if isinstance(index, slice) else values.take(index, axis=0)


def run_starts(values: Array) -> Array:
    """Where each run of equal neighbours begins."""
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
    """A stable argsort of whole numbers from 0 to 2**31, by way of NumPy's much faster plain sort."""
    keys = codes.astype(np.int64) << 32
    keys |= np.arange(len(codes))
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys


def rows_by_code(codes: Array) -> Iterator[tuple[int, Array]]:
    """Each code that occurs, with the rows that have it."""
    order = order_by_code(codes)
    starts = run_starts(codes.take(order))
    return zip(codes[order[starts]].tolist(), np.split(order, starts[1:]), strict=False)


def sum_of_others(values: Array) -> Array:
    """For each entry on the last axis, the sum of the rest. Total minus entry would lose small ones."""
    others = np.zeros_like(values)
    others[..., 1:] = values[..., :-1].cumsum(-1)
    others[..., :-1] += values[..., :0:-1].cumsum(-1)[..., ::-1]
    return others
