"""Replaces a bucket's chunks by their merge, and moves ageing chunks into wider buckets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ...core.summary.summary import FULL_POINTS, SLICE_POINTS
from ...store import chunks as stored_chunks
from ...store.blobs import BYTES_PER_WRITE
from ...store.chunks import Chunk
from ..buckets import EVER, bucket_of
from ..summaries.change import Origin
from ..summaries.contents import Subject, work_batches
from ..summaries.groupings import BY_VERSION, BySlice, Grouping
from ..summaries.merger import Merger
from ..summaries.sizes import groupings_of
from .job import Job
from .size_tiers import smallest_to_merge

_GROUPS_PER_WRITE = 128


def number_chunks(job: Job) -> Iterator[None]:
    """Merges what Record has written directly, which gives it a sequence number. It yields between transactions."""
    with job.contents() as contents:
        new = stored_chunks.unnumbered(contents.cursor, job.model.id)
    yield from _merge(job, [(key[-1], members) for key, members in _by_bucket(new, job.clock()).items()])


def merge_chunks(job: Job, now: float) -> Iterator[None]:
    """Buckets are as wide as they are at `now`. It yields between transactions."""
    with job.contents() as contents:
        in_use = [(kind, it) for kind in contents.chunk_kinds for it in groupings_of(contents.model, kind)]
    for kind, grouping in in_use:
        with job.contents() as contents:
            settled = list(filter(job.is_settled, contents.chunks(Subject(kind, grouping), -EVER, EVER)))
        buckets = _by_bucket(settled, now).items()
        yield from _merge(job, [(key[-1], it) for key, members in buckets for it in _groups(members, key[-1], now)])
        yield


def _by_bucket(chunks: Sequence[Chunk], now: float) -> dict[tuple[str, str, str, int, int], list[Chunk]]:
    by_bucket = defaultdict(list)
    for chunk in chunks:
        start, width = bucket_of(chunk.start, now)
        bucket = (start, width) if width > chunk.width else (chunk.start, chunk.width)
        by_bucket[chunk.kind, chunk.slice_column, chunk.version, *bucket].append(chunk)
    return by_bucket


def _groups(members: list[Chunk], width: int, now: float) -> list[list[Chunk]]:
    """Returns groups that each become one chunk: the small chunks, and alone each that moves to a wider bucket."""
    members.sort(key=lambda chunk: chunk.row_count)
    promoting = any(chunk.width < width for chunk in members)
    is_idle = promoting or now - max(chunk.written for chunk in members) >= width
    lossless = (SLICE_POINTS if members[0].slice_column else FULL_POINTS) // 2
    count = smallest_to_merge([chunk.row_count for chunk in members], is_idle, free=lossless)
    narrow = [[chunk] for chunk in members[count:] if chunk.width < width]
    return [group for group in (members[:count], *narrow) if group]


def _merge(job: Job, groups: list[tuple[int, list[Chunk]]]) -> Iterator[None]:
    """Each group comes with the width of the bucket that it shares."""
    while groups:
        change = job.change(job.model)
        while groups and change.size < BYTES_PER_WRITE and len(change.new_chunks) < _GROUPS_PER_WRITE:
            width, group = groups.pop()
            _, kind, column, version, start, *_ = group[0]
            grouping: Grouping[Any] = BySlice(column) if column else BY_VERSION
            merger = Merger(grouping)
            for work_batch in work_batches(group):
                with job.contents() as contents:
                    merger.add(grouping.of_chunks(work_batch, contents.read))
                yield
            change.replace(group)
            change.add_chunk(kind, grouping, version, start, merger.merged(), Origin.of(group), width)
        job.commit(change)
