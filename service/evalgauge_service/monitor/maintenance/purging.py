"""Drops corrected rows together with their removals, once there are enough to repay rewriting their segments."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...store.database import new_id
from ...store.segments import Segment
from ..segments.removals import Removals
from ..segments.segment_writer import purge_mark
from ..segments.tables import Table, length, take
from ..summaries.change import Change
from ..summaries.contents import work_batches
from .job import Job, with_seq

_SHARE_WORTH_PURGING = 1 / 16
_MOST_MARKS = 64


def purge(job: Job) -> Iterator[None]:
    """It yields between transactions."""
    for kind, segments in job.segments().items():
        removals = [segment for segment in segments if segment.is_removal and job.is_settled(segment)]
        additions = [segment for segment in segments if segment.is_addition and segment.is_numbered]
        # Removals are taken to be spread evenly over the segments that they may be for.
        shares: dict[Segment, float] = defaultdict(float)
        for removal in removals:
            near = [segment for segment in additions if _overlap(segment, removal)]
            share = removal.row_count / max(sum(segment.row_count for segment in near), 1)
            for segment in near:
                shares[segment] += share
        due = sorted((it for it in shares if shares[it] >= _SHARE_WORTH_PURGING), key=lambda it: it.first_time)
        for work_batch in work_batches(due):
            change, rows = job.take_rows(work_batch)
            if length(kept := without_removed(job, change, work_batch, rows, only_settled=True)) < length(rows):
                level, written = max(it.level for it in work_batch), max(it.written for it in work_batch)
                change.add_rows(kind, kept, level=level, written=written)
                job.commit(change)
            yield
        _merge_marks(job, [segment for segment in segments if segment.is_mark])


def without_removed(job: Job, change: Change, segments: Sequence[Segment], rows: Table, only_settled: bool) -> Table:
    """Returns the segments' rows, less those that have a removal. The change drops those removals too."""
    kind, is_kept, seqs = segments[0].kind, np.ones(length(rows), bool), []
    with job.contents() as contents:
        for removal in contents.all_segments[kind]:
            is_usable = removal.is_removal and (job.is_settled(removal) or not only_settled)
            if is_usable and any(_overlap(segment, removal) for segment in segments):
                removals = Removals(with_seq(removal, *contents.rows([removal])))
                if len(cancelled := removals.cancel(rows, is_kept)):
                    is_kept[cancelled] = False
                    seqs += [removal.first_seq, removal.last_seq]
                    change.replace([removal])
                    change.add_rows(kind, removals.unused(), is_removal=1, level=removal.level, written=removal.written)
    if seqs:
        mark = purge_mark(kind, take(rows, ~is_kept), change.now)
        change.new_segments.append(
            mark._replace(first_seq=min(mark.first_seq, *seqs), last_seq=max(mark.last_seq, *seqs))
        )
    return take(rows, is_kept)


def _overlap(one: Segment, other: Segment) -> bool:
    return (
        one.width_class == other.width_class
        and one.first_time <= other.last_time
        and other.first_time <= one.last_time
        and one.first_completed <= other.last_completed
        and other.first_completed <= one.last_completed
    )


def _merge_marks(job: Job, marks: list[Segment]) -> None:
    """Keeps purge marks few. A mark that covers several may put more roll-ups out of use, which is always safe."""
    if len(marks) <= _MOST_MARKS:
        return
    old = sorted(marks, key=lambda mark: mark.last_seq)[: -_MOST_MARKS // 2]
    bounds = {
        name: (min if name.startswith("first_") else max)(getattr(mark, name) for mark in old)
        for name in Segment._fields
        if name.startswith(("first_", "last_"))
    }
    layouts = " ".join({code for mark in old for code in mark.layouts.split()})
    change = job.change(job.model)
    change.replace(old)
    change.new_segments.append(old[0]._replace(id=new_id(), layouts=layouts, **bounds))
    job.commit(change)
