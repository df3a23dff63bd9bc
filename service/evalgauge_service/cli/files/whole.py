"""Calls on all of a file, in this process."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import click
import polars as pl

import evalgauge as eg

from ...core.errors import quote
from ..file_options import Columns, Notation
from .names import loosely
from .rows import Rows, open_rows
from .source import stacked


def evaluate_file(
    paths: Sequence[str], task: eg.Task, columns: Columns, notation: Notation, on_invalid: str, **options: Any
) -> eg.Report:
    with open_rows(paths, columns, notation, task) as file, eg.Client.local() as client:
        rows = stacked(file.source.blocks())
        arguments = file.arguments(rows) | options
        task = _with_classes(task, columns.scores, arguments.get("labels"))
        with file.located_errors(rows):
            try:
                return client.evaluate(task, **arguments)
            except eg.InvalidInput as error:
                if on_invalid != "skip" or error.first_row is None:
                    raise
                # A report counts the rows that it skipped, and only a refusal says why.
                click.echo(f"Skipping {file.failure(rows, error).message}", err=True)
                return client.evaluate(task, **arguments, on_invalid="skip")


def _with_classes(task: eg.Task, score_columns: tuple[str, ...], labels: Any) -> eg.Task:
    """Score columns that are named after the classes in `labels` need no --classes."""
    if isinstance(task, eg.Multiclass) and task.classes is None and isinstance(labels, pl.Series):
        named = labels.dtype.is_nested() or labels.cast(pl.String).is_in(score_columns).any()
        if named and len(score_columns) > 1:
            return dataclasses.replace(task, classes=score_columns)
    return task


def compare_columns(
    paths: Sequence[str], task: eg.Task, candidates: dict[str, Columns], notation: Notation, **options: Any
) -> eg.Comparison:
    """Each candidate has the shared columns and its own outputs."""
    every_column = Columns(labels=tuple(name for columns in candidates.values() for name in columns.names))
    with open_rows(paths, every_column, notation, task) as whole, eg.Client.local() as client:
        rows = stacked(whole.source.blocks())
        files = {name: Rows(whole.source, columns, notation, task) for name, columns in candidates.items()}
        arguments: dict[str, Any] = {"labels": None}
        for name, file in files.items():
            for argument, cells in file.arguments(rows).items():
                is_own = argument in ("scores", "predictions")
                arguments[argument] = arguments.get(argument, {}) | {name: cells} if is_own else cells
        try:
            return client.compare(task, **arguments, **options)
        except eg.InvalidInput as error:
            for name, file in files.items():
                if str(error).startswith(prefix := f"candidate {quote(name)}: "):
                    raise file.failure(rows, error, prefix) from None
            raise


def note_look_alikes(report: eg.Report) -> None:
    """They may be a typing slip, or as different as a and A, so they are kept apart and pointed out."""
    for noun, names in [("classes", report.classes), *(("slices", values) for values in report.slices.values())]:
        first: dict[str, str] = {}
        for name in names:
            if (other := first.setdefault(loosely(name).rstrip("."), name)) != name:
                click.echo(f"Note: {other!r} and {name!r} are spelled differently, and count as two {noun}.", err=True)
                break
