"""The result of a grid search, and its layout."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from evalgauge._results.classes_layout import confusion_blocks
from evalgauge._results.report import Report
from evalgauge._results.report_layout import metric_table
from evalgauge._results.result import Result, plain_value
from evalgauge._results.shared_layout import direction, notice, value_columns
from evalgauge.display.blocks import (
    GREY_PEN,
    PENS,
    Bars,
    Block,
    Chart,
    Column,
    Document,
    Estimate,
    Note,
    Only,
    Section,
    Table,
    Verdict,
)
from evalgauge.display.numbers import amount, counted, number
from evalgauge.display.text import ROWS_SHOWN, rest_note
from evalgauge.tasks import task_class

if TYPE_CHECKING:
    from evalgauge.display.plot import Plot

_MOST_DOTS = 500


@dataclass(frozen=True)
class Trial:
    """One combination of settings. `score` is the metric's mean over the folds; if it is None, `error` says why.

    `report` is on all the validation rows together, and has the confusion matrix and every metric. Its roc_auc and
    average_precision are means over the folds, since the scores of different fits cannot be ranked together.
    """

    params: dict[str, Any]
    threshold: float | None
    score: float | None
    report: Report | None = dataclasses.field(repr=False)
    error: str | None

    @property
    def title(self) -> str:
        return ", ".join(f"{name}={setting_text(value)}" for name, value in settings_of(self).items()) or "the defaults"


@dataclass(frozen=True, repr=False)
class Search(Result):
    """Every trial in the grid's order, the `best`, and the `simplest` that is not significantly worse.

    `model` is trained on all the training rows. If the trial or the task has a threshold, its `predict` applies it.
    """

    verdict: str
    metric: str
    higher_is_better: bool
    trials: list[Trial]
    best: Trial
    simplest: Trial
    test_report: Report | None
    model: Any

    def to_dict(self) -> dict[str, Any]:
        """Returns plain data that is strict JSON, without the model."""
        best, simplest, *trials = (
            dataclasses.replace(trial, params={name: plain_value(value) for name, value in trial.params.items()})
            for trial in (self.best, self.simplest, *self.trials)
        )
        plain = Result.to_dict(dataclasses.replace(self, trials=trials, best=best, simplest=simplest, model=None))
        return {name: value for name, value in plain.items() if name != "model"}

    def _layout(self) -> Document:
        scored = [trial for trial in self.trials if trial.score is not None]
        sign = -1 if self.higher_is_better else 1
        scored.sort(key=lambda trial: (trial is not self.best, sign * (trial.score or 0)))
        settings = list(dict.fromkeys(name for trial in scored for name in settings_of(trial)))
        y_title = direction(self.higher_is_better)
        charts = [
            Chart(f"{self.metric} by {name}", name, y_title, partial(self._draw, scored, name), width="half")
            for name in settings
        ]
        best, test = self.best.report, self.test_report
        warnings = [notice(each, " for the best trial") for each in best.warnings] if best else []
        validated = confusion_blocks(best) if best else []
        tested = [metric_table(test, test.metrics), *confusion_blocks(test)] if test else []
        sections = [
            Section("Warnings", [Only("page", warnings)]),
            Section("", [Verdict(self.verdict, "good")]),
            Section("Settings", charts, "Grey dots are trials, and the line joins the best at each value."),
            Section("Trials", [self._trial_table(scored, settings)]),
            Section("Failed trials", self._failures()),
            Section("The best trial, on the validation rows", [Only("page", validated)]),
            Section("The final model, on the test set", [Only("page", tested)]),
        ]
        return Document("Grid search", f"{counted(len(self.trials), 'trial')}, by {self.metric}", sections)

    def _tag(self, trial: Trial) -> str:
        if trial is self.best:
            return "best"
        return "simplest" if trial is self.simplest else ""

    def _trial_table(self, scored: list[Trial], settings: list[str]) -> Table[Trial]:
        """A page has a column for each setting. Text has one for them all, and puts the score next to it."""

        def setting_column(name: str) -> Column[Trial]:
            return Column(name, lambda trial: setting_text(settings_of(trial).get(name, "")), True, only="page")

        def outcome_column(name: str) -> Column[Trial]:
            return Column(name, lambda trial: amount(getattr(trial.report and trial.report.confusion, name, None)))

        best = self.best.report
        others = [name for name in ("accuracy", "f1") if best and name in best.metrics and name != self.metric]
        outcomes = ("tp", "fp", "fn", "tn") if best and task_class(best.task).has_positive_class else ()
        columns: list[Column[Trial]] = [
            Column("settings", lambda trial: trial.title, is_words=True, only="text"),
            Column(self.metric, lambda trial: number(trial.score), only="text"),
            Column("", lambda trial: "", is_words=True, tag=self._tag, only="page"),
            *map(setting_column, settings),
            *map(outcome_column, outcomes),
        ]
        columns += value_columns(others, lambda trial: trial.report.metrics if trial.report else {})
        columns += [
            Column(self.metric, lambda trial: number(trial.score), only="page"),
            Column("", self._tag, only="text"),
        ]
        bars: Bars[Trial] = Bars(self.metric, lambda trial: Estimate(trial.score))
        note = f"The chosen trials first, then best first. {self.metric} is the mean over the folds."
        return Table(scored, columns, bars, "result.trials", note=note, unfolded=15, tagged_first=True)

    def _failures(self) -> list[Block | Only]:
        """Text lists the failed trials, and a page groups them by their error."""
        failed = [trial for trial in self.trials if trial.error]
        if not failed:
            return []
        lines = [f"Failed: {trial.title}: {trial.error}" for trial in failed[:ROWS_SHOWN]]
        lines += rest_note(len(failed), "result.trials")
        by_error = defaultdict(list)
        for trial in failed:
            by_error[str(trial.error)].append(trial)
        columns: list[Column[str]] = [
            Column("error", str, is_words=True),
            Column("trials", lambda error: f"{len(by_error[error]):,}"),
            Column("the first of them", lambda error: by_error[error][0].title, is_words=True),
        ]
        table = Table(list(by_error), columns, unfolded=5)
        return [Only("text", [Note(line) for line in lines]), Only("page", [table])]

    def _draw(self, scored: list[Trial], setting: str, plot: "Plot") -> None:
        """Draws the score against one setting, if that has several values. `scored` comes best first.

        Values are told apart by their `repr`, because a setting may be a list or a model.
        """
        values = {repr(each[setting]): each[setting] for each in map(settings_of, self.trials) if setting in each}
        x_of = dict(zip(values, plot.over_steps(list(values.values())), strict=True))
        points = [
            (x_of[repr(settings_of(trial)[setting])], trial.score, self._tag(trial))
            for trial in scored
            if setting in settings_of(trial) and trial.score is not None
        ]
        best_at = {x: score for x, score, _ in reversed(points)}
        if len(best_at) < 2:
            return
        sample = points[:: 1 + len(points) // _MOST_DOTS]
        plot.dots([x for x, _, _ in sample], [score for _, score, _ in sample], GREY_PEN)
        plot.line(sorted(best_at), [best_at[x] for x in sorted(best_at)], PENS[0], dots=True)
        for x, score, tag in points:
            if tag:
                plot.point(x, score, tag, is_best=tag == "best")


def settings_of(trial: Trial) -> dict[str, Any]:
    return trial.params | ({} if trial.threshold is None else {"threshold": trial.threshold})


def setting_text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def verdict_on(metric: str, best: Trial, simplest: Trial, chosen: Trial, test_report: Report | None) -> str:
    verdict = f"The best {metric} is {number(best.score)}, with {best.title}. "
    if simplest is best:
        verdict += "No simpler model does as well."
    else:
        verdict += f"The simplest that is not significantly worse is {simplest.title}, at {number(simplest.score)}."
    if test_report is not None:
        which = "best" if chosen is best else "simplest"
        verdict += f" On the test set the {which} has {number(test_report[metric].value)}."
    return verdict
