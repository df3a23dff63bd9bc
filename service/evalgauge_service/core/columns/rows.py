"""Checked rows, ready to be summarised."""

from dataclasses import dataclass, field, fields

from ..numeric.arrays import Array, pick
from ..numeric.row_groups import ALL_ROWS, RowGroups
from .checker import Named


@dataclass(frozen=True)
class Rows:
    count: int
    labels: Array  # all 0 in rows that were sent without
    predictions: Array | None = None
    scores: Array | None = None
    confidences: Array | None = None
    weights: Array | None = None  # all above 0; None: 1 each
    groups: Array | None = None
    times: Array | None = None
    slices: dict[str, Named] = field(default_factory=dict)
    row_groups: RowGroups = ALL_ROWS  # with many, each is summarised apart, into a stack

    def take(self, index: Array, with_slices: bool = True) -> "Rows":
        columns = {name: pick(getattr(self, name), index) for name in _COLUMNS}
        slices = {name: Named(names, codes.take(index)) for name, (names, codes) in self.slices.items() if with_slices}
        return Rows(len(index), slices=slices, **columns)  # type: ignore[arg-type]


_COLUMNS = [column.name for column in fields(Rows) if column.name not in ("count", "slices", "row_groups")]
