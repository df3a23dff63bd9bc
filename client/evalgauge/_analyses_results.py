"""What the analyses return."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from evalgauge import _analyses_text
from evalgauge._drawable import Drawable
from evalgauge._named import Named
from evalgauge._parts import Metric, ReportWarning, _optional
from evalgauge._report import Report, _plain
from evalgauge.v1 import analysis_pb2


class Result(Drawable):
    """A dataclass that prints as text and draws itself."""

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON."""
        plain: dict[str, Any] = _plain(self)
        return plain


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
                p_value=_optional(each, "p_value"),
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
        return _analyses_text.comparison(self)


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
                _optional(each, "p_value"),
            )
            for each in message.stages
        }
        return cls(comparison.verdict, comparison.metric, message.weak_link or None, stages, comparison)

    def __repr__(self) -> str:
        return _analyses_text.ceiling(self)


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
        return _analyses_text.blend(self)


@dataclass(frozen=True)
class Fit:
    """One trained model. `bias_error` is its training error, and `variance_error` the gap up to `validation_error`.

    `fit` is "underfit", "overfit" or "good". `step` is its complexity or training size, or None if there is no curve.
    """

    step: Any
    bias_error: Metric
    variance_error: Metric
    validation_error: Metric
    fit: str


@dataclass(frozen=True, repr=False)
class Diagnosis(Fit, Result):
    """How well a model fits. On a curve, it is the fit at the optimum or at the largest size, and `fits` has them all.

    `series` is "complexity" for a fitting curve, "size" for a learning curve, and otherwise None.
    """

    verdict: str
    remedies: list[str]
    warnings: list[ReportWarning]
    metric: str
    confidence: float
    series: str | None
    fits: list[Fit]
    more_data_helps: bool | None

    @classmethod
    def from_message(cls, message: analysis_pb2.DiagnoseResponse, series: str | None, steps: Mapping[str, Any]) -> Self:
        """`steps` has the caller's own value for each step's name."""
        fits = [
            Fit(
                steps.get(each.step),
                Metric.from_message(each.bias_error),
                Metric.from_message(each.variance_error),
                Metric.from_message(each.validation_error),
                each.fit,
            )
            for each in message.fits
        ]
        return cls(
            **vars(fits[message.chosen]),
            verdict=message.verdict,
            remedies=list(message.remedies),
            warnings=[ReportWarning.from_message(warning) for warning in message.warnings],
            metric=message.metric,
            confidence=message.confidence,
            series=series,
            fits=fits,
            more_data_helps=message.more_data_helps if message.HasField("more_data_helps") else None,
        )

    @property
    def optimum(self) -> Any:
        """Fitting curves only: the simplest setting whose validation error is within a standard error of the lowest."""
        return self.step if self.series == "complexity" else None

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON."""
        fits = [dataclasses.replace(fit, step=plain_value(fit.step)) for fit in self.fits]
        return Result.to_dict(dataclasses.replace(self, step=plain_value(self.step), fits=fits))

    def __repr__(self) -> str:
        return _analyses_text.diagnosis(self)


def plain_value(value: Any) -> Any:
    """A caller's setting as a number or text."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    return value if value is None or isinstance(value, str | int | float) else str(value)
