"""Keeps segments few, and each within a narrow range of times. Its functions yield between transactions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...store.segments import Segment
from ..buckets import bucket_of
from ..segments.segment_writer import SEGMENT_BYTES
from ..summaries.contents import work_batches
from .job import SETTLED_AFTER, Job
from .size_tiers import CROWD, smallest_to_merge

_FREE_BYTES = 2**16
_IDLE_AFTER = 60
_MOST_LEVELS = 4


def number_segments(job: Job, thorough: bool) -> Iterator[None]:
    """Merges what Record has written directly, which gives it a sequence number. A few small ones can wait."""
    for kind, segments in job.segments().items():
        new = [segment for segment in segments if not segment.is_numbered]
        is_due = len(new) >= CROWD or any(
            it.size > _FREE_BYTES or job.clock() - it.written > SETTLED_AFTER for it in new
        )
        for work_batch in work_batches(new) if thorough or is_due else ():
            change, rows = job.take_rows(work_batch)
            change.add_final_rows(kind, rows)
            job.commit(change)
            yield


def merge_small_segments(job: Job) -> Iterator[None]:
    for alike in _alike(job, by_level=False):
        small = sorted((it for it in alike if it.size < SEGMENT_BYTES // 2), key=lambda segment: segment.size)
        is_idle = all(job.clock() - segment.written > _IDLE_AFTER for segment in small)
        chosen = small[: smallest_to_merge([segment.size for segment in small], is_idle, free=_FREE_BYTES)]
        # Neighbours in time go together, so that the merged segments overlap little.
        for work_batch in work_batches(sorted(chosen, key=lambda segment: segment.first_time)):
            if len(work_batch) > 1:
                _rewrite(job, work_batch, level=0)
                yield


def sort_overlapping_segments(job: Job) -> Iterator[None]:
    """Sorts by time the rows of segments that all span one time, as late labels make them do.

    A query or a roll-up of a short range would otherwise read them all.
    """
    now = job.clock()
    for alike in _alike(job, by_level=True):
        wide = [
            it for it in alike if it.size >= SEGMENT_BYTES // 2 and it.last_time >= sum(bucket_of(it.first_time, now))
        ]
        while len(wide) >= CROWD and wide[0].level < _MOST_LEVELS:
            firsts, lasts = np.sort([(it.first_time, it.last_time) for it in wide], axis=0).T
            # A segment that ends in the minute in which the next begins does not count as overlapping it.
            overlapping = np.arange(1, len(wide) + 1) - lasts.searchsorted(firsts, "right")
            if overlapping.max() < CROWD:
                break
            time = firsts[overlapping.argmax()]
            crowd = [segment for segment in wide if segment.first_time <= time < segment.last_time]
            # The widest go together, and gain the most.
            crowd = sorted(crowd, key=lambda segment: segment.first_time - segment.last_time)[:CROWD]
            _rewrite(job, crowd, crowd[0].level + 1)
            wide = [segment for segment in wide if segment not in crowd]
            yield


def _alike(job: Job, by_level: bool) -> list[list[Segment]]:
    """Groups the segments that may be merged with each other."""
    groups = defaultdict(list)
    for kind, segments in job.segments().items():
        for segment in segments:
            if segment.is_numbered and not segment.is_mark:
                groups[kind, segment.is_removal, segment.width_class, by_level and segment.level].append(segment)
    return list(groups.values())


def _rewrite(job: Job, segments: Sequence[Segment], level: int) -> None:
    change, rows = job.take_rows(segments)
    written = max(segment.written for segment in segments)
    change.add_rows(segments[0].kind, rows, is_removal=segments[0].is_removal, level=level, written=written)
    job.commit(change)
