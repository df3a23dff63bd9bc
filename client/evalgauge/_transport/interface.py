"""The interface that the local and the remote transport both have."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

from evalgauge._calls.request import Request

T = TypeVar("T")
CLOSED = "The client is closed."


class Transport(Protocol):
    def sender(self) -> Callable[[Request], Any]:
        """Returns a function that sends the requests of one call. They share that call's deadline."""

    def async_sender(self) -> Callable[[Request], Awaitable[Any]]: ...

    def close(self) -> None: ...


async def in_thread(work: Callable[..., T], *arguments: Any) -> T:
    import asyncio  # Slow to load, and a program that awaits has loaded it.

    return await asyncio.to_thread(work, *arguments)
