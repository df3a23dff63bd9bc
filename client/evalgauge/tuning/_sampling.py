"""Splits and resamples data. Every function returns the positions of rows, and leaves the data alone."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalgauge._estimators.rows import count_rows
from evalgauge.data.batch import make_batch
from evalgauge.errors import InvalidInput

Index: TypeAlias = NDArray[np.intp]
Resampling: TypeAlias = Literal["under", "over", "both"]

_SIZE_OF_EACH_CLASS: dict[str, Any] = {"under": np.min, "over": np.max, "both": np.mean}


class Split(NamedTuple):
    """The positions of each set's rows, in rising order."""

    train: Index
    validation: Index
    test: Index


def split(
    rows: Any,
    *,
    shares: Sequence[float] = (0.6, 0.2, 0.2),
    stratify: Any = None,
    groups: Any = None,
    times: Any = None,
    seed: int | None = 0,
) -> Split:
    """Deals rows out to training, validation and test sets.

    Args:
        rows: The data, or its number of rows.
        stratify: Labels, whose classes each set then has in the same proportions.
        groups: Such as customers: the rows of one group stay together.
        times: The earliest rows are for training and the latest for the test. Equal times stay together.
    """
    count = int(rows) if isinstance(rows, numbers.Integral) else count_rows(rows)
    if len(shares) != 3 or min(shares) < 0 or not math.isclose(sum(shares), 1):
        raise InvalidInput(f"shares: expected three that are not negative and sum to 1, got {shares!r:.60}")
    if sum(each is not None for each in (stratify, groups, times)) > 1:
        raise InvalidInput("Give at most one of stratify=, groups= and times=.")
    random = np.random.default_rng(seed)
    # Rows with one number stay together, and the sets take the numbers in rising order.
    if times is not None:
        units = codes_of("times", times, count)
    elif groups is not None:
        codes = codes_of("groups", groups, count)
        units = random.permutation(codes.max() + 1)[codes]
    elif stratify is not None:
        units = np.empty(count, np.intp)
        units[evenly_mixed(codes_of("stratify", stratify, count), random)] = np.arange(count)
    else:
        units = _shuffled(np.arange(count), random)
    sizes, wanted = np.bincount(units), np.flatnonzero(shares)
    if len(sizes) < len(wanted):
        raise InvalidInput(f"{len(sizes)} rows, groups or distinct times are too few for {len(wanted)} sets.")
    # Each cut falls where its share of the rows is reached, but leaves every set at least one unit.
    middles, cuts = sizes.cumsum() - sizes / 2, [0]
    for done, share in enumerate(np.cumsum(shares)[wanted[:-1]], 1):
        cut = int(middles.searchsorted(share * count))
        cuts.append(min(max(cut, cuts[-1] + 1), len(sizes) - len(wanted) + done))
    sets = wanted.astype(np.int8).repeat(np.diff([*cuts, len(sizes)])).take(units)
    return Split(*(np.flatnonzero(sets == each) for each in range(3)))


def resample(labels: Any, method: Resampling = "both", *, seed: int | None = 0) -> Index:
    """Returns shuffled positions of rows, among which every class is equally common. Use it on training rows only.

    Args:
        method: "under" cuts each class down to the rarest, "over" repeats each up to the commonest, and "both" takes
            each to the mean, which keeps the number of rows.
    """
    check_resampling("method", method)
    codes, random = codes_of("labels", labels), np.random.default_rng(seed)
    counts = np.bincount(codes)
    size = round(_SIZE_OF_EACH_CLASS[method](counts))
    by_class = np.split(_by_code(codes), counts.cumsum()[:-1])
    kept = [rows if len(rows) == size else np.resize(_shuffled(rows, random), size) for rows in by_class]
    return _shuffled(np.concatenate(kept), random)


def check_resampling(name: str, method: str) -> None:
    if method not in _SIZE_OF_EACH_CLASS:
        raise InvalidInput(f'{name}: expected "under", "over" or "both", got {method!r:.60}')


def evenly_mixed(codes: Index, random: np.random.Generator) -> Index:
    """Returns a random order of the rows in which every stretch has the classes in their overall proportions."""
    # Classes take their turns in a random order.
    codes = random.permutation(codes.max() + 1).astype(np.min_scalar_type(codes.max())).take(codes)
    counts, shuffled = np.bincount(codes), _shuffled(np.arange(len(codes)), random)
    # Each class's rows are spaced evenly from 0 to 1, and sorting by that interleaves the classes.
    rank_in_class = np.arange(len(codes)) - np.repeat(counts.cumsum() - counts, counts)
    spaced = (rank_in_class + 0.5) / counts.repeat(counts)
    by_class = shuffled.take(_by_code(codes.take(shuffled)))
    return np.asarray(by_class.take(spaced.argsort(kind="stable")))


def codes_of(name: str, data: Any, rows: int | None = None) -> Index:
    """Returns codes from 0 that are equal where the values are. Numbers and times keep their order."""
    values, dictionary = make_batch(**{name: data}).columns[name][:2]
    if values.ndim != 1 or not len(values) or rows not in (None, len(values)):
        wanted = "each row" if rows is None else f"each of {rows:,} rows"
        raise InvalidInput(f"{name}: expected one value for {wanted}, got the shape {values.shape}", name)
    missing = values != values if dictionary is None else values < 0
    if missing.any():
        cause, first, count = "a value is missing", int(missing.argmax()), int(missing.sum())
        raise InvalidInput(f"{name}: {cause} (row {first})", name, first, count, reason="missing_value", cause=cause)
    if values.dtype.kind in "bi" and 0 <= values.min() <= values.max() <= len(values):
        return np.cumsum(np.bincount(values) > 0).take(values) - 1
    return np.unique(values, return_inverse=True)[1]


def _by_code(codes: Index) -> Index:
    """Returns a stable argsort of the codes. For narrow integers NumPy uses a quick radix sort."""
    return codes.astype(np.min_scalar_type(codes.max())).argsort(kind="stable")


def _shuffled(positions: Index, random: np.random.Generator) -> Index:
    """Shuffles by sorting on random high bits, which is several times as fast as NumPy's shuffle."""
    bits = int(positions.max(initial=0)).bit_length()
    keys = random.integers(2 ** (63 - bits), size=len(positions)) << bits
    keys |= positions
    keys.sort()
    keys &= (1 << bits) - 1
    return keys
