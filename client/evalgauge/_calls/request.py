"""What a call yields, and the types of its columns."""

from collections.abc import Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from google.protobuf.message import Message

from evalgauge._data.batch import Batch


class Request(NamedTuple):
    """A unary RPC by name. The batch is kept beside the message, so that it need not be encoded in process."""

    method: str
    message: Message
    batch: Batch | None = None


T = TypeVar("T")
Call: TypeAlias = Generator[Request, Any, T]
Data: TypeAlias = Any
"""A column or matrix, in any of the forms that `make_batch` reads."""
