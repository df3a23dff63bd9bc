"""The gate for CI: `--require` puts bounds on a report, and they set the exit status."""

import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ..failures import GATE_FAILED, Failure

if TYPE_CHECKING:
    from evalgauge import Report

_FORM = re.compile(r"([\w@]+)(?:\[(.+)\])?(?:\.(low|high))?\s*([<>]=?)([^<>]+)")
_TESTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


class Requirement(NamedTuple):
    text: str
    metric: str
    class_name: str | None
    field: str  # "value", "low" or "high"
    sign: str
    bound: float

    def outcome(self, report: "Report") -> dict[str, Any]:
        value, reason = self._value_in(report)
        passed = value is not None and _TESTS[self.sign](value, self.bound)
        return {"requirement": self.text, "passed": passed, "value": value, "reason": reason}

    def _value_in(self, report: "Report") -> tuple[float | None, str | None]:
        """Returns the value that is bounded or, if it is undefined, the reason."""
        if self.metric == "rows" and self.class_name is None:
            return report.rows, None
        try:
            metrics = report.metrics if self.class_name is None else report.classes[self.class_name].metrics
            metric = (report.drift if self.metric in report.drift else metrics)[self.metric]
        except KeyError as error:
            raise Failure(f"--require {self.text!r}: {error.args[0]}") from None
        value = getattr(metric, self.field)
        return value, (metric.reason or "it has no interval") if value is None else None


def _requirement(text: str) -> Requirement:
    if found := _FORM.fullmatch(text.strip()):
        metric, class_name, field, sign, bound = found.groups()
        with suppress(ValueError):
            return Requirement(text.strip(), metric.lower(), class_name, field or "value", sign, float(bound))
    raise click.BadParameter(f"expected a bound in quotes, such as 'f1>=0.8' or 'recall[cat].low>0.7', got {text!r}")


require_option = click.option(
    "--require",
    "requirements",
    multiple=True,
    metavar="BOUND",
    callback=lambda context, option, texts: [_requirement(text) for text in texts],
    help=f"Exits with {GATE_FAILED} unless this holds: 'f1>=0.8', 'f1.low>=0.8', 'recall[cat]>0.7'. May be repeated.",
)


def enforce(outcomes: Sequence[dict[str, Any]]) -> None:
    """Prints each verdict, and exits if any requirement has failed."""
    for each in outcomes:
        # The value is shown in full, because 0.79996 would round to a value that passes.
        found = f"undefined: {each['reason']}" if each["value"] is None else repr(each["value"])
        verdict = click.style("passed", fg="green") if each["passed"] else click.style("FAILED", fg="red", bold=True)
        click.echo(f"{verdict} {each['requirement']}: it is {found}", err=True)
    if not all(each["passed"] for each in outcomes):
        raise click.exceptions.Exit(GATE_FAILED)
