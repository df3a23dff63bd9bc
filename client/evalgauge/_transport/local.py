"""The transport of `Client.local()`."""

import os
import weakref
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from evalgauge._calls.request import Request
from evalgauge._transport.interface import CLOSED, in_thread
from evalgauge.errors import Error


class Local:
    """Calls the service in this process, and hands it the caller's arrays uncopied."""

    def __init__(self, data_dir: str | os.PathLike[str] | None) -> None:
        from evalgauge_service.api.local import LocalService

        self._service = LocalService(data_dir)
        # This exit handler is made before any recorder's, and so runs after it.
        self._close = weakref.finalize(self, self._service.close)

    def __repr__(self) -> str:
        return "local"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A local client cannot be pickled. To share one store, run `evalgauge serve`.")

    def sender(self) -> Callable[[Request], Any]:
        return self._send

    def async_sender(self) -> Callable[[Request], Awaitable[Any]]:
        return lambda request: in_thread(self._send, request)

    def close(self) -> None:
        self._close()

    def _send(self, request: Request) -> Any:
        if not self._close.alive:
            raise Error(CLOSED)
        return self._service.call(*request)
