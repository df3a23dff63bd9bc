"""What each RPC does, whether it came over gRPC or from a client in this process."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message

from evalgauge.v1 import service_pb2

from ..core.columns.batch import Batch
from ..core.report.report import evaluate
from .errors import public_error
from .messages import requests
from .messages.reports import fill_report

if TYPE_CHECKING:
    from ..monitor import Monitor


class Handlers:
    """Each unary RPC has a handler under its name. Those with rows get them beside the request, decoded.

    Handlers are imported when they are first called, so a process that only evaluates starts sooner.
    """

    def __init__(self, monitor: "Callable[[], Monitor]") -> None:
        """The monitor is asked for only when a call needs the store."""
        self._monitor = monitor

    def call(self, method: str, request: Message, batch: Batch | None) -> Any:
        """Raises the client's errors, which each stand for a status code."""
        handler = _without_store(method) or getattr(_with_store()(self._monitor), method)
        try:
            return handler(request) if batch is None else handler(request, batch)
        except Exception as error:
            raise public_error(error) from None


@cache
def _with_store() -> Callable[..., object]:
    from .handlers.monitoring import StoreHandlers

    return StoreHandlers


@cache
def _without_store(method: str) -> Callable[..., Message] | None:
    if method == "Evaluate":
        return _evaluate
    from .handlers.analyses import AnalysisHandlers

    return getattr(AnalysisHandlers(), method, None)


def _evaluate(request: service_pb2.EvaluateRequest, batch: Batch) -> service_pb2.EvaluateResponse:
    task, options = requests.task_from(request.task), requests.options_from(request.options)
    response = service_pb2.EvaluateResponse()
    fill_report(response.report, evaluate(task, batch, options, requests.skips(request.on_invalid)))
    return response
