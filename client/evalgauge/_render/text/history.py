"""The warnings of a history, for its text and its page."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalgauge._render.text.figures import counted
from evalgauge._render.text.layout import wrapped
from evalgauge._render.text.wording import gravity
from evalgauge._results.findings import ReportWarning

if TYPE_CHECKING:
    from evalgauge._results.report import Report


def gravest_warnings(history: Sequence["Report"]) -> list[tuple[ReportWarning, str]]:
    """The gravest warning of each code, most severe first. Each comes with a phrase that says when it was raised."""
    by_code: dict[str, list[tuple[ReportWarning, str]]] = defaultdict(list)
    for report in history:
        for warning in report.warnings:
            by_code[warning.code].append((warning, f"{report.start:%Y-%m-%d %H:%M}"))
    found = []
    for raised in by_code.values():
        # Of equally grave ones, the latest.
        warning, time = min(reversed(raised), key=lambda each: _rank(each[0]))
        last_time = raised[-1][1]
        gravest = "" if time == last_time else f", gravest at {time}"
        found.append((warning, f" in {counted(len(raised), 'step')}{gravest}, last at {last_time}"))
    return sorted(found, key=lambda each: gravity(each[0]))


def warning_lines(history: Sequence["Report"]) -> list[str]:
    told = (f"[{each.severity}] {each.code}{when}: {each.message}" for each, when in gravest_warnings(history))
    return [line for text in told for line in wrapped(text)]


def _rank(warning: ReportWarning) -> tuple[int, float]:
    """Sorts the gravest first: by severity, and drift then by its size."""
    psi = max((figure for name, figure in warning.figures.items() if name.endswith("_psi")), default=0)
    return gravity(warning), -psi
