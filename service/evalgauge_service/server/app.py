"""Puts the store, the gRPC server and the exporter together."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import structlog
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics, generate_latest

from ..api.admission import Admission, Capacity
from ..api.pipeline import Pipeline
from ..exporter.endpoint import Endpoint, Site
from ..exporter.gauges import Gauges
from ..monitor import Limits, Monitor
from ..store import Database, StoreError
from ..store.sqlite import SqliteDatabase
from .errors import StartupError
from .grpc_server import GrpcServer
from .readiness import Readiness
from .security import Security, SecuritySettings

_log = structlog.get_logger()


@dataclass(frozen=True)
class Settings(SecuritySettings):
    """The options of `evalgauge serve`, which has their defaults."""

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
    max_calls: int
    max_in_flight_mib: int
    read_timeout: float


class Ports(NamedTuple):
    grpc: int
    metrics: int


@contextmanager
def running(settings: Settings, clock: Callable[[], float] = time.time) -> Iterator[Ports]:
    """Runs the server until the block ends. Raises StartupError if it cannot start."""
    security = Security(settings)
    host, tls = security.host, security.tls
    with ExitStack() as stack:
        limits = Limits(settings.max_models, settings.max_versions, slice_values=settings.max_slice_values)
        try:
            monitor = Monitor(_open_database(settings), clock, limits, settings.retention)
        except StoreError as error:
            raise StartupError(str(error)) from None
        stack.callback(_log.info, "stopped")
        stack.callback(monitor.close)

        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        gauges = Gauges(monitor, settings.windows, settings.max_series, registry)
        admission = Admission(Capacity(settings.max_calls, settings.max_in_flight_mib << 20, settings.read_timeout))
        pipeline = Pipeline(monitor, security.access, admission, registry)
        with _binding("--port", host, settings.port):
            server = GrpcServer(pipeline, _address(host, settings.port), tls)
        readiness = Readiness(monitor.database, server.set_ready, registry)
        site = Site(
            lambda: generate_latest(registry) + gauges.text(),
            readiness.is_ready,
            security.scrape_status,
            tls.for_http if tls else None,
        )
        with _binding("--metrics-port", host, settings.metrics_port):
            endpoint = Endpoint(host, settings.metrics_port, site)
        for stop in (endpoint.stop, gauges.stop, server.stop, readiness.stop):
            stack.callback(stop)

        for component in (monitor.maintenance, gauges, readiness, server, endpoint):
            component.start()
        _log.info(
            "serving",
            address=_address(host, server.port),
            metrics=f"{'https' if tls else 'http'}://{_address(host, endpoint.port)}/metrics",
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
            f"--database-url needs the postgres extra: pip install '.[postgres]' in evalgauge's folder ({error})"
        ) from None
    return PostgresDatabase(settings.database_url)


@contextmanager
def _binding(option: str, host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise StartupError(f"cannot listen on {_address(host, port)}: {cause}. Choose another {option}") from None


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
