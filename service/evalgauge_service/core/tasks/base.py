"""What every task provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from .. import limits
from ..columns.checker import ColumnChecker
from ..columns.rows import Rows
from ..errors import InvalidInput
from ..numeric.arrays import Array
from ..summary.summary import Summary
from ..summary.sums import Sums

ScoreType: TypeAlias = Literal["probability", "logit", "raw"]
# What a summary must serve: curves and storage too; metrics and merges; or only the metrics of its own report.
Use: TypeAlias = Literal["anything", "metrics", "one report"]


@dataclass(frozen=True)
class Task(ABC):
    kind: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]
    # By which metrics a slice is judged against the rest, unless the caller says otherwise.
    slice_metrics: ClassVar[tuple[str, ...]]
    # The settings in which a version may differ from its model.
    per_version: ClassVar[tuple[str, ...]] = ()

    @property
    def class_names(self) -> tuple[str, ...]:
        return ()

    @property
    def label_classes(self) -> tuple[str, ...]:
        """What checked labels index."""
        return self.class_names

    @property
    def cutoffs(self) -> tuple[int, ...]:
        return ()

    def completed(self, checker: ColumnChecker | None) -> Self:
        """With nothing left open. Classes may be collected from a batch; with none, they must have been given."""
        return self

    @property
    def lacks_threshold(self) -> bool:
        """Whether scores alone give no decisions."""
        return False

    def filled_from(self, other: "Task") -> Self:
        """With the other task's value for each setting that this one leaves unset."""
        unset = [name for name in self.per_version if getattr(self, name) is None]
        return replace(self, **{name: getattr(other, name, None) for name in unset})

    @abstractmethod
    def read_labels(self, checker: ColumnChecker) -> Array: ...

    @abstractmethod
    def read_outputs(self, checker: ColumnChecker) -> dict[str, Any]:
        """What the model said, by the names of the fields of Rows."""

    @abstractmethod
    def _summarise(self, rows: Rows, use: Use) -> Summary: ...

    def summarise(self, rows: Rows, use: Use = "anything") -> Summary:
        if not rows.count:
            return {}
        weights, row_groups, count = rows.weights, rows.row_groups, rows.row_groups.count(rows.count)
        weight, squared = (
            (count, count) if weights is None else (row_groups.sum(weights), row_groups.dot(weights, weights))
        )
        totals = {"rows": Sums(count), "weight": Sums(weight), "squared_weight": Sums(squared)}
        with np.errstate(all="ignore"):
            return totals | self._summarise(rows, use)

    def among(self, classes: Sequence[str]) -> Self:
        """As a version of a model whose versions have these classes between them."""
        return self

    def for_comparison(self) -> Self:
        """As it must be read to compare different rows, so that neither side gains from what it leaves out."""
        return self

    def agrees_with(self, other: "Task") -> bool:
        """Whether the two can be versions of one model."""
        if type(other) is not type(self):
            return False
        return replace(other, **{name: getattr(self, name) for name in self.per_version}) == self

    def widened(self, others: Sequence["Task"]) -> Self:
        """The task of several versions' rows together: all their classes and cut-offs."""
        lists = [name for name in self.per_version if isinstance(getattr(self, name), tuple)]
        unions: dict[str, Any] = {
            name: tuple(dict.fromkeys(item for task in (self, *others) for item in getattr(task, name)))
            for name in lists
        }
        return replace(self, **unions) if others else self


def check_cutoffs(cutoffs: Sequence[int]) -> None:
    limits.check_count("cut-offs", len(cutoffs), limits.CUTOFFS)
    if cutoffs and min(cutoffs) < 1:
        raise InvalidInput("k must be 1 or more")
