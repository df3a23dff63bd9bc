"""What `diagnose` returns."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from evalgauge._render.text import analyses as as_text
from evalgauge._results.findings import ReportWarning
from evalgauge._results.metrics import Metric
from evalgauge._results.result import Result, plain_value
from evalgauge.v1 import analysis_pb2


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
        return as_text.diagnosis(self)
