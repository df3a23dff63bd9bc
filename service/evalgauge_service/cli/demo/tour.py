"""Runs the demo: it sends a week of history, prints the reports, and then streams live traffic."""

import time
from collections.abc import Sequence
from textwrap import indent

import click
import numpy as np

import evalgauge as eg

from .models import SIMULATED, Simulated

_WINDOWS = {"7d": 604_800, "24h": 86_400, "1h": 3_600, "5m": 300}
# The history has this many seconds' worth of live traffic, spread over each window.
_HISTORY_SECONDS = 100
_SECONDS_PER_LINE = 5


def tour(client: eg.Client, address: str, gauges: str | None, seconds: float) -> None:
    click.echo(f"Sending a week of three simulated models to {address} ...")
    known, began = {model.name for model in client.list_models()}, time.time()
    models: list[Simulated] = [kind(client, began) for kind in SIMULATED]
    for model in models:
        model.register()
        if model.name not in known:
            rows = model.rows_per_second * _HISTORY_SECONDS
            ages = np.concatenate([np.linspace(length, 0, rows) for length in _WINDOWS.values()])
            model.send(np.sort(began - ages), began)
    for model in models:
        _heading(f"{model.name}, the last {model.window}")
        click.echo(f"{model.story}\n")
        click.echo(indent(str(client.query(model.name, window=model.window, by=model.by)), "  "))
    _heading("Each window")
    _show_windows(client, models)
    _heading("Look for yourself")
    if gauges:
        click.echo(f"  Gauges for Prometheus  {gauges}")
        click.echo(f"  In a shell             curl -s {gauges} | grep -E '^evalgauge_(f1|warning){{'")
    click.echo(f'  In Python              evalgauge.Client("{address}").query("{models[0].name}", version="v2")')
    if seconds:
        length = "until Ctrl-C" if np.isinf(seconds) else f"for {seconds:g} s"
        _heading(f"Streaming {length}; each line is the last 5m")
        _stream(client, models, seconds)


def _heading(text: str) -> None:
    click.secho(f"\n== {text} ".ljust(81, "="), bold=True, fg="cyan")


def _show_windows(client: eg.Client, models: Sequence[Simulated]) -> None:
    click.echo(f"  {'':37}{''.join(f'{window:>8}' for window in _WINDOWS)}  warnings (5m)")
    for model in models:
        for version in client.get_model(model.name).versions:
            reports = [client.query(model.name, version=version, window=window) for window in _WINDOWS]
            values = "".join(f"{float(report[model.headline]):8.3f}" for report in reports)
            codes = click.style(", ".join(warning.code for warning in reports[-1].warnings), fg="yellow")
            click.echo(f"  {f'{model.name} {version}':19}{model.headline:18}{values}  {codes}".rstrip())


def _stream(client: eg.Client, models: Sequence[Simulated], seconds: float) -> None:
    end, next_line = time.monotonic() + seconds, 0.0
    while (started := time.monotonic()) < end:
        now = time.time()
        for model in models:
            model.send(np.linspace(now - 1, now, model.rows_per_second), now)
        if started >= next_line:
            next_line = started + _SECONDS_PER_LINE
            values = (
                f"{model.name} {model.headline} {float(client.query(model.name, window='5m')[model.headline]):.3f}"
                for model in models
            )
            click.echo(f"  {time.strftime('%H:%M:%S')}  {'   '.join(values)}")
        time.sleep(max(min(started + 1, end) - time.monotonic(), 0))
