"""The calls that set several models side by side."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from evalgauge._calls.fields import Clock, options_message, selection_message
from evalgauge._calls.request import Call, Request
from evalgauge._calls.signatures import takes_columns
from evalgauge._messages import task_message
from evalgauge._results.comparisons import Blend, Ceiling, Comparison
from evalgauge.columns import OUTPUT_COLUMNS, Batch, ColumnArguments, Data, candidate_title
from evalgauge.data._arguments import name_list, optional_name, required_name
from evalgauge.data._libraries import named_columns
from evalgauge.data.batch import make_batch
from evalgauge.data.times import Moment, Span
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task
from evalgauge.v1 import analysis_pb2, service_pb2


@takes_columns(without=["slices"])
def compare(
    task: Task,
    *,
    labels: Data,
    folds: Data = None,
    repeats: Data = None,
    metric: str | None = None,
    confidence: float | None = None,
    curves: bool | int = False,
    **columns: Unpack[ColumnArguments],
) -> Call[Comparison]:
    """Tests whether 2 to 20 models differ, from their outputs for the same rows, as in `scores={"a": sa, "b": sb}`.

    Each of a model's outputs is a dict or a table with a column for each candidate. The other columns are shared.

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
    response = yield Request("Compare", request, _with_candidates(labels, columns, slices))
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


@takes_columns(without=["slices", "confidences"])
def ceiling(
    task: Task,
    *,
    labels: Data,
    metric: str | None = None,
    confidence: float | None = None,
    **columns: Unpack[ColumnArguments],
) -> Call[Ceiling]:
    """Finds the stage of a pipeline that is most worth improving. Arguments are as in `compare`.

    The first candidate is the pipeline as it is. Each later one is named after a stage, and is the pipeline's output
    with that stage and all earlier ones replaced by the truth.
    """
    request = analysis_pb2.FindCeilingRequest(**_settings(task, metric, confidence))
    return Ceiling.from_message((yield Request("FindCeiling", request, _with_candidates(labels, columns))))


@takes_columns(without=["slices", "confidences", "groups"])
def blend(
    task: Task,
    *,
    labels: Data,
    metric: str | None = None,
    confidence: float | None = None,
    **columns: Unpack[ColumnArguments],
) -> Call[Blend]:
    """Finds the best weighted average of regression predictions or of probabilities. Arguments are as in `compare`.

    Args:
        metric: The loss to minimise: "mse" (the default), "rmse" or "mae"; or "log_loss" (the default) or "brier".
    """
    request = analysis_pb2.BlendRequest(**_settings(task, metric, confidence))
    return Blend.from_message((yield Request("Blend", request, _with_candidates(labels, columns))))


def _settings(task: Task, metric: str | None, confidence: float | None, curves: bool | int = False) -> dict[str, Any]:
    options = options_message(confidence, curves, None, None)
    return {"task": task_message(task), "options": options, "metric": optional_name("metric", metric)}


def _with_candidates(labels: Data, given: Mapping[str, Data], slices: Data = None) -> Batch:
    """Returns one batch that has the shared columns, and each candidate's outputs under their `candidate_title`."""
    columns = {"labels": labels} | {name: data for name, data in given.items() if name not in OUTPUT_COLUMNS}
    for output in OUTPUT_COLUMNS:
        if (by_name := given.get(output)) is None:
            continue
        if (pairs := named_columns(by_name)) is None:
            raise InvalidInput(
                f'{output}: expected one for each candidate, as in {{"a": ..., "b": ...}}, got {by_name!r:.40}'
            )
        for name, data in pairs:
            title = candidate_title(output, required_name(output, name))
            if title in columns or data is None:
                fault = "is None" if data is None else "is repeated"
                raise InvalidInput(f"{output}: the candidate {name!r:.60} {fault}")
            columns[title] = data
    return make_batch(slices=slices, **columns)
