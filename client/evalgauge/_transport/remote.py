"""The transport that calls a server over gRPC."""

import asyncio
import contextlib
import itertools
import os
import secrets
import threading
import time
import weakref
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import grpc

from evalgauge._calls.request import Request
from evalgauge._transport.forking import between_forks
from evalgauge._transport.interface import CLOSED
from evalgauge._transport.retry import Attempts
from evalgauge._transport.security import Security
from evalgauge._transport.upload import Upload
from evalgauge.errors import Error, InvalidInput
from evalgauge.v1.service_pb2_grpc import EvalGaugeServiceStub

_CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", -1),
    # By default gRPC waits up to two minutes before it looks for a server again.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # With the shared pool, a forked child's new channel would pick up its parent's connection.
    ("grpc.use_local_subchannel_pool", 1),
    # By default, every call goes to the first address that a name resolves to.
    ("grpc.lb_policy_name", "round_robin"),
    # A machine that dies closes no connections. The first is, despite its name, the time allowed for connecting.
    ("grpc.min_reconnect_backoff_ms", 5_000),
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]
_URL_SCHEMES = ("http://", "https://", "grpc://")


class Remote:
    """Calls a server, or several in turn. Async calls use the same channels, which belong to no event loop."""

    def __init__(self, addresses: Sequence[str], security: Security, timeout: float | None) -> None:
        if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout <= 1e9):
            raise InvalidInput(f"timeout: expected seconds, above 0 and at most 1e9, got {timeout!r}")
        self._addresses = addresses
        self._security = security
        self._timeout = timeout
        # The turns start at random, so that workers which each make one call do not all pick the first server.
        self._turns = itertools.count(secrets.randbelow(len(addresses)))
        self._closed = False
        self._lock = threading.Lock()
        self._connections: dict[str, tuple[grpc.Channel, EvalGaugeServiceStub]] = {}
        _remotes.add(self)

    def __repr__(self) -> str:
        return repr(",".join(self._addresses))

    def __reduce__(self) -> tuple[Any, ...]:
        return Remote, (self._addresses, self._security, self._timeout)

    def sender(self) -> Callable[[Request], Any]:
        attempts = self._attempts()

        def send(request: Request) -> Any:
            upload = _upload(request, attempts)
            while True:
                try:
                    with between_forks:
                        rpc, payload = self._prepare(attempts.address, request, upload)
                        response = rpc(payload, timeout=attempts.seconds_left(), metadata=self._security.metadata)
                    return _unwrapped(response, upload)
                except grpc.RpcError as failure:
                    time.sleep(attempts.pause_after(failure))

        return send

    def async_sender(self) -> Callable[[Request], Awaitable[Any]]:
        attempts = self._attempts()

        def begin(upload: Upload | None, request: Request) -> Any:
            rpc, payload = self._prepare(attempts.address, request, upload)
            return rpc.future(payload, timeout=attempts.seconds_left(), metadata=self._security.metadata)

        async def send(request: Request) -> Any:
            upload = _upload(request, attempts)
            while True:
                try:
                    future = between_forks.until_done(begin, upload, request)
                    return _unwrapped(await _result(future), upload)
                except grpc.RpcError as failure:
                    await asyncio.sleep(attempts.pause_after(failure))

        return send

    def close(self) -> None:
        with self._lock:
            self._closed = True
            connections, self._connections = self._connections, {}
        for channel, _ in connections.values():
            channel.close()

    def forget_parents_channels(self) -> None:
        self._lock = threading.Lock()
        _inherited.extend(self._connections.values())
        self._connections = {}

    def _attempts(self) -> Attempts:
        first = next(self._turns) % len(self._addresses)
        return Attempts([*self._addresses[first:], *self._addresses[:first]], self._timeout)

    def _prepare(self, address: str, request: Request, upload: Upload | None) -> tuple[Any, Any]:
        """Returns the stub's method and what to pass it. It opens the address's channel on first use."""
        with self._lock:
            if self._closed:
                raise Error(CLOSED)
            if address not in self._connections:
                channel = self._security.open_channel(address, _CHANNEL_OPTIONS)
                self._connections[address] = channel, EvalGaugeServiceStub(channel)
            stub = self._connections[address][1]
        if upload and upload.is_stream:
            rpc = f"{request.method}Stream"
            return getattr(stub, rpc), upload.stream(rpc, request.message)
        return getattr(stub, request.method), upload.whole(request.message) if upload else request.message


def addresses_in(given: str | Sequence[str]) -> list[str]:
    # gRPC's own lists of addresses have commas too.
    listed = given.split(",") if isinstance(given, str) and not given.startswith(("ipv4:", "ipv6:")) else given
    entries: Sequence[object] = listed if isinstance(listed, list | tuple) else [listed]
    addresses = [address.strip() if isinstance(address, str) else "" for address in entries]
    if not addresses or any(not address or address.startswith(_URL_SCHEMES) for address in addresses):
        raise InvalidInput(f'address: expected a host and port, such as "localhost:50051", or several, got {given!r}')
    return addresses


def _upload(request: Request, attempts: Attempts) -> Upload | None:
    if request.batch is None:
        return None
    upload = Upload(request.batch)
    attempts.allow_for(upload.size)
    return upload


def _unwrapped(response: Any, upload: Upload | None) -> Any:
    return response.response if upload and upload.is_stream else response


async def _result(future: Any) -> Any:
    """Awaits a gRPC future, and cancels its call if the task is cancelled."""
    loop = asyncio.get_running_loop()
    done = asyncio.Event()

    def wake(_: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    try:
        await done.wait()
    finally:
        future.cancel()
    return future.result()


_remotes: weakref.WeakSet[Remote] = weakref.WeakSet()
_inherited: list[object] = []
"""A forked child keeps its parent's channels: closing or freeing one would touch the parent's connection."""


def _after_fork() -> None:
    for remote in _remotes:
        remote.forget_parents_channels()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
