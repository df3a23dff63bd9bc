"""From checked rows to the parts that are stored for them."""

from collections.abc import Iterator

import numpy as np

from ..core import codec
from ..core.arrays import rows_by_code
from ..core.inputs.check import Checked
from ..core.inputs.rows import Rows
from ..core.outputs import summarise_outputs, summarise_recorded
from ..core.parts.sums import Sums
from ..core.slices import summarise_slices
from ..core.summary import FULL_POINTS, SLICE_POINTS, Summary, counter, fold
from ..core.tasks import Task
from ..store.parts import NewPart, Series
from . import kinds, raw
from .buckets import HOUR, MINUTE, bucket_codes, bucket_of


def finest_width(slice_column: str) -> int:
    return HOUR if slice_column else MINUTE


def points_for(slice_column: str) -> int:
    return SLICE_POINTS if slice_column else FULL_POINTS


def new_part(series: Series, time: float, summary: Summary, now: float, segment: int = 0) -> NewPart:
    start, width = bucket_of(time, now, finest_width(series.slice_column))
    data = codec.encode(fold(summary, points_for(series.slice_column)))
    return NewPart(series, start, width, int(counter(summary, "rows")), int(now), data, segment)


def summaries_of(task: Task, rows: Rows, kind: str, column: str) -> Iterator[tuple[str, Summary]]:
    """For each value of a slice column, or for "" and all the rows. Outputs are not sliced."""
    if not column:
        yield "", (summarise_outputs if kind == kinds.OUTPUTS else summarise_recorded)(task, rows)
    elif column in rows.slices and kind != kinds.OUTPUTS:
        yield from summarise_slices(task, rows, rows.slices[column]).items()


def parts_of(task: Task, rows: Rows, version: str, kind: str, now: float) -> list[NewPart]:
    """Of rows that have no ids."""
    if not rows.count:
        return []
    parts = []
    for time, members in _by_bucket(rows, now, MINUTE):
        start, width = bucket_of(time, now)
        # Older buckets are seldom written twice, so a raw part there would find no others to be summarised with.
        if width == MINUTE and raw.is_worthwhile(task, members):
            series, data = Series("", "", version, kind), raw.encode(task, kind, members)
            parts.append(NewPart(series, start, width, members.count, int(now), data, is_raw=1))
        else:
            parts += _summarised(task, members, version, kind, "", time, now)
    for time, members in _by_bucket(rows, now, HOUR) if rows.slices else ():
        for column in rows.slices:
            parts += _summarised(task, members, version, kind, column, time, now)
    return parts


def skipped_parts(checked: Checked, version: str, now: float) -> list[NewPart]:
    """Counts skipped rows at their own times, where those are good."""
    if checked.bad is None:
        return []
    times = np.full(checked.skipped, now)
    if checked.rows.times is not None:
        times = np.nan_to_num(checked.rows.times[checked.bad], nan=now)
    codes = bucket_codes(times, now)
    series = Series("", "", version, kinds.COMPLETE)
    return [
        new_part(series, times[index[0]], {"invalid_rows": Sums(len(index))}, now)
        for _, index in rows_by_code(np.zeros(len(times), int) if codes is None else codes)
    ]


def _summarised(task: Task, rows: Rows, version: str, kind: str, column: str, time: float, now: float) -> list[NewPart]:
    by_value = summaries_of(task, rows, kind, column)
    return [new_part(Series(column, value, version, kind), time, summary, now) for value, summary in by_value]


def _by_bucket(rows: Rows, now: float, finest: int) -> Iterator[tuple[float, Rows]]:
    if rows.times is None:
        yield now, rows
    elif (codes := bucket_codes(rows.times, now, finest)) is None:
        yield rows.times[0], rows
    else:
        for _, index in rows_by_code(codes):
            yield rows.times[index[0]], rows.take(index)
