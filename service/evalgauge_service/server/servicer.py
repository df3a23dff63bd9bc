"""Adapts gRPC's calls to the request pipeline, and the pipeline's errors to gRPC's statuses."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import grpc

from evalgauge import errors
from evalgauge.v1 import batch_pb2

from ..api.errors import error_detail
from ..api.messages.codec import Codec, ProtobufCodec
from ..api.methods import SERVICE
from ..api.pipeline import Cancelled, Pipeline

# gRPC may drop a status whose message and metadata pass 8 KiB together. The rest of that is for their keys.
_STATUS_BYTES = 7_600
_MESSAGE_BYTES, _CAUSE_BYTES = 2_000, 1_000


class GrpcCaller:
    """A gRPC call's context as the pipeline's `Caller`."""

    def __init__(self, context: grpc.ServicerContext) -> None:
        self._context = context

    def authorization(self) -> str:
        return str(dict(self._context.invocation_metadata()).get("authorization", ""))

    def address(self) -> str:
        return self._context.peer()

    def is_waiting(self) -> bool:
        return self._context.is_active()

    def cancel(self) -> None:
        self._context.cancel()


def method_handlers(pipeline: Pipeline) -> "dict[str, grpc.RpcMethodHandler[Any, Any]]":
    # On the wire a unary call is a stream of one, and as a stream it can be refused before its body is read.
    # Requests arrive as bytes, since gRPC itself answers one that does not parse with INTERNAL.
    return {
        rpc.name: grpc.stream_unary_rpc_method_handler(partial(_serve, pipeline, rpc.name, ProtobufCodec(rpc)))
        for rpc in SERVICE.methods
    }


def _serve(pipeline: Pipeline, rpc: str, codec: Codec, sent: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
    def read() -> bytes | None:
        try:
            return next(sent, None)
        except grpc.RpcError:
            raise Cancelled("the call was cancelled") from None

    try:
        return pipeline.serve(rpc, GrpcCaller(context), iter(read, None), codec)
    except errors.Error as error:
        set_status(context, error)
        return b""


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
