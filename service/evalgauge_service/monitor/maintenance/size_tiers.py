"""Size-tiered compaction: chooses which segments, or which of a bucket's chunks, to merge.

Each compression adds error, and each rewrite costs time, so a large one is left alone until the small ones beside it
have a like size between them. A row is then merged a logarithmic number of times.
"""

from collections.abc import Sequence
from itertools import accumulate

CROWD = 8  # fewer than this are not worth merging while rows still arrive
_GROWTH_WHILE_BUSY = 6.0
_GROWTH_WHEN_IDLE = 1.5


def smallest_to_merge(sizes: Sequence[int], is_idle: bool, free: int = 0) -> int:
    """Returns how many of these rising sizes to merge, from the first.

    `is_idle` says that rows have stopped arriving. Up to a total size of `free`, merging costs nothing.
    """
    if not is_idle and len(sizes) < CROWD:
        return 0
    growth = _GROWTH_WHEN_IDLE if is_idle else _GROWTH_WHILE_BUSY
    counts = (
        count
        for count, (size, total) in enumerate(zip(sizes, accumulate(sizes), strict=True), 1)
        if count > 1 and (total <= free or total >= growth * size)
    )
    return max(counts, default=0)
