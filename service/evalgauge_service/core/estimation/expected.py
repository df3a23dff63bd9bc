"""The summary that a model's outputs would have, on average, once their labels came.

A row counts towards each class by its calibrated chance, so the ordinary metrics can read the result. Its squared
weights also carry the noise of the calibration, which puts that noise into their intervals.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import quote
from ..metrics.areas import why_no_scores
from ..numeric.arrays import Array, dot, sum_of_others
from ..numeric.intervals import Undefined
from ..summary import keys
from ..summary.compression import compressed
from ..summary.confusion import Confusion
from ..summary.keys import ScoreSketches
from ..summary.sketch import Sketch
from ..summary.summary import Summary, Sums, merge
from ..tasks import Task
from .isotonic import Calibration

_BALANCING_ROUNDS = 30
_CURVE_POINTS = 16_000


class Calibrations(NamedTuple):
    """What a labelled reference says about scores."""

    of_class: dict[str, Calibration]  # from a class's score to the chance that it is the label
    of_choice: dict[str, Calibration]  # multiclass: the same, on the rows where the class was predicted
    label_shares: dict[str, float]

    @classmethod
    def fit(cls, reference: Summary) -> "Calibrations":
        if keys.SCORES not in reference:
            raise Undefined(f"the reference has no {'scores' if keys.ROWS in reference else 'labels'}")
        confusion = reference[keys.CONFUSION]
        labels = np.bincount(confusion.labels, confusion.sums[0], len(confusion.classes))
        if np.count_nonzero(labels) < 2:
            raise Undefined("every label of the reference is the same class")
        chosen = reference.get(keys.TOP_SCORES) or {}
        by_class = reference[keys.SCORES]
        return cls(
            {name: Calibration.fit(sides["positive"], sides["negative"]) for name, sides in by_class.items()},
            {name: Calibration.fit(sides.get("right"), sides.get("wrong")) for name, sides in chosen.items()},
            dict(zip(confusion.classes, (labels / labels.sum()).tolist(), strict=True)),
        )


class _Split(NamedTuple):
    """A sketch's points, with the weight that is expected with an outcome and without it."""

    values: Array
    weights: Array  # without and with x points
    noise: Array  # by point, the squared weight that goes with a unit of its weight

    def sums(self, share: Array | float = 1.0) -> Array:
        """Sums a share of each point, as (weights, squared weights) x (without the outcome, with it)."""
        kept = self.weights * share
        return np.array([kept.sum(1), np.einsum("oi,i->o", kept, self.noise)])

    def sketches(self) -> ScoreSketches:
        def sketch(weights: Array) -> Sketch:
            kept = weights.nonzero()[0]
            return Sketch(self.values[kept], weights[kept], None, float(weights.sum()), dot(weights, self.noise))

        return {"negative": sketch(self.weights[0]), "positive": sketch(self.weights[1])}


def expected_summary(task: Task, outputs: Sequence[Summary], calibrations: Calibrations) -> Summary:
    """Returns the summary that labels would give on average, for the outputs of versions that share a reference."""
    if any(version.count(keys.MISSING_ROWS) for version in outputs):
        raise Undefined("some predictions are missing")
    if not all(keys.OUTPUT_SCORES in version for version in outputs):
        raise Undefined(why_no_scores(task.positive_class is not None))
    scores = [version[keys.OUTPUT_SCORES] for version in outputs]
    for by_class in scores:
        if unknown := by_class.keys() - calibrations.of_class.keys():
            raise Undefined(f"the reference has no scores for the class {quote(min(unknown))}")
    splits = _split(scores, calibrations.of_class)
    if task.positive_class is not None:
        confusions = [
            _thresholded_confusion(task, version[keys.PREDICTED_CLASSES], split[task.positive_class])
            for version, split in zip(outputs, splits, strict=True)
        ]
    else:
        top_scores = [version[keys.OUTPUT_TOP_SCORES] for version in outputs]
        pairs = zip(_split(top_scores, calibrations.of_class | calibrations.of_choice), splits, strict=True)
        confusions = [_top_class_confusion(chosen, split, calibrations.label_shares) for chosen, split in pairs]
    confusion = Confusion.merge(confusions)
    together = merge([version.only(keys.ROWS, keys.UNDECIDED_ROWS, keys.OUTPUT_SCORES) for version in outputs])
    if len(outputs) > 1:
        # Curves need no version's threshold, so one thinned sample serves them.
        thinned = {name: compressed(sketch, _CURVE_POINTS) for name, sketch in together[keys.OUTPUT_SCORES].items()}
        splits = _split([thinned], calibrations.of_class)
    weight, squared_weight = confusion.sums.sum(1)
    return (
        together.only(keys.ROWS, keys.UNDECIDED_ROWS)
        | keys.WEIGHT.of(Sums(weight))
        | keys.SQUARED_WEIGHT.of(Sums(squared_weight))
        | keys.CONFUSION.of(confusion)
        | keys.SCORES.of({name: split.sketches() for name, split in splits[0].items()})
    )


