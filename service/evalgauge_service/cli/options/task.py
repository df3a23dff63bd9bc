"""From options to a task."""

import csv
import dataclasses
import unicodedata
from typing import TYPE_CHECKING

import click

from .bundles import Decorator, bundle

if TYPE_CHECKING:
    from evalgauge import Task


def _class_name(text: str) -> str:
    """In the form that a file's cells are read in."""
    return unicodedata.normalize("NFC", text.strip())


def _task(
    kind: str | None,
    positive: str | None,
    negative: str | None,
    classes: str | None,
    threshold: float | None,
    score_type: str | None,
    k: tuple[str, ...],
    missing_is_wrong: bool,
    count_empty_groups: bool,
) -> "Task | None":
    import evalgauge as eg

    if kind is None:
        return None
    settings = {
        "positive": positive and _class_name(positive),
        "negative": negative and _class_name(negative),
        "classes": classes and [_class_name(name) for name in next(csv.reader([classes], skipinitialspace=True))],
        "threshold": threshold,
        "score_type": score_type,
        "k": [click.INT(each) for text in k for each in text.split(",")] or None,
        "missing_is_wrong": missing_is_wrong or None,
        "count_empty_groups": count_empty_groups or None,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    make: type[Task] = getattr(eg, kind.capitalize())
    if unused := sorted(given.keys() - {field.name for field in dataclasses.fields(make)}):
        raise click.UsageError(f"--{unused[0].replace('_', '-')} is not used by a {kind} task")
    return make(**given)


def task_options(*, required: bool = True) -> Decorator:
    return bundle(
        "task",
        _task,
        click.option(
            "--task",
            "kind",
            required=required,
            type=click.Choice(["binary", "multiclass", "multilabel", "regression", "ranking"], case_sensitive=False),
        ),
        click.option("--positive", metavar="CLASS", help="Binary: the class that scores are for.  [default: 1]"),
        click.option("--negative", metavar="CLASS", help="Binary: the other class.  [default: 0]"),
        click.option("--classes", metavar="A,B,...", help="Multiclass, multilabel: in the order of the score columns."),
        click.option(
            "--threshold", type=float, help="A score at or above it is positive.  [default: 0.5; none for raw scores]"
        ),
        click.option("--score-type", type=click.Choice(["probability", "logit", "raw"]), help="[default: probability]"),
        click.option(
            "--k", multiple=True, metavar="N,...", help="Multiclass, ranking: the cut-offs of metrics named @k."
        ),
        click.option("--missing-is-wrong", is_flag=True, help="Classifiers: an empty prediction counts as a mistake."),
        click.option("--count-empty-groups", is_flag=True, help="Ranking: a group with nothing relevant counts as 0."),
    )
