"""`evalgauge serve` and `evalgauge health`."""

import signal
import threading
from pathlib import Path
from typing import Any

import click

from ..options import seconds_in, setting

_PORT = click.IntRange(0, 65_535)
_COUNT = click.IntRange(1)


def _windows(context: click.Context, option: click.Parameter, text: str) -> dict[str, float]:
    windows = {name: seconds_in(name) for name in map(str.strip, text.split(","))}
    if min(windows.values()) < 60:
        raise click.BadParameter("a window is at least 1m")
    return windows


def _retention(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    return None if text is None else seconds_in(text)


@click.command()
@setting("--host", default="127.0.0.1", help="The address that both ports bind.")
@setting("--port", default=50051, type=_PORT, help="For gRPC. 0 takes a free one.")
@setting("--metrics-port", default=9464, type=_PORT, help="For Prometheus. 0 takes a free one.")
@setting("--data-dir", default="evalgauge-data", type=click.Path(path_type=Path), help="Where the store is kept.")
@setting("--database-url", help="postgresql://..., to keep the store there and not in --data-dir.")
@setting("--windows", default="5m,1h,24h,7d", callback=_windows, help="The windows of the gauges.")
@setting("--retention", callback=_retention, help="Deletes rows older than this, such as 400d.  [default: never]")
@setting("--max-models", default=1_000, type=_COUNT)
@setting("--max-versions", default=500, type=_COUNT, help="Per model, with rows in the last 7 days.")
@setting("--max-slice-values", default=1_000, type=_COUNT, help="Per model and slice column.")
@setting("--max-series", default=200_000, type=_COUNT, help="Of quality gauges, over all models.")
@setting("--allow-unauthenticated", is_flag=True, help="Serves an address other than loopback to anyone.")
@setting("--log-level", default="info", type=click.Choice(["debug", "info", "warning", "error"]))
def serve(log_level: str, **settings: Any) -> None:
    """Runs the service until it gets SIGTERM or Ctrl-C."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())

    from ..logs import configure_logging
    from ..service import Settings, running

    configure_logging(log_level)
    with running(Settings(**settings)):
        # A signal that lands on another thread is handled only when this one wakes.
        while not stopping.wait(0.2):
            pass


@click.command()
@setting("--port", default=50051, type=_PORT)
def health(port: int) -> None:
    """Exits with 0 if the service on this machine is serving."""
    import grpc
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    with grpc.insecure_channel(f"localhost:{port}") as channel:
        try:
            stub: Any = health_pb2_grpc.HealthStub(channel)
            answer = stub.Check(health_pb2.HealthCheckRequest(), timeout=5)
        except grpc.RpcError as error:
            raise click.ClickException(f"no answer on port {port}: {error.code().name}") from None
    if answer.status != health_pb2.HealthCheckResponse.SERVING:
        raise click.ClickException("the service is not serving")
    click.echo("serving")
