"""A call's messages as one request and one batch, within the limits on size."""

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from evalgauge import errors

from ..core.columns.batch import Batch
from .access import Grant
from .messages.batches import decode_batch
from .messages.pieces import Pieces

LARGEST_MESSAGE = 64 * 2**20
LARGEST_STREAM = 2 * 2**30
MOST_PIECES = 100_000
# A value takes this much once it is worked on, however few bytes it was sent in.
_VALUE_BYTES = 8


def receive(
    method: MethodDescriptor, sent: Iterator[bytes], grant: Grant, hold: Callable[[int], None]
) -> tuple[Any, Batch | None]:
    """`hold` is told the size of each message, and may refuse it."""
    if method.client_streaming:
        return _gather(method, sent, grant, hold)
    data = next(sent, None)
    if data is None:
        raise errors.InvalidInput(f"no request came, or it was over the limit of {LARGEST_MESSAGE >> 20} MiB")
    request = parse(method.input_type, data)
    grant.check_model(method.name, request)
    batch = decode_batch(request.batch) if "batch" in method.input_type.fields_by_name else None
    hold(_size(data, batch))
    return request, batch


def parse(message_type: Any, data: bytes) -> Any:
    try:
        return GetMessageClass(message_type).FromString(data)
    except DecodeError:
        raise errors.InvalidInput(f"the request is not a valid {message_type.name} message") from None


def _gather(
    method: MethodDescriptor, sent: Iterator[bytes], grant: Grant, hold: Callable[[int], None]
) -> tuple[Any, Batch]:
    """The first piece's request, and the rows of them all."""
    request, total, ended = None, 0, False
    pieces = Pieces()
    for data in sent:
        if ended:
            raise errors.InvalidInput("the stream goes on after the piece that is marked last")
        message = parse(method.input_type, data)
        if request is None:
            grant.check_model(method.name, message)
            request = _without_batch(message.piece)
        for field, value in _without_batch(message.piece).ListFields():
            if value != getattr(request, field.name):
                raise errors.InvalidInput(f"piece {pieces.count} of the stream has another {field.name} than the first")
        piece = decode_batch(message.piece.batch)
        size = _size(data, piece)
        total += size
        if total > LARGEST_STREAM or pieces.count >= MOST_PIECES:
            raise errors.LimitExceeded(
                f"a stream holds at most {LARGEST_STREAM >> 30} GiB and {LARGEST_STREAM // _VALUE_BYTES:,} values, "
                f"in {MOST_PIECES:,} pieces"
            )
        hold(size)
        pieces.add(piece)
        ended = getattr(message, "last", False)
        del data, message, piece  # so that the next can have their memory
    if request is None:
        raise errors.InvalidInput("the stream is empty")
    if "last" in method.input_type.fields_by_name and not ended:
        raise errors.InvalidInput("the stream ended with no piece marked last, so nothing was stored")
    return request, pieces.joined()


def _without_batch(piece: Any) -> Any:
    """A copy, since any part of a message keeps all of it in memory."""
    return type(piece)(**{field.name: value for field, value in piece.ListFields() if field.name != "batch"})


def _size(data: bytes, batch: Batch | None) -> int:
    values = sum(column.values.size for side in batch or () for column in side.values())
    return max(len(data), _VALUE_BYTES * values)
