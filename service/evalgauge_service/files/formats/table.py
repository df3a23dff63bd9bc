"""What the reader of each format provides, and the reading of text that the line-based formats share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

import polars as pl

from ..errors import FileError

LINE = "__line__"
"""The column, added to every block, that holds a row's line in the file, or its number if there are no lines."""
_BLOCK_CHARACTERS = 1 << 22


class Table(ABC):
    """One open file."""

    line_noun = "line"
    """What messages call a value of `LINE`."""
    separator: str | None = None
    """The character between the cells, if the file is CSV."""
    first_cells: Mapping[str, object] = {}
    """The first row's cells, wanted or not, by their loose names. They are set once a block has come."""
    first_row = ""
    """The first row as text. Store format 1 knew a file by it, so its spelling must not change."""
    unended_line: int | None = None
    """The line on which the last row begins, if no line end follows it. It is set before that row's block comes."""
    share_read: float | None = None
    """The share of the rows that has been read, for a format in which the file's offset does not show it."""
    names: list[str]
    """The wanted columns that the file has."""

    @abstractmethod
    def blocks(self) -> Iterator[pl.DataFrame]:
        """Yields `LINE` and the wanted columns, under the names by which they were asked for."""


class NoRows(Table):
    """An export that is too empty to name its columns."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)

    def blocks(self) -> Iterator[pl.DataFrame]:
        return iter(())


class TextTable(Table):
    """A format with a row on each line, except that in CSV a line break within quotes does not end the row.

    The text is parsed in blocks of whole rows, since Polars would hold all of a pipe or a compressed file in memory.
    """

    def __init__(self, head: str, rest: IO[str], first_line: int, may_grow: bool) -> None:
        """`head` is the text that has been read already, and begins at `first_line`. `may_grow` is as in `Source`."""
        self._head, self._rest, self._first_line, self._may_grow = head, rest, first_line, may_grow

    @abstractmethod
    def _rows(self, text: str, first_line: int) -> pl.DataFrame:
        """Parses a block of whole rows."""

    def blocks(self) -> Iterator[pl.DataFrame]:
        line, text = self._first_line, self._head or self._rest.readline()
        while text:
            if self.separator and text.endswith("\n") and '"' in text and text.count('"') % 2:
                text += self._up_to_closing_quote()
            if not text.endswith("\n"):
                # Stop here even if more has been written since, or the rest of this line would pass for a row.
                yield self._last_rows(text, line)
                return
            yield self._rows(text, line)
            line += text.count("\n")
            text = self._rest.read(_BLOCK_CHARACTERS) + self._rest.readline()

    def _last_rows(self, text: str, first_line: int) -> pl.DataFrame:
        """Parses a block that has no line end. If the file may grow, a last row that cannot be parsed is left out."""
        start = self._start_of_last_row(text)
        if text[start:].strip():
            self.unended_line = first_line + text.count("\n", 0, start)
        try:
            return self._rows(text, first_line)
        except FileError:
            # A row that spans lines may be a stray quote that has swallowed whole rows.
            if not self._may_grow or "\n" in text[start:]:
                raise
            return self._rows(text[:start] or "\n", first_line)

    def _start_of_last_row(self, text: str) -> int:
        start = text.rfind("\n") + 1
        quotes_before = text.count('"', 0, start) if self.separator else 0
        while quotes_before % 2:
            end, start = start, text.rfind("\n", 0, start - 1) + 1
            quotes_before -= text.count('"', start, end)
        return start

    def _up_to_closing_quote(self) -> str:
        lines, size = [], 0
        while size < _BLOCK_CHARACTERS and (line := self._rest.readline()):
            lines.append(line)
            size += len(line)
            if line.count('"') % 2:
                break
        return "".join(lines)
