"""Deletes the rows that are past their retention, the batch ids that have expired, and what failed writes have left."""

from collections.abc import Iterator
from functools import partial

from ...store import batches, blobs, imports, progress
from ...store.chunks import Chunk
from ...store.segments import Segment
from ..buckets import DAY, EVER, MINUTE, PROMOTIONS, floor
from ..ingest.batch_writer import BATCH_ID_MEMORY
from ..segments.tables import take
from ..summaries.contents import Subject, work_batches
from ..summaries.sizes import groupings_of
from .job import Job

_ABANDONED_AFTER = 30 * MINUTE


def kept_from(retention: float | None, now: float) -> int:
    """Returns the start of the oldest bucket that retention keeps."""
    if retention is None:
        return -EVER
    # The widest that a bucket of this age can be, so that the edge never moves back when buckets widen.
    width = max([MINUTE, *(wider for _, wider, age in PROMOTIONS if retention > age)])
    return floor(max(now - retention, DAY - EVER), width)


def expire(job: Job) -> Iterator[None]:
    """It yields between transactions."""
    write, model_id, now = job.database.write, job.model.id, int(job.clock())
    if (retention := job.catalog.limits.retention) is not None:
        yield from _delete_rows(job, kept_from(retention, now))
        before = int(now - retention)
        # Rows go with their bucket, which is at most a day wide.
        write(lambda cursor: imports.delete_before(cursor, model_id, before - DAY, now))
        write(lambda cursor: batches.expire_backfills(cursor, model_id, before, now + BATCH_ID_MEMORY))
    while write(lambda cursor: batches.purge(cursor, model_id, now)):
        yield
    with job.database.read() as cursor:
        abandoned = blobs.staged_before(cursor, model_id, now - _ABANDONED_AFTER)
    for blob_id in abandoned:
        write(partial(blobs.delete_abandoned, model_id=model_id, blob_id=blob_id))
        yield


def _delete_rows(job: Job, before: int) -> Iterator[None]:
    """A joined row stays until its label is old too. Meanwhile, queries on the prediction clock leave it out."""
    job.database.write(lambda cursor: progress.note_deletion(cursor, job.model.id, before))
    with job.contents() as contents:
        subjects = [Subject(kind, it) for kind in contents.chunk_kinds for it in groupings_of(contents.model, kind)]
        chunks = [
            it for each in subjects for it in contents.chunks(each, -EVER, before) if it.start + it.width <= before
        ]
        segments = [it for of_kind in contents.all_segments.values() for it in of_kind if it.first_completed < before]
    old: list[Segment | Chunk] = [*chunks, *(segment for segment in segments if segment.last_completed < before)]
    for work_batch in work_batches(old):
        change = job.change(job.model)
        change.replace(work_batch)
        job.commit(change)
        yield
    for segment in segments:
        if not segment.is_mark and segment.last_completed >= before:
            change, rows = job.take_rows([segment])
            kept = take(rows, rows.get("completed", rows["time"]) >= before)
            change.add_rows(
                segment.kind, kept, is_removal=segment.is_removal, level=segment.level, written=segment.written
            )
            job.commit(change)
            yield
