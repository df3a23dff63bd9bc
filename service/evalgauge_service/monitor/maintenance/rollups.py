"""Stores roll-ups of the ranges that have ended and cost much more to read than their summary would.

The ranges nest, from a minute to 64 days, so any span is made of a few. Costs are in bytes of summary, and come from
the listings alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...core.numeric.arrays import Array
from ...store import Cursor, models, rollups
from ...store.blobs import NewBlobs
from ...store.chunks import Chunk
from ...store.rollups import Rollup
from ...store.segments import Segment
from .. import kinds
from ..buckets import DAY, EVER, HOUR, MINUTE, PROMOTIONS, ceiling, floor, promoted_before, width_at
from ..models.model import NO_VERSION, Model
from ..segments.segment_writer import time_bounds, versions_in
from ..summaries.contents import Subject
from ..summaries.cover import Mixing, Summarised, largest_within
from ..summaries.groupings import BY_VERSION, COUNTING, FULL_VERSIONS, Grouping
from ..summaries.reader import MOST_UPDATES, Reader
from ..summaries.sizes import LARGEST_SUMMARY, groupings_of, summary_bytes, summary_kinds
from .job import SETTLED_AFTER, Job

WIDTHS = (MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 8 * DAY, 64 * DAY)
# A roll-up must cost a quarter of what it stands for, and save at least this much.
_GAIN, _LEAST_COST = 4, 2**20
_GAIN_FOR_GAUGES = 1
# Rows count for half their bytes. Each clock and slice column has roll-ups, which must not outweigh the rows.
_COST_OF_A_ROW_BYTE = 0.5
_COST_OF_A_READ, _COST_OF_A_COUNT = 2**16, 2**11


class _Costs:
    """What it costs to read a subject's segments and chunks in any range. A segment is spread evenly over its times."""

    def __init__(self, subject: Subject, segments: Sequence[tuple[Segment, float]], chunks: Sequence[Chunk]) -> None:
        """Each segment comes with the share of its rows that are the subject's."""
        column, table = kinds.time_column(subject.kind), []
        for segment, share in segments:
            first, last = time_bounds(segment, column)
            table.append((first, last + MINUTE, segment.last_seq, share * segment.stored_size * _COST_OF_A_ROW_BYTE))
        for chunk in chunks:
            cost = _COST_OF_A_COUNT if subject.grouping is COUNTING else _COST_OF_A_READ + chunk.size
            table.append((chunk.start, chunk.start + chunk.width, chunk.last_seq, cost))
        self._starts, self._ends, self._seqs, self._costs = np.array(table, np.float64).reshape(-1, 4).T
        self.total = self._costs.sum()

    def after(self, rollup: Summarised) -> float:
        """Returns the cost of what has been written in a roll-up's range since it was made."""
        shared = np.minimum(self._ends, rollup.stop) - np.maximum(self._starts, rollup.start)
        return float(
            np.sum(self._costs * shared / (self._ends - self._starts), where=(shared > 0) & (self._seqs > rollup.as_of))
        )

    def before(self, times: Array) -> Array:
        """Returns the cost of all that is earlier than each time."""
        edges, places = np.unique([self._starts, self._ends], return_inverse=True)
        rates = self._costs / (self._ends - self._starts)
        slopes = np.bincount(places.ravel(), np.append(rates, -rates)).cumsum()
        return np.asarray(np.interp(times, edges, np.append(0, (slopes[:-1] * np.diff(edges)).cumsum())))

    def within(self, start: float, stop: float) -> float:
        return float(np.diff(self.before(np.array([start, stop])))[0])

    def ended_ranges(self, width: int, now: float) -> Array:
        """Returns the edges of the ranges of this width that have ended, and are no finer than their buckets."""
        earliest = max(
            [self._starts.min(), *(promoted_before(now, wider, age) for _, wider, age in PROMOTIONS if width < wider)]
        )
        end = min(ceiling(self._ends.max(), width), floor(now - SETTLED_AFTER, width))
        return np.arange(floor(earliest, width), end + 1, width)


def roll_up(job: Job, kept_from: int) -> Iterator[None]:
    """Brings a model's roll-ups up to date, and deletes those that are of no more use. It yields between steps."""
    with job.contents() as contents:
        model, by_kind = contents.model, contents.all_segments
        in_use = [
            kind
            for kind in kinds.OF_SUMMARIES
            if contents.has(kind) and kind in summary_kinds(model, kinds.rows_behind(kind))
        ]
        stored = defaultdict(list)
        for rollup in rollups.of_model(contents.cursor, model.id):
            stored[rollup.kind, rollup.grouped_by, rollup.version].append(rollup)
        last_rows = [version.last_row or -EVER for version in models.versions(contents.cursor, model.id)]
    for kind in in_use:
        segments = [it for it in by_kind.get(kinds.rows_behind(kind), ()) if it.is_numbered]
        segments_by_version = _by_version(model, segments)
        for grouping in _groupings(model, kind):
            with job.contents() as contents:
                chunks = [it for it in contents.chunks(Subject(kind, grouping), -EVER, EVER) if it.is_numbered]
            chunks_by_version = defaultdict(list, {"": chunks})
            for chunk in chunks:
                if chunk.version != NO_VERSION:
                    chunks_by_version[chunk.version].append(chunk)
            has_own = len(model.versions) > 1 and grouping is not COUNTING
            for version in ["", *sorted({*segments_by_version, *chunks_by_version} - {""})] if has_own else [""]:
                subject = Subject(kind, grouping, version)
                costs = _Costs(subject, segments_by_version.get(version, ()), chunks_by_version[version])
                if costs.total > _LEAST_COST / _GAIN:
                    known = stored.pop((kind, grouping.name, version), [])
                    yield from _roll_up(job, model, subject, costs, known, segments, chunks, last_rows, kept_from)
            yield
    yield from _delete(job, [rollup for unused in stored.values() for rollup in unused])


