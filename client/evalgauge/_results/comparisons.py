"""What `compare`, `ceiling` and `blend` return."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from evalgauge._render.text import analyses as as_text
from evalgauge._results.by_name import Named
from evalgauge._results.metrics import Metric
from evalgauge._results.report import Report
from evalgauge._results.result import Result
from evalgauge._results.unset import optional_number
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
        """`metric` of `a` minus that of `b`."""
        names = Named("candidate", {name: name for name in self.reports}, str)
        metric = Named("metric", {each.metric: each.metric for each in self.differences}, str)[metric]
        a, b = names[a], names[b]
        for each in self.differences:
            if each.metric == metric and (a, b) in ((each.a, each.b), (each.b, each.a)):
                return each if each.a == a else each.reversed()
        raise KeyError(f"{a!r} was not tested against {b!r}")

    def __repr__(self) -> str:
        return as_text.comparison(self)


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

    def __repr__(self) -> str:
        return as_text.ceiling(self)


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

    def __repr__(self) -> str:
        return as_text.blend(self)
