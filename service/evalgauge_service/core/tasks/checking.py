"""Checks a batch against its task."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from evalgauge.columns import accepted_columns

from .. import limits
from ..columns.batch import Batch
from ..columns.checker import ColumnChecker
from ..columns.rows import Rows, read_extras
from ..errors import Advice, Fault, InvalidInput, quote
from ..numeric.arrays import Array
from .base import Task

_YEAR_1900, _YEAR_1971 = -2_208_988_800, 31_536_000
_DAY = 86_400


class Checked(NamedTuple):
    """A batch after its checks: its rows, which of them are bad, and why."""

    task: Task  # with any classes that were collected from the batch
    rows: Rows  # every row that was sent; a bad one holds nonsense
    bad: Array | None
    faults: list[Fault]
    slice_orders: Mapping[str, Sequence[str]] = MappingProxyType({})

    @property
    def skipped(self) -> int:
        return 0 if self.bad is None else int(self.bad.sum())

    def counted(self) -> Rows:
        """Returns the good rows whose weight is above 0."""
        weights = self.rows.weights
        kept = None if weights is None or weights.all() else weights > 0
        if self.bad is not None:
            kept = ~self.bad if kept is None else kept & ~self.bad
        return self.rows if kept is None else self.rows.take(kept.nonzero()[0])


def check(task: Task, batch: Batch, skip: bool = False) -> Checked:
    """Checks a batch that stands alone, with both labels and outputs."""
    checker = ColumnChecker(batch, skip)
    refuse_other_columns(checker, f"a {task.kind} batch", accepted_columns(task.columns))
    return read_rows(task.completed(checker), checker)


def refuse_other_columns(checker: ColumnChecker, what: str, usable: Collection[str]) -> None:
    if unused := sorted(checker.batch.columns.keys() - usable):
        cause = f"not used here; {what} takes {', '.join(sorted(usable))}"
        raise InvalidInput(Fault("unused_column", cause, column=unused[0]))


@np.errstate(all="ignore")
def read_rows(
    task: Task, checker: ColumnChecker, labels: bool = True, outputs: bool = True, latest: float = np.inf
) -> Checked:
    """Checks the columns, and returns them as rows. `latest` is the latest time that a row may have."""
    columns = {"labels": task.read_labels(checker) if labels else np.zeros(checker.rows, bool)}
    columns |= task.read_outputs(checker) if outputs else {}
    if checker.has("weights"):
        columns["weights"] = _weights(checker)
    if checker.has("times"):
        columns["times"] = _times(checker, latest)
    rows = Rows.from_columns(checker.rows, columns | read_extras(checker), checker.slices())
    if rows.groups is not None:
        _check_groups(checker, rows, rows.groups)
    return Checked(task, rows, checker.bad, checker.faults, _slice_orders(checker.batch))


def _slice_orders(batch: Batch) -> dict[str, list[str]]:
    orders = {name: column.order for name, column in batch.slices.items() if column.order}
    for name, order in orders.items():
        limits.check_count(f"values in the order of slice {quote(name)}", len(order), limits.SLICE_VALUES)
    return {
        name: [limits.check_name("an ordered slice value", value) for value in dict.fromkeys(order) if value]
        for name, order in orders.items()
    }


def _weights(checker: ColumnChecker) -> Array:
    rule = f"is not a weight: those are not negative, and at most {limits.WEIGHT:g}"
    weights = checker.numbers("weights", within=(0, limits.WEIGHT), rule=rule).astype(np.float64, copy=False)
    is_too_light = weights < limits.LIGHTEST_WEIGHT
    return np.where(is_too_light, 0, weights) if is_too_light.any() else weights


def _times(checker: ColumnChecker, latest: float) -> Array:
    advice = Advice("send_seconds", "times are seconds since 1970 UTC, not milliseconds or a date's digits")
    times = checker.numbers("times", within=(_YEAR_1900, latest), rule="is in the future or before 1900", advice=advice)
    times = times.astype(np.float64, copy=False)
    if checker.bad is None and times.min() >= _YEAR_1971:
        return times
    # Dates as digits, years and a spreadsheet's days all fall in 1970 as seconds. A true date there is a midnight.
    is_doubtful = (times > 0) & (times < _YEAR_1971) & (times % _DAY != 0)
    doubt = "looks like a date's digits, a year or a count of days; times are seconds since 1970 UTC"
    checker.flag("times", is_doubtful, lambda cell: f"{times[cell]:.15g} {doubt}")
    return np.where((times >= _YEAR_1900) & (times <= latest) & ~is_doubtful, times, np.nan)


def _check_groups(checker: ColumnChecker, rows: Rows, groups: Array) -> None:
    """Checks that each group has one weight, time and slice. A group is scored whole, so one bad row spoils it."""
    shared = {"weights": rows.weights, "times": rows.times, **rows.extras}
    shared |= {f"slice {quote(name)}": named.codes for name, named in rows.slices.items()}
    if checker.bad is None and all(values is None for values in shared.values()):
        return
    if int(groups.max()) >= 4 * rows.count:
        groups = np.unique(groups, return_inverse=True)[1]
    present = np.ones(rows.count, bool) if rows.weights is None else rows.weights != 0
    counted = present.nonzero()[0][::-1]
    firsts = np.zeros(int(groups.max()) + 1, np.intp)
    firsts[groups.take(counted)] = counted
    first_of_group = firsts.take(groups)
    for name, values in shared.items():
        if values is not None:
            differs = present & (values != values.take(first_of_group))
            checker.flag(name, differs, lambda cell: "the rows of one group must have the same value")
    if checker.bad is not None:
        checker.bad = np.isin(groups, groups[checker.bad])
