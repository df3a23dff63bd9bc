"""`evalgauge register`, `evalgauge models` and `evalgauge delete`."""

import sys

import click

from evalgauge.tasks import Task

from ..failures import Failure
from ..options.connection import Server, model_names, server_options
from ..options.task import task_options
from ..output import json_option, print_json


@click.command()
@click.argument("model", shell_complete=model_names)
@task_options()
@click.option("--version", help="Gives this version alone its own threshold, classes or cut-offs.")
@click.option("--mute", multiple=True, metavar="CODE,...", help="Warnings to leave out. '' brings all back.")
@click.option(
    "--objective",
    "objectives",
    multiple=True,
    metavar="BOUND",
    help="What the gauges watch, such as 'recall>=0.8' or 'recall[fox]>=0.7'. May be repeated. '' removes all.",
)
@click.option("--label-wait", metavar="LENGTH", help="How long an id waits for its other half.  [at first: 100d]")
@click.option("--default-label", metavar="LABEL", help="What a prediction is taken to be if no label comes.")
@click.option("--default-after", metavar="LENGTH", help="When it is, such as 30d.")
@json_option
@server_options
def register(
    model: str,
    task: Task,
    version: str | None,
    mute: tuple[str, ...],
    objectives: tuple[str, ...],
    label_wait: str | None,
    default_label: str | None,
    default_after: str | None,
    as_json: bool,
    server: Server,
) -> None:
    """Creates MODEL on a server, or changes its settings.

    Its task never changes. Settings that are left out stay as they are.

    \b
    evalgauge register churn --task binary --objective 'recall>=0.8'
    """
    from ..model_views import model_data, print_model

    with server.client() as client:
        registered = client.register(
            model,
            task,
            version=version,
            mute=[code.strip() for codes in mute for code in codes.split(",") if code.strip()] if mute else None,
            objectives=[each for each in objectives if each] if objectives else None,
            label_wait=label_wait,
            default_label=default_label,
            default_after=default_after,
        )
    if as_json:
        print_json(model_data(registered))
    else:
        print_model(registered)


@click.command()
@click.argument("model", required=False, shell_complete=model_names)
@json_option
@server_options
def models(model: str | None, as_json: bool, server: Server) -> None:
    """Lists a server's models, or describes one MODEL."""
    from ..model_views import model_data, print_model, print_models

    with server.client() as client:
        found = client.list_models() if model is None else [client.get_model(model)]
    if as_json:
        print_json(list(map(model_data, found)) if model is None else model_data(found[0]))
    elif model is not None:
        print_model(found[0])
    elif found:
        print_models(found)
    else:
        click.echo("There are no models yet. `evalgauge register` creates one.")


@click.command()
@click.argument("model", shell_complete=model_names)
@click.option("--yes", "-y", is_flag=True, help="Does not ask first.")
@json_option
@server_options
def delete(model: str, yes: bool, as_json: bool, server: Server) -> None:
    """Deletes MODEL with all its rows and gauges, for good."""
    with server.client() as client:
        if not yes:
            client.get_model(model)
            if not sys.stdin.isatty():
                raise Failure(f"deleting {model!r} cannot be undone; give --yes")
            if not click.confirm(f"Delete {model!r} and all its rows from {server.address}?", err=True):
                raise Failure("nothing was deleted")
        client.delete_model(model)
    if as_json:
        print_json({"deleted": model})
    else:
        click.echo(f"Deleted {model!r}.")
