"""The results of `compare`, `ceiling` and `blend`, and their layouts. The last two are built on a comparison."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from evalgauge._results.curves_layout import compared_curves
from evalgauge._results.findings import ReportWarning
from evalgauge._results.metrics import Metric
from evalgauge._results.reading import Named, optional_number
from evalgauge._results.report import Report
from evalgauge._results.result import Result
from evalgauge._results.shared_layout import (
    direction,
    estimate,
    headline_metrics,
    measured_columns,
    notice,
    scope,
    severity_rank,
    uncertainty,
    value_columns,
    value_of,
)
from evalgauge.display.blocks import PENS, Bars, Chart, Column, Document, Estimate, Name, Only, Section, Table, Verdict
from evalgauge.display.numbers import counted, interval_heading, number, p_value
from evalgauge.v1 import analysis_pb2

if TYPE_CHECKING:
    from evalgauge.display.plot import Plot


@dataclass(frozen=True)
class Difference(Metric):
    """A metric of candidate `a` minus that of `b`. The interval and `p_value` allow for the number of pairs tested.

    `better` names the one that is significantly better, if either is.
    """

    metric: str
    a: str
    b: str
    p_value: float | None
    test: str | None
    better: str | None

    def reversed(self) -> "Difference":
        value, low, high = (None if number is None else 0 - number for number in (self.value, self.high, self.low))
        return dataclasses.replace(self, a=self.b, b=self.a, value=value, low=low, high=high)


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Which candidate is better. By `metric`, `leader` has the best value and `winner` clearly beats all others."""

    verdict: str
    metric: str
    leader: str | None
    winner: str | None
    higher_is_better: bool
    confidence: float
    differences: list[Difference]
    reports: Mapping[Any, Report]

    @classmethod
    def from_message(cls, message: analysis_pb2.Comparison) -> Self:
        differences = [
            Difference(
                **vars(Metric.from_message(each.difference)),
                metric=each.metric,
                a=each.a,
                b=each.b,
                p_value=optional_number(each, "p_value"),
                test=each.test or None,
                better=each.better or None,
            )
            for each in message.differences
        ]
        reports = Named("candidate", {each.name: each.report for each in message.candidates}, Report)
        leader, winner = message.leader or None, message.winner or None
        confidence = message.candidates[0].report.confidence
        return cls(
            message.verdict, message.metric, leader, winner, message.higher_is_better, confidence, differences, reports
        )

    def difference(self, metric: str, a: Any, b: Any) -> Difference:
        """Returns the `metric` of `a` minus that of `b`."""
        names = Named("candidate", {name: name for name in self.reports}, str)
        metric = Named("metric", {each.metric: each.metric for each in self.differences}, str)[metric]
        a, b = names[a], names[b]
        for each in self.differences:
            if each.metric == metric and (a, b) in ((each.a, each.b), (each.b, each.a)):
                return each if each.a == a else each.reversed()
        raise KeyError(f"{a!r} was not tested against {b!r}")

    def _layout(self) -> Document:
        candidates, pairs, is_pair = _candidate_table(self), _pair_table(self), len(self.reports) == 2
        sections = [
            *_findings(self, is_clear=self.winner is not None),
            # For two candidates, the table of every metric says it all, and text shows no other.
            Section("Candidates", [Only("page", [candidates]) if is_pair else candidates]),
            Section(f"Differences in {self.metric}", [Only("page", [pairs]) if is_pair else pairs]),
            Section("Every metric", [_every_metric(self)] if is_pair else []),
            compared_curves(_best_first(self)),
        ]
        return Document("Comparison", _shared_scope(self), sections)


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
            *_findings(self.comparison, is_clear=self.weak_link is not None, about=as_it_is),
            Section("Stages", [self._table(), chart]),
        ]
        return Document("Ceiling analysis", _shared_scope(self.comparison), sections)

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


@dataclass(frozen=True, repr=False)
class Blend(Result):
    """The best `weights`. In `comparison`, the candidate "blend" is scored on rows that did not choose its weights."""

    verdict: str
    metric: str
    weights: dict[str, float]
    comparison: Comparison

    @classmethod
    def from_message(cls, message: analysis_pb2.BlendResponse) -> Self:
        comparison = Comparison.from_message(message.comparison)
        weights = {name: message.weights[name] for name in comparison.reports if name in message.weights}
        return cls(comparison.verdict, comparison.metric, weights, comparison)

    def _layout(self) -> Document:
        comparison, weights = self.comparison, self.weights
        # A page has a table of the weights, and text has them as a column of the candidates' table.
        columns: list[Column[str]] = [
            Column("candidate", Name, is_words=True),
            Column("weight", lambda name: f"{weights[name]:.1%}"),
        ]
        bars: Bars[str] = Bars("0 to 100%", lambda name: Estimate(weights[name], low=0), is_unit=True)
        weight: Column[str] = Column(
            "weight", lambda name: f"{weights[name]:.4f}" if name in weights else "", only="text"
        )
        note = "The blend is scored on rows that did not choose its weights."
        sections = [
            *_findings(comparison, is_clear=comparison.winner is not None, about=["blend"]),
            Section("Weights", [Only("page", [Table(list(weights), columns, bars)])]),
            Section("Candidates", [_candidate_table(comparison, weight)], note),
            Section(f"Differences in {self.metric}", [Only("page", [_pair_table(comparison)])]),
        ]
        return Document("Blend", _shared_scope(comparison), sections)


