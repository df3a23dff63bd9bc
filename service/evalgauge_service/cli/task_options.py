"""From options to a task, and to what a report should hold."""

import csv
import dataclasses
import unicodedata
from typing import TYPE_CHECKING, Any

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
        click.option("--threshold", type=float, help="A score at or above it is positive.  [default: 0.5]"),
        click.option("--score-type", type=click.Choice(["probability", "logit", "raw"]), help="[default: probability]"),
        click.option(
            "--k", multiple=True, metavar="N,...", help="Multiclass, ranking: the cut-offs of metrics named @k."
        ),
    )


def _goal(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    import evalgauge as eg

    name, _, figures = text.lower().replace(" ", "").replace(">=", "=").partition("=")
    try:
        match name, [float(each) for each in figures.split(",") if each]:
            case "precision", [least]:
                return eg.MinPrecision(least)
            case "recall", [least]:
                return eg.MinRecall(least)
            case "costs", [false_positive, false_negative]:
                return eg.Costs(false_positive=false_positive, false_negative=false_negative)
            case _, [] if name.startswith("f"):
                return eg.BestF(float(name[1:]))
    except ValueError:
        pass
    raise click.BadParameter(f"expected f1, f2, 'precision>=0.9', 'recall>=0.9' or costs=1,20, got {text!r}")


def _report_arguments(
    confidence: float | None, curves: bool, choose_threshold: Any, slice_metrics: tuple[str, ...]
) -> dict[str, Any]:
    return {
        "confidence": confidence,
        "curves": curves or click.get_current_context().params["html"] is not None,
        "choose_threshold": choose_threshold,
        "slice_metrics": slice_metrics,
    }


confidence_option = click.option("--confidence", type=float, help="The level of the intervals.  [default: 0.95]")
report_options = bundle(
    "contents",
    _report_arguments,
    confidence_option,
    click.option(
        "--choose-threshold",
        metavar="GOAL",
        callback=_goal,
        help="Finds the best threshold for f1, f2, 'precision>=0.9', 'recall>=0.9', or costs=1,20 "
        "(of a false positive and a false negative).",
    ),
    click.option(
        "--slice-metric", "slice_metrics", multiple=True, metavar="METRIC", help="Finds weak slices by this metric."
    ),
    click.option("--curves", is_flag=True, help="Adds the curves to --json."),
)
