"""The analyses' results as plain text."""

from typing import TYPE_CHECKING

from evalgauge._render.text.figures import interval, interval_heading, number, p_value
from evalgauge._render.text.layout import ROWS_SHOWN, paragraphs, rest_note, short_name, text_table, wrapped
from evalgauge._render.text.report import warning_lines
from evalgauge._render.text.wording import difference_columns

if TYPE_CHECKING:
    from evalgauge._results.comparisons import Blend, Ceiling, Comparison, Difference
    from evalgauge._results.diagnosis import Diagnosis


def comparison(result: "Comparison") -> str:
    reports, tested = result.reports, difference_columns(result.confidence)
    if len(reports) == 2:
        rows = [
            (each.metric, *(number(report[each.metric].value) for report in reports.values()), *_tested(each))
            for each in result.differences
            if each.value is not None
        ]
        return paragraphs(wrapped(result.verdict), text_table(("metric", *map(short_name, reports), *tested), rows))
    values = [(short_name(name), *_value(result, name)) for name in reports]
    pairs = [each for each in result.differences if each.metric == result.metric]
    pairs.sort(key=lambda each: result.leader not in (each.a, each.b))
    rows = [(f"{short_name(each.a)} - {short_name(each.b)}", *_tested(each)) for each in pairs[:ROWS_SHOWN]]
    return paragraphs(
        wrapped(result.verdict),
        text_table(("candidate", result.metric, tested[1]), values),
        text_table(("pair", *tested), rows) + rest_note(len(pairs), "result.differences"),
    )


def ceiling(result: "Ceiling") -> str:
    first = next(iter(result.comparison.reports))
    rows = [(short_name(first), _value(result.comparison, first)[0], "", "", "")]
    for name, stage in result.stages.items():
        gain = stage.gain
        figures = number(stage.value), number(gain.value), interval(gain.low, gain.high), p_value(stage.p_value)
        rows.append((short_name(name), *figures))
    header = ("made perfect", result.metric, "gain", interval_heading(result.comparison.confidence), "p-value")
    return paragraphs(wrapped(result.verdict), text_table(header, rows))


def blend(result: "Blend") -> str:
    rows = [
        (
            short_name(name),
            f"{result.weights[name]:.4f}" if name in result.weights else "",
            *_value(result.comparison, name),
        )
        for name in result.comparison.reports
    ]
    header = ("candidate", "weight", result.metric, interval_heading(result.comparison.confidence))
    return paragraphs(wrapped(result.verdict), text_table(header, rows))


def diagnosis(result: "Diagnosis") -> str:
    header = (result.series or "", "bias error", "variance error", "validation error", "fit")
    rows = [
        (
            short_name(str(fit.step)),
            *(number(e.value) for e in (fit.bias_error, fit.variance_error, fit.validation_error)),
        )
        for fit in result.fits
    ]
    start = 0 if result.series else 1
    return paragraphs(
        wrapped(result.verdict),
        warning_lines(result.warnings),
        text_table(header[start:], [(*row[start:], fit.fit) for row, fit in zip(rows, result.fits, strict=True)]),
        [f"- {remedy}" for remedy in result.remedies],
    )


def _value(result: "Comparison", name: str) -> tuple[str, str]:
    metric = result.reports[name][result.metric]
    return number(metric.value), interval(metric.low, metric.high)


def _tested(each: "Difference") -> tuple[str, ...]:
    better = short_name(each.better) if each.better else ""
    return number(each.value), interval(each.low, each.high), p_value(each.p_value), better
