"""The summaries of many groups of rows, such as a slice column's values, as one value."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..numeric.arrays import Array
from .summary import ROWS, Summary, compress, merge, most_points, nbytes, subtract, without_error_bounds


class Breakdown:
    """A summary for each of some whole-number codes. It is never changed, and the breakdown of no rows is empty."""

    def __init__(self, by_code: Mapping[int, Summary] | None = None) -> None:
        self._by_code = {code: summary for code, summary in sorted((by_code or {}).items()) if ROWS in summary}
        self.codes: Array = np.array(list(self._by_code), np.intp)
        self.rows: Array = np.array([summary.count(ROWS) for summary in self._by_code.values()])

    @classmethod
    def of_summaries(cls, by_code: Mapping[int, Summary]) -> "Breakdown":
        return cls(by_code)

    @classmethod
    def merge(cls, parts: Sequence["Breakdown"]) -> "Breakdown":
        by_code: dict[int, list[Summary]] = {}
        for part in parts:
            for code, summary in part._by_code.items():
                by_code.setdefault(code, []).append(summary)
        return cls({code: merge(summaries) for code, summaries in by_code.items()})

    def __bool__(self) -> bool:
        return bool(self._by_code)

    @property
    def nbytes(self) -> int:
        return sum(map(nbytes, self._by_code.values()))

    @property
    def most_points(self) -> int:
        return max(map(most_points, self._by_code.values()), default=0)

    def summary(self, code: int) -> Summary:
        return self._by_code.get(code, Summary())

    def only(self, codes: Array) -> "Breakdown":
        return Breakdown({code: self.summary(code) for code in codes.tolist()})

    def renumbered(self, table: Array) -> "Breakdown":
        return Breakdown({int(table[code]): summary for code, summary in self._by_code.items()})

    def compressed(self, points: int) -> "Breakdown":
        return Breakdown({code: compress(summary, points) for code, summary in self._by_code.items()})

    def without_error_bounds(self) -> "Breakdown":
        return Breakdown({code: without_error_bounds(summary) for code, summary in self._by_code.items()})

    def subtract(self, removed: "Breakdown") -> tuple["Breakdown", float]:
        by_code, lost = dict(self._by_code), 0.0
        for code, summary in removed._by_code.items():
            by_code[code], bits = subtract(self.summary(code), summary)
            lost = max(lost, bits)
        return (Breakdown(by_code), lost) if lost < math.inf else (self, lost)
