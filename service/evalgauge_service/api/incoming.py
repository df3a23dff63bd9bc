"""Reads a call's body as one request and one batch, within the limits on size.

Either function may be stopped by its callbacks. `check_request` sees the request before any rows are decoded, and
`reserve` is told the size of each message.
"""

from collections.abc import Callable, Iterator

from google.protobuf.message import Message

from evalgauge import errors
from evalgauge.columns import Batch

from .messages.codec import Codec
from .messages.pieces import Pieces

LARGEST_MESSAGE = 64 * 2**20
LARGEST_STREAM = 2 * 2**30
MOST_PIECES = 100_000
# A value takes this much once it is worked on, however few bytes it was sent in.
_VALUE_BYTES = 8


def receive_one(
    body: Iterator[bytes], codec: Codec, check_request: Callable[[Message], None], reserve: Callable[[int], None]
) -> tuple[Message, Batch]:
    data = next(body, None)
    if data is None:
        raise errors.InvalidInput(f"no request came, or it was over the limit of {LARGEST_MESSAGE >> 20} MiB")
    piece = codec.decode(data)
    check_request(piece.request)
    batch = piece.decode_batch()
    reserve(_size(data, batch))
    return piece.request, batch


def receive_stream(
    body: Iterator[bytes], codec: Codec, check_request: Callable[[Message], None], reserve: Callable[[int], None]
) -> tuple[Message, Batch]:
    """Returns the first piece's request, and the rows of all the pieces."""
    request, total, has_ended = None, 0, None
    pieces = Pieces()
    for data in body:
        if has_ended:
            raise errors.InvalidInput("the stream goes on after the piece that is marked last")
        piece = codec.decode(data)
        if request is None:
            request = piece.request
            check_request(request)
        for field, value in piece.request.ListFields():
            if value != getattr(request, field.name):
                raise errors.InvalidInput(f"piece {pieces.count} of the stream has another {field.name} than the first")
        batch = piece.decode_batch()
        size = _size(data, batch)
        total += size
        if total > LARGEST_STREAM or pieces.count >= MOST_PIECES:
            raise errors.LimitExceeded(
                f"a stream holds at most {LARGEST_STREAM >> 30} GiB and {LARGEST_STREAM // _VALUE_BYTES:,} values, "
                f"in {MOST_PIECES:,} pieces"
            )
        reserve(size)
        pieces.add(batch)
        has_ended = piece.is_last
        del data, piece, batch  # so that the next piece can have their memory
    if request is None:
        raise errors.InvalidInput("the stream is empty")
    if has_ended is False:
        raise errors.InvalidInput("the stream ended with no piece marked last, so nothing was stored")
    return request, pieces.joined()


def _size(data: bytes, batch: Batch) -> int:
    values = sum(column.values.size for columns in batch for column in columns.values())
    return max(len(data), _VALUE_BYTES * values)
