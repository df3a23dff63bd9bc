"""Every call, written once for `Client` and `AsyncClient`.

A call is a generator that does no I/O: it yields requests, is sent their responses and returns its result.
"""

import operator
import uuid
from collections.abc import Generator, Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from evalgauge._batch import Batch
from evalgauge._columns import make_batch
from evalgauge._models import Model, Receipt, model_from, receipt_from
from evalgauge._objectives import objective_message
from evalgauge._report import History, Report
from evalgauge._tasks import ClassName, Task, ThresholdGoal, goal_message, task_message
from evalgauge._times import Moment, Span, duration, timestamp
from evalgauge._values import argument, name_of, one_or_many, text_of
from evalgauge.errors import Error, InvalidInput
from evalgauge.v1 import report_pb2, service_pb2


class Request(NamedTuple):
    """A unary RPC by name. The batch is kept beside the message, so that it need not be encoded in process."""

    method: str
    message: Message
    batch: Batch | None = None


T = TypeVar("T")
Call: TypeAlias = Generator[Request, Any, T]
Data: TypeAlias = Any
"""A list, a NumPy array, a pandas, Polars or Arrow column or table, or a tensor."""
OnInvalid: TypeAlias = Literal["refuse", "skip"]
Clock: TypeAlias = Literal["prediction", "completion"]
Names: TypeAlias = str | Iterable[str]

_CURVE_POINTS = 200
_MISSING_SLICE = "(missing)"


def evaluate(
    task: Task,
    *,
    labels: Data = None,
    predictions: Data = None,
    scores: Data = None,
    confidences: Data = None,
    weights: Data = None,
    groups: Data = None,
    slices: Mapping[str, Data] | Data = None,
    on_invalid: OnInvalid | None = None,
    confidence: float | None = None,
    curves: bool | int = False,
    choose_threshold: ThresholdGoal | None = None,
    slice_metrics: Names | None = None,
) -> Call[Report]:
    """Reports on one batch, exactly. Nothing is stored.

    A column is a list, a NumPy array, a pandas, Polars or Arrow column or table, or a tensor.

    Args:
        task: What the model does, such as `Binary()`.
        labels: The truth.
        predictions: What the model decided; for multiclass, optionally its best k classes per row, best first.
        scores: One number per row, or one per class in the order of the task's classes.
        confidences: Multiclass only: the probability of each entry of `predictions`.
        weights: How much each row counts. Default 1.
        groups: Ranking only: the query that each row belongs to.
        slices: Columns to break the report down by, as a dict or a table.
        on_invalid: "refuse" (the default) a batch with bad rows, or "skip" and count them.
        confidence: The level of the intervals. Default 0.95.
        curves: True adds curves of up to 200 points; a number sets that size.
        choose_threshold: `Costs`, `MinPrecision`, `MinRecall` or `BestF`; the answer is `report.threshold`.
        slice_metrics: The metrics by which `report.weak_slices` are found.
    """
    request = service_pb2.EvaluateRequest(
        task=task_message(task),
        options=_options(confidence, curves, choose_threshold, slice_metrics),
        on_invalid=_on_invalid(on_invalid),
    )
    batch = make_batch(
        labels=labels,
        predictions=predictions,
        scores=scores,
        confidences=confidences,
        weights=weights,
        groups=groups,
        slices=slices,
    )
    response = yield Request("Evaluate", request, batch)
    return Report(response.report)


def register(
    model: str,
    task: Task,
    *,
    version: str | None = None,
    mute: Names | None = None,
    label_wait: Span | None = None,
    default_label: ClassName | None = None,
    default_after: Span | None = None,
    objectives: str | Iterable[str] | None = None,
) -> Call[Model]:
    """Creates a model. Registering the same task again succeeds; another task raises `Conflict`.

    Args:
        version: Gives this version alone its own threshold, classes or cut-offs.
        mute: Warning codes to leave out of the model's reports and gauges. It replaces the earlier list.
        label_wait: How long an id is held for its other half or a correction, such as "30d". At first 100 days.
        default_label: What a prediction is taken to be when no label has come within `default_after`.
        default_after: Reports then cover only predictions older than this; see `provisional` in `query`.
        objectives: Bounds that the gauges watch, such as "recall >= 0.8", or "recall[fox] >= 0.7" for one class.
            They replace the earlier list.
    """
    request = service_pb2.RegisterRequest(
        model=_name("model", model),
        task=task_message(task),
        version=_optional_name("version", version),
        mute=None if mute is None else service_pb2.MutedWarnings(codes=_names("mute", mute)),
        label_wait=None if label_wait is None else _duration("label_wait", label_wait),
        default_label=_default_label(default_label, default_after),
    )
    if objectives is not None:
        request.objectives.CopyFrom(service_pb2.Objectives(objectives=map(objective_message, one_or_many(objectives))))
    response = yield Request("Register", request)
    return model_from(response.model)


