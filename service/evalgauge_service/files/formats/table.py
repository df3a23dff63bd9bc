"""What the reader of each format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import polars as pl


class Table(ABC):
    place = "line"
    """What the column `PLACE` counts."""
    separator: str | None = None
    """Between the cells of a CSV file."""
    first_cells: Mapping[str, object] = {}
    """The first row's cells, wanted or not, by their loose headings. They are known once a block has come."""
    first_row = ""
    """The same as text. Store format 1 knew a file by it, so its spelling must not change."""
    unended_line: int | None = None
    """The line on which the last row begins, if no line end follows it. It is set before that row's block comes."""
    share_read: float | None = None
    """For a format that is not read from start to end."""
    names: list[str]
    """The wanted columns that the file has."""

    @abstractmethod
    def blocks(self) -> Iterator[pl.DataFrame]:
        """The wanted columns under the names that they were asked for by, and `PLACE`."""


class NoRows(Table):
    """An export that is too empty to name its columns."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)

    def blocks(self) -> Iterator[pl.DataFrame]:
        return iter(())
