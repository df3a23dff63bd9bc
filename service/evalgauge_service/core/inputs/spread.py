"""Refuses a batch whose rows are spread so thinly over times and slices that it would swell when it is stored."""

import numpy as np

from .. import limits
from ..errors import LimitExceeded
from .rows import Rows

_HOUR, _DAY = 3_600, 86_400
# No longer than this are rows kept by the hour.
_RECENT = 9 * _DAY
_CLASSES_PER_SUMMARY = 4


def check_spread(rows: Rows, now: float) -> None:
    """Each period has a summary, and one more for each slice value that occurs in it."""
    widest = max(
        column.size // rows.count for column in (rows.labels, rows.scores, rows.predictions) if column is not None
    )
    most = limits.SUMMARIES // (1 + widest // _CLASSES_PER_SUMMARY)
    values = [min(len(column.names), limits.SLICE_VALUES) for column in rows.slices.values()]
    times = np.array([now]) if rows.times is None else rows.times
    hours = (np.fmax.reduce(times) - np.fmin.reduce(times)) / _HOUR + 2
    if sum(min(hours * count, rows.count) for count in (1, *values)) <= most:
        return
    times = np.nan_to_num(times, nan=now)
    starts, periods = np.unique(times - times % np.where(times > now - _RECENT, _HOUR, _DAY), return_inverse=True)
    summaries = len(starts)
    for column, count in zip(rows.slices.values(), values, strict=True):
        summaries += min(len(np.unique(periods * len(column.names) + column.codes)), len(starts) * count)
    if summaries > most:
        raise LimitExceeded(
            f"the batch has {summaries:,} combinations of a day (or a recent hour) and a slice value, over the limit "
            f"of {most:,} for this task. Sort the rows by time, or by slice, and send them in smaller batches"
        )
