"""Makes the chunks that are stored for checked rows: one for each bucket, and one for each slice value in it."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from ...core.columns.rows import Rows
from ...core.numeric.arrays import rows_by_code
from ...core.summary import codec
from ...core.summary.keys import INVALID_ROWS, ROWS, UNRETURNED_ROWS
from ...core.summary.summary import FULL_POINTS, SLICE_POINTS, Summary, Sums, compress
from ...core.tasks import Task
from ...core.tasks.checking import Checked
from ...core.tasks.slices import summarise_slices
from ...store.chunks import NewChunk, Series
from . import kinds, raw
from .buckets import HOUR, MINUTE, bucket_codes, bucket_of


def finest_width(slice_column: str) -> int:
    return HOUR if slice_column else MINUTE


def points_for(slice_column: str) -> int:
    """Returns how many points a stored sketch may have."""
    return SLICE_POINTS if slice_column else FULL_POINTS


def predictions_in(summary: Summary) -> int:
    """Counts a summary's rows, less the ranking items that the join added for labels that had no prediction."""
    return int(summary.count(ROWS) - summary.count(UNRETURNED_ROWS))


def new_chunk(series: Series, time: float, summary: Summary, now: float, segment: int = 0) -> NewChunk:
    start, width = bucket_of(time, now, finest_width(series.slice_column))
    data = codec.encode_summary(compress(summary, points_for(series.slice_column)))
    return NewChunk(series, start, width, predictions_in(summary), int(now), data, segment)


def summary_of(task: Task, rows: Rows, kind: str) -> Summary:
    return task.summarise_outputs(rows) if kind == kinds.OUTPUTS else task.summarise_recorded(rows)


def summaries_of(task: Task, rows: Rows, kind: str, column: str) -> Iterator[tuple[str, Summary]]:
    """Yields a summary for each value of a slice column, or one of all rows for the column "".

    Outputs are not sliced.
    """
    if not column:
        yield "", summary_of(task, rows, kind)
    elif column in rows.slices and kind != kinds.OUTPUTS:
        names, codes = rows.slices[column]
        breakdown = summarise_slices(task, rows, codes)
        yield from ((names[code], breakdown.summary(code)) for code in breakdown.codes.tolist())


def chunks_of(task: Task, rows: Rows, version: str, kind: str, now: float) -> list[NewChunk]:
    """Makes the chunks for rows that do not go through the join."""
    if not rows.count:
        return []
    columns = ["", *rows.slices] if kind != kinds.OUTPUTS else [""]
    return [
        chunk
        for finest, same_width in groupby(columns, finest_width)
        for chunk in _chunks_by_time(task, rows, version, kind, list(same_width), finest, now)
    ]


def skipped_chunks(checked: Checked, version: str, now: float) -> list[NewChunk]:
    """Makes chunks that count the skipped rows, each row at its time if that is valid, or else at `now`."""
    if checked.bad is None:
        return []
    times = np.full(checked.skipped, now)
    if checked.rows.times is not None:
        times = np.nan_to_num(checked.rows.times[checked.bad], nan=now)
    codes = bucket_codes(times, now)
    series = Series("", "", version, kinds.COMPLETE)
    return [
        new_chunk(series, times[index[0]], INVALID_ROWS.of(Sums(len(index))), now)
        for _, index in rows_by_code(np.zeros(len(times), int) if codes is None else codes)
    ]


def _chunks_by_time(
    task: Task, rows: Rows, version: str, kind: str, columns: list[str], finest: int, now: float
) -> Iterator[NewChunk]:
    for time, members in _by_bucket(rows, now, finest):
        start, width = bucket_of(time, now, finest)
        # Older buckets are seldom written twice, so a raw chunk there would find no others to be summarised with.
        is_recent = bucket_of(time, now)[1] == MINUTE
        for column in columns:
            chunk_count = min(len(members.slices[column].names), members.count) if column else 1
            if is_recent and raw.is_worthwhile(task, members, chunk_count):
                for value, value_rows in _rows_by_value(members, column):
                    series, data = Series(column, value, version, kind), raw.encode(task, kind, value_rows)
                    yield NewChunk(series, start, width, value_rows.count, int(now), data, is_raw=1)
            else:
                for value, summary in summaries_of(task, members, kind, column):
                    yield new_chunk(Series(column, value, version, kind), time, summary, now)


def _rows_by_value(rows: Rows, column: str) -> Iterable[tuple[str, Rows]]:
    if not column:
        return [("", rows)]
    names, codes = rows.slices[column]
    return ((names[code], rows.take(index, with_slices=False)) for code, index in rows_by_code(codes))


def _by_bucket(rows: Rows, now: float, finest: int) -> Iterator[tuple[float, Rows]]:
    if rows.times is None:
        yield now, rows
    elif (codes := bucket_codes(rows.times, now, finest)) is None:
        yield rows.times[0], rows
    else:
        for _, index in rows_by_code(codes):
            yield rows.times[index[0]], rows.take(index)
