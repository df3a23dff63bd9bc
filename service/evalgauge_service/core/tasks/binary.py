"""Two classes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..arrays import Array, dot, in_parallel, pick
from ..errors import InvalidInput, listing, quote
from ..inputs.classes import UNKNOWN, check_classes, class_index, collect_classes, number_in
from ..inputs.reader import Reader, texts_in
from ..inputs.rows import Rows
from ..parts.confusion import Confusion
from ..parts.moments import Moments
from ..parts.sketch import Sketch, sort_rows
from ..parts.sums import Sums
from ..summary import Summary, merge
from . import scoring
from .base import ScoreType, Task

_HINT = "; name yours with Binary(positive=..., negative=...)"


@dataclass(frozen=True)
class Binary(Task):
    positive: str | None = None
    negative: str | None = None
    threshold: float = 0.5
    score_type: ScoreType = "probability"

    kind = "binary"
    columns = ("labels", "predictions", "scores")
    slice_metrics = ("accuracy", "balanced_accuracy")
    per_version = ("threshold",)

    def __post_init__(self) -> None:
        scoring.check_threshold(self.threshold, self.score_type)

    @property
    def class_names(self) -> tuple[str, ...]:
        return ("0" if self.negative is None else self.negative, "1" if self.positive is None else self.positive)

    def completed(self, reader: Reader | None) -> Self:
        negative, positive = self.class_names
        if self.negative is None and self.positive is not None:
            negative = _other_class(positive, reader)
        check_classes([negative, positive], 2)
        return replace(self, positive=positive, negative=negative)

    def read_labels(self, reader: Reader) -> Array:
        return self._is_positive(reader, "labels")

    def read_outputs(self, reader: Reader) -> dict[str, Any]:
        scoring.require_outputs(reader)
        outputs = {}
        if reader.has("predictions"):
            outputs["predictions"] = self._is_positive(reader, "predictions")
        if reader.has("scores"):
            column = reader.column("scores", hint="; send only the positive class's, such as probabilities[:, 1]")
            outputs["scores"] = scoring.read_scores(reader, column, self.score_type)
        return outputs

    def _is_positive(self, reader: Reader, name: str) -> Array:
        hint = _HINT + (", and send probabilities as scores" if name == "predictions" else "")
        return reader.classes(name, reader.column(name), self.class_names, hint).astype(bool)

    def _summarise(self, rows: Rows) -> Summary:
        summary: Summary = {}
        if rows.scores is not None:
            scores = rows.scores
            summary = merge(in_parallel(lambda label: self._side(rows, scores, label), (False, True), rows.count))
            summary["scored_rows"] = Sums(rows.count)
        if rows.predictions is None:
            return summary | {"thresholds": {repr(self.threshold): Sums(rows.count)}}
        return summary | {"confusion": Confusion.of(self.class_names, rows.labels, rows.predictions, rows.weights)}

    def _side(self, rows: Rows, scores: Array, label: bool) -> Summary:
        """The rows of one class. Once they are sorted, the counts and the bins are found by bisection."""
        index = (rows.labels if label else ~rows.labels).nonzero()[0]
        scores, weights = sort_rows(scores.take(index).astype(np.float64, copy=False), pick(rows.weights, index))
        sketch = {"positive" if label else "negative": Sketch.of_sorted(scores, weights)}
        summary: Summary = {"scores": {self.class_names[1]: sketch}}
        if len(scores) and rows.predictions is None:
            summary["confusion"] = self._confusion(scores, weights, label)
        if len(scores) and self.score_type != "raw":
            summary |= self._losses(scores, weights, label)
        return summary

    def _confusion(self, scores: Array, weights: Array | None, label: bool) -> Confusion:
        below = int(scores.searchsorted(scoring.cut_at(self.threshold, self.score_type)))
        if weights is None:
            sums = np.array([[below, len(scores) - below]] * 2, np.float64)
        else:
            sums = np.array([[side.sum(), dot(side, side)] for side in np.split(weights, [below])]).T
        cells = sums[0].nonzero()[0].astype(np.int32)
        return Confusion(list(self.class_names), np.full_like(cells, label), cells, sums[:, cells])

    def _losses(self, scores: Array, weights: Array | None, label: bool) -> Summary:
        if self.score_type == "logit":
            probabilities = scoring.sigmoid(scores)
            losses = np.log1p(np.exp(-np.abs(scores))) + np.maximum(-scores if label else scores, 0)
        else:
            probabilities = scores
            smallest = scoring.SMALLEST_PROBABILITY
            losses = (scores if label else 1 - scores).clip(smallest, 1 - smallest)
            np.negative(np.log(losses, out=losses), out=losses)
        log_loss = Moments.of(losses, weights)
        squared_misses = np.square(np.subtract(probabilities, label, out=losses), out=losses)
        return {
            "log_loss": log_loss,
            "brier": Moments.of(squared_misses, weights),
            "calibration": scoring.calibration_bins(probabilities, weights, label),
        }


def _other_class(positive: str, reader: Reader | None) -> str:
    """The negative class, when only the positive one was named."""
    sent = [] if reader is None else [reader.column(name) for name in ("labels", "predictions") if reader.has(name)]
    found = collect_classes(map(texts_in, sent))
    others = [name for name in found if class_index((positive,)).find(name) == UNKNOWN]
    if number_in(positive) == 1 and (len(others) != 1 or number_in(others[0]) == 0):
        return "false" if positive.lower() == "true" else "0"
    if reader is None:
        raise InvalidInput(f"a model needs both classes: Binary(positive={quote(positive)}, negative=...)")
    if len(others) > 1:
        raise InvalidInput(f"found {listing(others)} beside the positive class {quote(positive)}{_HINT}")
    return others[0] if others else f"not {positive}"[:256]
