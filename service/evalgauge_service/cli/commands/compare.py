"""`evalgauge compare`."""

from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ..connection import Server, server_options
from ..file_options import Columns, Notation, group_option, label_option, notation_options, title_of, weight_option
from ..output import Output, output_options
from ..report_options import confidence_option
from ..selection import selection_options
from ..task_options import task_options

if TYPE_CHECKING:
    from evalgauge import Task

_FOR_A_FILE = {
    *("kind", "positive", "negative", "classes", "threshold", "score_type", "k"),
    *("labels", "scores", "predictions", "weights", "groups", "encoding", "decimal"),
}
_CANDIDATE = "[NAME=]COLUMN,..."


@click.command()
@click.argument("subject", metavar="FILE|MODEL", shell_complete=click.Path().shell_complete)
@task_options(required=False)
@label_option
@click.option("--score", "scores", multiple=True, metavar=_CANDIDATE, help="Once for each candidate.")
@click.option("--prediction", "predictions", multiple=True, metavar=_CANDIDATE, help="Once for each candidate.")
@weight_option
@group_option
@notation_options
@click.option("--version", "versions", multiple=True, help="Of MODEL: once for each version.")
@selection_options
@click.option("--metric", help="The one that decides the verdict.  [default: by task]")
@confidence_option
@output_options
@server_options
def compare(
    subject: str,
    task: "Task | None",
    scores: tuple[str, ...],
    predictions: tuple[str, ...],
    notation: Notation,
    versions: tuple[str, ...],
    selection: dict[str, Any],
    metric: str | None,
    confidence: float | None,
    output: Output,
    server: Server,
    **shared: tuple[str, ...],
) -> None:
    """Tests which is better: columns of a FILE, or versions of a MODEL.

    A candidate with a column per class is written NAME=COLUMN,COLUMN,...

    \b
    evalgauge compare test.csv --task binary --label y --score old --score new
    evalgauge compare churn --version v3 --version v4 --window 7d
    """
    options: dict[str, Any] = {"metric": metric, "confidence": confidence, "curves": output.html is not None}
    if versions:
        _refuse(_FOR_A_FILE, "is for a file, and --version is for a recorded model")
        with server.client() as client:
            output.show(client.compare_versions(subject, versions=versions, **selection, **options), subject)
        return
    if task is None:
        raise click.UsageError("give --task to compare a file's columns, or --version twice for a recorded model")
    _refuse({*selection, "address"}, "is for a recorded model, and --task is for a file")
    from ..files.whole import compare_columns

    candidates = _candidates(shared, scores=scores, predictions=predictions)
    output.show(compare_columns([subject], task, candidates, notation, **options), title_of([subject]))


def _candidates(shared: dict[str, tuple[str, ...]], **outputs: tuple[str, ...]) -> dict[str, Columns]:
    """Scores and predictions under one name are one candidate's."""
    own: dict[str, dict[str, tuple[str, ...]]] = {}
    for argument, texts in outputs.items():
        for text in texts:
            name, is_named, listed = text.partition("=")
            columns = tuple(listed.split(",")) if is_named else (text,)
            if argument in own.setdefault(name, {}) or len(set(columns)) < len(columns):
                raise click.UsageError(f"--{argument.removesuffix('s')} {text!r} repeats a candidate or a column")
            own[name][argument] = columns
    if len(own) < 2:
        raise click.UsageError("give --score or --prediction once for each candidate, and at least two of them")
    return {name: Columns(**shared, **columns) for name, columns in own.items()}


def _refuse(names: set[str], why: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} {why}")
