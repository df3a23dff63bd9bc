"""Turns a call's bytes into a request, and its response into bytes. Each wire format has a `Codec`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from evalgauge import errors
from evalgauge.columns import Batch

from .batches import decode_batch


class Piece(NamedTuple):
    """One message of a call's body. A unary call has only one."""

    request: Message
    # This is a function so that the rows are decoded only after the request has been found to be allowed.
    decode_batch: Callable[[], Batch]
    # None if the RPC does not ask for its last piece to be marked.
    is_last: bool | None = None


class Codec(Protocol):
    """The wire format of one RPC. Requests and responses are those of the unary method, for a stream too."""

    def decode(self, data: bytes) -> Piece: ...

    def encode(self, response: Message) -> bytes: ...


class ProtobufCodec:
    def __init__(self, rpc: MethodDescriptor) -> None:
        self._is_stream = rpc.client_streaming
        self._input_class: Any = GetMessageClass(rpc.input_type)
        self._output_class: Any = GetMessageClass(rpc.output_type)

    def decode(self, data: bytes) -> Piece:
        message = parse(self._input_class, data)
        if self._is_stream:
            is_last = getattr(message, "last", None)
            return Piece(_without_batch(message.piece), lambda: decode_batch(message.piece.batch), is_last)
        return Piece(message, lambda: decode_batch(message.batch) if hasattr(message, "batch") else Batch({}, {}))

    def encode(self, response: Message) -> bytes:
        message: Message = self._output_class(response=response) if self._is_stream else response
        return message.SerializeToString()


def parse(message_class: type[Message], data: bytes) -> Any:
    try:
        return message_class.FromString(data)
    except DecodeError:
        raise errors.InvalidInput(f"the request is not a valid {message_class.DESCRIPTOR.name} message") from None


def _without_batch(request: Message) -> Message:
    """Copies the request without its batch. Any field of the original would keep the batch in memory."""
    return type(request)(**{field.name: value for field, value in request.ListFields() if field.name != "batch"})
