"""The analyses' calls, written like those of `_calls`."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from evalgauge._analyses_results import Blend, Ceiling, Comparison, Diagnosis
from evalgauge._batch import Batch, Column
from evalgauge._calls import Call, Clock, Data, Request, _name, _names, _optional_name, _options, _selection
from evalgauge._candidates import candidate_title
from evalgauge._columns import make_batch
from evalgauge._libraries import table_columns
from evalgauge._tasks import Task, task_message
from evalgauge._text import coded_text
from evalgauge._times import Moment, Span
from evalgauge._values import NUMBER_TYPES, argument
from evalgauge.errors import InvalidInput
from evalgauge.v1 import analysis_pb2, service_pb2

ByName: TypeAlias = Mapping[Any, Data] | Data
"""A column for each candidate: a dict, or a table."""
Columns: TypeAlias = Mapping[str, Data]
"""The columns that `evaluate` takes, by name."""
Fits: TypeAlias = Mapping[Any, tuple[Columns, Columns]]

_LONGEST_NAME = 256
_SETS = ("training", "validation")
_COLUMNS = ("labels", "predictions", "scores", "confidences", "weights", "groups")


def compare(
    task: Task,
    *,
    labels: Data,
    predictions: ByName = None,
    scores: ByName = None,
    confidences: ByName = None,
    weights: Data = None,
    groups: Data = None,
    metric: str | None = None,
    confidence: float | None = None,
    curves: bool | int = False,
) -> Call[Comparison]:
    """Tests whether 2 to 20 models differ, from their outputs for the same rows, as in `scores={"a": sa, "b": sb}`.

    Args:
        metric: The one that decides the verdict. Every metric is tested.
        confidence: The level of the intervals and tests. Default 0.95.
        curves: As in `evaluate`, for each candidate's report.
    """
    request = analysis_pb2.CompareRequest(**_settings(task, metric, confidence, curves))
    batch = _with_candidates(labels, weights, groups, predictions=predictions, scores=scores, confidences=confidences)
    response = yield Request("Compare", request, batch)
    return Comparison.from_message(response.comparison)


def compare_versions(
    model: str,
    *,
    versions: Iterable[str],
    window: Span | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    slice: Mapping[str, Any] | None = None,
    clock: Clock | None = None,
    provisional: bool = False,
    metric: str | None = None,
    confidence: float | None = None,
    curves: bool | int = False,
) -> Call[Comparison]:
    """Tests whether recorded versions differ. Rows are selected as in `query`, and the rest is as in `compare`.

    Stored summaries cannot pair rows, so this takes each version's rows as an independent sample of like traffic.
    """
    request = service_pb2.CompareVersionsRequest(
        selection=_selection(model, None, window, start, end, slice, clock, provisional),
        versions=_names("versions", versions),
        options=_options(confidence, curves, None, None),
        metric=_optional_name("metric", metric),
    )
    response = yield Request("CompareVersions", request)
    return Comparison.from_message(response.comparison)


def ceiling(
    task: Task,
    *,
    labels: Data,
    predictions: ByName = None,
    scores: ByName = None,
    weights: Data = None,
    groups: Data = None,
    metric: str | None = None,
    confidence: float | None = None,
) -> Call[Ceiling]:
    """Finds the stage of a pipeline that is most worth improving. Arguments are as in `compare`.

    The first candidate is the pipeline as it is. Each later one is named after a stage, and is the pipeline's output
    with that stage and all earlier ones replaced by the truth.
    """
    request = analysis_pb2.FindCeilingRequest(**_settings(task, metric, confidence))
    batch = _with_candidates(labels, weights, groups, predictions=predictions, scores=scores)
    return Ceiling.from_message((yield Request("FindCeiling", request, batch)))


def blend(
    task: Task,
    *,
    labels: Data,
    predictions: ByName = None,
    scores: ByName = None,
    weights: Data = None,
    metric: str | None = None,
    confidence: float | None = None,
) -> Call[Blend]:
    """Finds the best weighted average of regression predictions or of probabilities. Arguments are as in `compare`.

    Args:
        metric: The loss to minimise: "mse" (the default), "rmse" or "mae"; or "log_loss" (the default) or "brier".
    """
    request = analysis_pb2.BlendRequest(**_settings(task, metric, confidence))
    batch = _with_candidates(labels, weights, None, predictions=predictions, scores=scores)
    return Blend.from_message((yield Request("Blend", request, batch)))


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
        validation: The same for rows that it has not seen.
        complexities: For a fitting curve: a (training, validation) pair for each setting, such as each degree.
        sizes: For a learning curve: such a pair for each number of training rows.
        metric: The error is its value, or 1 minus its value if higher is better.
        target: The best value of `metric` that is thought possible, such as what people achieve.
        features: How many the model has, for the warning TOO_MANY_FEATURES.
        training_rows: How many one fit was trained on, if `training` is a sample of them or pools several folds.
    """
    is_single = training is not None or validation is not None
    if is_single + (complexities is not None) + (sizes is not None) != 1:
        raise InvalidInput("Give training= and validation=, or complexities=, or sizes=.")
    request = analysis_pb2.DiagnoseRequest(task=task_message(task), metric=_optional_name("metric", metric))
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
    fits: Any = {None: (training, validation)} if is_single else complexities if sizes is None else sizes
    if not is_single:
        title = "complexities" if sizes is None else "sizes"
        if not (isinstance(fits, Mapping) and fits and all(_is_pair(pair) for pair in fits.values())):
            raise InvalidInput(f"{title}: expected a dict whose values are (training, validation) pairs")
        request.series = analysis_pb2.SERIES_COMPLEXITY if sizes is None else analysis_pb2.SERIES_SIZE
        request.steps.extend(_step_name(title, step) for step in fits)
    response = yield Request("Diagnose", request, _stacked(list(request.steps), list(fits.values())))
    series = None if is_single else "complexity" if sizes is None else "size"
    return Diagnosis.from_message(response, series, dict(zip(request.steps, fits, strict=False)))


