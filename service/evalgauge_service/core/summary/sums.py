"""Parts that merge by adding, or by keeping the largest."""

from collections.abc import Sequence
from typing import NamedTuple

from ..numeric.elementwise import Numeric


class Sums(NamedTuple):
    """A number or an array that merges by adding."""

    values: Numeric

    @classmethod
    def merge(cls, accumulators: Sequence["Sums"]) -> "Sums":
        return cls(sum([each.values for each in accumulators]))


class Maximum(NamedTuple):
    """A number that merges by keeping the largest."""

    value: Numeric

    @classmethod
    def merge(cls, accumulators: Sequence["Maximum"]) -> "Maximum":
        return cls(max(each.value for each in accumulators))
