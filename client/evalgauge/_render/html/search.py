"""The page of a grid search."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from evalgauge._render.html import confusion, tables
from evalgauge._render.html.blocks import MOST_ROWS, Cell, Chart, Notice, Page, Scale, Section, Table, Words, layout
from evalgauge._render.html.plot import CROWD, PENS, Plot
from evalgauge._render.html.report import notice
from evalgauge._render.text.figures import amount, counted, number
from evalgauge.tuning._results import Search, Trial, other_columns, setting_text, settings_of

_MOST_DOTS = 500


@layout.register
def _page(result: Search) -> Page:
    scored = [trial for trial in result.trials if trial.score is not None]
    scored.sort(key=lambda trial: (trial is not result.best, tables.shortfall(_better(result), trial.score)))
    best, test = result.best.report, result.test_report
    names = dict.fromkeys(name for trial in scored for name in settings_of(trial))
    note = "Grey dots are trials, and the line joins the best at each value."
    sections = [
        Section("Warnings", [notice(each, " for the best trial") for each in (best.warnings if best else [])]),
        Section("", [Notice("good", "Verdict", result.verdict)]),
        Section("Settings", [chart for name in names if (chart := _chart(result, scored, name))], note),
        Section("Trials", [_trials(result, scored, list(names))]),
        Section("Failed trials", _failures(result)),
        Section("The best trial, on the validation rows", confusion.blocks(best) if best else []),
        Section(
            "The final model, on the test set", [tables.measured_metrics(test), *confusion.blocks(test)] if test else []
        ),
    ]
    return Page("Grid search", f"{counted(len(result.trials), 'trial')}, by {result.metric}", sections)


def _chart(result: Search, scored: Sequence[Trial], name: str) -> Chart | None:
    """`scored` comes best first. Values are told apart by their text, since a setting may be a list or a model."""
    values = {repr(each[name]): each[name] for each in map(settings_of, result.trials) if name in each}
    trials = [(repr(each[name]), trial.score) for trial in scored if name in (each := settings_of(trial))]
    best = dict(reversed(trials))
    if len(best) < 2:
        return None
    plot = Plot(f"{result.metric} by {name}", name, f"{_better(result)} is better", shape="half")
    places = dict(zip(values, plot.over_steps(list(values.values())), strict=True))
    sample = trials[:: 1 + len(trials) // _MOST_DOTS]
    plot.dots([places[value] for value, _ in sample], np.array([score for _, score in sample]), CROWD)
    in_order = sorted(best, key=places.__getitem__)
    plot.line([places[value] for value in in_order], np.array([best[value] for value in in_order]), PENS[0], dots=True)
    for label, trial in _chosen(result).items():
        if name in settings_of(trial) and trial.score is not None:
            plot.point(places[repr(settings_of(trial)[name])], trial.score, label, is_best=label == "best")
    return plot.chart()


def _better(result: Search) -> str:
    return "higher" if result.higher_is_better else "lower"


def _chosen(result: Search) -> dict[str, Trial]:
    return {"best": result.best} | ({} if result.simplest is result.best else {"simplest": result.simplest})


def _trials(result: Search, scored: Sequence[Trial], settings: Sequence[str]) -> Table:
    names, cells = other_columns(result.best.report, result.metric)
    tags = {id(trial): label for label, trial in _chosen(result).items()}
    scale = Scale.around(trial.score for trial in scored)
    rows: list[Sequence[Cell]] = [
        (
            Words("", tags.get(id(trial), "")),
            *(Words(setting_text(settings_of(trial).get(name, ""))) for name in settings),
            *(amount(getattr(trial.report.confusion, cell)) for cell in cells),
            *(number(trial.report[name].value) for name in names),
            number(trial.score),
            scale.bar(trial.score),
        )
        for trial in sorted(scored, key=lambda trial: id(trial) not in tags)[:MOST_ROWS]
        if trial.report
    ]
    note = f"The chosen trials first, then best first. {result.metric} is the mean over the folds."
    header = ("", *settings, *cells, *names, result.metric, scale.heading(result.metric))
    return Table(header, rows, note=note, shown=15, total=len(scored))


def _failures(result: Search) -> list[Table]:
    by_error = defaultdict(list)
    for trial in result.trials:
        if trial.error:
            by_error[trial.error].append(trial)
    rows = [(Words(error), f"{len(trials):,}", Words(trials[0].title)) for error, trials in by_error.items()]
    return [Table(("error", "trials", "the first of them"), rows[:MOST_ROWS], shown=5, total=len(rows))] if rows else []
