"""A last line with no line end. It may be finished, as many editors leave it, or still being written."""

from collections.abc import Callable, Iterator

import polars as pl

from ..decoding.cells import is_empty
from ..errors import FileError
from ..formats.headers import PLACE, loosely
from ..formats.source import Source, stacked
from ..spec import Columns

_ROWS_ABOVE = 1_000
_FEWEST_ROWS_ABOVE = 3
_ENDS_IN_DECIMAL_MARK = r"^\s*[-+]?\d+[.,]$"


class LastLine:
    """Leaves the line out if it looks cut short. If not, it is recorded in such a way that it can be replaced."""

    def __init__(
        self, source: Source, columns: Columns, skips: bool, is_invalid: Callable[[pl.DataFrame], bool]
    ) -> None:
        self._source, self._columns, self._skips, self._is_invalid = source, columns, skips, is_invalid
        self.left_out: int | None = None
        """Its `PLACE`, if it was left out."""
        self.kept: int | None = None
        """Its `PLACE`, if it was kept and may yet change."""
        self.row_above: pl.DataFrame | None = None

    def blocks(self) -> Iterator[pl.DataFrame]:
        """The source's. The attributes are set before the last one comes."""
        source, seen = self._source, set[int]()
        above = last = None
        for block in source.blocks():
            seen.update(place for place in source.unended_lines[-2:] if place == block[PLACE][-1])
            if last is not None:
                yield last
            above, last = last if last is None else last.tail(_ROWS_ABOVE), block
        end = 0 if last is None else last[PLACE][-1]
        for place in sorted(set(source.unended_lines) - seen):
            if place < end:
                raise FileError(f"{source.locate(place)} is cut short; record the files once it is finished")
            self.left_out = place
        if last is None:
            return
        rows = stacked([last] if above is None else [above, last])
        # A line of JSON that can be read is whole.
        if end in seen and source.separator and self.left_out is None:
            rows = rows.head(-1)
            if self._looks_cut(last.tail(1), rows.tail(_ROWS_ABOVE)):
                self.left_out, last = end, last.head(-1)
            else:
                self.kept = end
        self.row_above = rows.tail(1)
        if last.height:
            yield last

    def _looks_cut(self, row: pl.DataFrame, above: pl.DataFrame) -> bool:
        for cells in row.select(pl.selectors.string()):
            others = above[cells.name].cast(pl.String)
            if cells.str.contains(_ENDS_IN_DECIMAL_MARK).any() and not others.str.contains(_ENDS_IN_DECIMAL_MARK).any():
                return True
            if self._is_last_and_cannot_be_replaced(cells.name) and _is_too_short(cells.item(), others):
                return True
        # A row that was skipped could not be replaced later.
        return (self._skips or any(is_empty(cells).item() for cells in row)) and self._is_invalid(row)

    def _is_last_and_cannot_be_replaced(self, name: str) -> bool:
        """These cells decide where a row is filed, so the finished row would not take the cut one's place."""
        columns = self._columns
        last_heading = next(reversed(list(self._source.table.first_cells)), "")
        return (
            name in (*columns.ids, *columns.times, *columns.groups, *columns.versions) and loosely(name) == last_heading
        )


def _is_too_short(cell: str | None, above: pl.Series) -> bool:
    """Shorter than the cell above it, in a column whose cells have never become shorter before."""
    lengths = above.drop_nulls().str.len_chars()
    return len(lengths) >= _FEWEST_ROWS_ABOVE and lengths.is_sorted() and len(cell or "") < lengths[-1]
