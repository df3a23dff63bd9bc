"""Summaries of what a model said, whatever the labels: the input of drift and of estimated quality.

Besides "rows" and "weight", such a summary holds what the task and its columns allow of:

    predicted           binary, multiclass: the predicted classes, as the diagonal of a confusion matrix
    flagged             multilabel: by class, the sums of w and of w² over the rows without it and with it
    scores              by class, a sketch of its score
    aside/chosen        multiclass: by class, a sketch of its score on the rows where it was predicted
    aside/values        regression: a sketch of the predictions; ranking: of the finite scores
    groups              ranking: how many there are
    undecided_rows      how many have no decision, which makes "predicted" and "flagged" meaningless
    missing_rows        with missing_is_wrong: how many have no answer. They are only in "rows" and "weight"
"""

from collections.abc import Iterator

import numpy as np

from ..columns.rows import Rows
from ..metrics.derived.counts import FN, FP, TN, TP
from ..numeric.arrays import Array, dot, pick, rows_by_code
from ..summary.confusion import Confusion
from ..summary.sketch import Sketch
from ..summary.summary import ASIDE, UNDECIDED, Summary
from ..summary.sums import Sums
from . import Binary, Classifier, Multiclass, Multilabel, Ranking, Task
from .classifier import answered_rows
from .decisions import are_decided, decisions, scores_by_class
from .scoring import SMALLEST_PROBABILITY


