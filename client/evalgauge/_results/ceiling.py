"""The result of `ceiling`, and its layout."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from evalgauge._results.comparisons import Comparison, findings, shared_scope
from evalgauge._results.metrics import Metric
from evalgauge._results.result import Result
from evalgauge._results.shared_layout import direction, estimate, uncertainty
from evalgauge._results.unset import optional_number
from evalgauge.display.blocks import PENS, Bars, Chart, Column, Document, Name, Section, Table
from evalgauge.display.numbers import interval_heading, number, p_value
from evalgauge.v1 import analysis_pb2

if TYPE_CHECKING:
    from evalgauge.display.plot import Plot


@dataclass(frozen=True)
class Stage:
    """A stage of a pipeline: the metric's `value` once it is perfect, and the `gain` over the stage before."""

    name: str
    value: float | None
    gain: Metric
    p_value: float | None


@dataclass(frozen=True, repr=False)
class Ceiling(Result):
    """What perfecting each stage would gain. A gain above 0 is an improvement, for losses too."""

    verdict: str
    metric: str
    weak_link: str | None
    stages: dict[str, Stage]
    comparison: Comparison

    @classmethod
    def from_message(cls, message: analysis_pb2.FindCeilingResponse) -> Self:
        comparison = Comparison.from_message(message.comparison)
        stages = {
            each.name: Stage(
                each.name,
                comparison.reports[each.name][comparison.metric].value,
                Metric.from_message(each.gain),
                optional_number(each, "p_value"),
            )
            for each in message.stages
        }
        return cls(comparison.verdict, comparison.metric, message.weak_link or None, stages, comparison)

    def _layout(self) -> Document:
        as_it_is = list(self.comparison.reports)[:1]
        title, y_title = f"{self.metric} as stages are made perfect", direction(self.comparison.higher_is_better)
        chart = Chart(title, "last stage made perfect", y_title, self._draw, width="full")
        sections = [
            *findings(self.comparison, is_clear=self.weak_link is not None, about=as_it_is),
            Section("Stages", [self._table(), chart]),
        ]
        return Document("Ceiling analysis", shared_scope(self.comparison), sections)

    def _table(self) -> Table[str]:
        """The first row is the pipeline as it is, which is no stage and has no gain."""
        reports, stages = self.comparison.reports, self.stages
        interval = interval_heading(self.comparison.confidence)
        columns: list[Column[str]] = [
            Column("made perfect", Name, is_words=True, tag=lambda name: "weak link" if name == self.weak_link else ""),
            Column(self.metric, lambda name: number(reports[name][self.metric].value)),
            Column("gain", lambda name: number(stages[name].gain.value) if name in stages else ""),
            Column(interval, lambda name: uncertainty(stages[name].gain) if name in stages else "", is_faint=True),
            Column("p-value", lambda name: p_value(stages[name].p_value) if name in stages else ""),
        ]
        bars: Bars[str] = Bars("gain", lambda name: estimate(stages[name].gain if name in stages else None), guide=0)
        note = "Each stage is replaced by the truth, along with those above it."
        return Table(list(reports), columns, bars, note=f"{note} A gain to the right of the line is better.")

    def _draw(self, plot: "Plot") -> None:
        reports = self.comparison.reports
        values = [estimate(report[self.metric]) for report in reports.values()]
        plot.estimates(
            plot.over_steps(list(reports)), values, PENS[0], band=interval_heading(self.comparison.confidence)
        )
