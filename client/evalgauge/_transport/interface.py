"""What a client needs of a transport."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from evalgauge._calls.request import Request

CLOSED = "The client is closed."


class Transport(Protocol):
    def sender(self) -> Callable[[Request], Any]:
        """What sends the requests of one call."""

    def async_sender(self) -> Callable[[Request], Awaitable[Any]]: ...

    def close(self) -> None: ...
