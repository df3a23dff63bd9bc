"""Refuses a batch whose rows are spread so thinly over times and slices that it would swell when it is stored."""

import numpy as np

from ...core import limits
from ...core.columns.rows import Rows
from ...core.errors import LimitExceeded
from ..chunks.buckets import HOUR, MINUTE, bucket_codes

_CLASSES_PER_SUMMARY = 4


def check_spread(rows: Rows, now: float, is_held: bool) -> None:
    """Each bucket has a summary, and one more for each slice value that occurs in it."""
    sent = (column for column in (rows.labels, rows.scores, rows.predictions) if column is not None)
    most = limits.SUMMARIES // (1 + max(column.size // rows.count for column in sent) // _CLASSES_PER_SUMMARY)
    finest = MINUTE if is_held else HOUR  # a segment has its own slices
    buckets = None if rows.times is None else bucket_codes(np.nan_to_num(rows.times, nan=now), now, finest)
    summaries = bucket_count = 1 if buckets is None else len(np.unique(buckets))
    for names, codes in rows.slices.values():
        possible = bucket_count * min(len(names), limits.SLICE_VALUES)
        if possible * len(rows.slices) + bucket_count > most:
            possible = min(possible, len(np.unique(codes if buckets is None else buckets * len(names) + codes)))
        summaries += possible
    if summaries > most:
        raise LimitExceeded(
            f"the batch has {summaries:,} combinations of a day (or a recent hour or minute) and a slice value, over "
            f"the limit of {most:,} for this task. Sort the rows by time, or by slice, and send them in smaller batches"
        )