def _settings(task: Task, metric: str | None, confidence: float | None, curves: bool | int = False) -> dict[str, Any]:
    options = _options(confidence, curves, None, None)
    return {"task": task_message(task), "options": options, "metric": _optional_name("metric", metric)}


def _with_candidates(labels: Data, weights: Data, groups: Data, **outputs: ByName) -> Batch:
    columns = {"labels": labels, "weights": weights, "groups": groups}
    for field, by_name in outputs.items():
        if by_name is None:
            continue
        with argument(field):
            pairs = list(by_name.items()) if isinstance(by_name, Mapping) else table_columns(by_name)
            if pairs is None:
                raise TypeError(f'expected one for each candidate, as in {{"a": ..., "b": ...}}, got {by_name!r:.40}')
        for name, data in pairs:
            title = candidate_title(field, _name(field, name))
            if title in columns or data is None:
                raise InvalidInput(
                    f"{field}: the candidate {name!r:.60} {'is None' if data is None else 'is repeated'}"
                )
            columns[title] = data
    return make_batch(**columns)


def _is_pair(value: Any) -> bool:
    return isinstance(value, Sequence) and len(value) == 2


def _step_name(title: str, step: Any) -> str:
    return _name(title, step if isinstance(step, (str, *NUMBER_TYPES)) else str(step)[:_LONGEST_NAME])


def _stacked(steps: Sequence[str], fits: Sequence[tuple[Any, Any]]) -> Batch:
    """All the sets as one batch, whose slice columns tell them apart."""
    parts = [_set_columns(name, columns) for pair in fits for name, columns in zip(_SETS, pair, strict=True)]
    if len({frozenset(part) for part in parts}) > 1:
        raise InvalidInput("Every training and validation set must have the same columns.")
    numbers = np.repeat(np.arange(len(parts)), [len(part["labels"].values) for part in parts])
    slices = {"set": Column(numbers % 2, _SETS)} | ({"step": Column(numbers // 2, steps)} if steps else {})
    return Batch({name: _joined(name, [part[name] for part in parts]) for name in parts[0]}, slices)


def _set_columns(name: str, given: Any) -> dict[str, Column]:
    if not isinstance(given, Mapping) or given.get("labels") is None or given.keys() - set(_COLUMNS):
        raise InvalidInput(f'{name}: expected a dict with "labels" and any of {", ".join(_COLUMNS[1:])}')
    columns = make_batch(**given).columns
    lengths = {title: len(column.values) for title, column in columns.items()}
    if len(set(lengths.values())) > 1 or not lengths["labels"]:
        counts = ", ".join(f"{title} has {rows:,}" for title, rows in lengths.items())
        raise InvalidInput(f"{name}: columns must have the same number of rows, and not 0: {counts}")
    return columns


def _joined(name: str, pieces: Sequence[Column]) -> Column:
    headings = {tuple(piece.headings) for piece in pieces} - {()}
    if len({piece.values.shape[1:] for piece in pieces}) > 1 or len(headings) > 1:
        raise InvalidInput(f"{name}: every set must have the same number of values per row, in the same order", name)
    if all(piece.dictionary is None for piece in pieces):
        return Column(np.concatenate([piece.values for piece in pieces]), None, next(iter(headings), ()))
    entries: list[Any] = [None]
    codes = []
    for values, dictionary, _ in pieces:
        own, places = np.unique(values, return_inverse=True) if dictionary is None else (dictionary, values)
        places = places.reshape(values.shape).astype(np.intp)
        codes.append(np.where(places < 0, 0, places + len(entries)))
        entries.extend(own)
    return coded_text(np.concatenate(codes), entries)._replace(headings=next(iter(headings), ()))
