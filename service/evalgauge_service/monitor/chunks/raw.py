"""A raw chunk stores a small batch's checked columns in place of their summary.

Summarising has a fixed cost that is many times that of a small batch's rows. So it is left to whoever merges chunks,
who pays it once for them all. The stored form is a JSON heading, then each column's little-endian values in turn.
"""

import json
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from ...core.columns.rows import Rows
from ...core.numeric.arrays import Array
from ...core.tasks import Task, task_from_dict, task_to_dict

_LENGTHS = struct.Struct("<II")  # the bytes of the heading, and the number of rows
_MOST_BYTES = 256 * 2**10
_MOST_ROWS, _MOST_SCORED_ROWS = 2_000, 16_000
_FEW_CLASSES = 64


def is_worthwhile(task: Task, rows: Rows, chunk_count: int) -> bool:
    """Whether the rows, split into so many chunks, are too few to repay summaries, or no larger than those would be."""
    if sum([column.nbytes for column in _columns_of(rows).values()]) > _MOST_BYTES:
        return False
    if rows.scores is not None and task.class_names:
        return rows.count <= _MOST_SCORED_ROWS  # the sketches would hold each of their scores
    # The heading names every class, and a summary only those that occur.
    return len(task.label_classes) - _FEW_CLASSES <= rows.count / chunk_count <= _MOST_ROWS


def encode(task: Task, kind: str, rows: Rows) -> bytes:
    columns = {name: it.astype(it.dtype.newbyteorder("<"), copy=False) for name, it in _columns_of(rows).items()}
    heading = _heading(task, kind, tuple([(name, it.dtype.str, it.shape[1:]) for name, it in columns.items()]))
    return b"".join([_LENGTHS.pack(len(heading), rows.count), heading, *[it.tobytes() for it in columns.values()]])


def decode(stored: Iterable[memoryview]) -> Iterator[tuple[Task, str, Rows]]:
    """Yields a task, a kind and rows. The rows of all chunks that share a task, kind and columns come together."""
    by_heading = defaultdict(list)
    for data in stored:
        length, count = _LENGTHS.unpack_from(data)
        end = _LENGTHS.size + length
        by_heading[bytes(data[_LENGTHS.size : end])].append((count, data[end:]))
    for heading, batches in by_heading.items():
        task, kind, layout = json.loads(heading)
        columns, before = {}, 0
        for name, value_type, shape in layout:
            dtype = np.dtype((value_type, tuple(shape)))
            pieces = [data[count * before : count * (before + dtype.itemsize)] for count, data in batches]
            columns[name] = np.frombuffer(b"".join(pieces), dtype)
            before += dtype.itemsize
        counts = [count for count, _ in batches]
        if "groups" in columns:
            columns["groups"] = _kept_apart(columns["groups"], counts)
        yield task_from_dict(task), kind, Rows.from_columns(sum(counts), columns)


def _columns_of(rows: Rows) -> dict[str, Array]:
    """Returns the columns that a summary is made from."""
    return {name: column for name, column in rows.columns().items() if name != "times"}


@lru_cache(maxsize=256)
def _heading(task: Task, kind: str, layout: tuple[tuple[str, str, tuple[int, ...]], ...]) -> bytes:
    return json.dumps([task_to_dict(task), kind, layout], separators=(",", ":")).encode()


def _kept_apart(groups: Array, counts: list[int]) -> Array:
    """Renumbers the ranking groups of several batches, so that equal codes in two batches stay two groups."""
    keys = np.repeat(np.arange(len(counts), dtype=np.int64) << 32, counts) + groups.astype(np.int64)
    return np.unique(keys, return_inverse=True)[1]
