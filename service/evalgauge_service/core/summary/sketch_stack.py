"""Many sketches in flat arrays, so that one pass merges or reads them all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..numeric.arrays import ONE, Array, pick, run_lengths
from ..numeric.row_groups import ManyRowGroups, Pooling, RowGroups, bounds_of
from .sketch import POINT_BYTES, Sketch, steps_of, weights_around

# New points are inserted into a stack that has this many times more, and at least this many. Otherwise all are sorted.
_DOMINANT, _WORTH_INSERTING = 4, 5_000
_FEW_SKETCHES = 16
# An even step of the weight is read just short of its middle, so that rounding never decides between two values.
_INTO_STEP = 0.499
# `extremes` are sums over many sketches, and are off by far less than this share of one.
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True, eq=False)
class SketchStack:
    """The fields are those of `Sketch`: each sketch's points in turn, and then an entry for each sketch.

    Either all the sketches have weights or none has, and likewise errors. An exact one then has errors of 0.
    """

    values: Array
    weights: Array | None
    errors: Array | None
    weight: Array
    squared_weight: Array
    bounds: Array  # where each sketch's points start, and then where the last end

    @classmethod
    def of_sorted(cls, values: Array, weights: Array | None, groups: ManyRowGroups) -> "SketchStack":
        totals = ONE * groups.weight(len(values), weights), ONE * groups.squared_weight(len(values), weights)
        stack = cls(values, weights, None, *totals, groups.bounds)
        return stack if weights is None else stack.distinct()

    @classmethod
    def of(cls, sketches: Sequence[Sketch]) -> "SketchStack":
        totals = np.array([sketch[3:] for sketch in sketches], np.float64).T
        return cls._joined(sketches, totals[0], totals[1], [len(sketch.values) for sketch in sketches])

    @classmethod
    def concatenate(cls, stacks: Sequence["SketchStack"]) -> "SketchStack":
        if len(stacks) == 1:
            return stacks[0]
        columns = zip(*[(it.weight, it.squared_weight, it.lengths) for it in stacks], strict=True)
        return cls._joined(stacks, *map(np.concatenate, columns))

    @classmethod
    def _joined(cls, parts: Sequence[Any], weight: Array, squared_weight: Array, lengths: Any) -> "SketchStack":
        def joined(name: str, otherwise: float, dtype: type) -> Any:
            columns = [getattr(part, name) for part in parts]
            if len(columns) == 1 or all(column is None for column in columns):
                return columns[0]
            pairs = zip(columns, parts, strict=True)
            return np.concatenate([np.full(len(it.values), otherwise, dtype) if of is None else of for of, it in pairs])

        points = joined("values", 0, np.float64), joined("weights", 1, np.float64), joined("errors", 0, np.float32)
        stack = cls(*points, weight, squared_weight, bounds_of(lengths))
        return stack.distinct() if stack.weights is not None and any(it.weights is None for it in parts) else stack

    @classmethod
    def pooled(cls, stacks: Sequence["SketchStack"], pooling: Pooling) -> "SketchStack":
        """Merges the sketches that go into each result, as `Sketch.merge` does."""
        sizes = [len(stack.values) for stack in stacks]
        most = max(sizes)
        if len(stacks) > 1 and most >= max(_WORTH_INSERTING, _DOMINANT * (sum(sizes) - most)):
            at = sizes.index(most)
            others = [index for index in range(len(stacks)) if index != at]
            large, small = (cls.pooled([stacks[i] for i in side], pooling.among(side)) for side in ([at], others))
            if small.errors is None and (small.weights is None or large.weights is not None):
                return large._with_inserted(small)
            stacks, pooling = [large, small], Pooling([np.arange(pooling.count)] * 2, pooling.count)
        joined = cls.concatenate(stacks)
        return (joined if pooling.order is None else joined.take(pooling.order))._merged(pooling.groups)

    @property
    def groups(self) -> ManyRowGroups:
        return ManyRowGroups(self.bounds)

    @property
    def lengths(self) -> Array:
        return np.asarray(self.bounds[1:] - self.bounds[:-1])

    @property
    def effective_rows(self) -> Array:
        return np.asarray(self.weight * self.weight / self.squared_weight)

    @property
    def is_compressed(self) -> Array:
        return np.zeros(len(self), bool) if self.errors is None else np.asarray(self.groups.max(self.errors) > 0)

    @property
    def points(self) -> Array:
        """Each sketch's size, as `Sketch.points` would give it if no other sketch had made it take weights."""
        unweighted = np.ceil(self.weight * self.values.itemsize / POINT_BYTES)
        is_unweighted = (self.weight == self.squared_weight) & ~self.is_compressed
        return np.where(is_unweighted, np.minimum(self.lengths, unweighted), self.lengths)

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, index: int) -> Sketch:
        span = slice(self.bounds[index], self.bounds[index + 1])
        errors, totals = pick(self.errors, span), (float(self.weight[index]), float(self.squared_weight[index]))
        weights = pick(self.weights, span) if span.start < span.stop else None
        return Sketch(self.values[span], weights, errors if errors is not None and errors.any() else None, *totals)

    def __iter__(self) -> Iterator[Sketch]:
        return map(self.__getitem__, range(len(self)))

    def span(self, first: int, last: int) -> "SketchStack":
        """Returns a view of the sketches from `first` up to `last`."""
        bounds = self.bounds[first : last + 1]
        points, totals = slice(bounds[0], bounds[-1]), (self.weight[first:last], self.squared_weight[first:last])
        weights, errors = pick(self.weights, points), pick(self.errors, points)
        return SketchStack(self.values[points], weights, errors, *totals, bounds - bounds[0])

    def take(self, index: Array) -> "SketchStack":
        bounds, (values, weights, errors) = self.groups.take(index, self.values, self.weights, self.errors)
        return SketchStack(values, weights, errors, self.weight.take(index), self.squared_weight.take(index), bounds)

    def where(self, condition: Array) -> "SketchStack":
        return self if condition.all() else self.take(condition.nonzero()[0])

    def replaced(self, index: Array, others: "SketchStack") -> "SketchStack":
        """Puts other sketches at these rising positions."""
        if len(index) == len(self):
            return others
        if len(index) > _FEW_SKETCHES:
            order = np.arange(len(self))
            order[index] = len(self) + np.arange(len(index))
            return SketchStack.concatenate([self, others]).take(order)
        pieces, done = [], 0
        for other, at in enumerate(index.tolist()):
            pieces += [self.span(done, at), others.span(other, other + 1)]
            done = at + 1
        return SketchStack.concatenate([*pieces, self.span(done, len(self))])

    def without_errors(self) -> "SketchStack":
        return replace(self, errors=None)

    def point_weights(self) -> Array:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def distinct(self) -> "SketchStack":
        """Returns the sketches with equal values joined into one point."""
        is_new = np.ones(len(self.values) + 1, bool)
        np.not_equal(self.values[1:], self.values[:-1], out=is_new[1:-1])
        is_new[self.bounds] = True
        if is_new.all():
            return self
        starts = is_new[:-1].nonzero()[0]
        lengths = run_lengths(starts, len(self.values))
        weights = lengths.astype(np.float64) if self.weights is None else np.add.reduceat(self.weights, starts)
        errors, bounds = pick(self.errors, starts + lengths - 1), starts.searchsorted(self.bounds)
        return SketchStack(self.values.take(starts), weights, errors, self.weight, self.squared_weight, bounds)

    def search(self, wanted: Array, groups: ManyRowGroups, side: Literal["left", "right"] = "left") -> Array:
        """Finds each group of wanted values in its own sketch, as indices into all the points."""
        return self.groups.search(self.values, wanted, groups, side)

    def cumulative(self) -> Array:
        """Returns, for each point, its sketch's weight at or below it."""
        groups = self.groups
        return groups.numbers_within() + ONE if self.weights is None else groups.accumulate(self.weights.copy())

    def tail_weights(self) -> Callable[[Array, Array], Array]:
        """Returns a function that gives the weight from each index on, given also where each one's sketch ends."""
        if self.weights is None:
            return lambda index, ends: np.subtract(ends, index, dtype=np.float64)
        # The sums start from the top, where small ones decide a classifier's precision.
        from_top = self.groups.accumulate_back(np.append(self.weights, 0))
        return lambda index, ends: from_top.take(index) * (index < ends)

    def quantile(self, shares: Array) -> Array:
        """Does what `Sketch.quantile` does, with the sketches on the first axis of `shares`. None may be empty."""
        ends = np.moveaxis(weights_around(shares.T, self.weight).T, -1, 1)
        return np.asarray(self._values_at(self._index_of(ends, "left")).mean(1))

    def quantile_error(self, shares: Array) -> Array:
        """Returns, as sketches x shares, how far `quantile` can be from that of the rows themselves."""
        errors, is_compressed = np.zeros((len(self), len(shares))), self.is_compressed
        if is_compressed.any():
            stack = self.where(is_compressed)
            most, least, below = stack.extremes()
            lowest = stack._values_at(most.searchsorted(below[:-1, None] + (shares - _ROUNDING)))
            highest = stack._values_at(least.searchsorted(below[:-1, None] + (shares + _ROUNDING)))
            found = stack.quantile(np.tile(shares, (len(stack), 1)))
            errors[is_compressed] = np.maximum(found - lowest, highest - found)
        return errors

    def extremes(self) -> tuple[Array, Array, Array]:
        """Returns the most and the least that the true share at or below each point can be.

        The shares are added up through all the sketches, so that they rise throughout. The third array has the sum at
        the start of each sketch, and then at the end of the last.
        """
        groups = self.groups
        shares = np.zeros(len(self.values) + 1)
        np.divide(self.point_weights(), groups.for_rows(self.weight), out=shares[1:]).cumsum(out=shares[1:])
        below, shares = shares.take(self.bounds), shares[1:]
        if self.errors is None:
            return shares, shares, below
        # A sketch's last point has no error, so it keeps each sketch's bounds from reaching into its neighbours'.
        most, least = shares + self.errors, shares - self.errors
        most[groups.lasts] = least[groups.lasts] = shares.take(groups.lasts)
        np.minimum.accumulate(most[::-1], out=most[::-1])
        return most, np.maximum.accumulate(np.maximum(least, 0, out=least), out=least), below

    def thinned(self, most: int) -> "SketchStack":
        """Keeps at most `most` values, at even steps of the weight. Few enough rows of one weight are all kept."""
        counts = np.minimum(np.nan_to_num(self.effective_rows).round(), most).astype(np.intp)
        step, groups = self.weight / np.maximum(counts, 1), self.groups
        if counts.sum() < len(self.values):
            steps = ManyRowGroups.of_lengths(counts)
            wanted = (steps.numbers_within() + _INTO_STEP) * steps.for_rows(step)
            if self.weights is None:
                index = wanted.astype(np.intp) + steps.for_rows(self.bounds[:-1])
            else:
                index = groups.search(self.cumulative(), wanted, steps, "right")
            return SketchStack.of_sorted(self.values.take(index), steps.for_rows(step), steps)
        # With fewer points than steps, it is quicker to count the steps that each point gets.
        passed = np.ceil(self.cumulative() / groups.for_rows(step) - _INTO_STEP) + groups.for_rows(
            bounds_of(counts)[:-1]
        )
        kept = ((taken := steps_of(passed)) > 0).nonzero()[0]
        groups = groups.among(kept)
        return SketchStack.of_sorted(self.values.take(kept), taken.take(kept) * groups.for_rows(step), groups)

    def _index_of(self, weights: Array, side: Literal["left", "right"]) -> Array:
        """Finds the points at which the cumulative weight reaches these weights, which have the sketches first."""
        if self.weights is None:
            return np.asarray((weights.astype(np.intp).T + self.bounds[:-1]).T)
        return self.groups.search_table(self.cumulative(), weights, side)

    def _values_at(self, index: Array) -> Array:
        """Looks up indices that have the sketches on their first axis. One beyond its sketch gets the nearest end."""
        return np.asarray(self.values.take(index.T.clip(self.bounds[:-1], self.bounds[1:] - 1).T))

    def _merged(self, members: ManyRowGroups) -> "SketchStack":
        """Merges each group of consecutive sketches."""
        weight, squared_weight = ONE * members.sum(self.weight), ONE * members.sum(self.squared_weight)
        bounds = self.bounds.take(members.bounds)
        if members.lengths.max() <= 1:
            return SketchStack(self.values, self.weights, self.errors, weight, squared_weight, bounds)
        groups = ManyRowGroups(bounds)
        if self.weights is None:
            return SketchStack(groups.sorted(self.values.copy(), None)[0], None, None, weight, squared_weight, bounds)
        order, errors = groups.argsort(self.values), None
        if self.errors is not None:
            # Each sketch's errors end at 0, so one sum of their steps serves all.
            shares = self.errors * self.groups.for_rows(self.weight / members.for_rows(weight))
            errors = np.abs(steps_of(shares).take(order).cumsum()) * groups.for_rows(groups.max(shares) > 0)
            errors[groups.lasts] = 0
        points = self.values.take(order), self.weights.take(order), errors
        return SketchStack(*points, weight, squared_weight, bounds).distinct()

    def _with_inserted(self, new: "SketchStack") -> "SketchStack":
        """Merges a few exact points into each sketch, without sorting the others again."""
        places = self.search(new.values, new.groups, "right")
        moved = places + np.arange(len(places))
        is_old = np.ones(len(self.values) + len(places), bool)
        is_old[moved] = False

        def mixed(old: Array, inserted: Array) -> Array:
            column = np.empty(len(is_old), old.dtype)
            column[is_old], column[moved] = old, inserted
            return column

        weight, weights, errors = self.weight + new.weight, None, None
        if self.weights is not None:
            weights = mixed(self.weights, new.point_weights())
        if self.errors is not None:
            # The shares are rounded up, so that a bound stays a bound in float32.
            shares = np.where(new.weight > 0, self.weight / weight * (1 + 2e-7), 1).astype(self.errors.dtype)
            errors = self.errors * self.groups.for_rows(shares)
            errors = mixed(errors, errors.take(places - 1) * (places > new.groups.for_rows(self.bounds[:-1])))
        totals = weight, self.squared_weight + new.squared_weight
        merged = SketchStack(mixed(self.values, new.values), weights, errors, *totals, self.bounds + new.bounds)
        return merged if weights is None else merged.distinct()


def sketch_sorted(values: Array, weights: Array | None, row_groups: RowGroups) -> Any:
    """Sketches values that rise within each row group. Several row groups give a stack."""
    if isinstance(row_groups, ManyRowGroups):
        return SketchStack.of_sorted(values, weights, row_groups)
    return Sketch.of_sorted(values, weights)


def as_stack(sketch: Sketch | SketchStack) -> SketchStack:
    return sketch if isinstance(sketch, SketchStack) else SketchStack.of([sketch])
