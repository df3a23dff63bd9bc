"""Underfit, overfit or good: for one fit, along a fitting curve, or along a learning curve."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..columns.batch import Batch, Column
from ..columns.checker import ColumnChecker
from ..errors import InvalidInput, count_of, listing, quote
from ..metrics.registry import metric_named
from ..numeric.arrays import Array, rows_by_code
from ..report.report import Options
from ..tasks import Task
from ..warnings import Finding
from .candidates import TitledBatch, check_names
from .comparison import choose_metric
from .cross_validation import FOLD_COLUMNS, read_folds
from .fits import REMEDIES, Conclusion, Fit, Step, along_complexity, along_size, judge_fit

MOST_STEPS = 100
_SETS = ("training", "validation")
_ROWS_PER_FEATURE = 10


class Question(NamedTuple):
    """The options of a Diagnose call."""

    metric: str = ""
    target: float | None = None
    series: Literal["complexity", "size"] | None = None
    steps: Sequence[str] = ()
    features: int = 0
    training_rows: int = 0


class Diagnosis(NamedTuple):
    metric: str
    fits: list[Fit]
    chosen: int
    verdict: str
    remedies: list[str]
    more_data_helps: bool | None
    warnings: dict[str, Finding]


@np.errstate(all="ignore")
def diagnose(task: Task, batch: Batch, question: Question, options: Options) -> Diagnosis:
    if question.target is not None and not math.isfinite(question.target):
        raise InvalidInput(f"target: {question.target} is not a finite number")
    names = _steps(question)
    sets = read_folds(task, _split(batch, names), options, share_labels=False)
    means = [each.averaged() for each in sets]
    metric = choose_metric([each.report for each in means], question.metric or task.diagnosis_metric)
    steps, warnings = [], []
    for position, name in enumerate(names):
        training, validation = 2 * position, 2 * position + 1
        fewest = min(fold.report.rows for fold in sets[training].folds.values())
        rows = int(name) if question.series == "size" else question.training_rows or fewest
        warnings.append(_feature_warning(rows, question.features))
        fit = judge_fit(name, means[training], means[validation], metric, question.target, bool(warnings[-1]))
        steps.append(Step(fit, sets[training], sets[validation]))
    if question.series is None:
        conclusion = Conclusion([fit], 0, "The model", REMEDIES[fit.fit])
    else:
        conclusion = (along_size if question.series == "size" else along_complexity)(steps, metric)

    fits, chosen, opening, remedies, helps = conclusion
    fit, error = fits[chosen], metric if metric_named(task, metric).direction < 0 else f"1 - {metric}"
    judgement = "looks good" if fit.fit == "good" else f"is {fit.fit}"
    verdict = (
        f"{opening} {judgement}: its error ({error}) is {fit.bias_error.value:.4g} in training and "
        f"{fit.validation_error.value:.4g} in validation, and {fit.why}."
    )
    if fit.fit == "good" and question.target is None and question.series != "complexity":
        verdict += " Whether a richer model would do better takes a target or a fitting curve to tell."
    return Diagnosis(metric, fits, chosen, verdict, remedies, helps, warnings[chosen])


def _steps(question: Question) -> list[str]:
    steps = list(question.steps)
    if question.series is None:
        if steps:
            raise InvalidInput("steps: say what they are a series of")
        return [""]
    check_names("step", steps, MOST_STEPS)
    if question.series == "complexity":
        return steps
    if bad := [step for step in steps if not (step.isdecimal() and int(step))]:
        raise InvalidInput(f"steps: {quote(bad[0])} is not a number of training rows")
    return sorted(steps, key=int)


def _split(batch: Batch, steps: Sequence[str]) -> list[TitledBatch]:
    """Splits a batch into each step's training rows and then its validation rows."""
    wanted = {"step": steps, "set": _SETS} if steps[0] else {"set": _SETS}
    folds = {name: batch.slices[name] for name in FOLD_COLUMNS if "fold" in batch.slices and name in batch.slices}
    if batch.slices.keys() - folds.keys() != wanted.keys():
        raise InvalidInput(
            f"slices: this diagnosis takes exactly the slice columns {listing(list(wanted))}, and for "
            f"cross-validation {listing(FOLD_COLUMNS)}"
        )
    checker = ColumnChecker(batch, skip=False)
    named = checker.slices()
    set_of_row = np.zeros(checker.rows, np.int32)
    for column in wanted:
        names, codes = named[column]
        positions = {name: position for position, name in enumerate(wanted[column])}
        found = np.array([positions.get(name, -1) for name in names], np.int32).take(codes)
        if found.min() < 0:
            stray = quote(names[codes[found.argmin()]])
            raise InvalidInput(f"slice {column!r}: found {stray}, but it takes {listing(wanted[column])}")
        set_of_row = set_of_row * len(positions) + found
    rows = dict(rows_by_code(set_of_row))
    endings = [f" of step {quote(step)}" if step else "" for step in steps]
    titles = [f"the {name} rows{ending}" for ending in endings for name in _SETS]
    if missing := [title for index, title in enumerate(titles) if index not in rows]:
        raise InvalidInput(f"{missing[0]} are missing")
    return [
        TitledBatch(Batch(_take(batch.columns, rows[index]), _take(folds, rows[index])), title)
        for index, title in enumerate(titles)
    ]


def _take(columns: Mapping[str, Column], rows: Array) -> dict[str, Column]:
    return {name: column._replace(values=column.values[rows]) for name, column in columns.items()}


def _feature_warning(rows: int, features: int) -> dict[str, Finding]:
    if rows >= _ROWS_PER_FEATURE * features:
        return {}
    message = (
        f"The model has {count_of(features, 'feature')} and only {count_of(rows, 'training row')}, so it can fit "
        f"noise. Aim for {_ROWS_PER_FEATURE * features:,} rows or more, drop or combine features, or regularise."
    )
    figures = {"rows": rows, "features": features, "rows_per_feature": rows / features}
    return {"TOO_MANY_FEATURES": Finding("critical" if rows <= features else "warning", message, figures)}
