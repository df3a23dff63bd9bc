"""Takes rounding out of a comparison, so that a change of precision is not read as drift.

Trees, forests and isotonic calibrators give many rows the very same score. Served as float32, or logged to a few
decimals, all those rows move by a hair at once, and would cross the edge of a bin together.
"""

import numpy as np

from ..numeric.arrays import Array
from ..summary.sketch import Sketch

# bfloat16, the coarsest type that models are served in, is off by up to this much of a value.
_OF_VALUE = 2.0**-8
# Three decimals are off by less than this much of a probability's range.
_OF_RANGE = 0.001
# Values far from 0, such as years, can differ by a tiny fraction of their size and mean it.
_MOST_OF_RANGE = 0.01
_HEAVY_TIE = 0.005
_FLOAT32_NOISE = 1e-6
_FLOAT32 = np.finfo(np.float32)


def without_rounding(window: Sketch, reference: Sketch) -> tuple[Sketch, Sketch]:
    """Returns both sketches, with values that differ only by rounding made equal."""
    low, high = reference.values[0], reference.values[-1]
    size = max(-low, high)
    if size * _FLOAT32_NOISE < _OF_RANGE * (high - low) and 1e-20 < size < 1e20:
        # This also joins the scores that float32 cannot tell from 0 or 1.
        window, reference = _as_float32(window), _as_float32(reference)
    extent = high - low or size * _FLOAT32_NOISE / _MOST_OF_RANGE
    window = _snapped_to_ties(window, reference.distinct(), extent)
    # The window can be the coarser side, in which several of the reference's values have become one.
    return window, _snapped_to_ties(reference, window.distinct(), extent, _HEAVY_TIE)


def _as_float32(sketch: Sketch) -> Sketch:
    return _with_values(sketch, sketch.values.clip(_FLOAT32.min, _FLOAT32.max).astype(np.float32).astype(np.float64))


def _snapped_to_ties(sketch: Sketch, other: Sketch, extent: float, least_share: float = 0) -> Sketch:
    """Moves each value to the other side's nearest, if several rows have that one and it is within rounding."""
    values, known = sketch.values, other.values
    row_weight = other.squared_weight / other.weight
    is_tied = other.point_weights() > max(1.5 * row_weight, least_share * other.weight)
    if not is_tied.any():
        return sketch
    tolerance = np.minimum(_OF_VALUE * np.abs(known) + _OF_RANGE * extent, _MOST_OF_RANGE * extent) * is_tied
    nearest = ((known[:-1] + known[1:]) / 2).searchsorted(values)
    targets = known.take(nearest)
    return _with_values(sketch, np.where(np.abs(values - targets) <= tolerance.take(nearest), targets, values))


def _with_values(sketch: Sketch, values: Array) -> Sketch:
    """Replaces a sketch's values. They must still be in order, but some may have become equal."""
    moved = sketch._replace(values=values)
    return moved if sketch.weights is None else moved.distinct()
