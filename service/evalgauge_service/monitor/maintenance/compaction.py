"""Compaction replaces many chunks by their merge, raw chunks by their summary, and narrow buckets by wider ones.

Its functions yield between transactions, so that the caller can stop there.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from ...store import Cursor, Database, chunks
from ...store.chunks import Chunk, NewChunk, Series
from ..chunks.buckets import EVER, HOUR, PROMOTIONS, bucket_of, promoted_before
from ..chunks.chunk_writer import finest_width, new_chunk, points_for
from ..chunks.merging import merge_stored
from ..chunks.size_tiers import CROWD, smallest_to_merge
from ..models.model import Model

_BYTES_PER_WRITE = 8 * 2**20


def compact_recent(database: Database, model: Model, now: float) -> Iterator[None]:
    """Compacts the crowded buckets of the last two hours, which live traffic fills."""
    for column in ("", *model.slice_columns):
        with database.read() as cursor:
            starts = chunks.crowded_starts(cursor, model.id, column, int(now) - 2 * HOUR, CROWD)
        for start in starts:
            yield from _compact(database, model, column, *bucket_of(start, now, finest_width(column)), now, False)


def compact_all(database: Database, model: Model, now: float) -> Iterator[None]:
    """Compacts every bucket that has several chunks or a raw one, or that is due to widen."""
    for column in ("", *model.slice_columns):
        with database.read() as cursor:
            starts = chunks.crowded_starts(cursor, model.id, column, -EVER, 2)
            starts += chunks.raw_starts(cursor, model.id, column)
            for width, wider, age in PROMOTIONS:
                starts += chunks.narrow_starts(cursor, model.id, column, width, promoted_before(now, wider, age))
        for start, width in sorted({bucket_of(start, now, finest_width(column)) for start in starts}):
            yield from _compact(database, model, column, start, width, now, True)


def _compact(
    database: Database, model: Model, column: str, start: int, width: int, now: float, thorough: bool
) -> Iterator[None]:
    by_series: dict[Series, list[Chunk]] = defaultdict(list)
    with database.read() as cursor:
        for chunk in chunks.starting_within(cursor, model.id, column, start, start + width):
            if not chunk.segment and (chunk.width == width or (thorough and chunk.width < width)):
                by_series[chunk.series].append(chunk)
    groups = [group for members in by_series.values() for group in _groups(members, width, now, thorough)]
    while groups:
        old: list[int] = []
        new: list[NewChunk] = []
        with database.read() as cursor:
            while groups and sum(len(chunk.summary) for chunk in new) < _BYTES_PER_WRITE and len(new) < 256:
                group = groups.pop()
                merged = new_chunk(group[0].series, start, merge_stored(cursor, model.id, column, group), now)
                new.append(merged._replace(arrived=max(chunk.arrived for chunk in group)))
                old += [chunk.id for chunk in group]
        database.write(partial(_replace, model_id=model.id, old=old, new=new))
        yield


def _groups(members: list[Chunk], width: int, now: float, thorough: bool) -> list[list[Chunk]]:
    """Returns groups of chunks that each become one chunk.

    These are the small chunks; if `thorough`, the other raw chunks; and, alone, each that has to move to a wider
    bucket.
    """
    members.sort(key=lambda chunk: chunk.row_count)
    promoting = any(chunk.width < width for chunk in members)
    settled = promoting or now - max(chunk.arrived for chunk in members) >= width
    lossless = points_for(members[0].slice_column) // 2
    count = smallest_to_merge([chunk.row_count for chunk in members], settled, free=lossless)
    raw = [chunk for chunk in members[count:] if chunk.is_raw and thorough]
    narrow = [[chunk] for chunk in members[count:] if chunk.width < width and not chunk.is_raw]
    return [group for group in (members[:count], raw, *narrow) if group]


def _replace(cursor: Cursor, model_id: int, old: list[int], new: list[NewChunk]) -> None:
    chunks.delete(cursor, model_id, old)
    chunks.insert(cursor, model_id, new)
