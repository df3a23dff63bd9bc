"""Summaries per slice, and the search for slices that do worse than the rest."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np

from . import limits
from .arrays import rows_by_code
from .errors import InvalidInput, quote
from .estimates import Estimate
from .inputs.batch import recode
from .inputs.reader import Named
from .inputs.rows import Rows
from .metrics import measure, metrics_of
from .metrics.registry import declared_name
from .readings.reading import Reading
from .summary import SLICE_POINTS, Summary, fold, merge, without_sketches
from .tasks import Task

OTHER = "(other)"
# By column, then by value.
Sliced: TypeAlias = Mapping[str, Mapping[str, Summary]]

_FEWEST_ROWS = 10
_TINY_SHARE = 0.005


class WeakSlice(NamedTuple):
    column: str
    value: str
    metric: str
    slice_value: float
    rest_value: float
    rows: int
    p_value: float


def within_limit(column: Named, known: Collection[str] = (), limit: int = limits.SLICE_VALUES) -> Named:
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
    return Named(list(positions), recode(column.codes, table, missing=-1))


def rows_by_value(rows: Rows, column: Named) -> Iterator[tuple[str, Rows]]:
    for code, index in rows_by_code(column.codes):
        yield column.names[code], rows.take(index, with_slices=False)


def summarise_slices(task: Task, rows: Rows) -> Sliced:
    return {
        name: {value: task.summarise(part, curves=False) for value, part in rows_by_value(rows, within_limit(column))}
        for name, column in rows.slices.items()
        if rows.count
    }


def check_slice_metrics(task: Task, names: Sequence[str]) -> None:
    limits.check_count("slice metrics", len(names), 10)
    known = metrics_of(task.kind)
    for name in names:
        if declared_name(name)[0] not in known or name.endswith("@k"):
            raise InvalidInput(f"a {task.kind} task has no metric {quote(name)}; it has {', '.join(known)}")


def find_weak_slices(readings: Mapping[str, Mapping[str, Reading]], names: Sequence[str]) -> list[WeakSlice]:
    """Tests each slice against the rest of its column, with Bonferroni's correction for all the tests made."""
    tests = [
        WeakSlice(column, value, name, *test[:2], by_value[value].rows, test[2])
        for column, by_value in readings.items()
        if len(by_value) > 1
        for value, rest in _rests(by_value, names).items()
        for name in names
        if (test := _test(by_value[value], rest, name))
    ]
    weakest: dict[tuple[str, str], WeakSlice] = {}
    for found in sorted(tests, key=lambda found: found.p_value):
        corrected = found.p_value * len(tests)
        if corrected <= 1 - readings[found.column][found.value].confidence:
            weakest.setdefault((found.column, found.value), found._replace(p_value=corrected))
    return list(weakest.values())


def _rests(readings: Mapping[str, Reading], names: Sequence[str]) -> dict[str, Reading]:
    """For each slice, all the others. For a tiny one that is far from weak, the whole column stands in."""
    first = next(iter(readings.values()))
    sketched = any(metrics_of(first.task.kind)[declared_name(name)[0]].sketched for name in names)
    summaries = {value: it.summary if sketched else without_sketches(it.summary) for value, it in readings.items()}

    def joined(*sides: Summary) -> Summary:
        return fold(merge(sides), 8 * SLICE_POINTS) if sketched else merge(sides)

    whole = Reading(first.task, joined(*summaries.values()), first.confidence)
    close = [
        value
        for value, reading in readings.items()
        if reading.weight > _TINY_SHARE * whole.weight
        or any((test := _test(reading, whole, name)) and test[2] < 1 - first.confidence for name in names)
    ]
    own = [summaries.pop(value) for value in close]
    # The merge of those before it and of those after it.
    before = accumulate(own, joined, initial=joined(*summaries.values()))
    after = list(accumulate(own[:0:-1], joined, initial=joined()))[::-1]
    rests = (Reading(first.task, merge(sides), first.confidence) for sides in zip(before, after, strict=False))
    return dict.fromkeys(readings, whole) | dict(zip(close, rests, strict=False))


def _test(reading: Reading, rest: Reading, name: str) -> tuple[float, float, float] | None:
    """The slice's value, the rest's, and the two-sided p-value; 1 if the slice is the better one."""
    if min(reading.effective_rows, rest.effective_rows) < _FEWEST_ROWS:
        return None
    own, others = measure(reading, name), measure(rest, name)
    better = metrics_of(reading.task.kind)[declared_name(name)[0]].better
    if name == "balanced_accuracy" and ((reading.counts.support > 0) != (rest.counts.support > 0)).any():
        return None  # they would be means over different classes
    gap = abs(own.value - others.value)
    own_error, rest_error = _error_towards(own, others.value, reading.z), _error_towards(others, own.value, rest.z)
    # Skew makes false findings: a small side has a few bad rows, or happens to have none. So each side gets at least
    # the error that it would have if its rows varied like the other's.
    size = math.sqrt(reading.effective_rows / rest.effective_rows)
    error = math.hypot(max(own_error, rest_error / size, own.std_error), max(rest_error, own_error * size))
    if math.isnan(gap + own_error + rest_error):
        return None
    worse = {"higher": own.value < others.value, "lower": own.value > others.value}.get(
        better, abs(own.value) > abs(others.value)
    )
    if not worse or gap <= 1e-9 * abs(others.value):
        return own.value, others.value, 1.0
    return own.value, others.value, math.erfc(gap / error / math.sqrt(2)) if error else 0.0


def _error_towards(estimate: Estimate, target: float, z: float) -> float:
    """A standard error read off the side of the interval that faces `target`."""
    return float(estimate.high - estimate.value if target > estimate.value else estimate.value - estimate.low) / z
