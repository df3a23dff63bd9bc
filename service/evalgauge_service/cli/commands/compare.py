"""`evalgauge compare`."""

from collections.abc import Collection
from typing import Any

import click
from click.core import ParameterSource

from evalgauge.columns import COLUMNS, OUTPUT_COLUMNS
from evalgauge.tasks import SETTINGS, Task

from ...files.spec import Columns, Files, Notation
from ..failures import require_file_readers
from ..options.bundles import Decorator, bundle
from ..options.connection import Server, server_options
from ..options.files import label_file_option, notation_options, shared_column_options, title_of
from ..options.report import confidence_option
from ..options.selection import selection_options
from ..options.task import task_options
from ..output import Output, output_options

_FOR_A_FILE = {"kind", *SETTINGS, *COLUMNS, "label_files", "encoding", "decimal"}
# Candidates are listed in this order of their options, so those with scores come first.
_OUTPUTS = sorted(OUTPUT_COLUMNS, key=lambda name: name != "scores")


def _candidate_option(name: str) -> Decorator:
    return click.option(
        COLUMNS[name].option, name, multiple=True, metavar="[NAME=]COLUMN,...", help="Once for each candidate."
    )


@click.command()
@click.argument(
    "subjects", metavar="FILE...|MODEL", nargs=-1, required=True, shell_complete=click.Path().shell_complete
)
@task_options(required=False)
@bundle("outputs", dict, *map(_candidate_option, _OUTPUTS))
@shared_column_options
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
    task: Task | None,
    outputs: dict[str, tuple[str, ...]],
    columns: Columns,
    label_files: tuple[str, ...],
    notation: Notation,
    versions: tuple[str, ...],
    selection: dict[str, Any],
    metric: str | None,
    confidence: float | None,
    output: Output,
    server: Server,
) -> None:
    """Tests which is better: columns of a FILE, or versions of a MODEL.

    A candidate with a column per class is written NAME=COLUMN,COLUMN,...

    \b
    evalgauge compare test.csv --task binary --label y --score old --score new
    evalgauge compare churn --version v3 --version v4 --window 7d
    """
    options: dict[str, Any] = {"metric": metric, "confidence": confidence, "curves": output.html is not None}
    if versions:
        _refuse_options(_FOR_A_FILE, "is for a file, and --version is for a recorded model")
        if len(subjects) > 1:
            raise click.UsageError("--version is for one recorded model")
        with server.client() as client:
            output.show(client.compare_versions(subjects[0], versions=versions, **selection, **options), subjects[0])
        return
    if task is None:
        raise click.UsageError("give --task to compare a file's columns, or --version twice for a recorded model")
    _refuse_options({*selection, "address"}, "is for a recorded model, and --task is for a file")
    require_file_readers()
    from ...files.dataset.evaluation import compare_candidates
    from ...files.dataset.loading import Dataset

    dataset = Dataset(Files(subjects, notation, label_files), columns, task, candidates=_candidates(outputs))
    comparison = compare_candidates(dataset, **options)
    for note in dataset.notes:
        click.echo(f"Note: {note}", err=True)
    output.show(comparison, title_of(subjects), **dataset.json_fields)


def _candidates(outputs: dict[str, tuple[str, ...]]) -> dict[str, Columns]:
    """Groups the outputs by candidate. Those that are given under one name belong to one candidate."""
    candidates: dict[str, dict[str, tuple[str, ...]]] = {}
    for column, texts in outputs.items():
        for text in texts:
            name, is_named, listed = text.partition("=")
            headings = tuple(listed.split(",")) if is_named else (text,)
            if column in candidates.setdefault(name, {}) or len(set(headings)) < len(headings):
                raise click.UsageError(f"{COLUMNS[column].option} {text!r} repeats a candidate or a column")
            candidates[name][column] = headings
    if len(candidates) < 2:
        raise click.UsageError("give --score or --prediction once for each candidate, and at least two of them")
    return {name: Columns(**columns) for name, columns in candidates.items()}


def _refuse_options(names: Collection[str], why: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} {why}")
