"""The summaries of many groups of rows, such as a slice column's values, as one value."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..numeric.arrays import Array
from ..numeric.row_groups import Pooling
from . import stacks
from .subtraction import subtract_stacks
from .summary import ROWS, Summary, compress, most_points, nbytes, without_error_bounds, without_sketches


class Breakdown:
    """A summary for each of some whole-number codes. It is never changed, and the breakdown of no rows is empty."""

    __slots__ = ("codes", "stack")

    def __init__(self, codes: Array | None = None, stack: Summary | None = None) -> None:
        """Takes the rising codes that have rows, and the stack of their summaries."""
        self.codes: Array = np.zeros(0, np.intp) if codes is None else codes
        self.stack = stack or Summary()

    @classmethod
    def of_summaries(cls, by_code: Mapping[int, Summary]) -> "Breakdown":
        """Leaves out the summaries that have no rows."""
        with_rows = [(code, summary) for code, summary in by_code.items() if summary.count(ROWS)]
        return cls.merge([cls(np.array([code], np.intp), stacks.stack_of_one(summary)) for code, summary in with_rows])

    @classmethod
    def merge(cls, parts: Sequence["Breakdown"]) -> "Breakdown":
        """Merges the summaries of each code, as `merge` does."""
        parts = [part for part in parts if part]
        if len(parts) <= 1:
            return parts[0] if parts else cls()
        return cls.pooled([(part.codes, part.stack) for part in parts])

    @classmethod
    def pooled(cls, parts: Sequence[tuple[Array, Summary]]) -> "Breakdown":
        """Takes stacks with a code for each summary, in any order, and merges the summaries that share a code."""
        codes = np.unique(np.concatenate([codes for codes, _ in parts]))
        pooling = Pooling([codes.searchsorted(own) for own, _ in parts], len(codes))
        return cls(codes, stacks.pooled([stack for _, stack in parts], pooling))

    def __bool__(self) -> bool:
        return len(self.codes) > 0

    @property
    def rows(self) -> Array:
        """The number of rows that each of `codes` has."""
        return np.asarray(self.stack.count(ROWS)) if self else np.zeros(0)

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + nbytes(self.stack)

    @property
    def most_points(self) -> int:
        """The size of the largest sketch, in the points that `compressed` counts."""
        return most_points(self.stack)

    def summary(self, code: int) -> Summary:
        at = int(self.codes.searchsorted(code))
        return stacks.summary_at(self.stack, at) if at < len(self.codes) and self.codes[at] == code else Summary()

    def only(self, codes: Array) -> "Breakdown":
        return self._where(np.isin(self.codes, codes))

    def renumbered(self, table: Array) -> "Breakdown":
        """Turns each code c into `table[c]`. No two codes may become the same."""
        codes = np.asarray(table, np.intp).take(self.codes)
        if (codes[1:] > codes[:-1]).all():
            return Breakdown(codes, self.stack)
        order = codes.argsort()
        return Breakdown(codes.take(order), stacks.take(self.stack, order))

    def compressed(self, points: int) -> "Breakdown":
        return Breakdown(self.codes, compress(self.stack, points))

    def without_error_bounds(self) -> "Breakdown":
        return Breakdown(self.codes, without_error_bounds(self.stack))

    def without_sketches(self) -> "Breakdown":
        return Breakdown(self.codes, without_sketches(self.stack))

    def subtract(self, removed: "Breakdown") -> tuple["Breakdown", float]:
        """Does what `subtraction.subtract` does, code by code. A code with no rows left disappears."""
        if not removed:
            return self, 0.0
        index = self.codes.searchsorted(removed.codes)
        if index[-1] == len(self.codes) or (self.codes.take(index) != removed.codes).any():
            return self, math.inf
        rows = self.rows.copy()
        rows[index] -= removed.rows
        if rows.min() < 0:
            return self, math.inf
        stays, stack, bits = rows.take(index) > 0, self.stack, 0.0
        if stays.any():
            touched, bits = subtract_stacks(stacks.take(stack, index[stays]), removed._where(stays).stack)
            if bits == math.inf:
                return self, bits
            stack = stacks.replaced(stack, index[stays], touched)
        return Breakdown(self.codes, stack)._where(rows > 0), bits

    def _where(self, condition: Array) -> "Breakdown":
        if condition.all():
            return self
        index = condition.nonzero()[0]
        return Breakdown(self.codes.take(index), stacks.take(self.stack, index)) if len(index) else Breakdown()
