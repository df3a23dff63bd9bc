"""Merges any number of summaries in bounded memory."""

from collections.abc import Iterable
from typing import Generic

from ...core import cancellation
from .groupings import Grouping, Value

_MERGED_AT_ONCE, _FEWEST_AT_ONCE = 24 * 2**20, 3


class Merger(Generic[Value]):
    """It compresses only if there is too much to merge at once."""

    def __init__(self, grouping: Grouping[Value]) -> None:
        self._grouping = grouping
        # Levels carry over like the digits of a counter, so a value is compressed once per level and few are kept.
        self._levels: list[list[Value]] = [[]]
        self._sizes = [0]

    @property
    def has_compressed(self) -> bool:
        return len(self._levels) > 1

    def add(self, value: Value, depth: int = 0) -> None:
        cancellation.check()
        if depth == len(self._levels):
            self._levels.append([])
            self._sizes.append(0)
        level = self._levels[depth]
        if len(level) >= _FEWEST_AT_ONCE:
            # Sizes take time to work out, so the first few values are measured only once there are more.
            self._sizes[depth] += sum(map(self._grouping.nbytes, level[-1:] if self._sizes[depth] else level))
        if self._sizes[depth] > _MERGED_AT_ONCE:
            self.add(self._grouping.compress(self._grouping.merge(level)), depth + 1)
            level.clear()
            self._sizes[depth] = 0
        level.append(value)

    def merged(self, more: Iterable[Value] = ()) -> Value:
        for value in more:
            self.add(value)
        return self._grouping.merge([value for level in self._levels for value in level])
