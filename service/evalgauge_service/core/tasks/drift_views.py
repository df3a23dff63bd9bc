"""The types of drift view. A view is one distribution, such as one class's scores, that is watched for drift.

A task reads its views from a summary and gives each a title. `core/drift` compares each with the reference's view of
the same title.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from ..numeric.arrays import Array
from ..summary.confusion import Confusion
from ..summary.sketch import Sketch


class Numbers(NamedTuple):
    values: Sketch
    independence: float = 1  # the share of the rows that count as independent
    watches_tails: bool = True


class Scores(NamedTuple):
    """A classifier's scores for one class. The tail with the rarer decision is watched."""

    scores: Sketch
    flagged_share: float


class Classes(NamedTuple):
    totals: Confusion  # by class, as a diagonal


class TwoClasses(NamedTuple):
    sums: Array  # w and w² x the two classes
    names: tuple[str, ...]


class Flags(NamedTuple):
    """One class of a multilabel task."""

    sums: Array  # w and w² x the rows without the class and with it
    name: str


DriftView: TypeAlias = Numbers | Scores | Classes | TwoClasses | Flags
# Each view comes with a title that completes "The ... have moved". Where a title is given more than once, the first
# type that both the window and the reference have is compared.
DriftViews: TypeAlias = Iterator[tuple[str, DriftView]]
