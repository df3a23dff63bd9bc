"""A call on all of a file, in this process."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

import click
import polars as pl

import evalgauge as eg

from .files.rows import Rows

T = TypeVar("T")


def with_classes(task: eg.Task, score_columns: tuple[str, ...]) -> eg.Task:
    """Score columns that are named after their classes need no --classes. With other names, no label will fit."""
    if isinstance(task, eg.Multiclass) and task.classes is None and len(score_columns) > 1:
        return dataclasses.replace(task, classes=score_columns)
    return task


def call_on(file: Rows, call: Callable[..., T], on_invalid: str) -> T:
    rows = pl.concat(file.source.blocks())
    arguments = file.arguments(rows)
    with file.located_errors(rows):
        try:
            return call(**arguments)
        except eg.InvalidInput as error:
            if on_invalid != "skip" or error.first_row is None:
                raise
            # A report counts the rows that it skipped, and only a refusal says why.
            click.echo(f"Skipping {file.failure(rows, error).message}", err=True)
            return call(**arguments, on_invalid="skip")
