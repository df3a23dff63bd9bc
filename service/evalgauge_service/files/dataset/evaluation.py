"""Evaluates or compares a dataset in this process."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

import evalgauge as eg
from evalgauge.columns import OUTPUT_COLUMNS

from ..formats.headers import loose_name
from .loading import Dataset


def evaluate_dataset(dataset: Dataset, warn: Callable[[str], None], **options: Any) -> eg.Report:
    """Reports on the dataset. If it skips invalid rows, `warn` is told of the first."""
    arguments = dataset.arguments() | options
    task = _with_classes(dataset.task, dataset.columns["scores"], arguments.get("labels"))
    with eg.Client.local() as client:
        try:
            report = client.evaluate(task, **arguments)
        except eg.InvalidInput as error:
            if not dataset.skips or error.first_row is None:
                raise dataset.locate_error(error) from None
            # A report counts the rows that it skipped, and only a refusal says why.
            warn(f"Skipping {dataset.locate_error(error)}")
            try:
                report = client.evaluate(task, **arguments, on_invalid="skip")
            except eg.InvalidInput as other:
                raise dataset.locate_error(other) from None
    dataset.notes += _look_alikes(report)
    return report


def compare_candidates(dataset: Dataset, **options: Any) -> eg.Comparison:
    """Compares the dataset's candidates. Each has its own outputs, and they share the other columns."""
    arguments: dict[str, Any] = {"labels": None}
    for candidate in dataset.candidates:
        for name, cells in dataset.arguments(candidate).items():
            if name in OUTPUT_COLUMNS:
                arguments.setdefault(name, {})[candidate] = cells
            else:
                arguments[name] = cells
    with eg.Client.local() as client:
        try:
            return client.compare(dataset.task, **arguments, **options)
        except eg.InvalidInput as error:
            if error.candidate in dataset.candidates:
                raise dataset.locate_error(error) from None
            raise


def _with_classes(task: eg.Task, score_headings: tuple[str, ...], labels: Any) -> eg.Task:
    """Takes the task's classes from the score columns' headings, if it needs them and the labels fit."""
    if not task.needs_classes or len(score_headings) < 2 or not isinstance(labels, pl.Series):
        return task
    are_classes = labels.dtype.is_nested() or labels.cast(pl.String).is_in(score_headings).any()
    return type(task)(**task.settings | {"classes": score_headings}) if are_classes else task


def _look_alikes(report: eg.Report) -> Iterator[str]:
    """Points out names that differ only in case or the like. They stay apart, since a and A may really differ."""
    for noun, names in [("classes", report.classes), *(("slices", values) for values in report.slices.values())]:
        first: dict[str, str] = {}
        for name in names:
            if (other := first.setdefault(loose_name(name).rstrip("."), name)) != name:
                yield f"{other!r} and {name!r} are spelled differently, and count as two {noun}."
                break
