"""The pages of a comparison, and of the two analyses that rest on one."""

from collections import defaultdict
from collections.abc import Sequence

from evalgauge._render.html import curves
from evalgauge._render.html.blocks import Cell, Notice, Page, Scale, Section, Table, Words, layout
from evalgauge._render.html.plot import PENS, Plot
from evalgauge._render.html.report import notice
from evalgauge._render.html.tables import measured, scale_of, shortfall, value_of
from evalgauge._render.text.figures import counted, interval_heading, number, p_value
from evalgauge._render.text.wording import difference_columns, gravity, headline_metrics, scope
from evalgauge._results.comparisons import Blend, Ceiling, Comparison, Difference
from evalgauge._results.findings import ReportWarning
from evalgauge._results.report import Report


@layout.register
def _comparison(result: Comparison) -> Page:
    sections = [
        *_findings(result, is_clear=result.winner is not None),
        Section("Candidates", [_candidates(result)]),
        Section(f"Differences in {result.metric}", [_pairs(result)]),
        Section("Every metric", [_every_metric(result)] if len(result.reports) == 2 else []),
        curves.compared(_best_first(result)),
    ]
    return Page("Comparison", _scope(result), sections)


@layout.register
def _ceiling(result: Ceiling) -> Page:
    comparison, metric = result.comparison, result.metric
    names = list(comparison.reports)
    values = [report[metric] for report in comparison.reports.values()]
    scale = scale_of((stage.gain for stage in result.stages.values()), 0)
    rows: list[Sequence[Cell]] = [(Words(names[0]), number(values[0].value), "", "", "", "")]
    for name, stage in result.stages.items():
        title = Words(name, "weak link" if name == result.weak_link else "")
        gain, trust, bar = measured(stage.gain, scale)
        rows.append((title, number(stage.value), gain, trust, p_value(stage.p_value), bar))
    header = ("made perfect", metric, "gain", interval_heading(comparison.confidence), "p-value", scale.heading("gain"))
    note = "Each stage is replaced by the truth, along with those above it. A gain to the right of the line is better."
    plot = Plot(f"{metric} as stages are made perfect", "last stage made perfect", _direction(comparison), shape="full")
    plot.estimates(plot.over_steps(names), values, PENS[0], band=interval_heading(comparison.confidence))
    sections = [
        *_findings(comparison, is_clear=result.weak_link is not None, about=names[:1]),
        Section("Stages", [Table(header, rows, note=note), *([plot.chart()] if plot.has_data else [])]),
    ]
    return Page("Ceiling analysis", _scope(comparison), sections)


@layout.register
def _blend(result: Blend) -> Page:
    comparison = result.comparison
    rows = [(Words(name), f"{weight:.1%}", Scale().bar(weight, 0, weight)) for name, weight in result.weights.items()]
    note = "The blend is scored on rows that did not choose its weights."
    sections = [
        *_findings(comparison, is_clear=comparison.winner is not None, about=["blend"]),
        Section("Weights", [Table(("candidate", "weight", "0 to 100%"), rows)]),
        Section("Candidates", [_candidates(comparison)], note),
        Section(f"Differences in {result.metric}", [_pairs(comparison)]),
    ]
    return Page("Blend", _scope(comparison), sections)


def _scope(result: Comparison) -> str:
    scopes = {scope(report) for report in result.reports.values()}
    return scopes.pop() if len(scopes) == 1 else counted(sum(each.rows for each in result.reports.values()), "row")


def _findings(result: Comparison, *, is_clear: bool, about: Sequence[str] = ()) -> list[Section]:
    """The warnings of the candidates that it is `about`, each code once, and then the verdict."""
    by_code: dict[str, dict[str, ReportWarning]] = defaultdict(dict)
    for name in about or _best_first(result):
        for warning in result.reports[name].warnings:
            by_code[warning.code][name] = warning
    notices = []
    for warnings in by_code.values():
        (name, worst), *others = sorted(warnings.items(), key=lambda item: gravity(item[1]))
        whose = f" for “{name}”"
        if len(warnings) == len(result.reports) and all(each.message == worst.message for _, each in others):
            whose = ""
        elif others:
            whose += f", and likewise for {', '.join(f'“{other}”' for other, _ in others)}"
        notices.append((worst, whose))
    notices.sort(key=lambda each: gravity(each[0]))
    verdict = Notice("good" if is_clear else "info", "Verdict", result.verdict)
    return [Section("Warnings", [notice(*each) for each in notices]), Section("", [verdict])]


def _best_first(result: Comparison) -> dict[str, Report]:
    better = "higher" if result.higher_is_better else "lower"
    return dict(sorted(result.reports.items(), key=lambda item: shortfall(better, item[1][result.metric].value)))


def _direction(result: Comparison) -> str:
    return f"{'higher' if result.higher_is_better else 'lower'} is better"


def _candidates(result: Comparison) -> Table:
    reports, metric = _best_first(result), result.metric
    others = [name for name in headline_metrics(next(iter(reports.values()))) if name != metric]
    scale = scale_of(report[metric] for report in reports.values())
    rows = []
    for name, report in reports.items():
        title = Words(name, "best" if name == result.winner else "leads" if name == result.leader else "")
        figures = (number(value_of(report, other)) for other in others)
        rows.append((title, f"{report.rows:,}", *figures, *measured(report[metric], scale)))
    header = ("candidate", "rows", *others, metric, interval_heading(result.confidence), scale.heading(metric))
    note = f"For {metric}, {_direction(result)}. Intervals can overlap and still differ: see the differences."
    return Table(header, rows, note=note)


def _pairs(result: Comparison) -> Table:
    pairs = [
        each.reversed() if each.b == result.leader else each
        for each in result.differences
        if each.metric == result.metric
    ]
    pairs.sort(key=lambda each: each.a != result.leader)
    scale = scale_of(pairs, 0)
    rows = [
        (Words(f"{each.a} minus {each.b}"), *_tested(each), scale.bar(each.value, each.low, each.high))
        for each in pairs
    ]
    header = ("pair", *difference_columns(result.confidence), scale.heading("difference"))
    tests = ", ".join(sorted({each.test for each in pairs if each.test}))
    note = "An interval that crosses the upright line, at 0, could be chance." + (f" Test: {tests}." if tests else "")
    return Table(header, rows, note=note, shown=max(len(result.reports) - 1, 6))


def _every_metric(result: Comparison) -> Table:
    a, b = result.reports
    rows = [
        (Words(each.metric), *(number(value_of(result.reports[name], each.metric)) for name in (a, b)), *_tested(each))
        for each in (each if each.a == a else each.reversed() for each in result.differences)
        if each.value is not None
    ]
    note = f"The difference is {a} minus {b}. Among this many metrics, one may look significant by chance."
    return Table(("metric", a, b, *difference_columns(result.confidence)), rows, note=note, shown=len(rows))


def _tested(each: Difference) -> tuple[Cell, ...]:
    value, trust, _ = measured(each, None)
    return value, trust, "" if each.p_value is None else p_value(each.p_value), Words(each.better or "")
