"""The handlers as a gRPC service: who is let in, status codes and request metrics."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import grpc
import structlog
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from prometheus_client import CollectorRegistry, Counter, Histogram

from evalgauge import errors
from evalgauge.v1 import batch_pb2, service_pb2

from ..api.access import Access, Grant
from ..api.admission import Admission, Call
from ..api.errors import error_detail, public_error
from ..api.incoming import receive
from ..api.methods import Handlers
from ..monitor import Monitor

SERVICE = service_pb2.DESCRIPTOR.services_by_name["EvalGaugeService"]
_WORKING_AT_ONCE = 32
_LOG_REFUSALS_EVERY = 10
_CODES = {grpc.StatusCode.OK, grpc.StatusCode.CANCELLED, errors.Error.code} | {
    error.code for error in errors.Error.__subclasses__()
}
# gRPC may drop a status whose message and metadata pass 8 KiB together. The rest of that is for their keys.
_STATUS_BYTES = 7_600
_MESSAGE_BYTES, _CAUSE_BYTES = 2_000, 1_000
_LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

_log = structlog.get_logger()


class Servicer:
    def __init__(self, monitor: Monitor, access: Access, admission: Admission, registry: CollectorRegistry) -> None:
        self._monitor, self._access, self._admission = monitor, access, admission
        self._working = threading.Semaphore(_WORKING_AT_ONCE)
        self._next_log: dict[tuple[str, grpc.StatusCode], float] = {}
        requests = Counter(
            "evalgauge_requests", "Calls that have ended, by gRPC status.", ["method", "code"], registry=registry
        )
        # Prometheus sees no increase in a series that is born at 1.
        self._requests = {
            (it.name, code): requests.labels(it.name, code.name) for it in SERVICE.methods for code in _CODES
        }
        self._latency = Histogram(
            "evalgauge_request_duration_seconds",
            "Time spent serving a call.",
            ["method"],
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        )

    def add_to(self, server: grpc.Server) -> None:
        # On the wire a unary call is a stream of one, and as a stream it can be refused before its body is read.
        # Requests arrive as bytes, since gRPC itself answers one that does not parse with INTERNAL.
        methods: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            method.name: grpc.stream_unary_rpc_method_handler(partial(self._serve, method))
            for method in SERVICE.methods
        }
        server.add_registered_method_handlers(SERVICE.full_name, methods)

    @contextmanager
    def let_in(self, method: str, context: grpc.ServicerContext) -> Iterator[tuple[Grant, Call]]:
        grant = self._access.grant_for(str(dict(context.invocation_metadata()).get("authorization", "")))
        grant.check_method(method)
        with self._admission.admitted(context) as call:
            yield grant, call

    def _serve(self, method: MethodDescriptor, sent: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        started, code = time.perf_counter(), grpc.StatusCode.OK
        try:
            with self.let_in(method.name, context) as (grant, call):
                return bytes(self._answer(method, call.paced(sent), grant, call).SerializeToString())
        except grpc.RpcError:
            code = grpc.StatusCode.CANCELLED
            raise
        except Exception as raised:
            error = public_error(raised)
            if isinstance(error, errors.Error) and error.code != grpc.StatusCode.INTERNAL:
                self._log_refusal(method.name, error, context)
            else:
                _log.exception("call failed", method=method.name)
            if not isinstance(error, errors.Error):
                error = errors.Error("the server failed; its log has the cause")
            code = error.code
            set_status(context, error)
            return b""
        finally:
            self._requests[method.name, code].inc()
            self._latency.labels(method.name).observe(time.perf_counter() - started)

    def _answer(self, method: MethodDescriptor, sent: Iterator[bytes], grant: Grant, call: Call) -> Any:
        request, batch = receive(method, sent, grant, partial(self._admission.hold, call))
        monitor = self._monitor if grant.models is None else cast(Monitor, _SomeModels(self._monitor, grant.models))
        with self._working:
            if not call.context.is_active():
                raise errors.DeadlineExceeded("the caller gave up before the work began")
            response = Handlers(lambda: monitor).call(method.name.removesuffix("Stream"), request, batch)
        wrapper: Any = GetMessageClass(method.output_type)
        return wrapper(response=response) if method.client_streaming else response

    def _log_refusal(self, method: str, error: errors.Error, context: grpc.ServicerContext) -> None:
        """A sample of them, so that a broken sender cannot fill the disk."""
        now = time.monotonic()
        if now >= self._next_log.get((method, error.code), now):
            self._next_log[method, error.code] = now + _LOG_REFUSALS_EVERY
            _log.warning("call refused", method=method, code=error.code.name, cause=str(error), peer=context.peer())


class _SomeModels:
    """A monitor that lists only these models."""

    def __init__(self, monitor: Monitor, models: frozenset[str]) -> None:
        self._monitor, self._models = monitor, models

    def names(self, after: str, limit: int) -> list[str]:
        return [name for name in self._monitor.names(after) if name in self._models][:limit]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._monitor, name)


def set_status(context: grpc.ServicerContext, error: errors.Error) -> None:
    detail = error_detail(error)
    detail.cause = _cut(detail.cause, _CAUSE_BYTES)
    metadata = {errors.ERROR_DETAIL_KEY: detail.SerializeToString()}
    if detail.rows:
        bad = batch_pb2.InvalidRows(column=detail.column, first_row=detail.first_row, rows=detail.rows)
        metadata[errors.INVALID_ROWS_KEY] = bad.SerializeToString()
    # On the wire, metadata is in base64, and each byte of the message that is outside ASCII takes three.
    room = _STATUS_BYTES - sum(map(len, metadata.values())) * 4 // 3
    context.set_trailing_metadata(tuple(metadata.items()))
    context.set_code(error.code)
    context.set_details(_cut(str(error), min(_MESSAGE_BYTES, room // 3)))


def _cut(text: str, most_bytes: int) -> str:
    return text.encode(errors="replace")[:most_bytes].decode(errors="ignore")
