"""The calls that return reports."""

from collections.abc import Mapping
from typing import Any, Unpack

from evalgauge._calls.fields import Clock, duration_message, on_invalid_choice, options_message, selection_message
from evalgauge._calls.request import Call, Request
from evalgauge._calls.signatures import takes_columns
from evalgauge._goals import ThresholdGoal
from evalgauge._messages import task_message
from evalgauge._results.report import History, Report
from evalgauge.columns import ColumnArguments, Data, OnInvalid
from evalgauge.data._arguments import Names, name_list
from evalgauge.data.batch import make_batch
from evalgauge.data.times import Moment, Span
from evalgauge.tasks import Task
from evalgauge.v1 import service_pb2


@takes_columns()
def evaluate(
    task: Task,
    *,
    labels: Data = None,
    slices: Mapping[str, Data] | Data = None,
    on_invalid: OnInvalid | None = None,
    confidence: float | None = None,
    curves: bool | int = False,
    choose_threshold: ThresholdGoal | None = None,
    slice_metrics: Names | None = None,
    **columns: Unpack[ColumnArguments],
) -> Call[Report]:
    """Reports on one batch, exactly. Nothing is stored.

    Columns may be lists, tensors, or the types of NumPy, pandas, Polars and Arrow.

    Args:
        task: What the model does, such as `Binary()`.
        {columns}
        on_invalid: "refuse" (the default) a batch with bad rows, or "skip" and count them.
        confidence: The level of the intervals. Default 0.95.
        curves: True adds curves of up to 200 points; a number sets that size.
        choose_threshold: `Costs`, `MinPrecision`, `MinRecall` or `BestF`; the answer is `report.threshold`.
        slice_metrics: The metrics by which `report.weak_slices` are found.
    """
    request = service_pb2.EvaluateRequest(
        task=task_message(task),
        options=options_message(confidence, curves, choose_threshold, slice_metrics),
        on_invalid=on_invalid_choice(on_invalid),
    )
    response = yield Request("Evaluate", request, make_batch(labels=labels, slices=slices, **columns))
    return Report(response.report)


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
        clock: Which time counts for a row whose label was sent apart: its "prediction" (the default), or its
            "completion", when both the prediction and the label had come.
        provisional: For a model with a default label: also cover the predictions younger than its delay.
        by: Slice columns to break the report down by.
    """
    request = service_pb2.QueryRequest(
        selection=selection_message(model, version, window, start, end, slice, clock, provisional),
        options=options_message(confidence, curves, choose_threshold, slice_metrics),
        by=name_list("by", by),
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
    """Gives one report per `step`, such as "1h", from the first row to the last. The rest is as in `query`."""
    request = service_pb2.HistoryRequest(
        selection=selection_message(model, version, window, start, end, slice, clock, provisional),
        step=duration_message("step", step),
        options=options_message(confidence, curves, choose_threshold, None),
    )
    response = yield Request("History", request)
    return History(Report(report) for report in response.reports)