def _shared_scope(comparison: Comparison) -> str:
    """Says which rows the candidates were measured on, or if those differ, how many there are in all."""
    reports = comparison.reports.values()
    scopes = {scope(report) for report in reports}
    return scopes.pop() if len(scopes) == 1 else counted(sum(report.rows for report in reports), "row")


def _findings(comparison: Comparison, *, is_clear: bool, about: Sequence[str] = ()) -> list[Section]:
    """Lays out the warnings of the candidates in `about` (by default all), each code once, and then the verdict."""
    by_code: dict[str, dict[str, ReportWarning]] = defaultdict(dict)
    for name in about or _best_first(comparison):
        for warning in comparison.reports[name].warnings:
            by_code[warning.code][name] = warning
    notices = []
    for warnings in by_code.values():
        (name, worst), *others = sorted(warnings.items(), key=lambda item: severity_rank(item[1]))
        whose = f" for “{name}”"
        if len(warnings) == len(comparison.reports) and all(each.message == worst.message for _, each in others):
            whose = ""
        elif others:
            whose += f", and likewise for {', '.join(f'“{other}”' for other, _ in others)}"
        notices.append(notice(worst, whose))
    notices.sort(key=severity_rank)
    return [
        Section("Warnings", [Only("page", notices)]),
        Section("", [Verdict(comparison.verdict, "good" if is_clear else "info")]),
    ]


def _candidate_table(comparison: Comparison, *extra: Column[str]) -> Table[str]:
    """Lays out the candidates, best first. The `extra` columns follow their names."""
    reports, metric = _best_first(comparison), comparison.metric
    others = [name for name in headline_metrics(next(iter(reports.values()))) if name != metric]
    tags = {comparison.leader: "leads", comparison.winner: "best"}
    columns: list[Column[str]] = [
        Column("candidate", Name, is_words=True, tag=lambda name: tags.get(name, "")),
        *extra,
        Column("rows", lambda name: f"{reports[name].rows:,}", only="page"),
    ]
    columns += value_columns(others, lambda name: reports[name].metrics, only="page")
    columns += measured_columns(metric, lambda name: reports[name][metric], comparison.confidence)
    note = f"For {metric}, {direction(comparison.higher_is_better)}."
    note += " Intervals can overlap and still differ: see the differences."
    return Table(list(reports), columns, Bars(metric, lambda name: estimate(reports[name][metric])), note=note)


def _pair_table(comparison: Comparison) -> Table[Difference]:
    """Lays out each pair's difference in the deciding metric. The leader's pairs come first."""
    pairs = [
        each.reversed() if each.b == comparison.leader else each
        for each in comparison.differences
        if each.metric == comparison.metric
    ]
    pairs.sort(key=lambda each: each.a != comparison.leader)
    columns: list[Column[Difference]] = [
        Column("pair", lambda each: (Name(each.a), " minus ", Name(each.b)), is_words=True),
        *_test_columns(comparison.confidence),
    ]
    note = "An interval that crosses the upright line, at 0, could be chance."
    if tests := sorted({each.test for each in pairs if each.test}):
        note += f" Test: {', '.join(tests)}."
    bars: Bars[Difference] = Bars("difference", estimate, guide=0)
    return Table(pairs, columns, bars, "result.differences", note=note, unfolded=max(len(comparison.reports) - 1, 6))


def _every_metric(comparison: Comparison) -> Table[Difference]:
    (a, report_a), (b, report_b) = comparison.reports.items()
    differences = [each if each.a == a else each.reversed() for each in comparison.differences]
    columns: list[Column[Difference]] = [
        Column("metric", lambda each: each.metric, is_words=True),
        Column(Name(a), lambda each: number(value_of(report_a.metrics, each.metric))),
        Column(Name(b), lambda each: number(value_of(report_b.metrics, each.metric))),
        *_test_columns(comparison.confidence),
    ]
    note = f"The difference is {a} minus {b}. Among this many metrics, one may look significant by chance."
    return Table([each for each in differences if each.value is not None], columns, note=note)


def _test_columns(confidence: float) -> list[Column[Difference]]:
    columns: list[Column[Difference]] = measured_columns("difference", lambda each: each, confidence)
    return [
        *columns,
        Column("p-value", lambda each: p_value(each.p_value)),
        Column("better", lambda each: Name(each.better) if each.better else "", is_words=True),
    ]


def _best_first(comparison: Comparison) -> dict[str, Report]:
    def rank(item: tuple[str, Report]) -> float:
        value = item[1][comparison.metric].value
        if value is None:
            return math.inf
        return -value if comparison.higher_is_better else value

    return dict(sorted(comparison.reports.items(), key=rank))
