"""`evalgauge demo`."""

import math
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import click

from .serve import serve

_SECONDS_OFF_A_TERMINAL = 3


@click.command()
@click.option(
    "--seconds",
    type=click.FloatRange(0),
    help=f"How long to stream; inf is for ever.  [default: until Ctrl-C on a terminal, else {_SECONDS_OFF_A_TERMINAL}]",
)
@click.option("--address", help="Sends to this server, and leaves the demo's models there.  [default: start one]")
def demo(seconds: float | None, address: str | None) -> None:
    """Streams simulated models into a scratch server, and shows their reports."""
    import evalgauge as eg
    from evalgauge.testing import throwaway_server

    from ..demo.tour import tour

    if seconds is None:
        seconds = math.inf if sys.stdout.isatty() else _SECONDS_OFF_A_TERMINAL
    for name in {"SIGTERM", "SIGHUP"} & vars(signal).keys():
        signal.signal(getattr(signal, name), signal.default_int_handler)
    is_scratch, gauges = address is None, None
    try:
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            if address is None:
                address, gauges = stack.enter_context(throwaway_server(*_usual_ports()))
            tour(stack.enter_context(eg.Client(address, timeout=30)), address, gauges, seconds)
    except eg.Error as error:
        raise click.ClickException(str(error)) from None
    if is_scratch:
        click.echo("\nThe server has stopped, and its data is deleted. `evalgauge serve` runs one that keeps yours.")


def _usual_ports() -> Iterator[str]:
    """Yields options that ask for the default ports of `evalgauge serve`, where they are free."""
    for option in serve.params:
        if option.name in ("port", "metrics_port"):
            with suppress(OSError):
                socket.create_server(("127.0.0.1", int(str(option.default)))).close()
                yield f"{option.opts[0]}={option.default}"
