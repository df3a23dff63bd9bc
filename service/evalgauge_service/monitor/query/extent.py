"""Finds the times of the first and the last of some rows. It reads only segments whose bounds do not settle that."""

import math
from collections.abc import Sequence

import numpy as np

from ...store.segments import Segment
from .. import kinds
from ..buckets import Span
from ..segments.payloads import slice_codes
from ..segments.segment_writer import of_version, time_bounds, versions_in
from ..summaries.contents import Subject
from ..summaries.groupings import BySlice
from .snapshot import Snapshot


def first_time(snapshot: Snapshot, parts: Sequence[tuple[Subject, Span]]) -> float | None:
    """A chunk counts as having rows all through its bucket. The row found may since have been taken back."""
    return _least(snapshot, parts, 1)


def last_time(snapshot: Snapshot, parts: Sequence[tuple[Subject, Span]]) -> float | None:
    least = _least(snapshot, parts, -1)
    return None if least is None else -least


def _least(snapshot: Snapshot, parts: Sequence[tuple[Subject, Span]], sign: int) -> float | None:
    """Returns the least of the rows' times, each multiplied by `sign`."""
    contents, least = snapshot.contents, math.inf
    for subject, span in parts:
        span, column = span._replace(start=max(span.start, snapshot.kept_from)), kinds.time_column(subject.kind)
        for chunk in contents.chunks(subject, span.start, span.stop):
            least = min(least, sign * chunk.start, sign * (chunk.start + chunk.width - 1))
        segments = [it for it in contents.segments(subject, span.start, span.stop) if it.is_addition]
        bounds = [min(sign * time for time in time_bounds(segment, column)) for segment in segments]
        for bound, segment in sorted(zip(bounds, segments, strict=True)):
            if bound < least:
                least = min(least, _least_in(snapshot, subject, span, segment, sign, bound))
    return None if least == math.inf else least


def _least_in(snapshot: Snapshot, subject: Subject, span: Span, segment: Segment, sign: int, bound: float) -> float:
    model, grouping = snapshot.model, subject.grouping
    is_of_one_version = not subject.version or len(versions_in(model, segment)) == 1
    if is_of_one_version and span.start <= sign * bound < span.stop and not grouping.slice_column:
        return bound
    [rows] = snapshot.contents.rows([segment])
    times = rows[kinds.time_column(subject.kind)]
    is_selected = (times >= span.start) & (times < span.stop) & of_version(model, segment, rows, subject.version)
    if isinstance(grouping, BySlice):
        is_selected &= slice_codes(model, rows, grouping.slice_column) == grouping.only_code
    return float(np.min(sign * times, where=is_selected, initial=math.inf))
