"""What a search returns."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from evalgauge._render.text.figures import amount, number
from evalgauge._render.text.layout import ROWS_SHOWN, escaped, paragraphs, rest_note, text_table, wrapped
from evalgauge._results.report import Report
from evalgauge._results.result import Result, plain_value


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
        """Plain data that is strict JSON, without the model."""
        best, simplest, *trials = (
            dataclasses.replace(trial, params={name: plain_value(value) for name, value in trial.params.items()})
            for trial in (self.best, self.simplest, *self.trials)
        )
        plain = Result.to_dict(dataclasses.replace(self, trials=trials, best=best, simplest=simplest, model=None))
        return {name: value for name, value in plain.items() if name != "model"}

    def __repr__(self) -> str:
        scored = [(trial, trial.report) for trial in self.trials if trial.report and trial.score is not None]
        scored.sort(key=lambda pair: pair[0].score or 0, reverse=self.higher_is_better)
        names, cells = other_columns(scored[0][1], self.metric)
        rows = [
            (
                escaped(trial.title),
                number(trial.score),
                *(number(report[name].value) for name in names),
                *(amount(getattr(report.confusion, cell)) for cell in cells),
                "best" if trial is self.best else "simplest" if trial is self.simplest else "",
            )
            for trial, report in scored[:ROWS_SHOWN]
        ]
        failed = [trial for trial in self.trials if trial.error]
        return paragraphs(
            wrapped(self.verdict),
            text_table(("settings", self.metric, *names, *cells, ""), rows) + rest_note(len(scored), "result.trials"),
            [line for trial in failed[:ROWS_SHOWN] for line in wrapped(f"Failed: {trial.title}: {trial.error}")]
            + rest_note(len(failed), "result.trials"),
        )


def settings_of(trial: Trial) -> dict[str, Any]:
    return trial.params | ({} if trial.threshold is None else {"threshold": trial.threshold})


def setting_text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def other_columns(report: Report | None, metric: str) -> tuple[list[str], tuple[str, ...]]:
    """The metrics and the confusion cells that a table of trials shows beside `metric`."""
    names = [name for name in ("accuracy", "f1") if report and name in report.metrics and name != metric]
    return names, ("tp", "fp", "fn", "tn") if report and report.task == "binary" else ()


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