def record(
    model: str,
    *,
    version: str | None = None,
    ids: Data = None,
    labels: Data = None,
    predictions: Data = None,
    scores: Data = None,
    confidences: Data = None,
    weights: Data = None,
    groups: Data = None,
    slices: Mapping[str, Data] | Data = None,
    times: Data | Moment = None,
    batch_id: str | None = None,
    on_invalid: OnInvalid | None = None,
) -> Call[Receipt]:
    """Adds a batch to a registered model. When this returns, the batch is on disk. Columns are as in `evaluate`.

    Args:
        ids: Text or whole numbers that join predictions and labels which are sent apart, in either order.
        times: When each row happened, or one time for all: seconds since 1970, datetimes or ISO 8601 text.
            A time with no zone is in UTC. Default: now.
        batch_id: A batch that is sent again under the same id counts once. Default: a new id, which is also on
            the receipt and on any error as `.batch_id`.
    """
    batch_id = _optional_name("batch_id", batch_id) or uuid.uuid4().hex
    request = service_pb2.RecordRequest(
        model=_name("model", model),
        version=_optional_name("version", version),
        batch_id=batch_id,
        on_invalid=_on_invalid(on_invalid),
    )
    batch = make_batch(
        labels=labels,
        predictions=predictions,
        scores=scores,
        confidences=confidences,
        weights=weights,
        groups=groups,
        slices=slices,
        times=times,
        ids=ids,
    )
    try:
        response = yield Request("Record", request, batch)
    except Error as error:
        error.batch_id = batch_id
        raise
    return receipt_from(response, batch_id)


def query(
    model: str,
    *,
    version: str | None = None,
    window: Span | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    slice: Mapping[str, Any] | None = None,
    clock: Clock | None = None,
    provisional: bool = False,
    by: Names | None = None,
    confidence: float | None = None,
    curves: bool | int = False,
    choose_threshold: ThresholdGoal | None = None,
    slice_metrics: Names | None = None,
) -> Call[Report]:
    """Reports on recorded rows: by default, all versions and all time. Report options are as in `evaluate`.

    Args:
        window: The time up to now, such as "5m", "1h", "7d" or a timedelta.
        start: Inclusive: a datetime, seconds since 1970 or ISO 8601 text. A time with no zone is in UTC.
        end: Exclusive. Ranges round outwards to stored buckets; see `report.start` and `report.end`.
        slice: Only the rows with one value in one slice column, such as {"country": "DE"}.
        clock: Which time places a row whose label was sent apart: its "prediction" (the default), or its
            "completion", when both halves had come.
        provisional: For a model with a default label: also cover the predictions younger than its delay.
        by: Slice columns to break the report down by.
    """
    request = service_pb2.QueryRequest(
        selection=_selection(model, version, window, start, end, slice, clock, provisional),
        options=_options(confidence, curves, choose_threshold, slice_metrics),
        by=_names("by", by),
    )
    response = yield Request("Query", request)
    return Report(response.report)


def history(
    model: str,
    *,
    step: Span,
    version: str | None = None,
    window: Span | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    slice: Mapping[str, Any] | None = None,
    clock: Clock | None = None,
    provisional: bool = False,
    confidence: float | None = None,
    curves: bool | int = False,
    choose_threshold: ThresholdGoal | None = None,
) -> Call[History]:
    """One report per `step`, such as "1h", oldest first, empty steps included. The rest is as in `query`."""
    request = service_pb2.HistoryRequest(
        selection=_selection(model, version, window, start, end, slice, clock, provisional),
        step=_duration("step", step),
        options=_options(confidence, curves, choose_threshold, None),
    )
    response = yield Request("History", request)
    return History(Report(report) for report in response.reports)


