"""Keeps roll-ups of the hours, days and months that have ended, so that a query over a long range reads few values."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from ...core.summary import codec
from ...core.summary.summary import compress
from ...store import Cursor, Database, chunks
from ...store.chunks import Chunk, Rollup, Series
from ..chunks.buckets import DAY, EVER, HOUR, MINUTE, MONTH, floor
from ..chunks.chunk_writer import points_for
from ..chunks.merging import cover, merge_stored
from ..chunks.size_tiers import CROWD
from ..models.model import Model


def roll_up(database: Database, model: Model, now: float) -> Iterator[None]:
    """Brings a model's roll-ups up to date. It yields between transactions."""
    for column in ("", *model.slice_columns):
        month = -EVER
        while True:
            with database.read() as cursor:
                first = chunks.first_start(cursor, model.id, column, month)
            if first is None:
                break
            month = floor(first, MONTH)
            for width in (HOUR, DAY, MONTH):
                yield from _roll_up_month(database, model, column, month, width, now)
            month += MONTH


def _roll_up_month(database: Database, model: Model, column: str, month: int, width: int, now: float) -> Iterator[None]:
    with database.read() as cursor:
        found = chunks.starting_within(cursor, model.id, column, month, month + MONTH)
        rollups = chunks.rollups_within(cursor, model.id, column, month, month + MONTH)
    present = {chunk.id for chunk in found}
    if stale := [rollup.id for rollup in rollups if not rollup.members <= present]:
        database.write(partial(chunks.delete_rollups, model_id=model.id, ids=stale))
    members: dict[tuple[Series, int], list[Chunk]] = defaultdict(list)
    usable: dict[tuple[Series, int], list[Rollup]] = defaultdict(list)
    for chunk in found:
        if chunk.width <= width and floor(chunk.start, width) + width <= now - 2 * MINUTE:
            members[chunk.series, floor(chunk.start, width)].append(chunk)
    for rollup in rollups:
        if rollup.width <= width and rollup.members <= present:
            usable[rollup.series, floor(rollup.start, width)].append(rollup)

    for (series, start), group in members.items():
        if len(cover(group, usable[series, start])) <= CROWD:
            continue
        # A roll-up is made afresh from the level below, since compressing it again and again would add up its error.
        pieces = cover(group, [rollup for rollup in usable[series, start] if rollup.width < width])
        with database.read() as cursor:
            summary = codec.encode_summary(compress(merge_stored(cursor, model.id, column, pieces), points_for(column)))
        old = [rollup.id for rollup in usable[series, start] if rollup.width == width]
        new = Rollup(0, series, start, width, len(summary), frozenset(chunk.id for chunk in group))
        database.write(partial(_replace, model_id=model.id, old=old, new=new, summary=summary))
        yield


def _replace(cursor: Cursor, model_id: int, old: list[int], new: Rollup, summary: bytes) -> None:
    chunks.delete_rollups(cursor, model_id, old)
    chunks.insert_rollup(cursor, model_id, new.series, new.start, new.width, sorted(new.members), summary)
