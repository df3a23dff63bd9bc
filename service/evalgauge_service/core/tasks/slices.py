"""Summarises rows by the values of a slice column, and limits the number of those values."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .. import limits
from ..columns.batch import recode
from ..columns.checker import Categorical
from ..columns.rows import Rows
from ..numeric.arrays import Array, in_parallel, order_by_code
from ..numeric.row_groups import ManyRowGroups
from ..summary.breakdown import Breakdown
from ..summary.stacks import stack_of_one
from ..summary.summary import Summary
from .base import Purpose, Task

OTHER = "(other)"
# A report without its classes is as large as this many of them.
_ENTRIES_PER_REPORT = 20

# Both sizes are rows times their width. A large slice gains nothing from being summarised with others, and a work
# batch of small ones stays in the processor's cache.
_LARGE_SLICE, _WORK_BATCH = 10_000, 65_536
# Each class costs a few calls per work batch, so wide rows count as if they were no wider than this.
_WIDEST = 16


class Sliced(NamedTuple):
    """One slice column's summaries."""

    names: Sequence[str]  # by code; some may have no rows
    breakdown: Breakdown

    @property
    def values(self) -> list[str]:
        """The names of the codes that have rows."""
        return [self.names[code] for code in self.breakdown.codes.tolist()]

    def report_order(self, order: Sequence[str]) -> list[int]:
        """Returns positions in `values`: of those that `order` has, and then of the others, largest first."""
        places = {value: place for place, value in enumerate(order)}
        pairs = zip(self.values, self.breakdown.rows.tolist(), strict=True)
        sort_keys = [(places.get(value, len(order)), -rows, value) for value, rows in pairs]
        return sorted(range(len(sort_keys)), key=sort_keys.__getitem__)


def check_slice_count(task: Task, slices: int) -> None:
    """Refuses a report on more slices than fit in one answer."""
    most = limits.SLICE_ENTRIES // (len(task.class_names) + _ENTRIES_PER_REPORT)
    limits.check_count(f"slices in one report on {len(task.class_names):,} classes", slices, most)


def within_limit(column: Categorical, known: Collection[str] = (), limit: int = limits.SLICE_VALUES) -> Categorical:
    """Keeps the `known` values and, as far as there is room, the commonest new ones. The rest become OTHER."""
    if len(column.names) + len(known) <= limit:
        return column
    counts = np.bincount(column.codes, minlength=len(column.names))
    commonest_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    room = limit - len(known) + (OTHER in known)
    positions = {OTHER: 0}
    table = [0] * len(column.names)
    for code in commonest_first:
        name = column.names[code]
        if name != OTHER and (name in known or (room := room - 1) >= 0):
            table[code] = positions.setdefault(name, len(positions))
    return Categorical(list(positions), recode(column.codes, table, missing=-1))


def summarise_slices(task: Task, rows: Rows, codes: Array, purpose: Purpose = "anything") -> Breakdown:
    """Summarises the rows of each code apart. Small slices are summarised together, in one pass."""
    if not rows.count:
        return Breakdown()
    purpose = "metrics" if purpose == "one report" else purpose
    order, sizes = order_by_code(codes), np.bincount(codes)
    codes = sizes.nonzero()[0]
    bounds = np.concatenate([[0], sizes.take(codes).cumsum()])
    width = (rows.labels if rows.scores is None else rows.scores).size // rows.count

    def summarise(edges: Array) -> Summary:
        taken = rows.take(order[edges[0] : edges[-1]], with_slices=False)
        if len(edges) == 2:
            return stack_of_one(task.summarise(taken, purpose))
        return task.summarise(replace(taken, row_groups=ManyRowGroups(edges - edges[0])), purpose)

    work_batches = list(_work_batches(bounds, min(width, _WIDEST)))
    stacks = in_parallel(summarise, work_batches, rows.count * width)
    ends = np.cumsum([len(edges) - 1 for edges in work_batches])
    return Breakdown.merge(list(map(Breakdown, np.split(codes, ends[:-1]), stacks)))


def _work_batches(bounds: Array, width: int) -> Iterator[Array]:
    """Cuts the bounds of all the slices into those of each work batch."""
    is_large = np.diff(bounds) * width >= _LARGE_SLICE
    crosses = np.diff(bounds[:-1] * width // _WORK_BATCH) > 0
    cuts = (is_large[:-1] | is_large[1:] | crosses).nonzero()[0] + 1
    return (bounds[first : last + 1] for first, last in pairwise([0, *cuts.tolist(), len(bounds) - 1]))
