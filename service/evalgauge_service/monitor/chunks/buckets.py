"""UTC buckets of time, which get wider as they age."""

from typing import NamedTuple

import numpy as np

from ...core.numeric.arrays import Array, Numeric

MINUTE, HOUR, DAY = 60, 3_600, 86_400
MONTH = 30 * DAY
EVER = 2**40
# Each has a width, the next wider one, and how long after its end a wider bucket replaces the narrow ones in it.
PROMOTIONS = ((MINUTE, HOUR, 2 * HOUR), (HOUR, DAY, 8 * DAY))


class Span(NamedTuple):
    """A range of time, in whole buckets. -EVER and EVER are open ends.

    Only queries on a model with a default label have a `cutoff`. Such a span may also start inside a bucket.
    """

    start: int
    end: int
    cutoff: float | None = None  # rows from here on have had no time to get their labels, and are left out


def floor(time: float, width: int) -> int:
    return int(time // width) * width


def ceiling(time: float, width: int) -> int:
    return -floor(-time, width)


def promoted_before(now: float, wider: int, age: int) -> int:
    """Returns the time before which buckets have the `wider` width."""
    return floor(now - age, wider)


def width_at(time: Numeric, now: float, finest: int = MINUTE) -> Numeric:
    """Returns the width of the bucket that `time` falls in. `time` may be an array."""
    width: Numeric = finest
    for narrow, wider, age in PROMOTIONS:
        if wider > finest:
            width = width + (wider - narrow) * (time < promoted_before(now, wider, age))
    return width


def bucket_of(time: float, now: float, finest: int = MINUTE) -> tuple[int, int]:
    """Returns the start and the width of the bucket that `time` falls in."""
    width = int(width_at(time, now, finest))
    return floor(time, width), width


def bucket_codes(times: Array, now: float, finest: int = MINUTE) -> Array | None:
    """Numbers each time by its bucket, with small whole numbers. Returns None if all are in one bucket."""
    first, width = bucket_of(times.min(), now, finest)
    if times.max() < first + width:
        return None
    minutes = np.floor(times / MINUTE).astype(np.int64)
    codes: Array = minutes - minutes % (width_at(times, now, finest) // MINUTE) - first // MINUTE
    return codes
