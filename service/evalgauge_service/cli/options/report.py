"""The options that say what a report should hold."""

from typing import Any

import click

from .bundles import bundle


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
