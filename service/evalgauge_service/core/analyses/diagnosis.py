"""Underfit, overfit or good: for one fit, along a fitting curve, or along a learning curve."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import rows_by_code
from ..errors import InvalidInput, count_of, listing, quote
from ..inputs.batch import Batch
from ..inputs.reader import Reader
from ..report import Options
from ..tasks import Task
from ..warnings import Finding
from .candidates import candidate_of, check_names, read_batches
from .comparison import choose_metric, direction
from .fits import MATERIAL, Fit, gap_between, judge_fit

MOST_STEPS = 100
_SETS = ("training", "validation")
_ROWS_PER_FEATURE = 10
_MORE_ROWS = "Train on more rows."
_REMEDIES = {
    "underfit": ["Add features, or combinations of them.", "Use a more flexible model.", "Regularise less."],
    "overfit": [_MORE_ROWS, "Regularise more.", "Use fewer features, or a simpler model."],
    "good": [],
}


class Question(NamedTuple):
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
    steps = _steps(question)
    sets = [candidate_of(*read, options) for read in read_batches(task, _split(batch, steps))]
    default = "mse" if task.kind == "regression" else ""
    metric = choose_metric([each.report for each in sets], question.metric or default)
    fits, warnings = [], []
    for step, training, validation in zip(steps, sets[::2], sets[1::2], strict=True):
        rows = int(step) if question.series == "size" else question.training_rows or training.report.rows
        warnings.append(_feature_warning(rows, question.features))
        fits.append(judge_fit(step, training, validation, metric, question.target, is_crowded=bool(warnings[-1])))
    chosen, helps, opening = len(fits) - 1, None, "The model"
    if question.series == "complexity":
        chosen, fits = _along_complexity(fits)
        opening = f"The optimum is at {quote(steps[chosen])}. There the model"
    elif question.series == "size":
        helps = _more_data_helps(fits, options.confidence)
        opening = f"More data would {'probably help' if helps else 'help little'}. At {steps[-1]} rows the model"

    fit, error = fits[chosen], metric if direction(task.kind, metric) < 0 else f"1 - {metric}"
    verdict = (
        f"{opening} {'looks good' if fit.fit == 'good' else f'is {fit.fit}'}: its error ({error}) is "
        f"{fit.bias_error.value:.4g} in training and {fit.validation_error.value:.4g} in validation, and {fit.why}."
    )
    if fit.fit == "good" and question.target is None and question.series != "complexity":
        verdict += " Whether a richer model would do better takes a target or a fitting curve to tell."
    remedies = list(dict.fromkeys([_MORE_ROWS] * bool(helps) + _REMEDIES[fit.fit]))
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


def _split(batch: Batch, steps: Sequence[str]) -> list[tuple[str, Batch]]:
    """For each step its training rows and then its validation rows, with titles."""
    wanted = {"step": steps, "set": _SETS} if steps[0] else {"set": _SETS}
    if batch.slices.keys() != wanted.keys():
        raise InvalidInput(f"slices: this diagnosis takes exactly the slice columns {listing(list(wanted))}")
    reader = Reader(batch, skip=False)
    parts = np.zeros(reader.rows, np.int32)
    for column, (names, codes) in reversed(reader.slices().items()):
        places = {name: place for place, name in enumerate(wanted[column])}
        found = np.array([places.get(name, -1) for name in names], np.int32).take(codes)
        if found.min() < 0:
            stray = quote(names[codes[found.argmin()]])
            raise InvalidInput(f"slice {column!r}: found {stray}, but it takes {listing(wanted[column])}")
        parts = parts * len(places) + found
    rows = dict(rows_by_code(parts))
    titles = [f"the {name} rows" + f" of step {quote(step)}" * bool(step) for step in steps for name in _SETS]
    if missing := [title for part, title in enumerate(titles) if part not in rows]:
        raise InvalidInput(f"{missing[0]} are missing")
    return [
        (title, Batch({name: own._replace(values=own.values[rows[part]]) for name, own in batch.columns.items()}, {}))
        for part, title in enumerate(titles)
    ]


def _along_complexity(fits: Sequence[Fit]) -> tuple[int, list[Fit]]:
    """The optimum, and the fits as seen from it. Of two fits the simpler is the one with more training error."""
    lowest = min((fit.validation_error for fit in fits), key=lambda error: error.value)
    near = lowest.value + np.nan_to_num(lowest.std_error)
    optimum = max((fit for fit in fits if fit.validation_error.value <= near), key=lambda fit: fit.bias_error.value)

    def placed(fit: Fit) -> Fit:
        if fit is optimum or not fit.validation_error.value > lowest.high:
            return fit
        return fit._replace(fit="underfit" if fit.bias_error.value > optimum.bias_error.value else "overfit")

    return [fit.step for fit in fits].index(optimum.step), list(map(placed, fits))


def _more_data_helps(fits: Sequence[Fit], confidence: float) -> bool:
    """If a gap is left to close, or the validation error has clearly fallen since half as many rows."""
    last = fits[-1]
    earlier = min(fits[:-1], key=lambda fit: abs(math.log(2 * int(fit.step) / int(last.step))))
    fall = gap_between(earlier.validation_error, last.validation_error, confidence)
    # A fall from far fewer rows says little about now, so the gap must leave room for more.
    has_room = last.variance_error.value > MATERIAL / 3 * last.validation_error.value
    return last.fit == "overfit" or bool(fall.low > 0 and has_room)


def _feature_warning(rows: int, features: int) -> dict[str, Finding]:
    if rows >= _ROWS_PER_FEATURE * features:
        return {}
    message = (
        f"The model has {count_of(features, 'feature')} and only {count_of(rows, 'training row')}, so it can fit "
        f"noise. Aim for {_ROWS_PER_FEATURE * features:,} rows or more, drop or combine features, or regularise."
    )
    figures = {"rows": rows, "features": features, "rows_per_feature": rows / features}
    return {"TOO_MANY_FEATURES": Finding("critical" if rows <= features else "warning", message, figures)}
