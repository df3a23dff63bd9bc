"""The page of a diagnosis: one fit, a fitting curve or a learning curve."""

from evalgauge._render.html.blocks import Block, Chart, Note, Notice, Page, Section, Table, Words, layout
from evalgauge._render.html.plot import PENS, Plot, spans_decades
from evalgauge._render.html.report import notice, tile
from evalgauge._render.html.tables import measured, scale_of
from evalgauge._render.text.figures import interval_heading, number
from evalgauge._results.diagnosis import Diagnosis

_TITLES = {None: "Diagnosis", "complexity": "Fitting curve", "size": "Learning curve"}


@layout.register
def _page(result: Diagnosis) -> Page:
    error = f"measured by {result.metric}"
    tiles = [
        tile("bias error, on training rows", result.bias_error),
        tile("variance error, the gap", result.variance_error),
        tile("validation error", result.validation_error),
    ]
    verdict = Notice("good" if result.fit == "good" else "warning", f"Fit: {result.fit}", result.verdict)
    fits: list[Block] = [*_curve(result, error), _fits(result)] if result.series else [_errors(result)]
    sections = [
        Section("Warnings", [notice(warning) for warning in result.warnings]),
        Section("", [verdict, *tiles]),
        Section("Errors", fits),
        Section("What to try", [Note(f"{at}. {remedy}") for at, remedy in enumerate(result.remedies, 1)]),
    ]
    return Page(_TITLES[result.series], f"The error is {error}", sections)


def _curve(result: Diagnosis, error: str) -> list[Chart]:
    is_learning, steps = result.series == "size", [fit.step for fit in result.fits]
    x_title = "training rows" if is_learning else "complexity"
    plot = Plot(f"Error by {x_title}", x_title, error, shape="full")
    places = plot.over_steps(steps)
    validation = [fit.validation_error for fit in result.fits]
    plot.estimates(places, validation, PENS[0], "validation")
    plot.estimates(places, [fit.bias_error for fit in result.fits], PENS[1], "training")
    if not is_learning and result.validation_error.value is not None:
        place = places[steps.index(result.step)]
        plot.point(place, result.validation_error.value, f"optimum, {result.step}")
    # One fit that runs wild would flatten all the others.
    errors = [each.value for each in validation if each.value]
    if spans_decades(errors):
        plot.set(yscale="log", ylim=(min(errors) / 10, max(errors) * 2))
    note = f"Bands are {interval_heading(result.confidence)}s. The gap between the lines is the variance error."
    return [plot.chart(note)] if plot.has_data else []


def _fits(result: Diagnosis) -> Table:
    rows = [
        (
            Words(str(fit.step), "optimum" if result.series == "complexity" and fit.step == result.step else ""),
            number(fit.bias_error.value),
            number(fit.variance_error.value),
            *measured(fit.validation_error, None)[:2],
            Words(fit.fit),
        )
        for fit in result.fits
    ]
    errors = ("bias error", "variance error", "validation error")
    return Table((str(result.series), *errors, interval_heading(result.confidence), "fit"), rows, shown=len(rows))


def _errors(result: Diagnosis) -> Table:
    errors = {"training": result.bias_error, "validation": result.validation_error}
    scale = scale_of(errors.values(), 0)
    rows = [(Words(name), *measured(error, scale)) for name, error in errors.items()]
    return Table(("rows", "error", interval_heading(result.confidence), scale.heading("error")), rows)
