"""UTC buckets of time, which get wider as they age."""

from typing import NamedTuple

import numpy as np

from ..core.numeric.arrays import Array, Numeric

MINUTE, HOUR, DAY = 60, 3_600, 86_400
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

    @property
    def stop(self) -> float:
        """The time that all its rows are earlier than."""
        return self.end if self.cutoff is None else min(self.end, self.cutoff)


def floor(time: float, width: int) -> int:
    return int(time // width) * width


def ceiling(time: float, width: int) -> int:
    return -floor(-time, width)


def to_minutes(times: Array) -> Array:
    """Rounds times down to the minute. That is all that a bucket needs, and takes less room."""
    minutes: Array = np.floor(times / MINUTE) * MINUTE + 0.0  # The sum turns -0 into 0.
    return minutes


def promoted_before(now: float, wider: int, age: int) -> int:
    """Returns the time before which buckets have the `wider` width."""
    return floor(now - age, wider)


def width_at(time: Numeric, now: float) -> Numeric:
    """Returns the width of the bucket that `time` falls in. `time` may be an array."""
    width: Numeric = MINUTE
    for narrow, wider, age in PROMOTIONS:
        width = width + (wider - narrow) * (time < promoted_before(now, wider, age))
    return width


def bucket_of(time: float, now: float) -> tuple[int, int]:
    """Returns the start and the width of the bucket that `time` falls in."""
    width = int(width_at(time, now))
    return floor(time, width), width


def bucket_numbers(times: Array, now: float) -> Array:
    """Numbers each time by its bucket, so that neighbouring buckets have neighbouring numbers."""
    hours_end, days_end = (promoted_before(now, wider, age) for _, wider, age in PROMOTIONS)
    numbers = np.minimum(times, days_end) // DAY
    numbers += (times.clip(days_end, hours_end) - days_end) // HOUR
    numbers += (np.maximum(times, hours_end) - hours_end) // MINUTE
    return np.asarray(numbers, np.int64)


def bucket_codes(times: Array, now: float) -> Array | None:
    """Numbers each time by its bucket, from 0. Returns None if all are in one bucket."""
    if times.max() < sum(bucket_of(times.min(), now)):
        return None
    numbers = bucket_numbers(times, now)
    return np.asarray(numbers - numbers.min())
