"""Declaring a warning."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from types import MappingProxyType
from typing import Literal, NamedTuple, TypeAlias

from ..errors import InvalidInput, quote
from ..metrics.context import MetricContext

Severity: TypeAlias = Literal["info", "warning", "critical"]
_MOST_SEVERE_FIRST = {"critical": 0, "warning": 1, "info": 2}


class Finding(NamedTuple):
    severity: Severity
    message: str
    figures: Mapping[str, float]
    classes: Sequence[str] = ()
    class_figures: Mapping[str, Sequence[float]] = MappingProxyType({})


# Each with the place of its summary, as `MetricContext.where` gives it.
Findings: TypeAlias = Iterator[tuple[int, Finding]]
Find: TypeAlias = Callable[[MetricContext], Iterable[tuple[int, Finding]]]


class Check(NamedTuple):
    tasks: tuple[str, ...] | None  # None: all
    when: str
    find: Find
    needs_rows: bool


CHECKS: dict[str, Check] = {}


def warning(code: str, tasks: tuple[str, ...] | None, when: str, needs_rows: bool = True) -> Callable[[Find], Find]:
    def declare(find: Find) -> Find:
        CHECKS[code] = Check(tasks, when, find, needs_rows)
        return find

    return declare


def find_warnings(context: MetricContext, muted: Collection[str]) -> list[dict[str, Finding]]:
    """For each summary, by code and most severe first."""
    kind = context.task.kind
    found = [
        (_MOST_SEVERE_FIRST[finding.severity], place, code, finding)
        for code, (tasks, _, find, needs_rows) in CHECKS.items()
        if (tasks is None or kind in tasks) and (context.has_rows or not needs_rows) and code not in muted
        for place, finding in find(context)
    ]
    by_place: list[dict[str, Finding]] = [{} for _ in range(math.prod(context.shape))]
    for _, place, code, finding in sorted(found, key=itemgetter(0)):
        by_place[place][code] = finding
    return by_place


def check_codes(codes: Collection[str]) -> None:
    for code in codes:
        if code not in CHECKS:
            raise InvalidInput(f"there is no warning {quote(code)}; the codes are {', '.join(CHECKS)}")
