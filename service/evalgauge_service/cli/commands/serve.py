"""`evalgauge serve`."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import click

from ..options.common import EXISTING_FILE, PORT, data_dir, seconds_in, setting

_COUNT = click.IntRange(1)


def _windows(context: click.Context, option: click.Parameter, text: str) -> dict[str, float]:
    windows = {name: seconds_in(name) for name in map(str.strip, text.split(","))}
    if min(windows.values()) < 60:
        raise click.BadParameter("a window is at least 1m")
    return windows


def _at_least(least: str) -> Callable[[click.Context, click.Parameter, str | None], float | None]:
    def seconds(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
        if text is not None and seconds_in(text) < seconds_in(least):
            raise click.BadParameter(f"it is at least {least}")
        return None if text is None else seconds_in(text)

    return seconds


@click.command()
@setting("--host", default="127.0.0.1", help="The address that both ports bind.")
@setting("--port", default=50051, type=PORT, help="For gRPC. 0 takes a free one.")
@setting("--metrics-port", default=9464, type=PORT, help="For Prometheus. 0 takes a free one.")
@data_dir
@setting("--database-url", help="postgresql://..., to keep the store there and not in --data-dir.")
@setting("--windows", default="5m,1h,24h,7d", callback=_windows, help="The windows of the gauges.")
@setting("--retention", callback=_at_least("1h"), help="Deletes rows older than this, such as 400d.  [default: never]")
@setting("--max-models", default=1_000, type=_COUNT)
@setting("--max-versions", default=500, type=_COUNT, help="Per model, with rows in the last 7 days.")
@setting("--max-slice-values", default=1_000, type=_COUNT, help="Per model and slice column.")
@setting("--max-series", default=200_000, type=_COUNT, help="Of quality gauges, over all models.")
@setting(
    "--max-calls", default=128, type=_COUNT, help="At once, half of them for one model. More are told to try again."
)
@setting(
    "--max-in-flight-mib", default=1_024, type=_COUNT, help="Of large batches at once. More are told to try again."
)
@setting(
    "--read-timeout", default="30s", callback=_at_least("1s"), help="How long a sender may stall before it is cut off."
)
@setting(
    "--tokens-file", type=EXISTING_FILE, help="Lines of ROLE:TOKEN or ROLE:TOKEN:MODEL... Roles: read, write, admin."
)
@setting("--tokens", help="The same, with commas between. Use the variable: other users can see a command line.")
@setting("--tls-cert", type=EXISTING_FILE, help="A PEM certificate chain, for both ports.")
@setting("--tls-key", type=EXISTING_FILE, help="Its PEM key.")
@setting(
    "--tls-client-ca", type=EXISTING_FILE, help="Lets in only clients with a certificate that this authority signed."
)
@setting("--allow-unauthenticated", is_flag=True, help="Serves an address other than loopback to anyone.")
@setting("--log-level", default="info", type=click.Choice(["debug", "info", "warning", "error"]))
def serve(log_level: str, **settings: Any) -> None:
    """Runs the service until it gets SIGTERM or Ctrl-C."""
    from ...server.process import stop_on_signal, tune_interpreter

    stopping = stop_on_signal()

    from ...core.cancellation import Abandoned, while_wanted
    from ...server.app import Settings, running
    from ...server.errors import StartupError
    from ..logs import configure_logging

    configure_logging(log_level)
    tune_interpreter()
    try:
        with suppress(Abandoned), ExitStack() as server:
            # A start can be long, when it migrates the store.
            with while_wanted(lambda: not stopping.is_set()):
                server.enter_context(running(Settings(**settings)))
            stopping.wait()
    except StartupError as error:
        raise click.ClickException(str(error)) from None
