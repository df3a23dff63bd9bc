"""Calls on all of a file, in this process."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

import evalgauge as eg

from ...core.errors import quote
from ..formats.headers import loosely
from ..spec import Columns
from .loading import Dataset


def evaluate_dataset(
    dataset: Dataset, task: eg.Task, on_invalid: str, warn: Callable[[str], None], **options: Any
) -> eg.Report:
    arguments = dataset.arguments() | options
    task = _with_classes(task, dataset.columns.scores, arguments.get("labels"))
    with eg.Client.local() as client:
        try:
            report = client.evaluate(task, **arguments)
        except eg.InvalidInput as error:
            if on_invalid != "skip" or error.first_row is None:
                raise dataset.failure(error) from None
            # A report counts the rows that it skipped, and only a refusal says why.
            warn(f"Skipping {dataset.failure(error)}")
            try:
                report = client.evaluate(task, **arguments, on_invalid="skip")
            except eg.InvalidInput as other:
                raise dataset.failure(other) from None
    dataset.notes += _look_alikes(report)
    return report


def _with_classes(task: eg.Task, score_columns: tuple[str, ...], labels: Any) -> eg.Task:
    """Score columns that are named after the classes in `labels` need no --classes."""
    if isinstance(task, eg.Multiclass) and task.classes is None and isinstance(labels, pl.Series):
        named = labels.dtype.is_nested() or labels.cast(pl.String).is_in(score_columns).any()
        if named and len(score_columns) > 1:
            return dataclasses.replace(task, classes=score_columns)
    return task


def compare_columns(dataset: Dataset, task: eg.Task, candidates: dict[str, Columns], **options: Any) -> eg.Comparison:
    """Each candidate has its own scores or predictions, and shares the dataset's other columns."""
    arguments: dict[str, Any] = {"labels": None}
    for name, outputs in candidates.items():
        for argument, cells in dataset.arguments(outputs).items():
            is_own = argument in ("scores", "predictions")
            arguments[argument] = arguments.get(argument, {}) | {name: cells} if is_own else cells
    with eg.Client.local() as client:
        try:
            comparison = client.compare(task, **arguments, **options)
        except eg.InvalidInput as error:
            for name, outputs in candidates.items():
                if str(error).startswith(prefix := f"candidate {quote(name)}: "):
                    raise dataset.failure(error, outputs, prefix) from None
            raise
    return comparison


def _look_alikes(report: eg.Report) -> Iterator[str]:
    """They may be a typing slip, or as different as a and A, so they are kept apart and pointed out."""
    for noun, names in [("classes", report.classes), *(("slices", values) for values in report.slices.values())]:
        first: dict[str, str] = {}
        for name in names:
            if (other := first.setdefault(loosely(name).rstrip("."), name)) != name:
                yield f"{other!r} and {name!r} are spelled differently, and count as two {noun}."
                break
