"""From checked rows to the parts that are stored for them."""

from collections.abc import Iterator

from ..core import codec
from ..core.arrays import rows_by_code
from ..core.inputs.rows import Rows
from ..core.outputs import summarise_outputs, summarise_recorded
from ..core.slices import rows_by_value
from ..core.summary import FULL_POINTS, SLICE_POINTS, Summary, counter, fold
from ..core.tasks import Task
from ..store.parts import NewPart, Series
from . import kinds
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
        for value, members in rows_by_value(rows, rows.slices[column]):
            yield value, task.summarise(members)


def parts_of(task: Task, rows: Rows, version: str, kind: str, now: float) -> list[NewPart]:
    """Of rows that have no ids."""
    parts = []
    for columns in ([""], list(rows.slices)):
        for time, members in _by_bucket(rows, now, finest_width(columns[0])) if columns and rows.count else ():
            for column in columns:
                for value, summary in summaries_of(task, members, kind, column):
                    parts.append(new_part(Series(column, value, version, kind), time, summary, now))
    return parts


def _by_bucket(rows: Rows, now: float, finest: int) -> Iterator[tuple[float, Rows]]:
    if rows.times is None:
        yield now, rows
    elif (codes := bucket_codes(rows.times, now, finest)) is None:
        yield rows.times[0], rows
    else:
        for _, index in rows_by_code(codes):
            yield rows.times[index[0]], rows.take(index)
