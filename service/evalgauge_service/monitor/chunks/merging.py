"""Reads chunks and roll-ups from the store, and merges them in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence

from ...core.summary import codec
from ...core.summary.summary import Summary, compress, merge
from ...store import Cursor, chunks
from ...store.chunks import Chunk, Rollup
from . import raw
from .chunk_writer import points_for, summary_of

_BYTES_AT_ONCE = 24 * 2**20
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 8, 4_096
_COMPRESSED_AT_ONCE = 32


def cover(selected: Iterable[Chunk], rollups: Iterable[Rollup]) -> list[Chunk | Rollup]:
    """Replaces chunks by a roll-up wherever all its members are selected, so that there is less to read."""
    left = {chunk.id: chunk for chunk in selected}
    used: list[Chunk | Rollup] = []
    for rollup in sorted(rollups, key=lambda rollup: -len(rollup.members)):
        if left.keys() >= rollup.members:
            used.append(rollup)
            for member in rollup.members:
                del left[member]
    return [*used, *left.values()]


def merge_stored(cursor: Cursor, model_id: int, column: str, stored: Sequence[Chunk | Rollup]) -> Summary:
    """Merges chunks and roll-ups. It compresses sketches only if there is too much to merge at once."""
    work_batches = list(_work_batches(stored))
    if len(work_batches) <= 1:
        return _read(cursor, model_id, column, stored)
    points = points_for(column)
    # Levels carry over like the digits of a counter, so a summary is compressed once per level and few are in memory.
    levels: list[list[Summary]] = [[]]
    for work_batch in work_batches:
        levels[0].append(compress(_read(cursor, model_id, column, work_batch), points))
        for depth, level in enumerate(levels):
            if len(level) == _COMPRESSED_AT_ONCE:
                if depth + 1 == len(levels):
                    levels.append([])
                levels[depth + 1].append(compress(merge(level), points))
                level.clear()
    return merge([summary for level in levels for summary in level])


def _read(cursor: Cursor, model_id: int, column: str, stored: Sequence[Chunk | Rollup]) -> Summary:
    plain = [item for item in stored if isinstance(item, Chunk)]
    values = list(zip(plain, chunks.summaries(cursor, model_id, [chunk.id for chunk in plain]), strict=True))
    rolled_up = chunks.rollup_summaries(cursor, model_id, [item.id for item in stored if isinstance(item, Rollup)])
    summaries = [codec.decode_summary(data) for chunk, data in values if not chunk.is_raw]
    summaries += map(codec.decode_summary, rolled_up)
    for task, kind, rows in raw.decode(data for chunk, data in values if chunk.is_raw):
        summaries.append(task.summarise(rows) if column else summary_of(task, rows, kind))
    return merge(summaries)


def _work_batches(stored: Sequence[Chunk | Rollup]) -> Iterator[list[Chunk | Rollup]]:
    work_batch: list[Chunk | Rollup] = []
    size = 0
    for item in stored:
        if len(work_batch) == _MOST_AT_ONCE or (
            size + item.size > _BYTES_AT_ONCE and len(work_batch) >= _FEWEST_AT_ONCE
        ):
            yield work_batch
            work_batch, size = [], 0
        work_batch.append(item)
        size += item.size
    if work_batch:
        yield work_batch
