"""Puts the store, the gRPC server and the exporter together."""

import ipaddress
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import click
import structlog
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics, generate_latest

from ..exporter.endpoint import Endpoint
from ..exporter.gauges import Gauges
from ..monitor import Limits, Monitor
from ..rpc.handlers import Handlers
from ..rpc.readiness import Readiness
from ..rpc.server import RpcServer
from ..rpc.servicer import Servicer
from ..store import Database, StoreError
from ..store.sqlite import SqliteDatabase

_log = structlog.get_logger()


@dataclass(frozen=True)
class Settings:
    """The options of `evalgauge serve`, which has their defaults."""

    host: str
    port: int
    metrics_port: int
    data_dir: Path
    database_url: str | None = field(repr=False)
    windows: Mapping[str, float]
    retention: float | None
    max_models: int
    max_versions: int
    max_slice_values: int
    max_series: int
    allow_unauthenticated: bool


class Ports(NamedTuple):
    grpc: int
    metrics: int


@contextmanager
def running(settings: Settings, clock: Callable[[], float] = time.time) -> Iterator[Ports]:
    host = _checked_host(settings)
    with ExitStack() as stack:
        limits = Limits(settings.max_models, settings.max_versions, slice_values=settings.max_slice_values)
        try:
            monitor = Monitor(_open_database(settings), clock, limits, settings.retention)
        except StoreError as error:
            raise click.ClickException(str(error)) from None
        stack.callback(_log.info, "stopped")
        stack.callback(monitor.close)

        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        gauges = Gauges(monitor, settings.windows, settings.max_series, registry)
        with _binding("--metrics-port", host, settings.metrics_port):
            endpoint = Endpoint(host, settings.metrics_port, lambda: generate_latest(registry) + gauges.text())
        stack.callback(endpoint.stop)
        with _binding("--port", host, settings.port):
            server = RpcServer(Servicer(Handlers(lambda: monitor), registry), _address(host, settings.port))
        stack.callback(gauges.stop)
        stack.callback(server.stop)
        readiness = Readiness(monitor.database, server.set_ready, registry)
        stack.callback(readiness.stop)

        for part in (monitor.upkeep, gauges, endpoint, readiness, server):
            part.start()
        _log.info(
            "serving",
            address=_address(host, server.port),
            metrics=f"http://{_address(host, endpoint.port)}/metrics",
            store="PostgreSQL" if settings.database_url else str(settings.data_dir.resolve()),
        )
        yield Ports(server.port, endpoint.port)


def _open_database(settings: Settings) -> Database:
    if not settings.database_url:
        return SqliteDatabase(settings.data_dir)
    try:
        from ..store.postgres import PostgresDatabase
    except ImportError as error:
        raise StoreError(
            f"--database-url needs the postgres extra: pip install 'evalgauge[postgres]' ({error})"
        ) from None
    return PostgresDatabase(settings.database_url)


def _checked_host(settings: Settings) -> str:
    """One address, since with a name gRPC is content to bind any one of its addresses."""
    try:
        found = socket.getaddrinfo(settings.host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise click.ClickException(f"--host {settings.host!r} is no address: {error}") from None
    host = str(min(found)[4][0])
    if not (ipaddress.ip_address(host).is_loopback or settings.allow_unauthenticated):
        raise click.ClickException(
            f"--host {settings.host} would let other machines read, write and delete every model. "
            "If the network is trusted, add --allow-unauthenticated"
        )
    return host


@contextmanager
def _binding(option: str, host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise click.ClickException(
            f"cannot listen on {_address(host, port)}: {cause}. Choose another {option}"
        ) from None


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
