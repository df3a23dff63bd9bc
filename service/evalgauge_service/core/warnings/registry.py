"""Declaring a warning, and finding those that a summary raises."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple, TypeAlias

from ..drift.measures import Drift
from ..errors import InvalidInput, quote
from ..metrics.context import MetricContext, TaskFamily, TaskTraits
from ..numeric.intervals import Undefined
from ..recorded import Recorded
from ..summary.summary import Summary
from ..tasks import Task

Severity: TypeAlias = Literal["info", "warning", "critical"]
_MOST_SEVERE_FIRST = {"critical": 0, "warning": 1, "info": 2}


class Finding(NamedTuple):
    """One warning as it was raised."""

    severity: Severity
    message: str
    figures: Mapping[str, float]
    classes: Sequence[str] = ()
    class_figures: Mapping[str, Sequence[float]] = MappingProxyType({})


class ReportContext(MetricContext):
    """The context of all a report's rows together, which knows more than that of a slice."""

    task: Task

    def __init__(
        self,
        task: Task,
        summary: Summary,
        confidence: float,
        slice_sizes: Mapping[str, Mapping[str, float]],
        recorded: Recorded | None,
    ) -> None:
        super().__init__(task, summary, confidence)
        self.slice_sizes = slice_sizes  # the observations in each slice, by column and value
        self.recorded = recorded
        self.drift = Drift(task, recorded.versions) if recorded and recorded.versions else None


# Each finding comes with the position of its summary in the stack, as `MetricContext.where` gives it.
Findings: TypeAlias = Iterator[tuple[int, Finding]]
Find: TypeAlias = Callable[[MetricContext], Iterable[tuple[int, Finding]]]
_FindInReport: TypeAlias = Callable[[ReportContext], Finding | None]


class Check(NamedTuple):
    """One warning as it is declared: when it is raised, and the function that finds it for each task family."""

    when: str
    needs_rows: bool
    finders: dict[TaskFamily | None, Find]  # None stands for every other task.

    def finder_for(self, task: TaskTraits) -> Find | None:
        for family in task.families:
            if family in self.finders:
                return self.finders[family]
        return self.finders.get(None)


CHECKS: dict[str, Check] = {}
_OF_REPORTS: set[str] = set()  # the codes that `report_warning` has declared


def warning(code: str, family: TaskFamily | None, when: str = "", needs_rows: bool = True) -> Callable[[Find], Find]:
    """Declares a warning, as a decorator. It may be declared again for another family, and then needs no `when`."""

    def declare(find: Find) -> Find:
        CHECKS.setdefault(code, Check(when, needs_rows, {})).finders[family] = find
        return find

    return declare


def report_warning(
    code: str, family: TaskFamily | None, when: str, needs_rows: bool = True
) -> Callable[[_FindInReport], None]:
    """Declares a warning that only a whole report can raise, and no slice."""

    def declare(find: _FindInReport) -> None:
        _OF_REPORTS.add(code)

        @warning(code, family, when, needs_rows)
        def find_in_report(context: MetricContext) -> Findings:
            if isinstance(context, ReportContext) and (finding := find(context)):
                yield 0, finding

    return declare


def find_warnings(
    context: MetricContext, muted: Collection[str], only_of_reports: bool = False
) -> list[dict[str, Finding]]:
    """Returns each summary's warnings, by code and most severe first."""
    found = []
    for code, check in CHECKS.items():
        find = check.finder_for(context.task) if code in _OF_REPORTS or not only_of_reports else None
        if find and code not in muted and (context.has_rows or not check.needs_rows):
            try:
                found += [(position, code, finding) for position, finding in find(context)]
            except Undefined:
                continue  # Some rows were recorded before an entry that this warning reads was added.
    by_summary: list[dict[str, Finding]] = [{} for _ in range(math.prod(context.shape))]
    for position, code, finding in sorted(found, key=lambda each: _MOST_SEVERE_FIRST[each[2].severity]):
        by_summary[position][code] = finding
    return by_summary


def check_codes(codes: Collection[str]) -> None:
    for code in codes:
        if code not in CHECKS:
            raise InvalidInput(f"there is no warning {quote(code)}; the codes are {', '.join(CHECKS)}")
