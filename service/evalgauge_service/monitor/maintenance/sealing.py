"""Seals segments: replaces rows that can no longer be corrected by their chunks, where those are smaller."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...store.segments import Segment
from .. import kinds
from ..buckets import PROMOTIONS, bucket_numbers
from ..models.model import Model
from ..segments.segment_writer import versions_in
from ..segments.tables import without
from ..summaries.change import Origin
from ..summaries.contents import work_batches
from ..summaries.sizes import bytes_worth_summarising
from .job import Job
from .purging import without_removed


def seal(job: Job) -> Iterator[None]:
    """It yields between steps."""
    with job.contents() as contents:
        model, expired_until, by_kind = contents.model, contents.progress.expired_until, contents.all_segments
    for kind, segments in by_kind.items():
        now = job.clock()
        newest = now - _cuttable_age(model) if kind == kinds.JOINED and model.settings.default_label else np.inf
        final = [
            segment
            for segment in segments
            if segment.is_addition and job.is_settled(segment)
            if segment.deadline <= expired_until and segment.last_time < newest
        ]
        for work_batch in work_batches(sorted(_dense(model, final, now), key=lambda segment: segment.first_time)):
            change, rows = job.take_rows(work_batch)
            rows = without_removed(job, change, work_batch, rows, only_settled=False)
            yield from change.summarise(kind, without(rows, ["seq"]), Origin.of(work_batch))
            job.commit(change)
            yield


def _cuttable_age(model: Model) -> float:
    """Returns the age up to which the rows of a model with a default label must stay rows.

    Its windows end that label's delay before now, and may start inside a wide bucket.
    """
    assert model.settings.default_label is not None
    delay = model.settings.default_label.after
    return delay + min(delay, PROMOTIONS[-1][-1])


def _dense(model: Model, segments: Sequence[Segment], now: float) -> Iterator[Segment]:
    """Yields the segments whose buckets hold more bytes of a version's rows than its chunks would take.

    A segment's rows are taken to be spread evenly over its buckets and its versions.
    """
    by_version = defaultdict(list)
    for segment in segments:
        versions = versions_in(model, segment)
        by_version[min(versions) if len(versions) == 1 else None].append((segment, segment.stored_size / len(versions)))
    for members in by_version.values():
        alike, sizes = zip(*members, strict=True)
        numbers = bucket_numbers(np.array([(segment.first_time, segment.last_time) for segment in alike]), now)
        starts, ends = (numbers - numbers.min() + [0, 1]).T
        per_bucket = sizes / (ends - starts)
        steps = np.bincount(starts, per_bucket, ends.max() + 1) - np.bincount(ends, per_bucket)
        bytes_before = np.append(0, steps.cumsum().cumsum())
        means = (bytes_before.take(ends) - bytes_before.take(starts)) / (ends - starts)
        yield from (alike[index] for index in (means >= bytes_worth_summarising(model, alike[0].kind)).nonzero()[0])
