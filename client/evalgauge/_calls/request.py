"""The form of a call: it yields each `Request`, and is sent the response."""

from collections.abc import Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from google.protobuf.message import Message

from evalgauge.columns import Batch


class Request(NamedTuple):
    """A unary RPC by name. The batch is kept beside the message, so that it need not be encoded in process."""

    method: str
    message: Message
    batch: Batch | None = None


T = TypeVar("T")
Call: TypeAlias = Generator[Request, Any, T]


def send(method: str, message: Message, batch: Batch | None = None) -> Call[Any]:
    """Sends any request of `evalgauge.v1`, and returns its response. It is for tools that need more than the calls.

    The request gets this client's token, retries and errors.

    Args:
        method: The name of a unary method in service.proto, such as "Record".
        message: The request, without its `batch`.
        batch: The rows, from `evalgauge.data.batch.make_batch`. A large batch is sent as a stream.
    """
    return (yield Request(method, message, batch))
