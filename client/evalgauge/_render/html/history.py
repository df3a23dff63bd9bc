"""Reports over time."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from evalgauge._render.html.blocks import Chart, Note, Page, Section, layout
from evalgauge._render.html.plot import PENS, Pen, Plot
from evalgauge._render.html.report import DRIFT, ESTIMATES, notice
from evalgauge._render.text.figures import counted, interval_heading, period
from evalgauge._render.text.history import gravest_warnings
from evalgauge._render.text.wording import HEADLINE_METRICS
from evalgauge._results.metrics import Metric
from evalgauge._results.report import History, Report
from evalgauge.errors import InvalidInput


@layout.register
def _page(history: History) -> Page:
    scope = f"{counted(sum(report.rows for report in history), 'row')} in {counted(len(history), 'step')}"
    if history:
        edges = _edges(history)
        scope += f", {period(edges[0], edges[-1])}"
    return Page("History", scope, [warnings(history, "Warnings"), *sections(history)])


def sections(history: Sequence[Report]) -> list[Section]:
    if not history:
        return [Section("Over time", [Note("Nothing was recorded in this range.")])]
    names = HEADLINE_METRICS[history[0].task]
    measured = _charts(history, lambda report: report.metrics, names, PENS[0])
    estimated = _charts(history, lambda report: report.estimated, names, PENS[1], "estimated ")
    drift = _charts(history, lambda report: report.drift, ["prediction_psi", "label_psi"], PENS[2])
    note = f"One point a step, with its {interval_heading(history[0].confidence)}. A gap is a step with no value."
    return [
        Section("Over time", [*measured, _rows(history)], note),
        Section("Estimated quality over time", estimated, ESTIMATES, is_apart=True),
        Section("Drift over time", drift, DRIFT, is_apart=True),
    ]


def warnings(history: Sequence[Report], title: str) -> Section:
    return Section(title, [notice(warning, when) for warning, when in gravest_warnings(history)])


def _charts(
    history: Sequence[Report],
    part: Callable[[Report], Mapping[str, Metric]],
    names: Sequence[str],
    pen: Pen,
    prefix: str = "",
) -> list[Chart]:
    edges = [edge.timestamp() for edge in _edges(history)]
    middles = [(start + end) / 2 for start, end in itertools.pairwise(edges)]
    charts = []
    for name in names:
        plot = _plot(history, prefix + name)
        plot.estimates(middles, [part(report).get(name) for report in history], pen)
        if name.endswith("_psi"):
            plot.guide("a shift", y=0.1)
        if plot.has_data:
            charts.append(plot.chart())
    return charts


def _rows(history: Sequence[Report]) -> Chart:
    plot = _plot(history, "labelled rows")
    rows = [report.rows for report in history]
    plot.columns([edge.timestamp() for edge in _edges(history)], rows, PENS[0])
    plot.set(ylim=(0, 1.06 * max(1, *rows)))
    return plot.chart(whole=True)


def _plot(history: Sequence[Report], title: str) -> Plot:
    plot, edges = Plot(title, "time (UTC)", shape="half"), _edges(history)
    plot.over_time(edges[0], edges[-1])
    return plot


def _edges(history: Sequence[Report]) -> list[datetime]:
    edges = [moment for moment in (*(report.start for report in history), history[-1].end) if moment]
    if len(edges) <= len(history) or edges != sorted(edges):
        raise InvalidInput("history: expected reports on recorded rows, oldest first, as client.history gives them")
    return edges
