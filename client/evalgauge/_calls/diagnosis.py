"""The call that tells underfitting from overfitting."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from evalgauge._calls.request import Call, Request
from evalgauge._messages import task_message
from evalgauge._results.diagnosis import Diagnosis
from evalgauge.columns import COLUMNS, Batch, Column, Data
from evalgauge.data._arguments import argument, optional_name, required_name
from evalgauge.data._text import coded_text
from evalgauge.data.batch import make_batch
from evalgauge.data.names import NUMBER_TYPES
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task
from evalgauge.v1 import analysis_pb2

Columns: TypeAlias = Mapping[str, Data]
"""The columns that `evaluate` takes, by name, and for cross-validation "folds" and "repeats" as in `compare`."""
Fits: TypeAlias = Mapping[Any, tuple[Columns, Columns]]

_LONGEST_NAME = 256
_SETS = ("training", "validation")
_AS_SLICES = {"folds": "fold", "repeats": "repeat"}
_KEYS = (*(name for name, spec in COLUMNS.items() if spec.holds != "table" and not spec.is_record_only), *_AS_SLICES)


def diagnose(
    task: Task,
    *,
    training: Columns | None = None,
    validation: Columns | None = None,
    complexities: Fits | None = None,
    sizes: Fits | None = None,
    metric: str | None = None,
    target: float | None = None,
    features: int | None = None,
    training_rows: int | None = None,
    confidence: float | None = None,
) -> Call[Diagnosis]:
    """Tells underfitting from overfitting. Give `training` and `validation`, or `complexities`, or `sizes`.

    Args:
        training: The columns of the rows that the model was trained on, such as {"labels": y, "scores": s}.
            With "folds", and "repeats", as in `compare`, each error is the mean over the folds.
        validation: The same for rows that it has not seen.
        complexities: For a fitting curve: a (training, validation) pair for each setting, such as each degree.
        sizes: For a learning curve: such a pair for each number of training rows.
        metric: The error is its value, or 1 minus its value if higher is better.
        target: The best value of `metric` that is thought possible, such as what people achieve.
        features: How many the model has, for the warning TOO_MANY_FEATURES.
        training_rows: How many one fit was trained on, if `training` is a sample of them.
    """
    is_single = training is not None or validation is not None
    if is_single + (complexities is not None) + (sizes is not None) != 1:
        raise InvalidInput("Give training= and validation=, or complexities=, or sizes=.")
    request = analysis_pb2.DiagnoseRequest(task=task_message(task), metric=optional_name("metric", metric))
    numbers: dict[str, Any] = {
        "target": target,
        "confidence": confidence,
        "features": features,
        "training_rows": training_rows,
    }
    for name, number in numbers.items():
        if number is not None:
            with argument(name):
                setattr(request, name, float(number) if name in ("target", "confidence") else operator.index(number))
    if is_single:
        response = yield Request("Diagnose", request, _stacked([], [(training, validation)]))
        return Diagnosis.from_message(response, None, {})
    title, fits = ("complexities", complexities) if sizes is None else ("sizes", sizes)
    if not (isinstance(fits, Mapping) and fits and all(_is_pair(pair) for pair in fits.values())):
        raise InvalidInput(f"{title}: expected a dict whose values are (training, validation) pairs")
    request.series = analysis_pb2.SERIES_COMPLEXITY if sizes is None else analysis_pb2.SERIES_SIZE
    request.steps.extend(_step_name(title, step) for step in fits)
    response = yield Request("Diagnose", request, _stacked(list(request.steps), list(fits.values())))
    steps = dict(zip(request.steps, fits, strict=True))
    return Diagnosis.from_message(response, "complexity" if sizes is None else "size", steps)


def _is_pair(value: Any) -> bool:
    return isinstance(value, Sequence) and len(value) == 2


def _step_name(title: str, step: Any) -> str:
    return required_name(title, step if isinstance(step, (str, *NUMBER_TYPES)) else str(step)[:_LONGEST_NAME])


def _stacked(steps: Sequence[str], fits: Sequence[tuple[Any, Any]]) -> Batch:
    """Returns all the sets as one batch, whose slice columns tell them apart."""
    sets = [_set_columns(name, columns) for pair in fits for name, columns in zip(_SETS, pair, strict=True)]
    if len({frozenset(each) for each in sets}) > 1:
        raise InvalidInput("Every training and validation set must have the same columns.")
    numbers = np.repeat(np.arange(len(sets)), [len(each["labels"].values) for each in sets])
    slices = {"set": Column(numbers % 2, _SETS)} | ({"step": Column(numbers // 2, steps)} if steps else {})
    columns = {name: _concatenated(name, [each[name] for each in sets]) for name in sets[0]}
    slices |= {title: columns.pop(name) for name, title in _AS_SLICES.items() if name in columns}
    return Batch(columns, slices)


def _set_columns(name: str, given: Any) -> dict[str, Column]:
    if not isinstance(given, Mapping) or given.get("labels") is None or given.keys() - set(_KEYS):
        raise InvalidInput(f'{name}: expected a dict with "labels" and any of {", ".join(_KEYS[1:])}')
    columns = make_batch(**given).columns
    lengths = {title: len(column.values) for title, column in columns.items()}
    if len(set(lengths.values())) > 1 or not lengths["labels"]:
        counts = ", ".join(f"{title} has {rows:,}" for title, rows in lengths.items())
        raise InvalidInput(f"{name}: columns must have the same number of rows, and not 0: {counts}")
    return columns


def _concatenated(name: str, pieces: Sequence[Column]) -> Column:
    """Returns one column from that column of every set. If any of them is text, so is the result."""
    headings = {tuple(piece.headings) for piece in pieces} - {()}
    if len({piece.values.shape[1:] for piece in pieces}) > 1 or len(headings) > 1:
        raise InvalidInput(f"{name}: every set must have the same number of values per row, in the same order", name)
    if all(piece.dictionary is None for piece in pieces):
        return Column(np.concatenate([piece.values for piece in pieces]), None, next(iter(headings), ()))
    entries: list[Any] = [None]
    codes = []
    for values, dictionary, *_ in pieces:
        distinct, positions = np.unique(values, return_inverse=True) if dictionary is None else (dictionary, values)
        positions = positions.reshape(values.shape).astype(np.intp)
        codes.append(np.where(positions < 0, 0, positions + len(entries)))
        entries.extend(distinct)
    return coded_text(np.concatenate(codes), entries)._replace(headings=next(iter(headings), ()))