def set_reference(
    model: str,
    *,
    version: str | None = None,
    labels: Data = None,
    predictions: Data = None,
    scores: Data = None,
    confidences: Data = None,
    weights: Data = None,
    groups: Data = None,
    window: Span | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    from_version: str | None = None,
) -> Call[int]:
    """Sets what `report.drift` compares with and what calibrates `report.estimated`. Returns its number of rows.

    Give columns as in `evaluate`, or a range of recorded rows as in `query`. It replaces the earlier reference.

    Args:
        version: The version that it serves. Default: every version that has no reference of its own.
        from_version: The version whose recorded rows are taken. Default: `version`.
    """
    request = service_pb2.SetReferenceRequest(model=_name("model", model), version=_optional_name("version", version))
    batch = make_batch(
        labels=labels, predictions=predictions, scores=scores, confidences=confidences, weights=weights, groups=groups
    )
    is_recorded = any(each is not None for each in (window, start, end, from_version))
    if is_recorded == bool(batch.columns):
        raise InvalidInput(
            "A reference is either columns, such as labels= and scores=, or recorded rows, "
            f"chosen by window=, start=, end= or from_version=. Got {'both' if is_recorded else 'neither'}."
        )
    if is_recorded:
        request.recorded.CopyFrom(_selection(model, _optional_name("from_version", from_version), window, start, end))
    response = yield Request("SetReference", request, None if is_recorded else batch)
    return int(response.rows)


def get_model(model: str) -> Call[Model]:
    """Describes one model."""
    response = yield Request("GetModel", service_pb2.GetModelRequest(model=_name("model", model)))
    return model_from(response.model)


def list_models() -> Call[list[Model]]:
    """Describes every model, in order of name."""
    models: list[Model] = []
    token = ""
    while True:
        response = yield Request("ListModels", service_pb2.ListModelsRequest(page_token=token))
        models += map(model_from, response.models)
        if not (token := response.next_page_token):
            return models


def delete_model(model: str) -> Call[None]:
    """Deletes a model with its rows and gauges."""
    yield Request("DeleteModel", service_pb2.DeleteModelRequest(model=_name("model", model)))


def _options(
    confidence: float | None, curves: bool | int, goal: ThresholdGoal | None, slice_metrics: Names | None
) -> report_pb2.ReportOptions:
    options = report_pb2.ReportOptions(slice_metrics=_names("slice_metrics", slice_metrics))
    if confidence is not None:
        with argument("confidence"):
            options.confidence = float(confidence)
    if curves:
        with argument("curves"):
            options.curve_points = _CURVE_POINTS if curves is True else operator.index(curves)
    if goal is not None:
        with argument("choose_threshold"):
            options.threshold_goal.CopyFrom(goal_message(goal))
    return options


def _selection(
    model: str,
    version: str | None,
    window: Span | None,
    start: Moment | None,
    end: Moment | None,
    slice: Mapping[str, Any] | None = None,
    clock: Clock | None = None,
    provisional: bool = False,
) -> service_pb2.Selection:
    selection = service_pb2.Selection(
        model=_name("model", model),
        version=_optional_name("version", version),
        window=None if window is None else _duration("window", window),
        clock=_clock(clock),
        provisional=bool(provisional),
    )
    for field, moment in (("start", start), ("end", end)):
        if moment is not None:
            with argument(field):
                getattr(selection, field).CopyFrom(timestamp(moment))
    if slice is not None:
        with argument("slice"):
            if not isinstance(slice, Mapping):
                raise TypeError(f'expected a column and its value, such as {{"country": "DE"}}, got {slice!r:.60}')
            for column, value in slice.items():
                selection.slice[name_of(column)] = _MISSING_SLICE if text_of(value) is None else name_of(value)
    return selection


def _on_invalid(choice: OnInvalid | None) -> "service_pb2.OnInvalid.ValueType":
    match choice:
        case None:
            return service_pb2.ON_INVALID_UNSPECIFIED
        case "refuse":
            return service_pb2.ON_INVALID_REFUSE
        case "skip":
            return service_pb2.ON_INVALID_SKIP
    raise InvalidInput(f'on_invalid: expected "refuse" or "skip", got {choice!r:.60}')


def _clock(choice: Clock | None) -> "service_pb2.Clock.ValueType":
    match choice:
        case None:
            return service_pb2.CLOCK_UNSPECIFIED
        case "prediction":
            return service_pb2.CLOCK_PREDICTION
        case "completion":
            return service_pb2.CLOCK_COMPLETION
    raise InvalidInput(f'clock: expected "prediction" or "completion", got {choice!r:.60}')


def _default_label(label: ClassName | None, after: Span | None) -> service_pb2.DefaultLabel | None:
    if label is None and after is None:
        return None
    if label is None or after is None:
        raise InvalidInput('default_label and default_after go together, as in default_label=0, default_after="30d".')
    return service_pb2.DefaultLabel(label=_name("default_label", label), after=_duration("default_after", after))


def _duration(title: str, span: Span) -> Duration:
    with argument(title):
        return duration(span)


def _name(title: str, value: object) -> str:
    with argument(title):
        return name_of(value)


def _optional_name(title: str, value: object) -> str:
    return "" if value is None else _name(title, value)


def _names(title: str, values: Names | None) -> list[str]:
    return [_name(title, value) for value in one_or_many(values)]
