"""The calls that set several models side by side."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from evalgauge._calls.fields import Clock, options_message, selection_message
from evalgauge._calls.request import Call, Request
from evalgauge._messages import task_message
from evalgauge._results.comparisons import Blend, Ceiling, Comparison
from evalgauge.columns import Batch, Data, candidate_title
from evalgauge.data._arguments import argument, name_list, optional_name, required_name
from evalgauge.data._libraries import table_columns
from evalgauge.data.batch import make_batch
from evalgauge.data.times import Moment, Span
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task
from evalgauge.v1 import analysis_pb2, service_pb2

ByName: TypeAlias = Mapping[Any, Data] | Data
"""A column for each candidate: a dict, or a table."""


def compare(
    task: Task,
    *,
    labels: Data,
    predictions: ByName = None,
    scores: ByName = None,
    confidences: ByName = None,
    weights: Data = None,
    groups: Data = None,
    folds: Data = None,
    repeats: Data = None,
    metric: str | None = None,
    confidence: float | None = None,
    curves: bool | int = False,
) -> Call[Comparison]:
    """Tests whether 2 to 20 models differ, from their outputs for the same rows, as in `scores={"a": sa, "b": sb}`.

    Args:
        folds: For cross-validation: which fit scored each row. Scores are then ranked only within a fold, each report
            has the folds' metrics in `slices["fold"]`, and one candidate is enough.
        repeats: With `folds`: true where a row was already in an earlier fold, as in repeated cross-validation.
        metric: The one that decides the verdict. Every metric is tested.
        confidence: The level of the intervals and tests. Default 0.95.
        curves: As in `evaluate`, for each candidate's report.
    """
    request = analysis_pb2.CompareRequest(**_settings(task, metric, confidence, curves))
    slices = {name: data for name, data in (("fold", folds), ("repeat", repeats)) if data is not None}
    outputs = {"predictions": predictions, "scores": scores, "confidences": confidences}
    batch = _with_candidates(labels, weights, groups, slices, **outputs)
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
        selection=selection_message(model, None, window, start, end, slice, clock, provisional),
        versions=name_list("versions", versions),
        options=options_message(confidence, curves, None, None),
        metric=optional_name("metric", metric),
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


def _settings(task: Task, metric: str | None, confidence: float | None, curves: bool | int = False) -> dict[str, Any]:
    options = options_message(confidence, curves, None, None)
    return {"task": task_message(task), "options": options, "metric": optional_name("metric", metric)}


def _with_candidates(labels: Data, weights: Data, groups: Data, slices: Data = None, **outputs: ByName) -> Batch:
    columns = {"labels": labels, "weights": weights, "groups": groups}
    for field, by_name in outputs.items():
        if by_name is None:
            continue
        with argument(field):
            pairs = list(by_name.items()) if isinstance(by_name, Mapping) else table_columns(by_name)
            if pairs is None:
                raise TypeError(f'expected one for each candidate, as in {{"a": ..., "b": ...}}, got {by_name!r:.40}')
        for name, data in pairs:
            title = candidate_title(field, required_name(field, name))
            if title in columns or data is None:
                raise InvalidInput(
                    f"{field}: the candidate {name!r:.60} {'is None' if data is None else 'is repeated'}"
                )
            columns[title] = data
    return make_batch(slices=slices, **columns)
