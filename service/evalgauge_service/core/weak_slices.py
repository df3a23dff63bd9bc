"""The search for slices that do worse than the rest of their column."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, repeat
from typing import Any, NamedTuple

from . import limits
from .errors import InvalidInput, quote
from .metrics import measure, metrics_of
from .metrics.registry import Better, declared_name, metric_named
from .readings.reading import Reading, Readings, two_sided_z
from .summary import SLICE_POINTS, Summary, counter, fold, merge, without_sketches
from .tasks import Task

_FEWEST_ROWS = 10
_SMALL_SHARE = 0.1


class WeakSlice(NamedTuple):
    column: str
    value: str
    metric: str
    slice_value: float
    rest_value: float
    rows: int
    p_value: float


class _Standing(NamedTuple):
    """Some rows, by one metric."""

    value: float
    std_error: float
    low: float
    high: float
    effective_rows: float
    classes: Any  # means over different classes cannot be compared


class _Test(NamedTuple):
    slice_value: float
    rest_value: float
    p_value: float  # two-sided; 1 if the slice is the better one


def check_slice_metrics(task: Task, names: Sequence[str]) -> None:
    limits.check_count("slice metrics", len(names), 10)
    known = metrics_of(task.kind)
    for name in names:
        if declared_name(name)[0] not in known or name.endswith("@k"):
            raise InvalidInput(f"a {task.kind} task has no metric {quote(name)}; it has {', '.join(known)}")


def find_weak_slices(
    overall: Reading, columns: Mapping[str, tuple[Sequence[str], Readings]], names: Sequence[str]
) -> list[WeakSlice]:
    """Takes each column's values, and their readings. The p-values have Bonferroni's correction for all the tests."""
    tests = [
        (test, column, place, name)
        for column, (values, readings) in columns.items()
        if len(values) > 1
        for place, by_name in enumerate(_tests(overall, readings, names))
        for name, test in zip(names, by_name, strict=True)
        if test
    ]
    weakest: dict[tuple[str, int], WeakSlice] = {}
    for (own, rest, p_value), column, place, name in sorted(tests, key=lambda found: found[0].p_value):
        values, readings = columns[column]
        if p_value * len(tests) > 1 - readings.confidence:
            break
        rows = int(counter(readings.summaries[place], "rows"))
        weakest.setdefault(
            (column, place), WeakSlice(column, values[place], name, own, rest, rows, p_value * len(tests))
        )
    return list(weakest.values())


def _tests(overall: Reading, readings: Readings, names: Sequence[str]) -> list[list[_Test | None]]:
    """By slice and metric. For a slice that is small and far from weak, the whole column stands in for the rest."""
    task, confidence, z = readings.task, readings.confidence, two_sided_z(readings.confidence)
    declared = [metric_named(task.kind, name) for name in names]
    sketched = any(metric.sketched for metric in declared)
    summaries = list(readings.summaries if sketched else map(without_sketches, readings.summaries))

    def joined(*sides: Summary) -> Summary:
        return fold(merge(sides), 8 * SLICE_POINTS) if sketched else merge(sides)

    def standings(reading: Reading) -> Iterable[tuple[_Standing, ...]]:
        return zip(*[_standings(reading, name) for name in names], strict=True)

    def against(own: Sequence[_Standing], rest: Sequence[_Standing]) -> list[_Test | None]:
        return [_test(one, other, metric.better, z) for one, other, metric in zip(own, rest, declared, strict=True)]

    has_all_rows = sum([counter(summary, "rows") for summary in summaries]) == overall.rows
    column = overall if has_all_rows else Reading(task, joined(*summaries), confidence)
    slices, [whole] = readings.gather(standings), standings(column)
    tests = [against(own, whole) for own in slices]
    large = _SMALL_SHARE * column.weight
    close = [
        place
        for place, summary in enumerate(summaries)
        if counter(summary, "weight") > large
        or any(map(_may_be_weak, tests[place], slices[place], whole, repeat(confidence)))
    ]
    if close:
        own = [summaries[place] for place in close]
        others = [summaries[place] for place in sorted({*range(len(summaries))} - {*close})]
        # The merge of those before it and of those after it.
        before = accumulate(own[:-1], joined, initial=joined(*others))
        after = list(accumulate(own[:0:-1], joined, initial=joined()))[::-1]
        rests = Readings(task, [merge(sides) for sides in zip(before, after, strict=True)], confidence)
        for place, rest in zip(close, rests.gather(standings), strict=True):
            tests[place] = against(slices[place], rest)
    return tests


def _standings(reading: Reading, name: str) -> Iterable[_Standing]:
    has_classes = name == "balanced_accuracy" and reading.has_rows
    classes = reading.counts.support > 0 if has_classes else None
    return (
        _Standing(*row[1:]) for row in reading.where(True, *measure(reading, name)[:4], reading.effective_rows, classes)
    )


def _may_be_weak(test: _Test | None, own: _Standing, whole: _Standing, confidence: float) -> bool:
    """A slice with few rows can still hold much of what a metric rests on, and then hides its own weakness."""
    if test is None or test.p_value == 1:
        return False
    return test.p_value < 1 - confidence or whole.std_error**2 > _SMALL_SHARE * own.std_error**2


def _test(own: _Standing, rest: _Standing, better: Better, z: float) -> _Test | None:
    if not (own.effective_rows >= _FEWEST_ROWS <= rest.effective_rows and own.classes == rest.classes):
        return None
    gap = abs(own.value - rest.value)
    own_error, rest_error = _reach_towards(own, rest.value) / z, _reach_towards(rest, own.value) / z
    if math.isnan(gap + own_error + rest_error):
        return None
    if better == "nearer 0":
        is_worse = abs(own.value) > abs(rest.value)
    else:
        is_worse = (own.value < rest.value) == (better == "higher")
    if not is_worse or gap <= 1e-9 * abs(rest.value):
        return _Test(own.value, rest.value, 1.0)
    # Skew makes false findings: a small side has a few bad rows, or happens to have none. So each side gets at least
    # the error that it would have if its rows varied like the other's.
    size = math.sqrt(own.effective_rows / rest.effective_rows)
    error = math.hypot(max(own_error, rest_error / size, own.std_error), max(rest_error, own_error * size))
    return _Test(own.value, rest.value, math.erfc(gap / error / math.sqrt(2)) if error else 0.0)


def _reach_towards(standing: _Standing, target: float) -> float:
    """The length of the side of the interval that faces `target`."""
    return standing.high - standing.value if target > standing.value else standing.value - standing.low
