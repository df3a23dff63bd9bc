"""`evalgauge compare`."""

from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ...files.spec import Columns, Files, Notation
from ..failures import require_file_readers
from ..options.connection import Server, server_options
from ..options.files import (
    group_option,
    id_option,
    label_file_option,
    label_option,
    notation_options,
    title_of,
    weight_option,
)
from ..options.report import confidence_option
from ..options.selection import selection_options
from ..options.task import task_options
from ..output import Output, output_options

if TYPE_CHECKING:
    from evalgauge import Task

_FOR_A_FILE = {
    *(
        "kind",
        "positive",
        "negative",
        "classes",
        "threshold",
        "score_type",
        "k",
        "count_empty_groups",
        "missing_is_wrong",
    ),
    *("labels", "scores", "predictions", "weights", "groups", "ids", "label_files", "encoding", "decimal"),
}
_CANDIDATE = "[NAME=]COLUMN,..."


@click.command()
@click.argument(
    "subjects", metavar="FILE...|MODEL", nargs=-1, required=True, shell_complete=click.Path().shell_complete
)
@task_options(required=False)
@label_option
@click.option("--score", "scores", multiple=True, metavar=_CANDIDATE, help="Once for each candidate.")
@click.option("--prediction", "predictions", multiple=True, metavar=_CANDIDATE, help="Once for each candidate.")
@weight_option
@group_option
@id_option
@label_file_option
@notation_options
@click.option("--version", "versions", multiple=True, help="Of MODEL: once for each version.")
@selection_options
@click.option("--metric", help="The one that decides the verdict.  [default: by task]")
@confidence_option
@output_options
@server_options
def compare(
    subjects: tuple[str, ...],
    task: "Task | None",
    scores: tuple[str, ...],
    predictions: tuple[str, ...],
    label_files: tuple[str, ...],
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
        if len(subjects) > 1:
            raise click.UsageError("--version is for one recorded model")
        with server.client() as client:
            output.show(client.compare_versions(subjects[0], versions=versions, **selection, **options), subjects[0])
        return
    if task is None:
        raise click.UsageError("give --task to compare a file's columns, or --version twice for a recorded model")
    _refuse({*selection, "address"}, "is for a recorded model, and --task is for a file")
    require_file_readers()
    from ...files.dataset.evaluation import compare_columns
    from ...files.dataset.loading import Dataset

    candidates = _candidates(scores=scores, predictions=predictions)
    every_output = {
        argument: tuple(dict.fromkeys(name for own in candidates.values() for name in getattr(own, argument)))
        for argument in ("scores", "predictions")
    }
    dataset = Dataset(Files(subjects, label_files, notation), Columns(**shared, **every_output), task)
    comparison = compare_columns(dataset, task, candidates, **options)
    for note in dataset.notes:
        click.echo(f"Note: {note}", err=True)
    output.show(comparison, title_of(subjects), **dataset.json_fields)


def _candidates(**outputs: tuple[str, ...]) -> dict[str, Columns]:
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
    return {name: Columns(**columns) for name, columns in own.items()}


def _refuse(names: set[str], why: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} {why}")
