"""The handlers as a gRPC service: parsing, streams, status codes and request metrics."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import grpc
import structlog
from google.protobuf.descriptor import Descriptor, MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from prometheus_client import CollectorRegistry, Counter, Histogram

from evalgauge import errors
from evalgauge.v1 import batch_pb2, service_pb2

from ..core.inputs.batch import Batch
from .columns import decode_batch, join_pieces
from .handlers import Handlers, public_error

SERVICE = service_pb2.DESCRIPTOR.services_by_name["EvalGaugeService"]
LARGEST_MESSAGE = 64 * 2**20
LARGEST_STREAM = 2 * 2**30
_MOST_PIECES = 100_000
_LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

_log = structlog.get_logger()


class Servicer:
    def __init__(self, handlers: Handlers, registry: CollectorRegistry) -> None:
        self._handlers = handlers
        self._requests = Counter(
            "evalgauge_requests", "Calls that have ended, by gRPC status.", ["method", "code"], registry=registry
        )
        self._latency = Histogram(
            "evalgauge_request_duration_seconds",
            "Time spent serving a call.",
            ["method"],
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        )

    def add_to(self, server: grpc.Server) -> None:
        # Requests arrive as bytes, since gRPC itself answers one that does not parse with INTERNAL.
        methods: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            method.name: (
                grpc.stream_unary_rpc_method_handler if method.client_streaming else grpc.unary_unary_rpc_method_handler
            )(partial(self._serve, method))
            for method in SERVICE.methods
        }
        server.add_registered_method_handlers(SERVICE.full_name, methods)

    def _serve(self, method: MethodDescriptor, sent: Any, context: grpc.ServicerContext) -> bytes:
        started, code = time.perf_counter(), grpc.StatusCode.OK
        try:
            response = self._stream(method, sent) if method.client_streaming else self._unary(method, sent)
            return bytes(response.SerializeToString())
        except grpc.RpcError:
            code = grpc.StatusCode.CANCELLED
            raise
        except Exception as raised:
            error = public_error(raised)
            if not isinstance(error, errors.Error) or error.code == grpc.StatusCode.INTERNAL:
                _log.exception("call failed", method=method.name)
            if not isinstance(error, errors.Error):
                error = errors.Error("the server failed; its log has the cause")
            code = error.code
            _set_status(context, error)
            return b""
        finally:
            self._requests.labels(method.name, code.name).inc()
            self._latency.labels(method.name).observe(time.perf_counter() - started)

    def _unary(self, method: MethodDescriptor, sent: bytes) -> Any:
        request = _parse(method.input_type, sent)
        batch = decode_batch(request.batch) if "batch" in method.input_type.fields_by_name else None
        return self._handlers.call(method.name, request, batch)

    def _stream(self, method: MethodDescriptor, sent: Iterator[bytes]) -> Any:
        request, batch = _gather(method.input_type, sent)
        response = self._handlers.call(method.name.removesuffix("Stream"), request, batch)
        wrapper: Any = GetMessageClass(method.output_type)
        return wrapper(response=response)


def _gather(piece_type: Descriptor, sent: Iterator[bytes]) -> tuple[Any, Batch]:
    """The first piece's request, and the rows of them all."""
    request, size, ended = None, 0, False
    pieces: list[Batch] = []
    for data in sent:
        size += len(data)
        if size > LARGEST_STREAM or len(pieces) == _MOST_PIECES:
            raise errors.LimitExceeded(f"a stream holds at most {LARGEST_STREAM >> 30} GiB, in {_MOST_PIECES:,} pieces")
        if ended:
            raise errors.InvalidInput("the stream goes on after the piece that is marked last")
        message = _parse(piece_type, data)
        pieces.append(decode_batch(message.piece.batch))
        request = message.piece if request is None else request
        ended = getattr(message, "last", False)
    if request is None:
        raise errors.InvalidInput("the stream is empty")
    if "last" in piece_type.fields_by_name and not ended:
        raise errors.InvalidInput("the stream ended with no piece marked last, so nothing was stored")
    return request, join_pieces(pieces)


def _parse(message_type: Descriptor, data: bytes) -> Any:
    try:
        return GetMessageClass(message_type).FromString(data)
    except DecodeError:
        raise errors.InvalidInput(f"the request is not a valid {message_type.name} message") from None


def _set_status(context: grpc.ServicerContext, error: errors.Error) -> None:
    if isinstance(error, errors.InvalidInput) and error.column:
        # The message is in the status already, and gRPC limits the size of the two together.
        fault = batch_pb2.InvalidRows(column=error.column, first_row=error.first_row or 0, rows=error.rows or 0)
        context.set_trailing_metadata(((errors.INVALID_ROWS_KEY, fault.SerializeToString()),))
    context.set_code(error.code)
    # On the wire, each byte outside ASCII takes three.
    context.set_details(str(error).encode(errors="replace")[:2_000].decode(errors="ignore"))
