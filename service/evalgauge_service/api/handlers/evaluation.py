"""The handler of Evaluate. It has a module to itself so that evaluating loads neither the analyses nor the monitor."""

from evalgauge.columns import Batch
from evalgauge.v1 import service_pb2

from ...core.report import report
from ..messages.reports import fill_report
from ..messages.requests import options_from, skips, task_from


def evaluate(request: service_pb2.EvaluateRequest, batch: Batch) -> service_pb2.EvaluateResponse:
    task, options = task_from(request.task), options_from(request.options)
    found = report.evaluate(task, batch, options, skips(request.on_invalid))
    response = service_pb2.EvaluateResponse()
    fill_report(response.report, found, request.options.allow_tables)
    return response
