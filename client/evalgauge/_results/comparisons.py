"""The result of `compare`, and its layout. The layouts of a ceiling and of a blend reuse its tables."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from evalgauge._results.by_name import Named
from evalgauge._results.curves_layout import compared_curves
from evalgauge._results.findings import ReportWarning
from evalgauge._results.metrics import Metric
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
    value_columns,
    value_of,
)
from evalgauge._results.unset import optional_number
from evalgauge.display.blocks import Bars, Column, Document, Name, Only, Section, Table, Verdict
from evalgauge.display.numbers import counted, number, p_value
from evalgauge.v1 import analysis_pb2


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
        candidates, pairs, is_pair = candidate_table(self), pair_table(self), len(self.reports) == 2
        sections = [
            *findings(self, is_clear=self.winner is not None),
            # For two candidates, the table of every metric says it all, and text shows no other.
            Section("Candidates", [Only("page", [candidates]) if is_pair else candidates]),
            Section(f"Differences in {self.metric}", [Only("page", [pairs]) if is_pair else pairs]),
            Section("Every metric", [_every_metric(self)] if is_pair else []),
            compared_curves(_best_first(self)),
        ]
        return Document("Comparison", shared_scope(self), sections)


def shared_scope(comparison: Comparison) -> str:
    """Says which rows the candidates were measured on, or if those differ, how many there are in all."""
    reports = comparison.reports.values()
    scopes = {scope(report) for report in reports}
    return scopes.pop() if len(scopes) == 1 else counted(sum(report.rows for report in reports), "row")


def findings(comparison: Comparison, *, is_clear: bool, about: Sequence[str] = ()) -> list[Section]:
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


def candidate_table(comparison: Comparison, *extra: Column[str]) -> Table[str]:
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


def pair_table(comparison: Comparison) -> Table[Difference]:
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
