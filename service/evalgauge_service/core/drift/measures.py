"""How far predictions and labels have moved from the reference.

Each side is seen through one or more views, such as the predicted classes and the top score. A measure is that of
the view which moved most, so that steady views cannot dilute it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..errors import quote
from ..metrics.context import MetricContext, remembered
from ..metrics.derived.counts import FN, FP, TN, TP
from ..numeric.arrays import Array
from ..numeric.intervals import Estimate
from ..recorded import Compared
from ..summary.confusion import Confusion
from ..summary.sketch import Sketch
from ..summary.summary import ASIDE, Summary, counter, has_decisions, merge
from ..tasks import Task
from ..tasks.outputs import margin
from . import rare_shares
from .distances import Pair, jensen_shannon, kolmogorov_smirnov, pair_classes, pair_flags, pair_values, psi
from .rounding import without_rounding

Side: TypeAlias = Literal["prediction", "label"]

_SIDES: tuple[Side, ...] = ("prediction", "label")
_MEASURES = {
    "psi": (psi, "Population stability index of the {}s against the reference: 0.1 is a shift, 0.25 a large one."),
    "js": (jensen_shannon, "Jensen-Shannon distance of the {}s from the reference, from 0 to 1."),
    "ks": (kolmogorov_smirnov, "Kolmogorov-Smirnov distance of the {}s from the reference, from 0 to 1."),
}

# Each name, and what it means.
DRIFT_MEASURES: dict[str, str] = {
    f"{side}_{name}": meaning.format(side) for side in _SIDES for name, (_, meaning) in _MEASURES.items()
}


class View(NamedTuple):
    """One way to look at a window beside its reference."""

    pair: Pair
    rare: rare_shares.RareShares


class Moved(NamedTuple):
    view: str
    estimate: Estimate


def measure_drift(context: MetricContext) -> dict[str, Estimate]:
    return {f"{side}_{name}": _largest(context, side, name) for side in _SIDES for name in _MEASURES}


def measure_views(context: MetricContext, side: Side, name: str, confidence: float) -> list[Moved]:
    """For each view that has this measure. The intervals hold together."""
    by_view = {view: [each.pair for each in seen] for view, seen in views(context, side).items()}
    usable = {
        view: pairs
        for view, pairs in by_view.items()
        if name != "ks" or not any(math.isnan(pair.largest_gap) for pair in pairs)
    }
    each = 1 - (1 - confidence) / max(len(usable), 1)
    return [Moved(view, _MEASURES[name][0](pairs, each)) for view, pairs in usable.items()]


def largest_rare_change(context: MetricContext, side: Side, confidence: float) -> rare_shares.Change | None:
    by_view = {view: [(pair.weight, rare) for pair, rare in seen] for view, seen in views(context, side).items()}
    return rare_shares.largest_change(by_view, confidence)


@remembered
def views(context: MetricContext, side: Side) -> dict[str, list[View]]:
    """By name, the view of each reference. Versions that share a reference are one sample."""
    by_reference: dict[int, list[Compared]] = {}
    for version in _compared(context):
        by_reference.setdefault(id(version.reference_outputs), []).append(version)
    found: dict[str, list[View]] = {}
    for versions in by_reference.values():
        if side == "prediction":
            window = merge([version.outputs for version in versions])
            seen = _prediction_views(context.task, window, versions[0].reference_outputs)
        else:
            window = merge([_labels_of(version.labelled) for version in versions])
            seen = _label_views(context.task, window, versions[0].reference_labelled)
        for name, view in seen:
            found.setdefault(name, []).append(view)
    return found


def _compared(context: MetricContext) -> list[Compared]:
    return list(context.running.compared) if context.running else []


def _largest(context: MetricContext, side: Side, name: str) -> Estimate:
    estimates = [moved.estimate[:5] for moved in measure_views(context, side, name, context.confidence)]
    if estimates:
        value, _, low, high, error_bound = np.max(np.array(estimates), axis=0).tolist()
        return Estimate(value, math.nan, low, high, error_bound)
    if views(context, side):
        return Estimate(math.nan, reason="classes have no order")
    if side == "prediction":
        return Estimate(math.nan, reason="there are no predictions to compare")
    labelled = any(counter(version.reference_labelled, "rows") for version in _compared(context))
    return Estimate(math.nan, reason="there are no labels yet" if labelled else "the reference has no labels")


def _labels_of(recorded: Summary) -> Summary:
    """Leaves out the score sketches, which are slow to merge."""
    kept: Summary = {name: recorded[name] for name in ("rows", "groups", "confusion", "outcomes") if name in recorded}
    aside = recorded.get(ASIDE, {})
    return kept | {ASIDE: {"labels": aside["labels"]}} if "labels" in aside else kept


def _prediction_views(task: Task, window: Summary, reference: Summary) -> Iterator[tuple[str, View]]:
    sides = window, reference
    if any(counter(side, "rows") == counter(side, "missing_rows") for side in sides):
        return
    if task.kind == "multiclass":
        yield "predicted classes", _of_classes(window["predicted"], reference["predicted"])
        if all(ASIDE in side for side in sides):
            top = without_rounding(*(Sketch.merge(list(side[ASIDE]["chosen"].values())) for side in sides))
            yield "scores of the predicted class", View(pair_values(*top), rare_shares.NONE)
    elif task.kind == "binary":
        # Scores if there are any: the decisions would move with a version's threshold.
        if all("scores" in side for side in sides):
            scores = [side["scores"][task.class_names[1]] for side in sides]
            yield "predictions", _of_scores(scores, _flags(task, reference["predicted"]))
        elif all(map(has_decisions, sides)):
            yield "predictions", _of_two_classes(task, window["predicted"], reference["predicted"])
    elif task.kind == "multilabel":
        for name in filter(reference["flagged"].__contains__, window["flagged"]):
            flags = [side["flagged"][name].values for side in sides]
            if all(name in side.get("scores", ()) for side in sides):
                yield f"predictions of {quote(name)}", _of_scores([side["scores"][name] for side in sides], flags[1])
            elif all(map(has_decisions, sides)):
                yield f"predictions of {quote(name)}", _of_flags(flags, name)
    else:
        yield from _numbers("predictions", "values", window, reference)


def _label_views(task: Task, window: Summary, reference: Summary) -> Iterator[tuple[str, View]]:
    if not (counter(window, "rows") and counter(reference, "rows")):
        return
    sides = window, reference
    if "confusion" in window:
        totals = [margin(side["confusion"], side["confusion"].labels) for side in sides]
        yield "labels", _of_two_classes(task, *totals) if task.kind == "binary" else _of_classes(*totals)
    elif task.kind == "multilabel":
        for name in filter(reference["outcomes"].__contains__, window["outcomes"]):
            outcomes = (side["outcomes"][name].values for side in sides)
            yield f"labels of {quote(name)}", _of_flags([it[:, [TN, TP]] + it[:, [FP, FN]] for it in outcomes], name)
    else:
        yield from _numbers("labels", "labels", window, reference)


def _of_classes(window: Confusion, reference: Confusion) -> View:
    classes = list(dict.fromkeys([*reference.classes, *window.classes]))
    pair = pair_classes(window, reference, classes)
    return View(pair, rare_shares.of_classes(pair, classes))


def _of_two_classes(task: Task, window: Confusion, reference: Confusion) -> View:
    pair = pair_flags(_flags(task, window), _flags(task, reference))
    return View(pair, rare_shares.of_classes(pair, task.class_names))


def _of_flags(sides: Sequence[Array], name: str) -> View:
    pair = pair_flags(*sides)
    return View(pair, rare_shares.of_flags(pair, name))


def _of_scores(sides: Sequence[Sketch], reference_flags: Array) -> View:
    window, reference = without_rounding(*sides)
    flagged = reference_flags[0, 1] / reference_flags[0].sum()
    return View(pair_values(window, reference), rare_shares.of_scores(window, reference, flagged))


def _flags(task: Task, totals: Confusion) -> Array:
    cells = totals.over(task.class_names).labels
    return np.array([np.bincount(cells, sums, 2) for sums in totals.sums])


def _numbers(view: str, name: str, *sides: Summary) -> Iterator[tuple[str, View]]:
    window, reference = (side.get(ASIDE, {}).get(name) for side in sides)
    if window is not None and reference is not None and window.weight and reference.weight:
        window, reference = without_rounding(window, reference)
        # The items of a ranking group move together, so a group counts as one row.
        independence = [counter(side, "groups") / counter(side, "rows") or 1 for side in sides]
        rare = rare_shares.of_numbers(window, reference, independence)
        yield view, View(pair_values(window, reference, independence), rare)
