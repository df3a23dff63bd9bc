"""Cuts tables of rows into segments, and reads them back."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ...core.numeric.arrays import Array, run_starts
from ...store import Cursor, blobs
from ...store.blobs import NewBlobs
from ...store.database import new_id
from ...store.progress import UNNUMBERED
from ...store.segments import Segment
from ..models.model import Model
from . import packing
from .payloads import layout_at
from .tables import Table, length, row_bytes, split, table_bytes, take

# In memory, where rows take about twice their stored size.
SEGMENT_BYTES = 4 * 2**20
_NARROW_BYTES = 64


def new_segments(new_blobs: NewBlobs, model: Model, kind: str, rows: Table, now: float) -> list[Segment]:
    """Adds the rows to the blobs, and returns their segments. Rows without `seq` get theirs at the commit."""
    made = []
    for width_class, alike in _by_width(model, rows) if rows else ():
        made += [it._replace(width_class=width_class) for it in _write(new_blobs, kind, alike, now)]
    return made


def _by_width(model: Model, rows: Table) -> Iterator[tuple[int, Table]]:
    """Splits rows by the width of their payloads, so that a few wide rows do not make many narrow ones as large."""
    if rows["content"].shape[1] < _NARROW_BYTES:
        yield 0, rows
        return
    used = np.bincount(rows["layout"]).nonzero()[0]
    widths = np.zeros(used[-1] + 1, np.intp)
    widths[used] = [layout_at(model, code).dtype().itemsize for code in used.tolist()]
    classes = np.array([(width // _NARROW_BYTES).bit_length() for width in widths.tolist()])
    for width_class, alike in split(rows, classes.take(rows["layout"])):
        yield width_class, alike | {"content": alike["content"][:, : widths[classes == width_class].max()]}


def _write(new_blobs: NewBlobs, kind: str, rows: Table, now: float) -> list[Segment]:
    made = []
    for piece in _pieces(rows):
        data = packing.encode({"rows": piece})
        made.append(_describe(new_blobs.add(data), kind, piece, (length(piece), table_bytes(piece), len(data)), now))
    return made


def purge_mark(kind: str, dropped: Table, now: float) -> Segment:
    return _describe(new_id(), kind, dropped, (0, 0, 0), now)


def _describe(segment_id: int, kind: str, rows: Table, sizes: tuple[int, int, int], now: float) -> Segment:
    times = completed = float(rows["time"].min()), float(rows["time"].max())
    if "completed" in rows:
        completed = float(rows["completed"].min()), float(rows["completed"].max())
    seqs = (int(rows["seq"].min()), int(rows["seq"].max())) if "seq" in rows else (UNNUMBERED, UNNUMBERED)
    deadline = int(rows["deadline"].max())
    layouts = " ".join(map(str, np.bincount(rows["layout"]).nonzero()[0].tolist()))
    return Segment(segment_id, kind, 0, *times, *completed, *seqs, deadline, layouts, *sizes, 0, int(now), 0)


def read_segments(cursor: Cursor, model_id: int, segments: Sequence[Segment]) -> list[Table]:
    """Returns each segment's rows. Only those that came from several writes have the column `seq`."""
    stored = blobs.read(cursor, model_id, [segment.id for segment in segments])
    return [packing.decode([data])["rows"] for data in stored]


def versions_in(model: Model, segment: Segment) -> set[str]:
    return {layout_at(model, int(code)).version for code in segment.layouts.split()}


def of_version(model: Model, segment: Segment, rows: Table, version: str) -> Array | bool:
    """Marks the rows of a segment that are a version's. "" stands for any version."""
    if not version:
        return True
    codes = [code for code in map(int, segment.layouts.split()) if layout_at(model, code).version == version]
    return np.isin(rows["layout"], codes)


def time_bounds(segment: Segment, column: str) -> tuple[float, float]:
    """Returns the first and the last of a segment's values in the column "time" or "completed"."""
    return (
        (segment.first_time, segment.last_time)
        if column == "time"
        else (segment.first_completed, segment.last_completed)
    )


def _pieces(rows: Table) -> Iterator[Table]:
    """Cuts rows into pieces of bounded size, each with a narrow range of times, and keeps ranking groups whole."""
    most, size = max(SEGMENT_BYTES // row_bytes(rows), 1), length(rows)
    if size <= most:
        yield rows
        return
    cuts = np.linspace(0, size, -(-size // most), endpoint=False).astype(np.intp)
    if "group" in rows:
        order = np.lexsort((rows["group"], rows["time"]))
        starts = run_starts(rows["group"].take(order))
        cuts = np.unique(starts.take(starts.searchsorted(cuts, "right") - 1))
    else:
        order = rows["time"].argsort(kind="stable")
    yield from (take(rows, order[start:end]) for start, end in pairwise([*cuts.tolist(), size]))
