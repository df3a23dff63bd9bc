"""The result of `diagnose`, and its layout: one fit, a fitting curve or a learning curve."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from evalgauge._results.findings import ReportWarning
from evalgauge._results.metrics import Metric
from evalgauge._results.result import Result, plain_value
from evalgauge._results.shared_layout import estimate, measured_columns, notice, tile, uncertainty
from evalgauge.display.blocks import (
    PENS,
    Bars,
    Block,
    Chart,
    Column,
    Document,
    Name,
    Note,
    Only,
    Section,
    Table,
    Verdict,
)
from evalgauge.display.numbers import interval_heading, number
from evalgauge.v1 import analysis_pb2

if TYPE_CHECKING:
    from evalgauge.display.plot import Plot

_TITLES = {None: "Diagnosis", "complexity": "Fitting curve", "size": "Learning curve"}
# What goes before the metric's name to say what the error is, by whether higher is better.
_ERROR_WORDS = {True: "1 minus ", False: "", None: "based on "}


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
class Diagnosis(Result, Fit):
    """How well a model fits. On a curve, it is the fit at the optimum or at the largest size, and `fits` has them all.

    `series` is "complexity" for a fitting curve, "size" for a learning curve, and otherwise None. The errors are
    1 minus the `metric` if `higher_is_better`, and otherwise the metric itself. An older server leaves that None.
    """

    verdict: str
    remedies: list[str]
    warnings: list[ReportWarning]
    metric: str
    confidence: float
    series: str | None
    fits: list[Fit]
    more_data_helps: bool | None
    higher_is_better: bool | None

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
            higher_is_better=message.higher_is_better if message.HasField("higher_is_better") else None,
        )

    @property
    def optimum(self) -> Any:
        """Fitting curves only: the simplest setting whose validation error is within a standard error of the lowest."""
        return self.step if self.series == "complexity" else None

    def to_dict(self) -> dict[str, Any]:
        """Returns plain data that is strict JSON."""
        fits = [dataclasses.replace(fit, step=plain_value(fit.step)) for fit in self.fits]
        return Result.to_dict(dataclasses.replace(self, step=plain_value(self.step), fits=fits))

    def _layout(self) -> Document:
        error = _ERROR_WORDS[self.higher_is_better] + self.metric
        verdict = Verdict(self.verdict, "good" if self.fit == "good" else "warning", f"Fit: {self.fit}")
        tiles = [
            tile("bias error, on training rows", self.bias_error),
            tile("variance error, the gap", self.variance_error),
            tile("validation error", self.validation_error),
        ]
        errors: list[Block | Only]
        if self.series:
            x_title = "training rows" if self.series == "size" else "complexity"
            note = f"Bands are {interval_heading(self.confidence)}s. The gap between the lines is the variance error."
            errors = [Chart(f"Error by {x_title}", x_title, error, self._draw, note, width="full"), self._fit_table()]
        else:
            # On a page the tiles already show the one fit.
            errors = [Only("text", [self._fit_table()]), Only("page", [self._error_table()])]
        sections = [
            Section("Warnings", [notice(warning) for warning in self.warnings]),
            Section("", [verdict, *tiles]),
            Section("Errors", errors),
            Section("What to try", [Note(f"{rank}. {remedy}") for rank, remedy in enumerate(self.remedies, 1)]),
        ]
        return Document(_TITLES[self.series], f"The error is {error}", sections)

    def _fit_table(self) -> Table[Fit]:
        def tag(fit: Fit) -> str:
            return "optimum" if self.series == "complexity" and fit.step == self.step else ""

        step = Column(self.series or "", lambda fit: Name(fit.step), is_words=True, tag=tag)
        interval = interval_heading(self.confidence)
        columns: list[Column[Fit]] = [
            Column("bias error", lambda fit: number(fit.bias_error.value)),
            Column("variance error", lambda fit: number(fit.variance_error.value)),
            Column("validation error", lambda fit: number(fit.validation_error.value)),
            Column(interval, lambda fit: uncertainty(fit.validation_error), is_faint=True, only="page"),
            Column("fit", lambda fit: fit.fit),
        ]
        return Table(self.fits, [step, *columns] if self.series else columns)

    def _error_table(self) -> Table[str]:
        errors = {"training": self.bias_error, "validation": self.validation_error}
        columns: list[Column[str]] = [Column("rows", str, is_words=True)]
        columns += measured_columns("error", lambda rows: errors[rows], self.confidence)
        return Table(list(errors), columns, Bars("error", lambda rows: estimate(errors[rows]), guide=0))

    def _draw(self, plot: "Plot") -> None:
        steps = [fit.step for fit in self.fits]
        x = plot.over_steps(steps)
        validation = [estimate(fit.validation_error) for fit in self.fits]
        plot.estimates(x, validation, PENS[0], "validation")
        plot.estimates(x, [estimate(fit.bias_error) for fit in self.fits], PENS[1], "training")
        if self.series == "complexity" and self.validation_error.value is not None:
            plot.point(x[steps.index(self.step)], self.validation_error.value, f"optimum, {self.step}")
        plot.log_y_if_needed([each.value for each in validation if each.value])
