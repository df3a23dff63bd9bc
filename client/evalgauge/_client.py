"""The two clients. Their methods are the functions of `_calls`, run blocking or awaited."""

import functools
import inspect
import operator
import os
import typing
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from evalgauge._calls import comparisons, diagnosis, models, reports, rows
from evalgauge._calls.request import Call, send
from evalgauge._recorder.recorder import Recorder, close_recorders
from evalgauge._transport.interface import Transport, in_thread
from evalgauge._transport.local import Local
from evalgauge._transport.security import Security, Tls
from evalgauge.data._arguments import argument, optional_name, required_name
from evalgauge.data.times import Span, duration
from evalgauge.errors import Error

P = ParamSpec("P")
T = TypeVar("T")


class _Base:
    _transport: Transport

    def __init__(
        self,
        address: str | Sequence[str] = "localhost:50051",
        *,
        token: str | None = None,
        tls: bool | Tls = False,
        timeout: float | None = None,
        allow_cleartext_token: bool = False,
    ) -> None:
        """Connects at the first call.

        Args:
            address: The server's host and port. Several, as a list or with commas between, take calls in turn and
                stand in for each other, and so do the addresses behind one DNS name.
            token: A bearer token. By default, the variable EVALGAUGE_TOKEN.
            tls: True for a server with a public certificate, or else a `Tls`.
            timeout: The seconds that a call may take, retries included. By default it is a minute, plus a second
                for each megabyte sent, and a server that cannot be reached is given up after two seconds.
            allow_cleartext_token: Lets the token go to another machine without TLS.
        """
        from evalgauge._transport.remote import Remote, addresses_in

        addresses = addresses_in(address)
        self._transport = Remote(addresses, Security(addresses, token, tls, allow_cleartext_token), timeout)

    @classmethod
    def local(cls, data_dir: str | os.PathLike[str] | None = None) -> Self:
        """Makes a client that runs the service inside this process. What it records is temporary without `data_dir`."""
        client = cls.__new__(cls)
        client._transport = Local(data_dir)
        return client

    def recorder(
        self, model: str, *, version: str | None = None, max_rows: int = 100_000, interval: Span = 0.5
    ) -> Recorder:
        """Makes a recorder for a request path: its `add` returns at once, and a background thread sends the rows.

        Args:
            max_rows: How many rows may wait to be sent. Past that, new ones are dropped, counted and logged.
            interval: How long rows are gathered for a batch, unless many come.
        """
        model, version = required_name("model", model), optional_name("version", version)
        with argument("max_rows"):
            if operator.index(max_rows) < 1:
                raise ValueError(f"expected 1 or more, got {max_rows}")
        with argument("interval"):
            if not 0 < (seconds := duration(interval).ToTimedelta().total_seconds()) <= 3600:
                raise ValueError(f"expected more than 0 seconds and at most an hour, got {interval!r}")
        return Recorder(self._transport, model, version, max_rows, seconds)

    def _close(self) -> None:
        close_recorders(self._transport)
        self._transport.close()

    def __repr__(self) -> str:
        return f"<evalgauge.{type(self).__name__} {self._transport!r}>"


def _blocking(build: Callable[P, Call[T]]) -> Callable[Concatenate[_Base, P], T]:
    """Makes a method that drives a call, and blocks while each of its requests is sent."""

    def method(self: _Base, /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = build(*args, **kwargs)
        try:
            request = next(call)
            send = self._transport.sender()
            while True:
                try:
                    response = send(request)
                except Error as error:
                    request = call.throw(error)
                else:
                    request = call.send(response)
        except StopIteration as finished:
            return typing.cast(T, finished.value)

    _describe(method, build)
    return method


def _awaited(build: Callable[P, Call[T]]) -> Callable[Concatenate[_Base, P], Coroutine[Any, Any, T]]:
    """Makes a method that drives a call, and awaits each of its requests."""

    async def method(self: _Base, /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = build(*args, **kwargs)
        try:
            request = next(call)
            send = self._transport.async_sender()
            while True:
                try:
                    response = await send(request)
                except Error as error:
                    request = call.throw(error)
                else:
                    request = call.send(response)
        except StopIteration as finished:
            return typing.cast(T, finished.value)

    _describe(method, build)
    return method


def _describe(method: Any, build: Callable[..., Any]) -> None:
    """Makes help() show the call's own parameters, result and docstring."""
    functools.update_wrapper(method, build, assigned=("__name__", "__qualname__", "__doc__"))
    signature = inspect.signature(build)
    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    method.__signature__ = signature.replace(
        parameters=[self, *signature.parameters.values()],
        return_annotation=typing.get_args(signature.return_annotation)[-1],
    )


class Client(_Base):
    """Calls an evalgauge server. One client can be shared by threads, used after a fork, and pickled."""

    evaluate = _blocking(reports.evaluate)
    register = _blocking(models.register)
    record = _blocking(rows.record)
    query = _blocking(reports.query)
    history = _blocking(reports.history)
    set_reference = _blocking(rows.set_reference)
    get_model = _blocking(models.get_model)
    list_models = _blocking(models.list_models)
    delete_model = _blocking(models.delete_model)
    compare = _blocking(comparisons.compare)
    compare_versions = _blocking(comparisons.compare_versions)
    ceiling = _blocking(comparisons.ceiling)
    blend = _blocking(comparisons.blend)
    diagnose = _blocking(diagnosis.diagnose)
    send = _blocking(send)

    def close(self) -> None:
        """Closes its recorders, and then ends the connection or stops the local service."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(_Base):
    """`Client` for asyncio: the same calls, awaited."""

    evaluate = _awaited(reports.evaluate)
    register = _awaited(models.register)
    record = _awaited(rows.record)
    query = _awaited(reports.query)
    history = _awaited(reports.history)
    set_reference = _awaited(rows.set_reference)
    get_model = _awaited(models.get_model)
    list_models = _awaited(models.list_models)
    delete_model = _awaited(models.delete_model)
    compare = _awaited(comparisons.compare)
    compare_versions = _awaited(comparisons.compare_versions)
    ceiling = _awaited(comparisons.ceiling)
    blend = _awaited(comparisons.blend)
    diagnose = _awaited(diagnosis.diagnose)
    send = _awaited(send)

    async def close(self) -> None:
        """Closes its recorders, and then ends the connection or stops the local service."""
        await in_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