@np.errstate(all="ignore")
def summarise_recorded(task: Task, rows: Rows) -> Summary:
    """The task's summary, with whatever more `outputs_of` and label drift need."""
    summary = task.summarise(rows)
    if rows.count and _may_lack_answers(task):
        # The summary has mistakes in place of missing predictions, so the outputs cannot be read from it.
        summary[ASIDE] = {"outputs": summarise_outputs(task, rows)}
        rows = answered_rows(rows)
    if not rows.count or isinstance(task, Binary | Multilabel):
        return summary
    if not isinstance(task, Multiclass):
        labels = np.maximum(rows.labels, 0) if isinstance(task, Ranking) else rows.labels
        return summary | {ASIDE: {"values": _values(task, rows), "labels": _sketch(labels, rows.weights)}}
    best, confidences = _choices(task, rows)
    if confidences is None:
        return summary
    chosen: Summary = {}
    for code, sketch in _sketches_by(2 * best + (best == rows.labels), confidences, rows.weights):
        chosen.setdefault(task.classes[code // 2], {})["right" if code % 2 else "wrong"] = sketch
    return summary | {ASIDE: summary.get(ASIDE, {}) | {"chosen": chosen}}


@np.errstate(all="ignore")
def summarise_outputs(task: Task, rows: Rows) -> Summary:
    """It never reads `rows.labels`."""
    if not rows.count:
        return {}
    summary: Summary = {
        "rows": Sums(rows.count),
        "weight": Sums(rows.count if rows.weights is None else rows.weights.sum()),
    }
    if _may_lack_answers(task):
        sent, rows = rows.count, answered_rows(rows)
        summary["missing_rows"] = Sums(sent - rows.count)
        if not rows.count:
            return summary
    if not are_decided(task, rows):
        summary[UNDECIDED] = summary["rows"]
    if isinstance(task, Binary):
        return summary | _binary(task, rows)
    if isinstance(task, Multiclass):
        return summary | _multiclass(task, rows)
    if isinstance(task, Multilabel):
        return summary | _multilabel(task, rows)
    if rows.groups is not None:
        summary["groups"] = Sums(len(np.unique(rows.groups)))
    return summary | {ASIDE: {"values": _values(task, rows)}}


def outputs_of(task: Task, recorded: Summary) -> Summary:
    """What `summarise_outputs` gives for the rows of a summary from `summarise_recorded`."""
    if "rows" not in recorded:
        return {}
    if stored := recorded.get(ASIDE, {}).get("outputs"):
        return dict(stored)
    outputs: Summary = {name: recorded[name] for name in ("rows", "weight", "groups", UNDECIDED) if name in recorded}
    if "confusion" in recorded:
        confusion = recorded["confusion"]
        outputs["predicted"] = margin(confusion, confusion.predictions)
    if "outcomes" in recorded:
        outputs["flagged"] = {
            name: Sums(sums[:, [TN, TP]] + sums[:, [FN, FP]]) for name, (sums,) in recorded["outcomes"].items()
        }
    if "scores" in recorded:
        outputs["scores"] = _sides_together(recorded["scores"])
    aside = recorded.get(ASIDE, {})
    if "chosen" in aside:
        outputs[ASIDE] = {"chosen": _sides_together(aside["chosen"])}
    if "values" in aside:
        outputs[ASIDE] = {"values": aside["values"]}
    return outputs


def margin(confusion: Confusion, side: Array) -> Confusion:
    """The totals by class of one side, `confusion.labels` or `confusion.predictions`, as a diagonal."""
    sums = np.array([np.bincount(side, row) for row in confusion.sums])
    cells = sums[0].nonzero()[0].astype(np.int32)
    return Confusion(confusion.classes, cells, cells, sums[:, cells])


def _may_lack_answers(task: Task) -> bool:
    return isinstance(task, Classifier) and bool(task.missing_is_wrong)


def _sides_together(by_class: Summary) -> dict[str, Sketch]:
    return {name: Sketch.merge(list(sides.values())) for name, sides in by_class.items()}


def _binary(task: Binary, rows: Rows) -> Summary:
    decided = decisions(task, rows)
    summary: Summary = {"predicted": Confusion.of(task.class_names, decided, decided, rows.weights)}
    if rows.scores is not None:
        summary["scores"] = {task.class_names[1]: _sketch(rows.scores, rows.weights)}
    return summary


def _multilabel(task: Multilabel, rows: Rows) -> Summary:
    weights = np.ones(rows.count) if rows.weights is None else rows.weights

    def sums(flags: Array) -> Sums:
        return Sums(np.array([[dot(power, ~flags), dot(power, flags)] for power in (weights, weights * weights)]))

    summary: Summary = {"flagged": dict(zip(task.classes, map(sums, decisions(task, rows).T), strict=True))}
    return summary if rows.scores is None else summary | _by_class(task, rows.scores, rows.weights)


def _multiclass(task: Multiclass, rows: Rows) -> Summary:
    best, confidences = _choices(task, rows)
    summary: Summary = {"predicted": Confusion.of(task.classes, best, best, rows.weights)}
    if confidences is not None:
        by_choice = _sketches_by(best, confidences, rows.weights)
        summary[ASIDE] = {"chosen": {task.classes[code]: sketch for code, sketch in by_choice}}
    return summary if rows.scores is None else summary | _by_class(task, rows.scores, rows.weights)


def _by_class(task: Task, scores: Array, weights: Array | None) -> Summary:
    by_class = zip(task.class_names, scores_by_class(task, scores), strict=True)
    return {"scores": {name: _sketch(own, weights) for name, own in by_class}}


def _choices(task: Multiclass, rows: Rows) -> tuple[Array, Array | None]:
    """Each row's predicted class, and its score if there is one."""
    best = decisions(task, rows)
    if rows.scores is not None:
        return best, scores_by_class(task, rows.scores)[best, np.arange(rows.count)]
    if rows.confidences is not None and task.score_type == "logit":
        return best, np.log(np.maximum(rows.confidences, SMALLEST_PROBABILITY))
    return best, rows.confidences


def _values(task: Task, rows: Rows) -> Sketch:
    values = rows.scores if isinstance(task, Ranking) else rows.predictions
    assert values is not None
    finite = np.isfinite(values).nonzero()[0]
    return _sketch(values.take(finite), pick(rows.weights, finite))


def _sketches_by(codes: Array, values: Array, weights: Array | None) -> Iterator[tuple[int, Sketch]]:
    return ((code, _sketch(values.take(rows), pick(weights, rows))) for code, rows in rows_by_code(codes))


def _sketch(values: Array, weights: Array | None) -> Sketch:
    return Sketch.of(values.astype(np.float64), weights)