def _groupings(model: Model, kind: str) -> list[Grouping[Any]]:
    """Returns the groupings that queries read this kind in."""
    if kind == kinds.OUTPUTS:
        return [BY_VERSION, COUNTING] if model.reference_ids else [COUNTING]
    return [*groupings_of(model, kind), *([COUNTING] if kind != kinds.BY_COMPLETION else [])]


def _by_version(model: Model, segments: Sequence[Segment]) -> dict[str, list[tuple[Segment, float]]]:
    """Returns each version's segments with its share of them, and all of them under "".

    A segment of many versions is left out for each, since their roll-ups would read it again and again.
    """
    by_version = defaultdict(list, {"": [(segment, 1.0) for segment in segments]})
    for segment in segments:
        versions = versions_in(model, segment)
        for version in versions if len(versions) <= FULL_VERSIONS else ():
            by_version[version].append((segment, 1 / len(versions)))
    return by_version


def _roll_up(
    job: Job,
    model: Model,
    subject: Subject,
    costs: _Costs,
    stored: list[Rollup],
    segments: Sequence[Segment],
    chunks: Sequence[Chunk],
    last_rows: Sequence[float],
    kept_from: int,
) -> Iterator[None]:
    """Builds one subject's roll-ups, the narrowest first, so that each is made from a few of those below it."""
    now, known = job.clock(), dict[tuple[float, float], Summarised]()
    mixing = Mixing(subject.kind, segments, chunks)
    for rollup in map(Summarised.of, sorted(stored, key=lambda rollup: rollup.as_of)):
        if rollup.start >= kept_from and mixing.spares(rollup):
            known[rollup.start, rollup.stop] = rollup
    for start, stop, cost in _costly_ranges(subject, costs, now, kept_from):
        old = known.get((start, stop))
        if old and costs.after(old) <= max(_LEAST_COST / 2, 2 * old.size):
            continue
        for part in largest_within([it for it in known.values() if it is not old], start, stop):
            cost -= costs.within(part.start, part.stop) - (_COST_OF_A_READ + part.size + costs.after(part))
        versions = 1 if subject.version else sum(last_row >= start - MINUTE for last_row in last_rows)
        size = summary_bytes(model, subject.grouping, max(versions, 1))
        gain = _GAIN_FOR_GAUGES if stop == EVER else _GAIN
        if old or (cost > gain * max(_LEAST_COST / _GAIN, size) and size <= LARGEST_SUMMARY):
            afresh = not old or old.updates >= MOST_UPDATES or cost < old.size + costs.after(old)
            replaced = old.stored if old else None
            known[start, stop] = Summarised.of(_build(job, subject, start, stop - start, replaced, afresh))
            stored = [rollup for rollup in stored if rollup is not replaced]
            yield
    # Those that are finer than their bucket have now served for the wider ones.
    kept = [it.stored for it in known.values() if it.stop - it.start >= width_at(it.start, now)]
    kept = [it for it in kept if it and (it.start + it.width < EVER or it.start == _recent_days(now))]
    yield from _delete(job, [rollup for rollup in stored if rollup not in kept])


def _costly_ranges(subject: Subject, costs: _Costs, now: float, kept_from: int) -> Iterator[tuple[int, int, float]]:
    """Yields each range that may be worth a roll-up, with its cost, the narrowest first."""
    for width in WIDTHS:
        edges = costs.ended_ranges(width, now)
        for start, cost in zip(edges.tolist(), np.diff(costs.before(edges)).tolist(), strict=False):
            if cost > _LEAST_COST and start >= kept_from:
                yield start, start + width, cost
    if subject.kind != kinds.BY_PREDICTION and not subject.version and (start := _recent_days(now)) >= kept_from:
        yield start, EVER, costs.within(start, EVER)


def _recent_days(now: float) -> int:
    """Returns the start of the one roll-up that has no end. It is most of the gauges' week, ready for a restart."""
    return floor(now, DAY) - 6 * DAY


def _build(job: Job, subject: Subject, start: int, width: int, old: Rollup | None, afresh: bool) -> Rollup:
    with job.contents() as contents:
        result = Reader(contents).numbered(subject, start, start + width, afresh=afresh)
    grouping, new_blobs = subject.grouping, NewBlobs(job.database.write, job.model.id, job.clock())
    data = grouping.encode(grouping.compress(result.value))
    updates = old.updates + 1 if old and not afresh else 0
    stored_as = subject.kind, grouping.name, subject.version
    new = Rollup(new_blobs.add(data), *stored_as, start, width, result.as_of, updates, result.lost_bits, len(data))

    def write(cursor: Cursor) -> None:
        rollups.delete(cursor, job.model.id, [old.id] if old else [])
        NewBlobs.commit(cursor, [new_blobs])
        rollups.insert(cursor, job.model.id, new)

    job.database.write(write)
    return new


def _delete(job: Job, unused: Sequence[Rollup]) -> Iterator[None]:
    for rollup in unused:
        job.database.write(partial(rollups.delete, model_id=job.model.id, ids=[rollup.id]))
        yield
