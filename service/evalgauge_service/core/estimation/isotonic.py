"""Isotonic calibration: from a score to the chance of an outcome, as labelled rows showed it."""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Array, run_starts
from ..summary.sketch import Sketch


class Calibration(NamedTuple):
    """Blocks of neighbouring scores, each with one chance. Between blocks the chance is interpolated."""

    ends: Array  # each block's lowest and highest score, in turn
    chances: Array
    rows: Array  # each block's effective rows

    @classmethod
    def fit(cls, positive: Sketch | None, negative: Sketch | None) -> "Calibration":
        """Fits to the scores of the rows with the outcome and without it. At least one side must have rows."""
        columns = [
            (side.values, side.point_weights() * np.array([[1], [outcome], [side.squared_weight / side.weight]]))
            for outcome, side in ((1, positive), (0, negative))
            if side is not None and side.weight
        ]
        scores, sums = (np.concatenate(arrays, axis=-1) for arrays in zip(*columns, strict=True))
        order = scores.argsort()
        starts = run_starts(scores.take(order))
        scores, sums = scores.take(order.take(starts)), np.add.reduceat(sums.take(order, axis=1), starts, axis=1)
        # Neighbours with one chance always end in one block, and most of them can be pooled at once.
        starts = run_starts(sums[1] / sums[0])
        starts = starts.take(_pool_violators(*np.add.reduceat(sums[:2], starts, axis=1).tolist()))
        weights, hits, squared = np.add.reduceat(sums, starts, axis=1)
        ends = scores.take(np.column_stack([starts, np.append(starts[1:], len(scores)) - 1]).ravel())
        return cls(ends, hits / weights, weights * weights / squared)

    def chance(self, scores: Array) -> Array:
        chances: Array = np.interp(scores, self.ends, self.chances.repeat(2))
        return chances.clip(0, 1)

    def block(self, scores: Array) -> Array:
        """Returns the index of the nearest block to each score."""
        borders: Array = (self.ends[1:-1:2] + self.ends[2::2]) / 2
        return borders.searchsorted(scores)


def _pool_violators(weights: list[float], hits: list[float]) -> list[int]:
    """Runs the pool-adjacent-violators algorithm, and returns where each block starts."""
    blocks: list[tuple[int, float, float]] = []
    for start, (weight, hit) in enumerate(zip(weights, hits, strict=True)):
        while blocks and blocks[-1][2] * weight >= hit * blocks[-1][1]:
            start, lower_weight, lower_hit = blocks.pop()
            weight, hit = weight + lower_weight, hit + lower_hit
        blocks.append((start, weight, hit))
    return [block[0] for block in blocks]
