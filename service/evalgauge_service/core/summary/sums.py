"""Parts that merge by adding, or by keeping the largest."""

from collections.abc import Sequence
from typing import NamedTuple

from ..numeric.elementwise import Numeric


class Sums(NamedTuple):
    values: Numeric

    @classmethod
    def merge(cls, parts: Sequence["Sums"]) -> "Sums":
        return cls(sum([part.values for part in parts]))


class Maximum(NamedTuple):
    value: Numeric

    @classmethod
    def merge(cls, parts: Sequence["Maximum"]) -> "Maximum":
        return cls(max(part.value for part in parts))
