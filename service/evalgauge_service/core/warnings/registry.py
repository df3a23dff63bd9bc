"""Declaring a warning."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from ..errors import InvalidInput, quote
from ..readings.reading import Reading

Severity: TypeAlias = Literal["info", "warning", "critical"]
_MOST_SEVERE_FIRST = ("critical", "warning", "info")


@dataclass(frozen=True)
class Finding:
    severity: Severity
    message: str
    figures: Mapping[str, float]
    classes: Sequence[str] = ()
    class_figures: Mapping[str, Sequence[float]] = field(default_factory=dict)


Find: TypeAlias = Callable[[Reading], Finding | None]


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


def find_warnings(reading: Reading, muted: Collection[str]) -> dict[str, Finding]:
    """By code, most severe first."""
    found = []
    for code, (tasks, _, find, needs_rows) in CHECKS.items():
        applies = (tasks is None or reading.task.kind in tasks) and (reading.rows or not needs_rows)
        if applies and code not in muted and (finding := find(reading)):
            found.append((code, finding))
    return dict(sorted(found, key=lambda item: _MOST_SEVERE_FIRST.index(item[1].severity)))


def check_codes(codes: Collection[str]) -> None:
    for code in codes:
        if code not in CHECKS:
            raise InvalidInput(f"there is no warning {quote(code)}; the codes are {', '.join(CHECKS)}")
