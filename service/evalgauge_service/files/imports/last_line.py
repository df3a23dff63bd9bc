"""Decides about a last line with no line end. It may be finished, as many editors leave it, or still being written."""

from collections.abc import Callable, Iterator

import polars as pl

from ..decoding.cells import is_empty
from ..errors import FileError
from ..formats.headers import loose_name
from ..formats.source import Source, stacked
from ..formats.table import LINE
from ..spec import Columns

_ROWS_ABOVE = 1_000
_FEWEST_ROWS_ABOVE = 3
_ENDS_IN_DECIMAL_MARK = r"^\s*[-+]?\d+[.,]$"


class LastLine:
    """Leaves the line out if it looks cut short. If not, it is recorded in such a way that it can be replaced."""

    def __init__(
        self, source: Source, columns: Columns, skips: bool, is_invalid: Callable[[pl.DataFrame], bool]
    ) -> None:
        self._source, self._skips, self._is_invalid = source, skips, is_invalid
        # These cells decide where a row is stored, so a finished row would not replace one in which they were cut.
        self._irreplaceable = columns.with_role("join key", "time") + columns.version_column
        self.left_out: int | None = None
        """The line's `LINE`, if it was left out."""
        self.kept: int | None = None
        """The line's `LINE`, if it was kept and may yet change."""
        self.row_above: pl.DataFrame | None = None

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Yields the source's blocks, one behind the reading, so that the attributes are set before the last comes."""
        source, parsed = self._source, set[int]()
        above = last = None
        for block in source.blocks():
            parsed.update(line for line in source.unended_lines[-2:] if line == block[LINE][-1])
            if last is not None:
                yield last
                above = last.tail(_ROWS_ABOVE)
            last = block
        end = 0 if last is None else last[LINE][-1]
        for line in sorted(set(source.unended_lines) - parsed):
            if line < end:
                raise FileError(f"{source.locate(line)} is cut short; record the files once it is finished")
            self.left_out = line
        if last is None:
            return
        rows = stacked([last] if above is None else [above, last])
        # Only CSV is in doubt: a line of JSON that can be parsed is whole.
        if end in parsed and source.separator and self.left_out is None:
            rows = rows.head(-1)
            if self._looks_cut(last.tail(1), rows.tail(_ROWS_ABOVE)):
                self.left_out, last = end, last.head(-1)
            else:
                self.kept = end
        self.row_above = rows.tail(1)
        if last.height:
            yield last

    def _looks_cut(self, row: pl.DataFrame, above: pl.DataFrame) -> bool:
        last_heading = next(reversed(list(self._source.first_table.first_cells)), "")
        for cells in row.select(pl.selectors.string()):
            others = above[cells.name].cast(pl.String)
            if cells.str.contains(_ENDS_IN_DECIMAL_MARK).any() and not others.str.contains(_ENDS_IN_DECIMAL_MARK).any():
                return True
            is_last = loose_name(cells.name) == last_heading
            if is_last and cells.name in self._irreplaceable and _is_too_short(cells.item(), others):
                return True
        # A row that was skipped could not be replaced later.
        return (self._skips or any(is_empty(cells).item() for cells in row)) and self._is_invalid(row)


def _is_too_short(cell: str | None, above: pl.Series) -> bool:
    """Whether the cell is shorter than the one above it, in a column whose cells have never become shorter before."""
    lengths = above.drop_nulls().str.len_chars()
    return len(lengths) >= _FEWEST_ROWS_ABOVE and lengths.is_sorted() and len(cell or "") < lengths[-1]