def _split(versions: Sequence[dict[str, Sketch]], calibrations: dict[str, Calibration]) -> list[dict[str, _Split]]:
    """Splits each version's scores by their calibrated chances.

    The rows in one block share its error: their weight W, over its m reference rows, adds W²/m of squared weight.
    """
    splits: list[dict[str, _Split]] = [{} for _ in versions]
    for name in dict.fromkeys(name for version in versions for name in version):
        calibration = calibrations[name]
        sketches = {index: version[name].distinct() for index, version in enumerate(versions) if name in version}
        blocks = {index: calibration.block(sketch.values) for index, sketch in sketches.items()}
        loads = (np.bincount(blocks[index], each.weights, len(calibration.rows)) for index, each in sketches.items())
        shared = sum(loads) / calibration.rows
        for index, sketch in sketches.items():
            chances = calibration.chance(sketch.values)
            weights = np.array([1 - chances, chances]) * sketch.point_weights()
            noise = sketch.squared_weight / sketch.weight + shared.take(blocks[index])
            splits[index][name] = _Split(sketch.values, weights, noise)
    return splits


def _thresholded_confusion(task: Task, predicted: Confusion, split: _Split) -> Confusion:
    """Makes a binary confusion matrix. The share that was predicted positive is taken from the highest scores down."""
    flagged = dot(predicted.over(task.class_names).labels, predicted.sums[0]) / predicted.sums[0].sum()
    weights = split.weights.sum(0)
    above = weights[::-1].cumsum()[::-1] - weights
    positive = ((flagged * weights.sum() - above) / weights).clip(0, 1) if flagged < 1 else np.ones(len(weights))
    return _cells(task.class_names, np.stack([split.sums(1 - positive), split.sums(positive)], axis=-1))


def _top_class_confusion(
    chosen: dict[str, _Split], scored: dict[str, _Split], label_shares: dict[str, float]
) -> Confusion:
    """Makes a multiclass matrix. Metrics read only its diagonal and totals, so mistakes are spread to meet those."""
    classes = list(dict.fromkeys([*scored, *label_shares]))
    sums = np.array([chosen[name].sums() if name in chosen else np.zeros((2, 2)) for name in classes])
    wrong, right = sums[:, :, 0].T, sums[:, :, 1].T
    total = sums[:, 0].sum()
    labels = np.array(
        [scored[name].weights[1].sum() if name in scored else label_shares[name] * total for name in classes]
    )
    # A class that the reference has is never ruled out, so that every mistake has a label to go to.
    least = 1e-9 * total * np.array([label_shares.get(name, 0) for name in classes])
    missed = np.maximum(labels * total / max(labels.sum(), least.sum()) - right[0], least)
    pull = missed / missed.sum()
    for _ in range(_BALANCING_ROUNDS if wrong[0].any() else 0):
        offered = sum_of_others(wrong[0] / sum_of_others(pull))
        pull = np.divide(missed, offered, out=np.zeros(len(pull)), where=offered > 0) + least * 1e-9
        pull /= pull.sum()
    cells = pull[:, None] * (wrong / sum_of_others(pull))[:, None, :]
    diagonal = np.arange(len(classes))
    cells[:, diagonal, diagonal] = right
    return _cells(classes, cells)


def _cells(classes: Sequence[str], sums: Array) -> Confusion:
    """Makes a confusion matrix from a dense array of (weights, squared weights) x labels x predictions."""
    labels, predictions = sums[0].nonzero()
    return Confusion(list(classes), labels.astype(np.int32), predictions.astype(np.int32), sums[:, labels, predictions])
